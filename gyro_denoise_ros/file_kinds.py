"""The kinds of output, told by their content, so that each replaces only its own kind."""

import re
import zipfile
from enum import Enum
from pathlib import Path

_END_BYTES = 2**18
"""How much of each end of a file is read. ONNX and PDF keep their metadata at the far end."""


class Kind(Enum):
    """Each value is the kind's name in a message."""

    TRACK_CSV = "a CSV track from `replay`"
    TRACK_TUM = "a TUM track from `replay`"
    TRACK_GPX = "a GPX track from `replay`"
    TRACK_GEOJSON = "a GeoJSON track from `replay`"
    GYRO_CSV = "a CSV file from `denoise`"
    INPUT_BAG = "a rosbag2 folder from `import`"
    TRACK_BAG = "a rosbag2 folder from `replay`"
    GYRO_BAG = "a rosbag2 folder from `denoise`"
    RESULTS = "a JSON file from `evaluate`"
    REPORT = "a report from `evaluate`"
    JUNIT = "a JUnit file from `evaluate`"
    CALIBRATION = "a calibration file"
    ALLAN_CSV = "a CSV file from `allan`"
    ALLAN_PARAMETERS = "a parameter file as `allan` wrote it"
    ALLAN_KALIBR = "a Kalibr file from `allan`"
    ALLAN_PLOT = "a plot from `allan`"
    DENOISER = "a denoiser model"
    SPEEDNET = "a SpeedNet model"
    LEDGER = "a saved search"
    PAPER_TABLE = "a table from `--recipe paper`"


_STAMP = r"-?\d+\.\d{9}"
_JSON = r'\{\s*"format_version":\s*\d+,\s*'
_OUR_BAG = r"(?=.*written_by: gyro_denoise_ros)rosbag2_bagfile_information:.*name: "
_SIGNATURES = {
    Kind.TRACK_CSV: "stamp,odom_x,odom_y,odom_z,odom_yaw,map_x,",
    # A user's log or ground truth can have the same columns, so the decimal places count too.
    Kind.TRACK_TUM: _STAMP + r"( -?\d+\.\d{4}){3}( -?\d\.\d{9}){4}\n",
    Kind.GYRO_CSV: "stamp,wx,wy,wz\n" + _STAMP + r"(,-?\d+\.\d{12}){3}\n",
    Kind.TRACK_GPX: r'<\?xml[^>]*>\n<gpx [^>]*creator="gyro-denoise"',
    Kind.TRACK_GEOJSON: r'\{"type": "FeatureCollection", "features": \[\{"type": "Feature",\n"geo',
    Kind.INPUT_BAG: _OUR_BAG + "/imu/data_raw\n",
    Kind.TRACK_BAG: _OUR_BAG + "/odom\n",
    Kind.GYRO_BAG: _OUR_BAG + "/imu/data_denoised\n",
    Kind.RESULTS: _JSON + '"calibration":',
    Kind.LEDGER: _JSON + '"subject":',
    Kind.REPORT: r"<!DOCTYPE html>\n<html[^\n]*<title>Dead reckoning: ",
    Kind.JUNIT: r'<\?xml[^>]*>\s*<testsuites>\s*<testsuite name="gyro-denoise evaluate"',
    Kind.ALLAN_CSV: "tau,gyro_x,gyro_y,gyro_z,denoised_x,",
    Kind.ALLAN_PARAMETERS: r"# The raw sensor's worst axis\. ([^\n]*\n){7}\Z",
    Kind.ALLAN_KALIBR: "# The raw sensor's worst axis, in SI units",
    Kind.ALLAN_PLOT: r"(\x89PNG|%PDF|<\?xml).*gyro-denoise allan",
    Kind.DENOISER: r"\x08.*\n\x04kind\x12\x08denoiser",
    Kind.SPEEDNET: r"\x08.*\n\x04kind\x12\x08speednet",
    Kind.PAPER_TABLE: r"[^\n]*: change in % on x, y, z over ",
}
"""How each kind starts. The first that matches counts. A bag is known by its metadata.yaml."""


def kind_of(path: Path) -> Kind | None:
    """None for anything that this package did not write."""
    if path.is_dir():
        ours = {"metadata.yaml", f"{path.resolve().name}.mcap"}
        return kind_of(path / "metadata.yaml") if {f.name for f in path.iterdir()} == ours else None
    with path.open("rb") as file:
        ends = file.read(_END_BYTES)
        file.seek(max(path.stat().st_size - _END_BYTES, len(ends)))
        ends += file.read()
    if ends.startswith(b"PK"):
        return Kind.CALIBRATION if "gyro_denoise_ros_calibration.npy" in _members(path) else None
    text = ends.decode("latin-1")
    return next((k for k, start in _SIGNATURES.items() if re.match(start, text, re.DOTALL)), None)


def _members(path: Path) -> list[str]:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.namelist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return []
