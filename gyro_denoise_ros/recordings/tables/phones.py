"""The exports of three phone apps: phyphox, Sensor Logger and SensorLog."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.recordings.tables import units
from gyro_denoise_ros.recordings.tables.cells import CellError, Dates, Numerals
from gyro_denoise_ros.recordings.tables.source import (
    ACCEL,
    GRAVITY_AXES,
    GYRO,
    KINDS,
    Layout,
    Source,
    axes,
)
from gyro_denoise_ros.recordings.tables.text import (
    File,
    NoTableError,
    Table,
    Wanted,
    bracketed,
    unbracketed,
)

_PLACE = {"time": ["Time"], "latitude": ["Latitude"], "longitude": ["Longitude"]}
_FIX_ROLES = "altitude", "accuracy", "speed", "course", "vertical accuracy"


@dataclass(frozen=True)
class Export:
    """A folder or zip file with a table for each sensor."""

    path: Path
    files: Mapping[str, File]
    """By name in lower case, without .csv."""
    encoding: str

    def table(self, name: str) -> Table | None:
        """None if there is none. Sensors that gave nothing leave empty files."""
        if file := self.files.get(name):
            with suppress(NoTableError):
                return Table(file, self.encoding)
        return None

    def refusal(self, cause: str) -> InputError:
        """An error that also says what the export does hold."""
        found = ", ".join(file.name for file in self.files.values()) or "no CSV file"
        return InputError(f"{self.path} {cause}; it has {found}")


def _more_of_fix(*names: str) -> Wanted:
    return {role: [name] for role, name in zip(_FIX_ROLES, names, strict=False)}


_NOT_WHOLE_ACCELERATION = re.compile(r"linear|lin\b|without|gravity", re.IGNORECASE)
_PHYPHOX_FIX = _more_of_fix("Height", "Horizontal Accuracy", "Velocity", "Direction")


def phyphox(export: Export) -> Layout:
    """Each experiment names its own files and columns, so the sensors are found by their units."""
    tables = [table for name in export.files if (table := export.table(name))]
    sources = []
    for roles, usual in (GYRO, "Gyroscope"), (ACCEL, "Accelerometer"):
        found = [source for table in tables for source in _triples(table, roles)]
        named = [each for each in found if each.table.file is export.files.get(usual.casefold())]
        if not found:
            raise export.refusal(
                f"has no {usual} data: export Gyroscope and Accelerometer (with g) "
                "from phyphox as CSV, or give one CSV file"
            )
        if len(named or found) > 1:
            raise export.refusal(f"has {usual} data twice: name the right file {usual}.csv")
        sources += named or found
    fixes = [Source(table, _PLACE, _PHYPHOX_FIX) for table in tables if table.has(_PLACE)]
    return Layout("phyphox", sources + fixes[:1])


def _triples(table: Table, roles: Sequence[str]) -> Iterator[Source]:
    """Columns in this sensor's unit whose names differ only in x, y and z."""
    kind, names = KINDS[roles[0]], table.likeliest_header({}).names

    def is_in(kind: str, name: str) -> bool:
        return any(units.recognise(kind, text) for text in bracketed(name))

    times = [name for name in names if is_in("time", name)]
    for place, name in enumerate(names):
        if not (times and is_in(kind, name)):
            continue
        if kind == "accel" and _NOT_WHOLE_ACCELERATION.search(f"{table.file.name} {name}"):
            continue
        plain = unbracketed(name).casefold()
        for letter in re.finditer("x", plain):
            start, end = plain[: letter.start()], plain[letter.end() :]
            wanted = {role: [f"{start}{role[-1]}{end}"] for role in roles}
            if table.has(wanted):
                before = [each for each in times if each in names[:place]]
                yield Source(table, {"time": (before or times)[-1:], **wanted})


_SENSOR_LOGGER_UNITS = {
    "time": "ns",
    "gyro": "rad/s",
    "accel": "m/s^2",
    "speed": "m/s",
    **units.CUSTOMARY,
}
_SENSOR_LOGGER_FIX = _more_of_fix(
    "altitude", "horizontalAccuracy", "speed", "bearing", "verticalAccuracy"
)


def is_sensor_logger(export: Export) -> bool:
    """Its files have the same names as those of phyphox, but other contents."""
    tables = (export.table(name) for name in ("gyroscope", "accelerometer", "location"))
    return any(table and table.has({"": ["seconds_elapsed"]}) for table in tables)


def sensor_logger(export: Export, gravity_reads: str | None) -> Layout:
    """Accelerometer.csv is without gravity. iOS negates all acceleration unless told not to."""

    def source(name: str, roles: Sequence[str], accel_unit: str = "m/s^2") -> Source | None:
        table, given = export.table(name), _SENSOR_LOGGER_UNITS | {"accel": accel_unit}
        wanted = {"time": ["time"], **axes(roles, "{}")}
        return Source(table, wanted, units=given) if table else None

    reads = gravity_reads or _gravity_reads(export)
    if not (gyro := source("gyroscope", GYRO) or source("gyroscopeuncalibrated", GYRO)):
        raise export.refusal("has no Gyroscope.csv: turn that sensor on in Sensor Logger")
    choices = (
        [source("totalacceleration", ACCEL)],
        [source("accelerometer", ACCEL), source("gravity", GRAVITY_AXES)],
        [source("accelerometeruncalibrated", ACCEL, "g" if reads == "down" else "m/s^2")],
    )
    if not (accel := next(filter(all, choices), None)):
        raise export.refusal(
            "has no acceleration with gravity: record Gravity beside Accelerometer in Sensor Logger"
        )
    if not reads:
        raise InputError(
            f"{export.path} has no Metadata.csv to tell the acceleration's sign: give "
            "--gravity-reads up for Android or standardised units, or else down for iOS"
        )
    sources = [gyro, *filter(None, accel)]
    if table := export.table("location"):
        sources.append(Source(table, _PLACE, _SENSOR_LOGGER_FIX, _SENSOR_LOGGER_UNITS))
    return Layout("sensor-logger", sources, reads)


def _gravity_reads(export: Export) -> str | None:
    said: dict[str, str] = {}
    if table := export.table("metadata"):
        header = table.likeliest_header({"": ["platform"]})
        for _, cells in islice(table.rows(header), 1):
            pairs = zip(header.names, cells, strict=False)
            said = {name.casefold(): cell.strip().casefold() for name, cell in pairs}
    if said.get("platform") == "ios":
        return "up" if said.get("standardisation") == "true" else "down"
    android = said.get("platform") == "android" or export.table("totalacceleration")
    return "up" if android else None


_SENSORLOG_UNITS = _SENSOR_LOGGER_UNITS | {"time": "s", "accel": "g"}
_SENSORLOG_PLACE = {
    "time": ["locationTimestamp_since1970"],
    "latitude": ["locationLatitude"],
    "longitude": ["locationLongitude"],
}
_SENSORLOG_FIX = _more_of_fix(
    *[
        f"location{name}"
        for name in ("Altitude", "HorizontalAccuracy", "Speed", "Course", "VerticalAccuracy")
    ]
)


def _since_reboot(sensor: str, roles: Sequence[str], quantity: str) -> dict[str, list[str]]:
    return {"time": [f"{sensor}Timestamp_sinceReboot"], **axes(roles, sensor + quantity + "{}")}


_SENSORLOG_GYROS = (
    _since_reboot("gyro", GYRO, "Rotation"),
    _since_reboot("motion", GYRO, "RotationRate"),
)
_SENSORLOG_ACCELS = (
    _since_reboot("accelerometer", ACCEL, "Acceleration"),
    _since_reboot("motion", ACCEL, "UserAcceleration") | axes(GRAVITY_AXES, "motionGravity{}"),
)


def is_sensorlog(table: Table) -> bool:
    """Whether it has either of the app's accelerometers or gyros."""
    return any(map(table.has, _SENSORLOG_ACCELS + _SENSORLOG_GYROS))


def sensorlog(table: Table) -> Layout:
    """One table, in which each sensor has its own time: the IMU's is since the phone started."""
    gyro, accel = (
        next(filter(table.has, choices), choices[0])
        for choices in (_SENSORLOG_GYROS, _SENSORLOG_ACCELS)
    )
    boot = _boot_time_ns(table, gyro["time"])
    parts: list[tuple[Wanted, Wanted, int]] = [(gyro, {}, boot), (accel, {}, boot)]
    if table.has(_SENSORLOG_PLACE):
        parts.append((_SENSORLOG_PLACE, _SENSORLOG_FIX, 0))
    sources = [
        Source(table, required, optional, _SENSORLOG_UNITS, offset, repeats_readings=True)
        for required, optional, offset in parts
    ]
    return Layout("sensorlog", sources, "down")


def _boot_time_ns(table: Table, uptime: Sequence[str]) -> int:
    """A row is written after its reading, so the least difference is the nearest."""
    header, places = Source(table, {"logged": ["loggingTime"], "time": uptime}).locate()
    dates, numerals, boots = Dates(None), Numerals(), []
    for _, cells in islice(table.rows(header), 1000):
        with suppress(CellError):
            logged = dates.nanoseconds(cells[places["logged"]])
            boots.append(logged - numerals.nanoseconds(cells[places["time"]], "s"))
    if not boots:
        raise InputError(
            f"{table.file}: no row has both a plain number in {uptime[0]} and a loggingTime "
            "such as 2024-05-13 12:00:00.000 +0200"
        )
    return min(boots)
