"""Simulated vehicles, each unlike the last, from slow robots to cars on a motorway."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator

from gyro_denoise_ros.intake import Intake
from gyro_denoise_ros.recordings.simulator import (
    CAR,
    ROBOT,
    SLOW_ROBOT,
    TWO_WHEELER,
    ImuModel,
    Scenario,
    Vehicle,
    Wheels,
    simulate,
)
from gyro_denoise_ros.settings import Settings
from gyro_denoise_ros.training.speednet.examples import Examples, label

DRIVE_MINUTES = 4
EVERY = 3
"""Neighbouring windows are nearly the same, so only one in this many is kept."""


def simulated_examples(seed: int) -> Examples:
    """One drive of a random vehicle. A third start on the move, and a quarter are not denoised."""
    drive = simulate(_random_scenario(seed))
    imu = drive.imu[len(drive.imu) // 8 :] if seed % 3 == 0 else drive.imu
    settings = Settings(use_denoiser=seed % 4 > 0)
    examples, _ = label(Intake(settings).process(imu), drive.aids, settings)
    return examples[np.arange(0, len(examples), EVERY)]


def _between(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _random_scenario(seed: int) -> Scenario:
    rng = np.random.default_rng(seed)
    between = partial(_between, rng)
    kinds = _car, _robot, _model_car, _slow_robot, _two_wheeler
    vehicle, roughness = kinds[rng.choice(len(kinds), p=(0.44, 0.15, 0.07, 0.27, 0.07))](rng)
    mounting = rng.normal(0, 0.08, 3) if rng.random() < 0.7 else rng.uniform(-np.pi, np.pi, 3)
    position = vehicle.wheelbase * rng.uniform((-0.1, -0.15, 0.0), (0.8, 0.15, 0.4))
    aliased = rng.random() < 0.3
    imu = ImuModel(
        rate=rng.choice(
            (10.0, 10.0, 15.0, 20.0) if aliased else (10.0, 20.0, 40.0, 50.0, 100.0, 200.0)
        ),
        mounting=tuple(mounting.tolist()),
        position=tuple(position.tolist()),
        gyro_noise=between(3e-5, 6e-4),
        gyro_bias=between(2e-4, 1.5e-2),
        accel_noise=between(3e-4, 6e-3),
        accel_scale=0.015,
        aliased=aliased,
    )
    return Scenario(
        seed=seed,
        duration=60.0 * DRIVE_MINUTES,
        vehicle=vehicle,
        imu=imu,
        gnss=None,
        wheels=Wheels(scale=1.0, sigma=0.0),
        tf=rng.random() < 0.5,
        slope=between(0.005, 0.04) * (0.5 if vehicle.top_speed > 25 else 1.0),
        roughness=roughness,
    )


def _car(rng: Generator) -> tuple[Vehicle, float]:
    """A vehicle and the roughness of its road, as the other kinds give too."""
    between = partial(_between, rng)
    vehicle = replace(
        CAR,
        top_speed=rng.uniform(28, 44) if rng.random() < 0.5 else rng.uniform(3, 25),
        acceleration=between(0.9, 2.4),
        cornering=between(1.5, 3.5),
        weave=between(0.02, 0.1),
        wheelbase=between(2.4, 3.2),
        wheel_radius=between(0.29, 0.37),
        suspension=between(1.1, 1.8),
        damping=between(0.2, 0.5),
        lean=between(0.003, 0.01),
        rattle=between(0.04, 0.25),
        idle=between(0.01, 0.3),
        idle_frequency=between(20, 40),
    )
    return vehicle, between(0.7, 2.2) * (0.7 if vehicle.top_speed > 25 else 1.0)


def _robot(rng: Generator) -> tuple[Vehicle, float]:
    between = partial(_between, rng)
    size, skids = between(0.2, 1.2), rng.random() < 0.7
    vehicle = replace(
        ROBOT,
        top_speed=between(0.6, 4.0),
        acceleration=between(0.4, 2.0),
        cornering=between(0.4, 2.5),
        weave=between(0.03, 1.0),
        turning_radius=0.0 if skids else 2.5 * size,
        wheelbase=size,
        wheel_radius=size * between(0.15, 0.3),
        suspension=between(3, 12),
        wheel_runout=between(1e-4, 6e-4),
        lean=between(0.001, 0.015),
        rattle=between(0.1, 1.5),
        reversing=rng.choice((0.0, 0.5)),
        side_slip=skids * rng.uniform(0, 0.1),
        skid=skids * size * rng.uniform(0, 0.4),
    )
    return vehicle, between(0.3, 3.0)


def _model_car(rng: Generator) -> tuple[Vehicle, float]:
    between = partial(_between, rng)
    vehicle, roughness = _robot(rng)
    size = between(0.2, 0.5)
    vehicle = replace(
        vehicle,
        top_speed=between(0.8, 2.5),
        cornering=between(0.5, 1.2),
        weave=between(1.2, 4.5),
        turning_radius=2.5 * size,
        wheelbase=size,
        wheel_radius=size * between(0.15, 0.3),
        lean=between(0.01, 0.1),
        reversing=0.0,
        skid=0.0,
    )
    return vehicle, roughness


def _slow_robot(rng: Generator) -> tuple[Vehicle, float]:
    """Most hold their speed and line exactly, so that only the ground tells them from a stop."""
    between, steady = partial(_between, rng), rng.random() < 0.7
    vehicle = replace(
        _robot(rng)[0],
        top_speed=between(0.15, 0.5),
        acceleration=SLOW_ROBOT.acceleration * between(0.5, 2.0),
        cornering=SLOW_ROBOT.cornering * between(0.5, 2.0),
        weave=0.0 if steady else between(0.01, 0.4),
        surge=0.0 if steady else between(0.05, 0.25),
        rattle=between(0.04, 0.8),
    )
    return vehicle, between(0.25, 3.0)


def _two_wheeler(rng: Generator) -> tuple[Vehicle, float]:
    between = partial(_between, rng)
    vehicle = replace(
        TWO_WHEELER,
        top_speed=between(4, 12),
        acceleration=between(0.5, 1.5),
        weave=between(0.1, 0.5),
        suspension=between(2.5, 8),
        rattle=between(0.1, 1.0),
    )
    return vehicle, between(0.5, 2.5)
