"""SpeedNet's last layer, fitted to this vehicle by ridge regression, with its vibration added."""

import numpy as np

from gyro_denoise_ros.compiling import kernel
from gyro_denoise_ros.navigation.aids.speednet.bands import BANDS
from gyro_denoise_ros.samples import FEATURES, Floats

NET_SPEED, ONE, VIBRATION, TERMS = FEATURES, FEATURES + 1, FEATURES + 2, FEATURES + 2 + BANDS
"""The terms: the bottleneck features, the network's speed, a constant, and the log powers."""
MEMORY = 4000
"""Lessons."""
RIDGES = (slice(0, FEATURES), 1.0), (slice(NET_SPEED, ONE), 4.0), (slice(VIBRATION, TERMS), 0.25)
"""For each group of terms, in units of the group's whole variance."""


class Head:
    def __init__(self) -> None:
        self.weights = np.eye(TERMS)[NET_SPEED].copy()
        self.moments = np.zeros((TERMS + 1, TERMS + 1))
        """Sums of products of the terms and the true speed."""
        self._inverse = np.zeros((TERMS, TERMS))
        self._unused = 0

    def predict(self, terms: Floats) -> tuple[float, float]:
        """The speed; and the leverage, which is near 1 for driving like the lessons."""
        return _predict(self.weights, self._inverse, terms)

    def learn(self, lessons: Floats) -> None:
        """Take rows of the terms and the true speed."""
        self.moments *= 1 - len(lessons) / MEMORY
        self.moments += lessons.T @ lessons
        self._unused += len(lessons)
        if self._unused > self.moments[ONE, ONE] / 15:
            self.solve()

    def solve(self) -> None:
        moments, count = self.moments[:TERMS, :TERMS], self.moments[ONE, ONE]
        if not count:
            return
        variances = np.maximum(moments.diagonal() / count - (moments[ONE] / count) ** 2, 0.0)
        ridge = np.zeros(TERMS)
        for group, weight in RIDGES:
            ridge[group] = weight * (variances[group].sum() + 1e-2)
        inverse = np.linalg.inv(moments + np.diag(ridge))
        self.weights[:] = inverse @ self.moments[:TERMS, TERMS]
        self._inverse, self._unused = inverse * (count / np.sum(inverse * moments)), 0


@kernel(fastmath=True)
def _predict(weights: Floats, inverse: Floats, terms: Floats) -> tuple[float, float]:
    speed = leverage = 0.0
    for i in range(TERMS):
        speed += weights[i] * terms[i]
        mine, total = inverse[i], 0.0
        for k in range(i):
            total += mine[k] * terms[k]
        leverage += terms[i] * (2 * total + mine[i] * terms[i])
    return max(speed, 0.0), leverage
