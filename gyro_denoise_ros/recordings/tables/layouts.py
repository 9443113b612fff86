"""Where each known logger keeps its columns."""

import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.recordings.tables.text import File, Table, Wanted

GYRO = ("gyro x", "gyro y", "gyro z")
ACCEL = ("accel x", "accel y", "accel z")
KINDS = {
    "time": "time",
    **dict.fromkeys(GYRO, "gyro"),
    **dict.fromkeys(ACCEL, "accel"),
    **dict.fromkeys(("latitude", "longitude", "course"), "angle"),
    **dict.fromkeys(("altitude", "accuracy"), "length"),
    **dict.fromkeys(("speed", "wheel speed"), "speed"),
}
"""The roles that a column can have, and the kind of unit of each."""


@dataclass(frozen=True)
class Source:
    """A table and what to take from it."""

    table: Table
    required: Wanted
    optional: Wanted = field(default_factory=dict)
    yaw_rate_in_y: bool = False
    """The gyro's second column is about the vertical, whichever axis that is."""


def _axes(roles: Sequence[str], *patterns: str) -> dict[str, list[str]]:
    return {role: [pattern.format(role[-1]) for pattern in patterns] for role in roles}


_EUROC = {"time": ["timestamp"], **_axes(GYRO, "w_RS_S_{}"), **_axes(ACCEL, "a_RS_S_{}")}
_IO_VNBD = {"time": ["TIME SINCE START"], **_axes(ACCEL, "ACCELEROMETER {}")}
_IO_VNBD_ANGLES = dict(
    zip(GYRO, ([f"GYROSCOPE {a}"] for a in ("Yaw", "Pitch", "Roll")), strict=True)
)
_IO_VNBD_FIX = {role: [f"GPS {role}"] for role in ("latitude", "longitude", "altitude", "accuracy")}
_PHYPHOX_PLACE = {"time": ["Time"], "latitude": ["Latitude"], "longitude": ["Longitude"]}
_PHYPHOX_MORE = {
    "altitude": ["Height"],
    "accuracy": ["Horizontal Accuracy"],
    "speed": ["Velocity"],
    "course": ["Direction"],
}


def preset(path: Path, encoding: str, name: str | None) -> tuple[str, list[Source]]:
    """The format, which is found from the names in `path` unless it is given, and its sources."""
    if path.is_dir() or path.suffix.lower() == ".zip":
        files = _listing(path)
        euroc = [path / folder / "data.csv" for folder in ("mav0/imu0", "imu0", ".")]
        found = next((file for file in euroc if file.is_file()), None)
        if name == "phyphox" or not found:
            return "phyphox", _phyphox(path, files, encoding)
        path = found
    elif name == "phyphox":
        raise InputError(f"{path}: give the whole folder or zip file that phyphox exported")
    table = Table(path, encoding)

    def has(wanted: Wanted) -> bool:
        return not table.likeliest_header(wanted).missing(wanted)

    if name == "euroc" or (not name and has(_EUROC)):
        return "euroc", [Source(table, _EUROC)]
    if name == "io-vnbd" or has(_IO_VNBD):
        by_angle = has(_IO_VNBD_ANGLES)
        gyro = _IO_VNBD_ANGLES if by_angle else _axes(GYRO, "GYROSCOPE {}")
        return "io-vnbd", [Source(table, _IO_VNBD | gyro, _IO_VNBD_FIX, yaw_rate_in_y=by_angle)]
    raise InputError(
        f"{path} is in no known format, so name its columns with --time, --gyro and --accel; "
        + table.listing(table.likeliest_header(_EUROC))
    )


def _listing(path: Path) -> dict[str, File]:
    try:
        folder = path if path.is_dir() else zipfile.Path(path)
        return {file.name.casefold(): file for file in folder.iterdir()}
    except (OSError, zipfile.BadZipFile) as error:
        raise InputError(f"cannot read {path}: {error}") from error


def _phyphox(path: Path, files: Mapping[str, File], encoding: str) -> list[Source]:
    sources = []
    for name, roles, word in (
        ("Gyroscope", GYRO, "Gyroscope"),
        ("Accelerometer", ACCEL, "Acceleration"),
    ):
        if not (file := files.get(f"{name}.csv".casefold())):
            raise InputError(
                f"{path} has no {name}.csv: export Gyroscope and Accelerometer (with g) "
                "from phyphox as CSV, or give one CSV file"
            )
        columns = _axes(roles, "{}", word + " {}", name + " {}")
        sources.append(Source(Table(file, encoding), {"time": ["Time"], **columns}))
    if file := files.get("location.csv"):
        sources.append(Source(Table(file, encoding), _PHYPHOX_PLACE, _PHYPHOX_MORE))
    return sources
