"""Keeps the newest pose in a file, so that it outlasts a crash or a night switched off."""

import math
import os
import struct
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.files import user_path
from gyro_denoise_ros.navigation.resume import LastPose
from gyro_denoise_ros.samples import Floats
from gyro_denoise_ros.settings import Settings

FORMAT_VERSION = 2
_TITLE = b"gyro_denoise_ros resume file, format "
_HEADER = _TITLE + b"%d\n" % FORMAT_VERSION
_RECORD = struct.Struct("<57d")
"""The fields of `LastPose` in order. With the header, they fit in one sector of a disk."""
_RECORD_1 = struct.Struct("<26d")
"""Format 1 has no turn rate, and only the covariance's diagonal."""
_NO_DATUM = (math.nan,) * 4


def read_last_pose(settings: Settings) -> LastPose | None:
    """From `resume_file`. None if that is not set, or holds no pose yet."""
    path = user_path(settings.resume_file)
    if not settings.resume_file or not os.path.exists(path):  # noqa: PTH110 - it never raises.
        return None
    if not path.is_file():
        raise InputError(f"resume_file {path} is not an ordinary file")
    try:
        with path.open("rb") as file:
            data = file.read(2 * _RECORD.size)
    except OSError as error:
        raise InputError(f"cannot read resume_file {path}: {error.strerror}") from error
    if not data.strip(b"\0"):  # A loss of power can leave a new file with zeros.
        return None
    values = _unpack(path, data)
    (time, speed, turn_rate), odom, pose, covariance, datum = np.split(values, [3, 10, 17, 53])
    if not np.isfinite(values[:53]).all():
        return None
    covariance, lengths = covariance.reshape(6, 6), np.linalg.norm([odom[3:], pose[3:]], axis=1)
    if abs(lengths - 1).max() > 0.1 or covariance.diagonal().min() < 0 or abs(datum[0]) > 90:
        raise InputError(f"resume_file {path} is corrupt: remove it")
    origin = tuple(datum.tolist()) if np.isfinite(datum[:3]).all() else ()
    return LastPose(time, speed, turn_rate, odom, pose, covariance, origin)


def _unpack(path: Path, data: bytes) -> Floats:
    """The values of a record of the newest format."""
    header, _, record = data.partition(b"\n")
    if not header.startswith(_TITLE):
        raise InputError(f"{path} is not a resume_file: name a new file")
    version = header.removeprefix(_TITLE).decode("ascii", "replace")
    if not (layout := {"1": _RECORD_1, "2": _RECORD}.get(version)):
        raise InputError(
            f"resume_file {path} has format {version[:9]!r}; "
            f"this release reads formats 1 to {FORMAT_VERSION}"
        )
    if len(record) != layout.size:
        raise InputError(f"resume_file {path} is corrupt: remove it")
    values = layout.unpack(record)
    if layout is _RECORD_1:
        values = *values[:2], 0.0, *values[2:16], *np.diag(values[16:22]).flat, *values[22:]
    return np.array(values)


class ResumeFile:
    """Overwritten in place by one small write, which a kill cannot tear."""

    def __init__(self, settings: Settings) -> None:
        self.path = user_path(settings.resume_file)
        self.last = read_last_pose(settings)
        """What it held when it was opened."""
        self.failure = ""
        """Why the last write failed, or nothing."""
        try:
            self._file = os.open(self.path, os.O_WRONLY | os.O_CREAT, 0o600)
        except OSError as error:
            raise InputError(self._failure(error)) from error
        weakref.finalize(self, os.close, self._file)
        self._parked: bool | None = None
        self._worker = ThreadPoolExecutor(1)

    def write(self, last: LastPose | None) -> None:
        """Stopping and moving off go to the disk at once, since the power may be cut next."""
        if last is None:
            return
        arrays = last.odom.tolist() + last.map.tolist() + last.covariance.ravel().tolist()
        record = _RECORD.pack(*last[:3], *arrays, *(last.datum or _NO_DATUM))
        try:
            os.pwrite(self._file, _HEADER + record, 0)
            self.failure = ""
        except OSError as error:
            self.failure = self._failure(error)
        if last.parked != self._parked:
            self._parked = last.parked
            self._worker.submit(os.fsync, self._file)

    def flush(self) -> None:
        """Wait until the disk has it."""
        self._worker.submit(os.fsync, self._file).exception()

    def _failure(self, error: OSError) -> str:
        return f"cannot write resume_file {self.path}: {error.strerror}"
