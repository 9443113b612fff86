"""Puts columns together as a recording."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.recordings.bag import Recording
from gyro_denoise_ros.recordings.tables.cells import LATEST_NS, nearest_day
from gyro_denoise_ros.recordings.tables.clock_offset import find_offset
from gyro_denoise_ros.recordings.tables.columns import Columns
from gyro_denoise_ros.recordings.tables.source import ACCEL, GRAVITY_AXES, GYRO, Layout
from gyro_denoise_ros.samples import (
    Fix,
    Flags,
    Floats,
    GnssVelocity,
    Ints,
    Message,
    RawImu,
    WheelSpeed,
)

SLOWEST, FASTEST = 1.0, 20_000.0
"""Hz. Beyond these, the unit of time is wrong."""
LONGEST_INTERPOLATION = 5
"""In periods of the accelerometer."""
FIRST_STAMP_NS = 1_000_000_000
LEAST_OFFSET = 1.0
"""Seconds. Less is the receiver's delay as much as its clock, and the filter learns it."""


def convert(
    layout: Layout,
    tables: Sequence[Columns],
    notes: list[str],
    fixes: Columns | None = None,
    offset_ns: int | None = None,
) -> Recording:
    """`tables` are the layout's. `notes` is told of each choice that is made.

    `fixes` replace any in them. Their clock is `offset_ns` ahead, which is found if not given.
    """
    imu = _imu(layout, tables, notes)
    aids = [aid for table in tables for aid in _wheels(table)]
    if fixes:
        if fixes.undated:
            start = int(fixes.time_ns[0])
            days = nearest_day(start, int(imu.stamp_ns[0])) - start
            fixes = replace(fixes, time_ns=fixes.time_ns + days)
        if offset_ns is None:
            offset_ns = _offset_ns(imu, fixes, tables[0].undated, notes)
        if not abs(int(imu.stamp_ns[-1]) + offset_ns) < LATEST_NS:
            raise InputError("the clock offset puts the IMU's times beyond the year 2038")
        imu, aids = _shifted(imu, aids, offset_ns)
    places = [aid for table in ([fixes] if fixes else tables) for aid in _gnss(table)]
    if places and not _overlap(imu, places[0].stamp_ns, places[-1].stamp_ns):
        raise InputError(
            f"the fixes start {(places[0].stamp_ns - imu.stamp_ns[0]) * 1e-9:.3f} s after the IMU "
            "and do not overlap it, and the motion does not tell their clocks' offset: check "
            "that they are of one drive, or give the fixes with --gnss and --clock-offset"
        )
    aids = sorted(places + aids, key=lambda aid: aid.stamp_ns)
    starts = [int(time) + (offset_ns or 0) for table in tables for time in table.time_ns[:1]]
    if (earliest := min(starts + [aid.stamp_ns for aid in aids[:1]])) <= 0:
        shift = FIRST_STAMP_NS - earliest
        imu, aids = _shifted(imu, aids, shift)
        notes.append(f"{shift * 1e-9:g} s was added to every time, as a stamp of zero means none")
    return Recording(imu, aids)


def _overlap(imu: RawImu, first_ns: int, last_ns: int) -> bool:
    return bool(first_ns <= imu.stamp_ns[-1] and last_ns >= imu.stamp_ns[0])


def _shifted(imu: RawImu, aids: list[Message], by_ns: int) -> tuple[RawImu, list[Message]]:
    stamps = imu.stamp_ns + by_ns
    moved = [replace(a, stamp_ns=a.stamp_ns + by_ns, arrival_ns=a.arrival_ns + by_ns) for a in aids]
    return replace(imu, stamp_ns=stamps, arrival_ns=stamps), moved


def _offset_ns(imu: RawImu, fixes: Columns, imu_undated: bool, notes: list[str]) -> int:
    rows, places = _places(fixes)
    if not len(rows):
        raise InputError(f"{fixes.file} has no fix")
    start = int(imu.stamp_ns[0])
    days = nearest_day(start, int(fixes.time_ns[rows[0]])) - start if imu_undated else 0
    found = find_offset(imu, fixes.time_ns[rows] - days, places)
    if found is None:
        notes.append("clocks: taken to agree, as the motion does not tell their offset")
    elif abs(found) <= LEAST_OFFSET:
        notes.append(f"clocks: by the motion, they agree within {LEAST_OFFSET:g} s")
    else:
        notes.append(
            f"clocks: by the motion, the receiver's is {found + days * 1e-9:+.1f} s from the "
            "IMU's, which was added to the IMU's times (--clock-offset gives another)"
        )
        return days + round(found * 1000) * 1_000_000
    return days


def _imu(layout: Layout, tables: Sequence[Columns], notes: list[str]) -> RawImu:
    stamps, gyro = _stream(tables, GYRO, notes)
    near, accel = _onto(stamps, *_stream(tables, ACCEL, notes), notes)
    if any(GRAVITY_AXES[0] in table.values for table in tables):
        has_gravity, gravity = _onto(stamps, *_stream(tables, GRAVITY_AXES, notes), [])
        near, accel = near & has_gravity, accel + gravity
        notes.append("gravity was added to the acceleration, from which the logger had taken it")
    if np.count_nonzero(near) < 2:
        raise InputError("the gyro's and the accelerometer's times do not overlap")
    stamps, gyro, accel = stamps[near], gyro[near], accel[near]
    if layout.gravity_reads == "down":
        accel = -accel
        notes.append("the acceleration was negated, because gravity reads down in it, as on iOS")
    if layout.yaw_rate_in_y:
        up = int(np.abs(accel.mean(axis=0)).argmax())
        gyro[:, [1, up]] = gyro[:, [up, 1]]
        notes.append(
            f"the Pitch column is the yaw rate, so it was put on gravity's axis, {'xyz'[up]}"
        )
    return RawImu(stamps, stamps, gyro, accel, *np.zeros((2, len(stamps), 3)))


def _onto(stamps: Ints, own: Ints, values: Floats, notes: list[str]) -> tuple[Flags, Floats]:
    """Which of the gyro's stamps have values near them, and the values at all of them."""
    if np.array_equal(stamps, own):
        return np.ones(len(stamps), bool), values
    time, known = ((t - stamps[0]).astype(np.float64) for t in (stamps, own))
    gaps = np.diff(known, prepend=-np.inf, append=np.inf)[np.searchsorted(known, time)]
    period = np.ptp(known) / (len(known) - 1)
    near = (gaps <= LONGEST_INTERPOLATION * period) | np.isin(time, known)
    notes.append(
        "acceleration was interpolated onto the gyro's times; "
        f"{np.count_nonzero(~near)} gyro samples with none nearby were left out"
    )
    return near, np.column_stack([np.interp(time, known, axis) for axis in values.T])


def _stream(
    tables: Sequence[Columns], roles: Sequence[str], notes: list[str]
) -> tuple[Ints, Floats]:
    table = next(table for table in tables if roles[0] in table.values)
    rows, values = table.complete(roles)
    stamps, sensor = table.time_ns[rows], roles[0].split()[0]
    if len(rows) < 2:
        raise InputError(f"{table.file} has fewer than two rows with all three {sensor} values")
    if lacking := len(table.time_ns) - len(rows):
        notes.append(f"{lacking} rows of {table.file.name} have no whole {sensor} reading")
    steps = np.diff(stamps)
    if np.count_nonzero(steps) < len(steps) / 100:
        raise InputError(f"{table.file}: time hardly advances; has a spreadsheet rounded it?")
    rate = 1e9 / np.median(steps[steps > 0])
    if rate < SLOWEST / 2 or 1e9 / steps.mean() > FASTEST:
        raise InputError(f"{table.file}: the rows would come at {rate:.3g} Hz: check --time-unit")
    return stamps, values


def _places(table: Columns) -> tuple[Ints, Floats]:
    """The rows that have a fix, and its latitude and longitude. Loggers write 0, 0 for none."""
    rows, places = table.complete(("latitude", "longitude"))
    if (np.abs(places) > (90, 360)).any():
        raise InputError(f"{table.file}: latitude and longitude must be in decimal degrees")
    kept = places.any(axis=1)
    if GYRO[0] in table.values:  # Each of the IMU's rows repeats the last fix.
        kept &= np.diff(places, axis=0, prepend=np.nan).any(axis=1)
    return rows[kept], places[kept]


def _gnss(table: Columns) -> Iterator[Message]:
    if "latitude" not in table.values:
        return
    rows, _ = _places(table)
    nothing = np.full(len(table.time_ns), np.nan)
    roles = "latitude", "longitude", "altitude", "accuracy", "vertical accuracy", "speed", "course"
    columns = [table.values.get(role, nothing)[rows].tolist() for role in roles]
    for stamp, *fix in zip(table.time_ns[rows].tolist(), *columns, strict=True):
        latitude, longitude, altitude, accuracy, vertical, speed, course = fix
        variance = accuracy * accuracy if accuracy > 0 else 0.0
        up = vertical * vertical if variance and vertical > 0 else 4 * variance
        yield Fix(stamp, stamp, latitude, longitude, altitude, (variance, variance, up))
        if speed == 0 or (speed > 0 and course >= 0):  # Phones write -1 for unknown.
            bearing = np.radians(course) if speed else 0.0
            yield GnssVelocity(stamp, stamp, (speed * np.sin(bearing), speed * np.cos(bearing), 0))


def _wheels(table: Columns) -> Iterator[Message]:
    if "wheel speed" in table.values:
        rows, speeds = table.complete(["wheel speed"])
        for stamp, speed in zip(table.time_ns[rows].tolist(), speeds[:, 0].tolist(), strict=True):
            yield WheelSpeed(stamp, stamp, speed)
