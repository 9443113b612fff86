"""A seeded vehicle simulator: `simulate(Scenario(seed=1))` gives what its sensors would send."""

from gyro_denoise_ros.recordings.simulator.drive import Drive, Truth, simulate
from gyro_denoise_ros.recordings.simulator.scenario import (
    CAR,
    MOTORWAY_CAR,
    PERFECT_IMU,
    ROBOT,
    SKID_STEER,
    SLOW_ROBOT,
    TWO_WHEELER,
    Gnss,
    HeadingSource,
    ImuModel,
    Leg,
    PoseSource,
    Scenario,
    Vehicle,
    Wheels,
)

__all__ = [
    "CAR",
    "MOTORWAY_CAR",
    "PERFECT_IMU",
    "ROBOT",
    "SKID_STEER",
    "SLOW_ROBOT",
    "TWO_WHEELER",
    "Drive",
    "Gnss",
    "HeadingSource",
    "ImuModel",
    "Leg",
    "PoseSource",
    "Scenario",
    "Truth",
    "Vehicle",
    "Wheels",
    "simulate",
]
