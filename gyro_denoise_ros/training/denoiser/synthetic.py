"""What recordings lack: other sensors' errors, other vehicles, and very gentle motion."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

from gyro_denoise_ros.recordings import simulator
from gyro_denoise_ros.samples import GRAVITY, Floats
from gyro_denoise_ros.training.denoiser.labels import UNKNOWN, Labelled

RATES = (10, 15, 20, 25, 40, 50, 100, 100, 100, 125, 200, 200, 400, 1000)


def between(rng: Generator, low: float, high: float) -> float:
    """Uniform in the logarithm."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def through_another_sensor(clip: Labelled, rng: Generator) -> Labelled:
    """Add coloured noise and a wandering bias; sometimes round coarsely or blank small rates."""
    gyro = clip.gyro + _errors(clip, rng, between(rng, 1e-5, 1.5e-3), 1.5e-4)
    accel = clip.accel + _errors(clip, rng, between(rng, 2e-4, 1e-2), 2e-3)
    if rng.random() < 0.15:
        resolution, bias = between(rng, 1e-3, 1.2e-2), rng.normal(0, 2e-3, 3)
        gyro = np.round((gyro + bias) / resolution) * resolution - bias
    elif rng.random() < 0.04:
        gyro = gyro * (np.abs(gyro) > 5e-3)
    if rng.random() < 0.1:
        resolution = between(rng, 3e-3, 4e-2)
        accel = np.round(accel / resolution) * resolution
    return replace(clip, gyro=gyro, accel=accel)


def on_a_bench(rng: Generator, seconds: float) -> Labelled:
    """A perfect sensor at rest, perhaps beside an engine; at times swayed or steadily tilted."""
    rate = float(rng.choice(RATES))
    time = np.arange(round(seconds * rate)) / rate
    up = rng.normal(size=3)
    up /= np.linalg.norm(up)
    gyro, rest = np.zeros((len(time), 3)), np.ones(len(time))
    if rng.random() < 0.4:
        start = rng.uniform(-seconds / 2, seconds - 3)
        end = start + rng.uniform(3, 1.5 * seconds)
        size = np.radians(between(rng, 0.3, 10))
        if rng.random() < 0.5:
            axis = np.cross(up, rng.normal(size=3))
            motion = np.tile(min(size, 0.03) * axis / np.linalg.norm(axis), (len(time), 1))
        else:
            motion = size * _wander(rng, len(time), rate * between(rng, 0.3, 2))
            motion = (motion @ up)[:, None] * up if rng.random() < 0.5 else motion
        inside = (time > start) & (time < end)
        gyro[inside] = motion[inside]
        rest[(time > start) & (time < end + 1.5)] = UNKNOWN
        rest[inside & (time > max(start, 0.5))] = 0.0
    accel = GRAVITY * (up - np.cross(np.cumsum(gyro, axis=0) / rate, up))
    if rng.random() < 0.25:
        phase = 2 * np.pi * (rng.uniform(8, 45) * time + 0.3 * _wander(rng, len(time), rate)[:, 0])
        shake = between(rng, 0.01, 0.2) * np.sin(phase[:, None] + rng.uniform(0, 7, 6))
        gyro = gyro + shake[:, :3] * rng.normal(0, 0.03, 3)
        accel = accel + shake[:, 3:] * rng.normal(size=3)
    return Labelled(rate, gyro, accel, rest)


def on_a_vehicle(rng: Generator) -> Labelled:
    """A perfect sensor on a simulated car or robot, on roads from glassy to rough."""
    vehicle = (simulator.CAR, simulator.MOTORWAY_CAR, simulator.ROBOT)[rng.integers(3)]
    rate = float(rng.choice(RATES[:-1]))
    drive = simulator.simulate(
        simulator.Scenario(
            seed=int(rng.integers(2**31)),
            duration=150.0,
            vehicle=replace(
                vehicle,
                idle=vehicle.idle * between(rng, 0.1, 3),
                idle_frequency=rng.uniform(12, 45),
                rattle=vehicle.rattle * between(rng, 0.1, 1.5),
            ),
            imu=replace(simulator.PERFECT_IMU, rate=rate),
            gnss=None,
            roughness=between(rng, 0.1, 2),
        )
    )
    motion = np.abs(drive.truth.speed) + 10 * np.abs(drive.truth.yaw_rate)
    settled = np.convolve(motion > 1e-3, np.ones(round(1.5 * rate)))[: len(motion)] == 0
    rest = np.where(motion > 0.05, 0.0, np.where(settled, 1.0, UNKNOWN))
    return Labelled(rate, drive.imu.gyro, drive.imu.accel, rest)


def _errors(clip: Labelled, rng: Generator, density: float, flicker: float) -> Floats:
    count = len(clip.rest)
    colour = rng.uniform(-0.5, 0.8) if rng.random() < 0.6 else 0.0
    colour = colour if colour < 0 else colour ** max(100 / clip.rate, 0.5)
    noise = lfilter([1 - max(colour, 0.0)], [1, -colour], rng.normal(size=(count, 3)), axis=0)
    drift = density * between(rng, 0.05, 0.8) + flicker * rng.random() ** 2
    wander = drift * _wander(rng, count, clip.rate * between(rng, 2, 30))
    return noise * density * np.sqrt(clip.rate) * np.exp(rng.normal(0, 0.25, 3)) + wander


def _wander(rng: Generator, count: int, memory: float) -> Floats:
    """Three first-order Markov processes of unit variance."""
    kept = np.exp(-1 / memory)
    kicks = rng.normal(size=(count, 3))
    kicks[1:] *= np.sqrt(1 - kept**2)
    return lfilter([1.0], [1, -kept], kicks, axis=0)
