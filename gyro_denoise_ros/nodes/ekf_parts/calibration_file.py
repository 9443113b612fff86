"""Keeps the calibration in its file."""

from concurrent.futures import Future, ThreadPoolExecutor

from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.files import user_path
from gyro_denoise_ros.navigation.calibration import Calibration, keep_calibration, load_calibration


class CalibrationFile:
    """Saves on a thread of its own, since a slow disk must not hold up odometry."""

    def __init__(self, file: str) -> None:
        self.path = user_path(file).resolve()
        self.failure = ""
        """Why the last save failed, or nothing."""
        self._worker = ThreadPoolExecutor(1)

    def load(self) -> Calibration | None:
        """None if the file is yet to be written."""
        if not self.path.parent.is_dir():
            raise InputError(f"calibration_file {self.path}: there is no folder {self.path.parent}")
        return load_calibration(self.path) if self.path.exists() else None

    def save(self, calibration: Calibration) -> Future[None]:
        return self._worker.submit(self._write, calibration)

    def _write(self, calibration: Calibration) -> None:
        try:
            keep_calibration(self.path, calibration)
            self.failure = ""
        except InputError as error:
            self.failure = f"calibration_file: {error}"
