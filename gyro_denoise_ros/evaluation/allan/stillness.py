"""Finds the longest stretch of a recording in which the sensor did not move."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.evaluation.health_log import HealthLog
from gyro_denoise_ros.evaluation.imu_only import usable_pieces
from gyro_denoise_ros.recordings.bag import read_pieces
from gyro_denoise_ros.recordings.storage import open_bag
from gyro_denoise_ros.recordings.topics import input_topics
from gyro_denoise_ros.samples import GRAVITY, Flags, Floats, Imu
from gyro_denoise_ros.settings import Settings

SHORTEST = 30.0
SLOWEST = 8.0
LONGEST_GAP = 0.5
GYRO_CHANGE, ACCEL_CHANGE = (np.radians(0.05), np.radians(1.0)), (0.02, 0.15)
"""A change between the means of two seconds that is never motion, and one that always is."""
GYRO_SHAKE, ACCEL_SHAKE = np.radians(0.3), 0.05
"""A deviation within one second that is never motion."""
LARGEST_TILT = np.radians(1.0)


@dataclass(frozen=True)
class Still:
    """The stretch, and what has to be said of the rest."""

    imu: Imu
    topic: str
    warnings: list[str]

    @property
    def rate(self) -> float:
        return 1 / float(self.imu.step[1:].mean())


def read_still(path: Path, imu_topic: str | None, settings: Settings) -> Still:
    """Refuses a bag with under `SHORTEST` seconds of unbroken rest."""
    health_log = HealthLog()
    with open_bag(path) as bag:
        topics = input_topics(bag, imu_topic, aids=False)
        pieces = read_pieces(bag, topics, settings.base_link_frame)
        imu = Imu.join([imu for _, imu in usable_pieces(path, pieces, settings, health_log)])
    rate = 1 / float(np.median(imu.step))
    if rate < SLOWEST or len(imu) < SHORTEST * rate:
        raise InputError(
            f"{path} has {len(imu) / rate:.0f} s at {rate:.0f} Hz: "
            f"it takes {SHORTEST:.0f} s at rest, at 10 Hz or more"
        )
    second = round(rate)
    moved = _moved(imu.gyro, second, GYRO_CHANGE, GYRO_SHAKE)
    moved |= _moved(imu.accel, second, ACCEL_CHANGE, ACCEL_SHAKE)
    gaps = np.flatnonzero((imu.restart | (imu.step > LONGEST_GAP))[1 : len(moved) * second]) + 1
    causes = []
    if moved.any():
        first = moved.argmax() * second / rate
        causes.append(f"the sensor moved in {moved.sum()} s of the record, first at {first:.0f} s")
    if len(gaps):
        causes.append(f"the record has {len(gaps)} gaps, the first at {gaps[0] / rate:.0f} s")
    edges = np.union1d([-1, len(moved), *(gaps // second)], np.flatnonzero(moved))
    longest = np.diff(edges).argmax()
    start, end = (edges[longest] + 1) * second, edges[longest + 1] * second
    cause = ", and ".join(causes)
    if cause and end - start < SHORTEST * rate:
        raise InputError(f"{path}: {cause}: it never rests for the {SHORTEST:.0f} s that it takes")
    warnings = health_log.lines()
    if cause:
        warnings.append(f"{cause}: only {start / rate:.0f} to {end / rate:.0f} s is used")
    imu = imu[start:end]
    lean = imu.accel[:second].mean(axis=0) - imu.accel[-second:].mean(axis=0)
    if (tilt := np.linalg.norm(lean) / GRAVITY) > LARGEST_TILT:
        warnings.append(f"the sensor moved slowly, tilting by {np.degrees(tilt):.1f} degrees")
    return Still(imu, topics["imu/data_raw"], warnings)


def _moved(values: Floats, second: int, change: tuple[float, float], shake: float) -> Flags:
    """For each whole second: is it unlike its neighbours, or much noisier than the calm ones?"""
    seconds = np.ascontiguousarray(values[: len(values) // second * second].T)
    seconds = seconds.reshape(3, -1, second)
    changes, variances = np.abs(np.diff(seconds.mean(axis=2))), seconds.var(axis=2)
    jumps = (changes > np.clip(12 * np.median(changes, axis=1, keepdims=True), *change)).any(axis=0)
    calm = np.percentile(variances, 10, axis=1, keepdims=True)
    shaken = (variances > 16 * calm + shake**2).any(axis=0)
    return shaken | np.append(jumps, False) | np.append(False, jumps)
