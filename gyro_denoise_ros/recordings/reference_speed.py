"""A recording's own measure of its speed, from wheels, GNSS or poses, on the IMU's clock."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pyproj import Geod

from gyro_denoise_ros.quaternions import yaw_of
from gyro_denoise_ros.samples import (
    TICK,
    Fix,
    Floats,
    GnssVelocity,
    Imu,
    Ints,
    Message,
    PoseFix,
    WheelSpeed,
)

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
WALKING_PACE = 3.0
"""m/s. Below it, GNSS is too coarse to be preferred to poses."""
LEAST_JUMP = 0.1
"""Metres beyond what the steps around it suggest, at which a step of the poses is a correction."""
LEAST_ALIGNMENT = 0.9
"""The share of the poses' travel that must lie along their x axis for that to give the sign."""


@dataclass(frozen=True)
class ReferenceSpeed:
    """Unsigned speeds at rising times: seconds from the first IMU stamp."""

    source: str
    time: Floats
    speed: Floats
    sign: Floats
    """1 forward, -1 in reverse, and NaN if the source cannot tell."""

    def at(self, when: Floats, *, signed: bool = False) -> Floats:
        """Interpolated, and NaN in gaps and beyond the ends."""
        speed = self.speed * self.sign if signed else self.speed
        edges = np.concatenate(([-np.inf], self.time, [np.inf]))
        gap = np.diff(edges)[np.searchsorted(self.time, when)]
        return np.where(gap <= LONGEST_GAP, np.interp(when, self.time, speed), np.nan)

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
            norm = np.linalg.norm(slope) * np.linalg.norm(felt @ direction)
            telling = norm > 0 and len(slope) > FEWEST_TICKS
            matches.append(direction @ direction / norm if telling else 0.0)
        best = int(np.argmax(matches))
        found = matches[best] > LEAST_CORRELATION and 0 < best < len(lags) - 1
        return float(lags[best]) if found else None


def is_good(fix: Fix) -> bool:
    """Whether a fix is a real position, and is not said to be poor. Its status may be unset."""
    placed = abs(fix.latitude) <= 90 and abs(fix.longitude) <= 360
    real = fix.status != -1 and placed and bool(fix.latitude or fix.longitude)
    return real and not fix.variance[0] > WORST_SIGMA**2


def reference_speed(
    imu: Imu, aids: Sequence[Message], wheels: bool = True
) -> ReferenceSpeed | None:
    """From the first that shows any motion: wheels, slow poses, GNSS velocity, fixes, poses.

    Without `wheels`, only GNSS is used.
    """
    turns = [aid for aid in aids if wheels and isinstance(aid, WheelSpeed)]
    poses = [aid for aid in aids if wheels and isinstance(aid, PoseFix)]
    velocities = [aid for aid in aids if isinstance(aid, GnssVelocity)]
    fixes = [aid for aid in aids if isinstance(aid, Fix) and is_good(aid)]
    time, speed = _series(imu, turns, [aid.speed for aid in turns])
    from_wheels = _steady("wheels", time, np.abs(speed), np.copysign(1.0, speed))
    from_poses = _from_poses(*_series(imu, poses, [p.position + p.orientation for p in poses]))
    slow = from_poses and np.percentile(from_poses.speed, 90) < WALKING_PACE
    ground_speeds = [np.hypot(*aid.velocity[:2]) for aid in velocities]
    return (
        from_wheels
        or (from_poses if slow else None)
        or _steady("GNSS velocity", *_series(imu, velocities, ground_speeds))
        or _from_fixes(*_series(imu, fixes, [(f.longitude, f.latitude) for f in fixes]))
        or from_poses
    )


def _steady(
    source: str, time: Floats, speed: Floats, sign: Floats | float = np.nan
) -> ReferenceSpeed | None:
    """Less the speeds that no vehicle could have. None if the rest show no motion."""
    rows = np.flatnonzero(speed < FASTEST)
    leap = np.abs(np.diff(speed[rows])) > HARDEST_ACCELERATION * (np.diff(time[rows]) + 0.05)
    rows = np.setdiff1d(rows, [rows[:-1][leap], rows[1:][leap]])
    if len(rows) < 2 or not speed[rows].any():
        return None
    return ReferenceSpeed(source, time[rows], speed[rows], np.broadcast_to(sign, len(time))[rows])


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


def _from_fixes(time: Floats, places: Floats) -> ReferenceSpeed | None:
    if len(time) < 2:
        return None
    time, places = _without_repeats(time, places)
    first, last = _pairs(time)
    metres = Geod(ellps="WGS84").inv(*places[first].T, *places[last].T)[2]
    return _steady("fixes", (time[first] + time[last]) / 2, metres / (time[last] - time[first]))


def _from_poses(time: Floats, poses: Floats) -> ReferenceSpeed | None:
    """`poses` are positions, then quaternions. No speed is measured across a loop closure."""
    if not len(time) or (known := np.isfinite(poses[:, :3]).all(axis=1)).sum() < 2:
        return None
    time, poses = _without_repeats(time[known], np.nan_to_num(poses[known]))
    first, last = _pairs(time)
    if not len(first):
        return None
    points, period = poses[:, :2] @ [1, 1j], np.diff(time)
    steps = np.abs(np.diff(points))
    usual = np.median(sliding_window_view(np.pad(steps / period, 2, "reflect"), 5), axis=1)
    jumps = np.append(0, np.cumsum(steps > 2 * usual * period + LEAST_JUMP))
    smooth = jumps[first] == jumps[last]
    first, last = first[smooth], last[smooth]
    moved = points[last] - points[first]
    ahead = (moved * np.exp(-1j * yaw_of(poses[(first + last) // 2, 3:]))).real
    oriented = np.ptp(poses[:, 3:], axis=0).any()
    signed = oriented and np.abs(ahead).sum() > LEAST_ALIGNMENT * np.abs(moved).sum()
    speed = np.abs(moved) / (time[last] - time[first])
    sign = np.copysign(1.0, ahead) if signed else np.nan
    return _steady("poses", (time[first] + time[last]) / 2, speed, sign)


def _without_repeats(time: Floats, places: Floats) -> tuple[Floats, Floats]:
    """A place that is only repeated says nothing, unless that lasts."""
    moved = np.append(True, np.diff(places, axis=0).any(axis=1))
    unchanged_for = time - np.maximum.accumulate(np.where(moved, time, -np.inf))
    kept = moved | (unchanged_for > 1.5)
    return time[kept], places[kept]


def _pairs(time: Floats) -> tuple[Ints, Ints]:
    """Rows about a second apart."""
    later = np.minimum(np.searchsorted(time, time + 0.9), len(time) - 1)
    span = time[later] - time
    near = np.flatnonzero((span >= 0.9) & (span <= LONGEST_GAP))
    return near, later[near]
