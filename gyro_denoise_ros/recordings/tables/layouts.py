"""Recognises known loggers by their file and column names."""

import zipfile
from pathlib import Path

from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.recordings.tables import phones
from gyro_denoise_ros.recordings.tables.source import ACCEL, GYRO, Layout, Source, axes
from gyro_denoise_ros.recordings.tables.text import File, Table

_EUROC = {"time": ["timestamp"], **axes(GYRO, "w_RS_S_{}"), **axes(ACCEL, "a_RS_S_{}")}
_IO_VNBD = {"time": ["TIME SINCE START"], **axes(ACCEL, "ACCELEROMETER {}")}
_IO_VNBD_ANGLES = dict(
    zip(GYRO, ([f"GYROSCOPE {a}"] for a in ("Yaw", "Pitch", "Roll")), strict=True)
)
_IO_VNBD_FIX = {role: [f"GPS {role}"] for role in ("latitude", "longitude", "altitude", "accuracy")}
_FOLDERS = "phyphox", "sensor-logger"


def preset(path: Path, encoding: str, name: str | None, gravity_reads: str | None) -> Layout:
    """The format is found from the names in `path`, unless it is given."""
    if path.is_dir() or path.suffix.lower() == ".zip":
        euroc = [path / folder / "data.csv" for folder in ("mav0/imu0", "imu0", ".")]
        found = next((file for file in euroc if file.is_file()), None)
        if name in _FOLDERS or not found:
            export = phones.Export(path, _csv_files(path), encoding)
            if name == "sensor-logger" or (not name and phones.is_sensor_logger(export)):
                return phones.sensor_logger(export, gravity_reads)
            if name and name != "phyphox":
                raise InputError(f"{path}: give the CSV file itself for --format {name}")
            return phones.phyphox(export)
        path = found
    elif name in _FOLDERS:
        raise InputError(f"{path}: give the whole folder or zip file that {name} exported")
    table = Table(path, encoding)
    if name == "euroc" or (not name and table.has(_EUROC)):
        return Layout("euroc", [Source(table, _EUROC)])
    if name == "io-vnbd" or (not name and table.has(_IO_VNBD)):
        by_angle = table.has(_IO_VNBD_ANGLES)
        gyro = _IO_VNBD_ANGLES if by_angle else axes(GYRO, "GYROSCOPE {}")
        source = Source(table, _IO_VNBD | gyro, _IO_VNBD_FIX)
        return Layout("io-vnbd", [source], yaw_rate_in_y=by_angle)
    if name == "sensorlog" or phones.is_sensorlog(table):
        return phones.sensorlog(table)
    raise InputError(
        f"{path} is in no known format, so give its columns' names or numbers with "
        f"--time, --gyro and --accel; {table.listing(table.likeliest_header(_EUROC))}"
    )


def _csv_files(path: Path) -> dict[str, File]:
    """By name in lower case, without .csv. Unpacking and packing again can add a folder."""

    def listing(folder: File) -> dict[str, File]:
        children = [file for file in folder.iterdir() if not file.name.startswith((".", "__"))]
        if len(children) == 1 and children[0].is_dir():
            return listing(children[0])
        names = {file.name.casefold(): file for file in children}
        return {name[:-4]: names[name] for name in sorted(names) if name.endswith(".csv")}

    try:
        return listing(path if path.is_dir() else zipfile.Path(path))
    except (OSError, zipfile.BadZipFile) as error:
        raise InputError(f"cannot read {path}: {error}") from error
