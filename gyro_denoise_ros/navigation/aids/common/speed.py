"""A learned guess of the speed: how large its errors are, and how long they last."""

import math

import numpy as np

from gyro_denoise_ros.navigation.filter.steps import SKIP, Measurement
from gyro_denoise_ros.navigation.filter.view import View

MEMORY = 40
"""Stretches of smoothed speed."""
LEAST_SLOW = 0.3
"""The share of a stretch's mean squared error that is always taken to last."""
LEAST_VARIANCE = 1e-4
"""A simulator's speed may be exactly steady."""


class Errors:
    """Splits errors into a part that lasts from one stretch to the next, and one that does not."""

    def __init__(self) -> None:
        self.record = np.zeros(4)
        """A count, and the means of what `learn` takes: square, product with the last, within."""
        self._previous = math.nan

    @property
    def count(self) -> float:
        return self.record.item(0)

    def learn(self, mean: float, within: float) -> None:
        """Take one stretch's mean and variance. Later ones weigh more, as the guess improves."""
        record = self.record
        count = record[0] = min(record[0] + 1, 2 * MEMORY)
        product = mean * (mean if math.isnan(self._previous) else self._previous)
        record[1:] += 2 / (count + 1) * ((mean**2, product, within) - record[1:])
        self._previous = mean

    def variances(self) -> tuple[float, float, float]:
        """Of what lasts, what passes with a stretch, and what is within one."""
        _, square, product, within = self.record.tolist()
        slow = min(max(product, LEAST_SLOW * square), square)
        return slow, square - slow, within + LEAST_VARIANCE


def speed_measurement(
    view: View, name: str, residual: float, errors: dict[int, float], white: float
) -> Measurement:
    """Of the speed plus each state in `errors` times its weight. `residual` leaves those out."""
    rows = view.axle_rows[:1].copy()
    for state, weight in errors.items():
        rows[0, state] = weight
        residual -= weight * view.x.item(state)
    return Measurement(name, (residual, 0.0, 0.0), rows, (white, SKIP, SKIP))
