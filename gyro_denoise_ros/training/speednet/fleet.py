"""Simulated vehicles, each unlike the last, from slow robots to cars on a motorway."""

from dataclasses import replace

import numpy as np

from gyro_denoise_ros.intake import Intake
from gyro_denoise_ros.recordings.simulator import CAR, ROBOT, ImuModel, Scenario, Wheels, simulate
from gyro_denoise_ros.settings import Settings
from gyro_denoise_ros.training.speednet.examples import Examples, label

DRIVE_MINUTES = 4
EVERY = 2
"""Neighbouring windows are nearly the same, so only one in this many is kept."""


def simulated_examples(seed: int) -> Examples:
    """One drive of one random vehicle. Every third recording starts on the move."""
    drive = simulate(_random_scenario(seed))
    imu = drive.imu[len(drive.imu) // 8 :] if seed % 3 == 0 else drive.imu
    examples, _ = label(Intake(Settings()).process(imu), drive.aids)
    return examples[np.arange(0, len(examples), EVERY)]


def _random_scenario(seed: int) -> Scenario:
    rng = np.random.default_rng(seed)

    def between(low: float, high: float) -> float:
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    if rng.random() < 0.62:
        vehicle = replace(
            CAR,
            top_speed=rng.uniform(28, 44) if rng.random() < 0.6 else rng.uniform(7, 25),
            acceleration=between(0.9, 2.4),
            cornering=between(1.5, 3.5),
            weave=between(0.02, 0.1),
            wheelbase=between(2.4, 3.2),
            wheel_radius=between(0.29, 0.37),
            suspension=between(1.1, 1.8),
            damping=between(0.2, 0.5),
            lean=between(0.003, 0.01),
            idle=between(0.01, 0.3),
            idle_frequency=between(20, 40),
        )
        roughness = between(0.7, 2.2) * (0.7 if vehicle.top_speed > 25 else 1.0)
    else:
        slalom = rng.random() < 0.4
        size = between(0.2, 0.5 if slalom else 1.2)
        vehicle = replace(
            ROBOT,
            top_speed=between(0.8, 2.5) if slalom else between(0.6, 4.0),
            acceleration=between(0.4, 2.0),
            cornering=between(0.5, 1.2) if slalom else between(0.4, 2.5),
            weave=between(1.2, 4.5) if slalom else between(0.03, 1.0),
            turning_radius=2.5 * size * (slalom or rng.random() < 0.4),
            wheelbase=size,
            wheel_radius=size * between(0.15, 0.3),
            suspension=between(3, 12),
            wheel_runout=between(1e-4, 6e-4),
            lean=between(0.01, 0.1) if slalom else between(0.001, 0.015),
            rattle=between(0.1, 1.5),
        )
        roughness = between(0.3, 3.0)
    mounting = rng.normal(0, 0.08, 3) if rng.random() < 0.7 else rng.uniform(-np.pi, np.pi, 3)
    position = vehicle.wheelbase * rng.uniform((-0.1, -0.15, 0.0), (0.8, 0.15, 0.4))
    imu = ImuModel(
        rate=rng.choice((20.0, 40.0, 50.0, 100.0, 100.0, 200.0)),
        mounting=tuple(mounting.tolist()),
        position=tuple(position.tolist()),
        gyro_noise=between(3e-5, 6e-4),
        gyro_bias=between(2e-4, 1.5e-2),
        accel_noise=between(3e-4, 6e-3),
        accel_scale=0.015,
    )
    return Scenario(
        seed=seed,
        duration=60.0 * DRIVE_MINUTES,
        vehicle=vehicle,
        imu=imu,
        gnss=None,
        wheels=Wheels(scale=1.0, sigma=0.0),
        slope=between(0.005, 0.04) * (0.5 if vehicle.top_speed > 25 else 1.0),
        roughness=roughness,
    )
