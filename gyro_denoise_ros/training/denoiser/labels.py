"""Which samples of a recording are at rest, judged with hindsight from the aids and the IMU."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d, uniform_filter1d

from gyro_denoise_ros.recordings.reference_speed import reference_speed
from gyro_denoise_ros.samples import Floats, Imu, Message

UNKNOWN = np.nan
STEADY_TURN, STEADY_ACCEL = np.radians(0.1), 0.06
"""How far half-second means may range within two seconds at rest, if the noise allows no more."""
SLOW_AND_FAST = {
    "wheels": (0.02, 0.05),
    "poses": (0.05, 0.2),
    "GNSS velocity": (0.2, 0.8),
    "fixes": (0.4, 2.0),
}


@dataclass(frozen=True)
class Labelled:
    """Evenly spaced samples, and for each 1 at rest, 0 in motion or `UNKNOWN`."""

    rate: float
    gyro: Floats
    accel: Floats
    rest: Floats

    def __getitem__(self, rows: slice) -> "Labelled":
        return Labelled(self.rate, self.gyro[rows], self.accel[rows], self.rest[rows])


def label(imu: Imu, aids: Sequence[Message]) -> tuple[Labelled, str]:
    """The labels and their source.

    Rest needs a steady IMU and no aid that says otherwise. Either can show motion.
    """
    rate = 1 / float(np.median(imu.step))
    unrest = np.maximum(
        _unrest(imu.gyro, rate, STEADY_TURN), _unrest(imu.accel, rate, STEADY_ACCEL)
    )
    still, moving = unrest < 1, minimum_filter1d(unrest, round(2 * rate)) > 3
    source, speed, slow, fast = aided_speed(imu, aids)
    if not np.isnan(speed).all():
        margin = round(rate)
        still &= maximum_filter1d(np.nan_to_num(speed, nan=np.inf), margin) < slow
        moving |= minimum_filter1d(np.nan_to_num(speed), margin) > fast
    gyro = imu.gyro - (np.median(imu.gyro[still], axis=0) if still.any() else 0.0)
    still &= (
        np.linalg.norm(uniform_filter1d(gyro, round(2 * rate), axis=0), axis=1) < 3 * STEADY_TURN
    )
    rest = np.where(moving, 0.0, np.where(still, 1.0, UNKNOWN))
    return Labelled(rate, gyro, imu.accel, rest), source


def _unrest(values: Floats, rate: float, allowed: float) -> Floats:
    """The range of half-second means over the two seconds around a sample, over what rest gives."""
    means = uniform_filter1d(values, max(round(rate / 2), 1), axis=0)
    span = round(2 * rate)
    ranges = maximum_filter1d(means, span, axis=0) - minimum_filter1d(means, span, axis=0)
    jitter = uniform_filter1d(np.diff(values, axis=0) ** 2 / 2, span, axis=0)
    noise = np.sqrt(np.maximum(np.percentile(jitter, 2, axis=0), 0.0) / (rate / 2))
    return (ranges / np.maximum(allowed, 7 * noise)).max(axis=1)


def aided_speed(imu: Imu, aids: Sequence[Message]) -> tuple[str, Floats, float, float]:
    """The best aid; its speed, NaN where silent; what it reads at rest; what proves motion."""
    if reference := reference_speed(imu, aids):
        speed = reference.at((imu.stamp_ns - imu.stamp_ns[0]) * 1e-9)
        return reference.source, speed, *SLOW_AND_FAST[reference.source]
    return "the IMU alone", np.full(len(imu), np.nan), 0.0, 0.0
