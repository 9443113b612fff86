"""Short outages that the filter tries on itself while its fixes are good."""

import math
from dataclasses import dataclass

import numpy as np

from gyro_denoise_ros.navigation.filter.filter import Filter
from gyro_denoise_ros.navigation.filter.geometry import Vector
from gyro_denoise_ros.navigation.filter.layout import POSITION
from gyro_denoise_ros.samples import STANDING, Floats


@dataclass(frozen=True)
class Tuning:
    duration: float = 30.0
    """Seconds: long enough for drift to outgrow a receiver's error."""
    memory: float = 0.88
    """The weight that a result keeps at each later test."""
    prior_scale: float = 10.0
    """On the filter's variances before any test, when it has hardly learned its noise."""
    prior_memory: float = 0.5
    """The weight that this keeps at each test."""
    margin: float = 1.25
    """Errors have longer tails than a Gaussian's, and outages are longer than tests."""
    steepest: float = 8.0
    """The most that one result may be, as a multiple of the scale so far."""
    least_scale: float = 0.3
    dispute_memory: float = 20.0
    """Seconds of fixes in which the fear fades that a failed test was the receiver's fault."""


TUNING = Tuning()
RECENT = 9
"""Tests whose median is the drift."""


class SelfTest:
    """Back to back. The test lane of the filter does the work."""

    def __init__(self) -> None:
        self.record = np.zeros(2)
        """Fading sums: of tests, and of their normalised squared errors."""
        self.drifts = np.zeros(RECENT)
        """Newest first. Zero: no test."""
        self.passed = 0
        """Tests in this drive whose error was within reason."""
        self._seconds = self._metres = self._disputed = self._excess = 0.0
        self._result: tuple[complex, Vector] | None = None

    @property
    def scale(self) -> float:
        """On the filter's variances, so that they match the errors in tests."""
        weight, squares = self.record.tolist()
        prior = TUNING.prior_memory**weight
        mean = (prior * TUNING.prior_scale + TUNING.margin * squares) / (prior + weight)
        return float(max(mean, TUNING.least_scale))

    @property
    def drift(self) -> float:
        """The error as a share of the distance. NaN before the second test."""
        drifts = sorted(filter(None, self.drifts.tolist()))
        return drifts[(len(drifts) - 1) // 2] if len(drifts) > 1 else math.nan

    def parts(self) -> dict[str, Floats]:
        return {"record": self.record, "drifts": self.drifts}

    @property
    def disputed(self) -> float:
        """Metres by which the fixes have lately contradicted the tests. Either may be wrong."""
        return self._disputed + self._excess

    def overrule(self, metres: float) -> None:
        """The fixes have pulled the filter this far, with no outage to explain it."""
        self._disputed += metres

    def follow(self, ekf: Filter, *, fixed: bool, lost: bool) -> None:
        """At the end of a tick. `fixed`: a fix was fused in it. `lost`: none has been for long."""
        if ekf.testing and not ekf.stopped:
            self._seconds += ekf.tick.duration
            self._metres += abs(ekf.speed) * ekf.tick.duration
        if not lost:
            self._disputed *= 1 - min(ekf.tick.duration / TUNING.dispute_memory, 1.0)
        if ekf.testing and fixed:
            self._result = error, (east, north, _) = ekf.test_error()
            miss, expected = abs(error), (east + north) * self.scale
            self._excess = miss * (
                miss**2 > TUNING.steepest * (expected + ekf.sigma(POSITION) ** 2)
            )
        if ekf.testing and (lost or not ekf.aligned or (fixed and self._seconds > TUNING.duration)):
            if (
                self._result
                and self._seconds > TUNING.duration / 2
                and self._metres > STANDING * self._seconds
            ):
                self._score(*self._result)
            self._disputed += self._excess
            ekf.end_test()
        if not ekf.testing:
            self._seconds = self._metres = self._excess = 0.0
            self._result = None
            if fixed and ekf.aided:
                ekf.start_test()

    def _score(self, error: complex, covariance: Vector) -> None:
        east, north, shared = covariance
        variances, axes = np.linalg.eigh([[east, shared], [shared, north]])
        if variances[1] <= 0:
            return
        along = np.array([error.real, error.imag]) @ axes
        square = float(np.mean(along**2 / np.maximum(variances, variances[1] / 100)))
        self.passed += square < 1.5 * TUNING.steepest
        square = min(square, TUNING.steepest * self.scale)
        self.record *= TUNING.memory
        self.record += 1.0, square
        self.drifts[:] = abs(error) / self._metres, *self.drifts[:-1]
