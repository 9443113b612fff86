"""Tells a sensor that is miscalibrated from one that is faulty."""

import numpy as np

PATIENCE = 5.0
"""Seconds."""


class Dissent:
    """Collects the value of some constant that each rejected reading implies."""

    def __init__(self) -> None:
        self._values: list[float] = []
        self._since = 0.0

    def clear(self) -> None:
        self._values = []

    def consensus(self, time: float, value: float, tolerance: float) -> float | None:
        """Their median, once they have gone on for long enough and most of them agree."""
        if not self._values:
            self._since = time
        self._values.append(value)
        if abs(time - self._since) < PATIENCE or len(self._values) < PATIENCE:
            return None
        low, middle, high = np.quantile(self._values, (0.1, 0.5, 0.9)).tolist()
        self.clear()
        return float(middle) if high - low < tolerance else None
