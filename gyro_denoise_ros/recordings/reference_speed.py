"""A recording's own measure of its speed, from wheels or GNSS, on the IMU's clock."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pyproj import Geod

from gyro_denoise_ros.samples import TICK, Fix, Floats, GnssVelocity, Imu, Message, WheelSpeed

LONGEST_GAP = 2.5
WORST_SIGMA = 10.0
FASTEST = 100.0
HARDEST_ACCELERATION = 8.0
LARGEST_LAG = 2.0
LEAST_CORRELATION = 0.4
STRAIGHT = 0.1
FEWEST_TICKS = 200
SPAN = 15
"""Ticks between the speeds that are differenced."""


@dataclass(frozen=True)
class ReferenceSpeed:
    """Unsigned speeds at rising times: seconds from the first IMU stamp."""

    source: str
    time: Floats
    speed: Floats

    def at(self, when: Floats) -> Floats:
        """Interpolated, and NaN in gaps and beyond the ends."""
        edges = np.concatenate(([-np.inf], self.time, [np.inf]))
        gap = np.diff(edges)[np.searchsorted(self.time, when)]
        return np.where(gap <= LONGEST_GAP, np.interp(when, self.time, self.speed), np.nan)

    def lag(self, when: Floats, motion: Floats) -> float | None:
        """Seconds to add to these times to match an IMU, if its straight driving shows that.

        `motion` is (n, 6): acceleration without gravity, then turn rate, at the ticks `when`.
        Second differences of speed are matched, because slopes blur the first.
        """
        summed = np.cumsum(motion[:, :3], axis=0)
        accel = summed[2 * SPAN :] - 2 * summed[SPAN:-SPAN] + summed[: -2 * SPAN]
        turned = np.cumsum(np.abs(motion[:, 5]))
        straight = turned[2 * SPAN :] - turned[: -2 * SPAN] < STRAIGHT * 2 * SPAN
        when = when + TICK / 2
        lags = np.arange(-LARGEST_LAG, LARGEST_LAG + 0.01, 0.05)
        matches = []
        for lag in lags:
            speed = self.at(when - lag)
            slope = speed[2 * SPAN :] - 2 * speed[SPAN:-SPAN] + speed[: -2 * SPAN]
            known = np.isfinite(slope) & straight
            slope, felt = slope[known], accel[known]
            direction = slope @ felt
            spread = np.linalg.norm(slope) * np.linalg.norm(felt @ direction)
            telling = spread > 0 and len(slope) > FEWEST_TICKS
            matches.append(direction @ direction / spread if telling else 0.0)
        best = int(np.argmax(matches))
        found = matches[best] > LEAST_CORRELATION and 0 < best < len(lags) - 1
        return float(lags[best]) if found else None


def is_good(fix: Fix) -> bool:
    """Whether a fix is a real position, and is not said to be poor."""
    placed = abs(fix.latitude) <= 90 and abs(fix.longitude) <= 360
    real = fix.status >= 0 and placed and bool(fix.latitude or fix.longitude)
    return real and not fix.variance[0] > WORST_SIGMA**2


def reference_speed(
    imu: Imu, aids: Sequence[Message], wheels: bool = True
) -> ReferenceSpeed | None:
    """From the wheels, or else GNSS velocity, or else fixes: the first that shows any motion."""
    turns = [aid for aid in aids if wheels and isinstance(aid, WheelSpeed)]
    velocities = [aid for aid in aids if isinstance(aid, GnssVelocity)]
    fixes = [aid for aid in aids if isinstance(aid, Fix) and is_good(aid)]
    candidates = (
        ("wheels", _series(imu, turns, [abs(aid.speed) for aid in turns])),
        (
            "GNSS velocity",
            _series(imu, velocities, [np.hypot(*v.velocity[:2]) for v in velocities]),
        ),
        ("fixes", _differences(*_series(imu, fixes, [(f.longitude, f.latitude) for f in fixes]))),
    )
    for source, (time, speed) in candidates:
        time, speed = time[speed < FASTEST], speed[speed < FASTEST]
        leap = np.abs(np.diff(speed)) > HARDEST_ACCELERATION * (np.diff(time) + 0.05)
        steady = np.ones(len(time), np.bool_)
        steady[1:] &= ~leap
        steady[:-1] &= ~leap
        if steady.sum() > 1 and speed[steady].any():
            return ReferenceSpeed(source, time[steady], speed[steady])
    return None


def _series(imu: Imu, messages: Sequence[Message], values: object) -> tuple[Floats, Floats]:
    """In order of time. Stamps that are missing or of another epoch are placed by their arrival."""
    if not messages:
        return np.zeros(0), np.zeros(0)
    stamp = np.array([m.stamp_ns or m.arrival_ns for m in messages])
    arrival = np.array([m.arrival_ns for m in messages])
    epoch = int(np.median(imu.stamp_ns - imu.arrival_ns) - np.median(stamp - arrival))
    stamp += epoch if abs(epoch) > LARGEST_LAG * 1e9 else 0
    time, first = np.unique((stamp - imu.stamp_ns[0]) * 1e-9, return_index=True)
    return time, np.array(values, np.float64)[first]


def _differences(time: Floats, places: Floats) -> tuple[Floats, Floats]:
    """The speed between fixes about a second apart. A fix that is only repeated says nothing."""
    if len(time) < 2:
        return np.zeros(0), np.zeros(0)
    moved = np.append(True, np.diff(places, axis=0).any(axis=1))
    held = time - np.maximum.accumulate(np.where(moved, time, -np.inf))
    time, places = time[moved | (held > 1.5)], places[moved | (held > 1.5)]
    later = np.minimum(np.searchsorted(time, time + 0.9), len(time) - 1)
    span = time[later] - time
    metres = Geod(ellps="WGS84").inv(*places.T, *places[later].T)[2]
    near = (span >= 0.9) & (span <= LONGEST_GAP)
    return (time + span / 2)[near], metres[near] / span[near]
