"""What the report's pictures need from the aided run, gathered in little memory."""

from dataclasses import dataclass

import numpy as np

from gyro_denoise_ros.intake import Intake
from gyro_denoise_ros.navigation.navigator import Navigator
from gyro_denoise_ros.navigation.status import Status
from gyro_denoise_ros.samples import Floats, Imu, RawImu
from gyro_denoise_ros.settings import Settings

EXCERPT_SECONDS = 5.0


@dataclass(frozen=True)
class Picture:
    """One figure of the report."""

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


class Signals:
    """The filter's status at intervals, and the gyro where it is quietest and turns fastest."""

    def __init__(self, settings: Settings) -> None:
        self.statuses: dict[float, Status] = {}
        self.excerpts: dict[str, Excerpt] = {}
        self._intake = Intake(settings)
        self._best: dict[str, float] = {}
        self._zero: float | None = None

    def note_filter(self, time: float, navigator: Navigator) -> None:
        """Take the status at this time."""
        self.statuses[time] = navigator.status()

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
