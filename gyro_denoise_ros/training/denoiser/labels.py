"""Which samples of a recording are at rest, judged with hindsight from wheels, GNSS and the IMU."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pyproj import Geod
from scipy.ndimage import maximum_filter1d, minimum_filter1d, uniform_filter1d

from gyro_denoise_ros.samples import Aid, Fix, Floats, GnssVelocity, Imu, Ints, WheelSpeed

UNKNOWN = np.nan
STEADY_TURN, STEADY_ACCEL = np.radians(0.1), 0.06
"""How far half-second means may range within two seconds at rest, if the noise allows no more."""


@dataclass(frozen=True)
class Labelled:
    """Evenly spaced samples, and for each 1 at rest, 0 in motion or `UNKNOWN`."""

    rate: float
    gyro: Floats
    accel: Floats
    rest: Floats

    def __getitem__(self, rows: slice) -> "Labelled":
        return Labelled(self.rate, self.gyro[rows], self.accel[rows], self.rest[rows])


def label(imu: Imu, aids: Sequence[Aid]) -> tuple[Labelled, str]:
    """The labels and their source.

    Rest needs a steady IMU and no aid that says otherwise. Either can show motion.
    """
    rate = 1 / float(np.median(imu.step))
    unrest = np.maximum(
        _unrest(imu.gyro, rate, STEADY_TURN), _unrest(imu.accel, rate, STEADY_ACCEL)
    )
    still, moving = unrest < 1, minimum_filter1d(unrest, round(2 * rate)) > 3
    source, speed, slow, fast = aided_speed(imu.arrival_ns, aids)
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


def aided_speed(arrival_ns: Ints, aids: Sequence[Aid]) -> tuple[str, Floats, float, float]:
    """The best aid; its speed, NaN where silent; what it reads at rest; what proves motion."""
    wheels = [(a.arrival_ns, abs(a.speed)) for a in aids if isinstance(a, WheelSpeed)]
    velocities = [
        (a.arrival_ns, np.hypot(*a.velocity[:2])) for a in aids if isinstance(a, GnssVelocity)
    ]
    for name, rows, slow, fast in (
        ("wheels", wheels, 0.02, 0.05),
        ("GNSS velocity", velocities, 0.2, 0.8),
        ("GNSS fixes", _travel(aids), 0.4, 2.0),
    ):
        if len(rows) > 1:
            times, speeds = np.array(rows).T
            after = np.searchsorted(times, arrival_ns).clip(1, len(times) - 1)
            span = np.maximum(times[after], arrival_ns) - np.minimum(times[after - 1], arrival_ns)
            speed = np.where(span < 3e9, np.interp(arrival_ns, times, speeds), np.nan)
            return name, speed, slow, fast
    return "the IMU alone", np.full(len(arrival_ns), np.nan), 0.0, 0.0


def _travel(aids: Sequence[Aid]) -> list[tuple[int, float]]:
    """Speed between fixes a second or more apart."""
    rows, last, globe = [], None, Geod(ellps="WGS84")
    for fix in aids:
        if not isinstance(fix, Fix) or fix.status < 0 or not 0 < abs(fix.latitude) <= 90:
            continue
        elapsed = fix.arrival_ns - last.arrival_ns if last else 0
        if last and elapsed >= 9e8:
            distance = globe.inv(last.longitude, last.latitude, fix.longitude, fix.latitude)[2]
            rows.append((last.arrival_ns + elapsed // 2, distance / elapsed * 1e9))
        if not last or elapsed >= 9e8:
            last = fix
    return rows
