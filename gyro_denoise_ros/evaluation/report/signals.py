"""What the report's pictures need from a run, gathered in little memory."""

import math
from array import array
from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

import numpy as np

from gyro_denoise_ros.evaluation.doctor.findings import mounting_degrees
from gyro_denoise_ros.intake import Intake
from gyro_denoise_ros.navigation.status import Status
from gyro_denoise_ros.samples import Floats, Imu, RawImu
from gyro_denoise_ros.settings import Settings

EXCERPT_SECONDS = 5.0
ANGLES = ("roll", "pitch", "yaw")

_AID_TITLES = {
    "gnss": "GNSS",
    "speednet": "SpeedNet",
    "speednet_adapted": "SpeedNet, adapted",
    "echo": "axle echo",
}


def aid_title(aid: str) -> str:
    """For any key of `Status.trust` or `Status.aid_speeds`."""
    return _AID_TITLES.get(aid, aid.replace("_", " "))


@dataclass(frozen=True)
class Picture:
    """One figure of the report."""

    section: Literal["overview", "worst", "learned"]
    title: str
    caption: str
    svg: bytes


@dataclass(frozen=True)
class Excerpt:
    """A few seconds of the gyro's most nearly vertical axis, at full rate."""

    axis: str
    time: Floats
    raw: Floats
    denoised: Floats


class StatusLog:
    """Statuses at rising times, as columns. An aid is NaN wherever a status does not name it."""

    def __init__(self) -> None:
        self._time = array("d")
        self._columns: dict[tuple[str, str], array[float]] = {}

    @property
    def time(self) -> Floats:
        """Seconds from the first IMU stamp."""
        return np.array(self._time)

    def add(self, time: float, status: Status) -> None:
        """Take the status at this time."""
        own = {name: getattr(status, name) for name in ("speed", "stopped", "time_offset")}
        own |= zip(ANGLES, mounting_degrees(status), strict=True)
        groups = {"": own, "trust": status.trust, "aid_speeds": status.aid_speeds}
        for group, values in groups.items():
            for name in values:
                if (group, name) not in self._columns:
                    self._columns[group, name] = array("f", [math.nan]) * len(self._time)
        for (group, name), column in self._columns.items():
            column.append(groups[group].get(name, math.nan))
        self._time.append(time)

    def column(self, name: str) -> Floats:
        """`speed`, `stopped`, `time_offset`, or one of the mounting's `ANGLES` in degrees."""
        return np.array(self._columns["", name], float)

    def group(self, field: Literal["trust", "aid_speeds"]) -> dict[str, Floats]:
        """A column for each aid."""
        return {aid: np.array(c, float) for (g, aid), c in self._columns.items() if g == field}

    def until(self, time: float) -> "StatusLog":
        """A copy that ends at this time."""
        log, rows = StatusLog(), bisect_right(self._time, time)
        log._time = self._time[:rows]
        log._columns = {key: column[:rows] for key, column in self._columns.items()}
        return log


class Signals:
    """The filter's status at intervals, and the gyro where it is quietest and turns fastest."""

    def __init__(self, settings: Settings) -> None:
        self.logs: dict[float | None, StatusLog] = defaultdict(StatusLog)
        """Each fork's by its start, and the aided run's under None."""
        self.excerpts: dict[str, Excerpt] = {}
        self._intake = Intake(settings)
        self._best: dict[str, float] = {}
        self._zero: float | None = None

    def note_filter(self, start: float | None, time: float, status: Status) -> None:
        """Take the status of one of the `logs` at this time."""
        self.logs[start].add(time, status)

    def note_gyro(self, raw: RawImu, denoised: Imu) -> None:
        """Take a piece of the drive, before and after denoising."""
        imu = self._intake.process(raw)
        if not len(imu):
            return
        if self._zero is None:
            self._zero = float(imu.clock[0])
        axis = int(np.abs(imu.accel.mean(axis=0)).argmax())
        size = min(max(round(EXCERPT_SECONDS / float(np.median(imu.step))), 1), len(imu))
        if size < len(imu) or not self.excerpts:
            windows = denoised.gyro[: len(imu) // size * size].reshape(-1, size, 3)
            merits = {
                "Quietest": -windows.std(axis=1).sum(axis=1),
                "Sharpest turn": np.abs(windows[..., axis].mean(axis=1)),
            }
            for name, merit in merits.items():
                if merit.max() > self._best.get(name, -np.inf):
                    rows = slice(merit.argmax() * size, (merit.argmax() + 1) * size)
                    self._best[name] = merit.max()
                    self.excerpts[name] = Excerpt(
                        "xyz"[axis],
                        imu.clock[rows] - self._zero,
                        imu.gyro[rows, axis].copy(),
                        denoised.gyro[rows, axis].copy(),
                    )
