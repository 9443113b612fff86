"""Learns the vehicle's resonances, so that they can be taken out of its vibration."""

import numpy as np

from gyro_denoise_ros.navigation.aids.echo.vibration import CHANNELS, ORDER
from gyro_denoise_ros.samples import Floats

MEMORY = 60_000
"""Samples."""
FIRST_SIZES = (0.01, 0.01, 0.01, 0.3, 0.3, 0.3)
ENOUGH, READY = 150, 1000


class Whitener:
    """A vector autoregression, by least squares."""

    def __init__(self) -> None:
        span = CHANNELS * (ORDER + 1)
        self.matrix = np.eye(CHANNELS, span) / np.array(FIRST_SIZES)[:, None]
        """Takes the newest samples to six channels of unit white noise."""
        self._moments = np.zeros((span, span))
        self._count = np.zeros(1)
        self._unused = 0

    def parts(self) -> dict[str, Floats]:
        """What has been learned, as arrays that may be overwritten."""
        return {"matrix": self.matrix, "moments": self._moments, "count": self._count}

    @property
    def ready(self) -> bool:
        return bool(self._count[0] > READY)

    def learn(self, lessons: Floats) -> None:
        """Take rows of a sample followed by those before it, each row scaled to one loudness."""
        self._count[0] = count = min(self._count[0] + len(lessons), MEMORY)
        self._moments += (lessons.T @ lessons - len(lessons) * self._moments) / count
        self._unused += len(lessons)
        if self._unused < max(ENOUGH, count / 30):
            return
        self._unused = 0
        moments = self._moments + np.diag(self._moments.diagonal() * (1e-5 + 3 / count) + 1e-12)
        past = np.linalg.solve(moments[CHANNELS:, CHANNELS:], moments[CHANNELS:, :CHANNELS])
        errors = np.hstack([np.eye(CHANNELS), -past.T])
        self.matrix[:] = np.linalg.solve(np.linalg.cholesky(errors @ moments @ errors.T), errors)
        self.matrix /= np.sqrt(np.mean(np.sum(self.matrix @ self._moments * self.matrix, 1)) + 1e-9)
