"""Where the ekf node had got to, so that `odom` and `map` outlast a crash and a respawn."""

import math
import os
import struct
import time

import numpy as np

from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.files import user_path
from gyro_denoise_ros.navigation.navigator import Navigator
from gyro_denoise_ros.samples import Poses

_TITLE = b"gyro_denoise_ros resume file, format 1\n"
_RECORD = np.dtype(
    [
        ("time", "<f8"),
        ("speed", "<f8"),
        ("odom", "<f8", 7),
        ("map", "<f8", 7),
        ("map_variance", "<f8", 6),
        ("datum", "<f8", 4),
    ]
)
_VALUES = struct.Struct(f"<{_RECORD.itemsize // 8}d")
_NO_DATUM = (math.nan,) * 4
_BLANK = _TITLE + _VALUES.pack(*[math.nan] * (_RECORD.itemsize // 8))

LONGEST_ABSENCE = 600.0
"""Seconds: the vehicle is taken to have driven on, and turned, for at most this long."""
TURN_RATE = 0.1
"""rad/s, as a sigma, for that time."""


class ResumeFile:
    """The newest pose, overwritten in place by one small write, which a kill cannot tear."""

    def __init__(self, file: str) -> None:
        self.path = user_path(file)
        try:
            self._file = os.open(self.path, os.O_RDWR | os.O_CREAT, 0o600)
            if not (data := os.pread(self._file, len(_BLANK) + 1, 0)):
                os.pwrite(self._file, data := _BLANK, 0)
        except OSError as error:
            raise InputError(f"cannot write resume_file {self.path}: {error.strerror}") from error
        if not data.startswith(_TITLE) or len(data) != len(_BLANK):
            raise InputError(f"{self.path} is not a resume_file of this release: name a new file")
        self._last = np.frombuffer(data, _RECORD, offset=len(_TITLE))[0]
        datum = self._last["datum"]
        self.datum: tuple[float, ...] = tuple(datum.tolist()) if np.isfinite(datum).all() else ()
        """Of the map that the pose is in. Empty if that had none."""

    def restore(self, navigator: Navigator) -> bool:
        """Have a new navigator go on from the pose in the file, if there is one."""
        last = self._last
        if not np.isfinite(_VALUES.unpack(last.tobytes())[: -len(_NO_DATUM)]).all():
            return False
        absence = min(abs(time.time() - last["time"]), LONGEST_ABSENCE)
        reach, turn = absence * (abs(last["speed"]) + 1.0), min(absence * TURN_RATE, math.pi)
        sigma = np.array([reach, reach, reach / 10, 0.0, 0.0, turn])
        navigator.start_odom_at(last["odom"][:3], last["odom"][3:])
        covariance = np.diag(last["map_variance"] + sigma**2)
        navigator.set_pose(last["map"][:3], last["map"][3:], covariance)
        return True

    def write(self, poses: Poses, datum: tuple[float, ...]) -> None:
        """Keep the last of these poses. `datum` is empty until this run's first fix."""
        record = _VALUES.pack(
            time.time(),
            poses.twist.item(-1, 0),
            *poses.odom_position[-1].tolist(),
            *poses.odom_orientation[-1].tolist(),
            *poses.map_position[-1].tolist(),
            *poses.map_orientation[-1].tolist(),
            *poses.map_covariance[-1].diagonal().tolist(),
            *(datum or self.datum or _NO_DATUM),
        )
        os.pwrite(self._file, record, len(_TITLE))
