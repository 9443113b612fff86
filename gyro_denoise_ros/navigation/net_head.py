"""Fits SpeedNet's last layer to this vehicle, and measures how good the fit is."""

import math
from collections import deque

import numpy as np

from gyro_denoise_ros.samples import FEATURES, Floats
from gyro_denoise_ros.speed.adaptation import (
    CHANGE,
    FIXED_SIGMA,
    SHARE,
    SIGMA_SHARE,
    TERMS,
    fitted_speed,
    unfitted,
)

BATCH = 20
"""Lessons between fits."""
MEMORY = 4000
"""Lessons."""
RIDGE = 300.0
"""Lessons' worth of trust in the network as it was shipped."""
EXAM_DELAY = 2
"""A fit is examined this many batches later, when the drive has moved on from its lessons."""
ERROR_MEMORY = 600
ENOUGH = 60
FLOOR = 0.3
"""Of the usual speed: errors are taken to grow with the speed plus this."""


class Head:
    """Least squares on the bottleneck features, drawn toward the network's own speed."""

    def __init__(self) -> None:
        self.fit = unfitted()
        self._moments = np.zeros((TERMS + 1, TERMS + 1))
        """Of the terms and the true speed."""
        self._record = np.zeros(3)
        """Exams taken, the mean squared relative error in them, and the mean true speed."""
        self._batch = np.ones((BATCH, TERMS + 1))
        self._filled = 0
        self._older: deque[Floats] = deque(maxlen=EXAM_DELAY)

    def parts(self) -> dict[str, Floats]:
        """What has been learned, as arrays that may be overwritten."""
        return {"fit": self.fit, "moments": self._moments, "record": self._record}

    def learn(self, speed: float, features: Floats, truth: float) -> None:
        """Take the network's outputs and the true speed."""
        if len(self._older) == EXAM_DELAY:
            self._examine(fitted_speed(self._older[0], speed, features), speed, truth)
        lesson = self._batch[self._filled]
        lesson[:FEATURES], lesson[FEATURES], lesson[TERMS] = features, speed, truth
        self._filled = (self._filled + 1) % BATCH
        if not self._filled:
            self._solve()

    def _examine(self, guess: float, unfitted_speed: float, truth: float) -> None:
        exams, error, usual = self._record.tolist()
        exams = min(exams + 1, ERROR_MEMORY)
        usual += (truth - usual) / exams
        square = ((guess - truth) / (guess + FLOOR * usual + 0.05)) ** 2
        error += (min(square, 1.0) - error) / exams
        self._record[:] = exams, error, usual
        relative = math.sqrt(error * (1 + ENOUGH / exams))
        self.fit[CHANGE] += ((guess - unfitted_speed) ** 2 - self.fit[CHANGE]) / exams
        self.fit[SHARE] = min(exams / ENOUGH, 1.0)
        self.fit[FIXED_SIGMA], self.fit[SIGMA_SHARE] = relative * (FLOOR * usual + 0.05), relative

    def _solve(self) -> None:
        moments = self._moments
        moments *= 1 - BATCH / MEMORY
        moments += self._batch.T @ self._batch
        sizes = moments.diagonal()[:TERMS] / moments[TERMS - 1, TERMS - 1]
        ridge = np.full(TERMS, RIDGE * (sizes[:FEATURES].mean() + 1e-6))
        ridge[FEATURES:] = 0.02 * RIDGE * sizes[FEATURES:] + 1e-6
        target = moments[:TERMS, TERMS] + ridge * unfitted()[:TERMS]
        self.fit[:TERMS] = np.linalg.solve(moments[:TERMS, :TERMS] + np.diag(ridge), target)
        self._older.append(self.fit.copy())
