"""Puts columns together as a recording."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.recordings.bag import Recording
from gyro_denoise_ros.recordings.tables.columns import Columns, read_columns
from gyro_denoise_ros.recordings.tables.layouts import ACCEL, GYRO, Source
from gyro_denoise_ros.samples import Fix, Floats, GnssVelocity, Ints, Message, RawImu, WheelSpeed

SLOWEST, FASTEST = 1.0, 20_000.0
"""Hz. Beyond these, the unit of time is wrong."""
LONGEST_INTERPOLATION = 5
"""In periods of the accelerometer."""
FIRST_STAMP_NS = 1_000_000_000


def convert(sources: Sequence[Source], stated: Mapping[str, str]) -> tuple[Recording, list[str]]:
    """The recording, and a line on each choice that was made. `stated` gives units by kind."""
    notes: list[str] = []
    tables = [read_columns(source, stated, notes) for source in sources]
    earliest = min(int(table.time_ns.min(initial=FIRST_STAMP_NS)) for table in tables)
    if earliest <= 0:
        shift = FIRST_STAMP_NS - earliest
        tables = [replace(table, time_ns=table.time_ns + shift) for table in tables]
        notes.append(f"{shift * 1e-9:g} s was added to every time, as a stamp of zero means none")
    imu = _imu(tables, notes)
    if any(source.yaw_rate_in_y for source in sources):
        up = int(np.abs(imu.accel.mean(axis=0)).argmax())
        imu.gyro[:, [1, up]] = imu.gyro[:, [up, 1]]
        notes.append(
            f"the Pitch column is the yaw rate, so it was put on gravity's axis, {'xyz'[up]}"
        )
    aids = [aid for table in tables for aid in (*_gnss(table), *_wheels(table))]
    aids.sort(key=lambda aid: aid.stamp_ns)
    if aids and (aids[0].stamp_ns > imu.stamp_ns[-1] or aids[-1].stamp_ns < imu.stamp_ns[0]):
        raise InputError("the GNSS and IMU times do not overlap: they must be on one clock")
    return Recording(imu, aids), notes


def _imu(tables: Sequence[Columns], notes: list[str]) -> RawImu:
    stamps, gyro = _stream(tables, GYRO, notes)
    accel_stamps, accel = _stream(tables, ACCEL, notes)
    if not np.array_equal(stamps, accel_stamps):
        time, known = ((t - stamps[0]).astype(np.float64) for t in (stamps, accel_stamps))
        gaps = np.diff(known, prepend=-np.inf, append=np.inf)[np.searchsorted(known, time)]
        period = np.ptp(known) / (len(known) - 1)
        near = (gaps <= LONGEST_INTERPOLATION * period) | np.isin(time, known)
        if not near.any():
            raise InputError("the gyro's and the accelerometer's times do not overlap")
        accel = np.column_stack([np.interp(time[near], known, axis) for axis in accel.T])
        stamps, gyro = stamps[near], gyro[near]
        notes.append(
            "acceleration was interpolated onto the gyro's times; "
            f"{np.count_nonzero(~near)} gyro samples with none nearby were left out"
        )
    return RawImu(stamps, stamps, gyro, accel, *np.zeros((2, len(stamps), 3)))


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


def _gnss(table: Columns) -> Iterator[Message]:
    if "latitude" not in table.values:
        return
    rows, places = table.complete(("latitude", "longitude"))
    if (np.abs(places) > (90, 360)).any():
        raise InputError(f"{table.file}: latitude and longitude must be in decimal degrees")
    if GYRO[0] in table.values:  # Each of the IMU's rows repeats the last fix.
        rows = rows[np.diff(places, axis=0, prepend=np.nan).any(axis=1)]
    nothing = np.full(len(table.time_ns), np.nan)
    roles = "latitude", "longitude", "altitude", "accuracy", "speed", "course"
    columns = [table.values.get(role, nothing)[rows].tolist() for role in roles]
    for stamp, *fix in zip(table.time_ns[rows].tolist(), *columns, strict=True):
        latitude, longitude, altitude, accuracy, speed, course = fix
        variance = accuracy * accuracy if accuracy > 0 else 0.0
        yield Fix(stamp, stamp, latitude, longitude, altitude, (variance, variance, 4 * variance))
        if speed == 0 or (speed > 0 and course >= 0):  # Phones write -1 for unknown.
            bearing = np.radians(course) if speed else 0.0
            yield GnssVelocity(stamp, stamp, (speed * np.sin(bearing), speed * np.cos(bearing), 0))


def _wheels(table: Columns) -> Iterator[Message]:
    if "wheel speed" in table.values:
        rows, speeds = table.complete(["wheel speed"])
        for stamp, speed in zip(table.time_ns[rows].tolist(), speeds[:, 0].tolist(), strict=True):
            yield WheelSpeed(stamp, stamp, speed)
