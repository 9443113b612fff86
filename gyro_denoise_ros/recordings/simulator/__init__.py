"""A seeded vehicle simulator: `simulate(Scenario(seed=1))` gives what its sensors would send."""

from gyro_denoise_ros.recordings.simulator.drive import Drive, Truth, simulate
from gyro_denoise_ros.recordings.simulator.scenario import (
    CAR,
    MOTORWAY_CAR,
    PERFECT_IMU,
    ROBOT,
    Gnss,
    ImuModel,
    Leg,
    Scenario,
    Vehicle,
    Wheels,
)

__all__ = [
    "CAR",
    "MOTORWAY_CAR",
    "PERFECT_IMU",
    "ROBOT",
    "Drive",
    "Gnss",
    "ImuModel",
    "Leg",
    "Scenario",
    "Truth",
    "Vehicle",
    "Wheels",
    "simulate",
]
