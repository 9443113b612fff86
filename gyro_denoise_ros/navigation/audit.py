"""Keeps the filter from growing too sure of what it learns."""

import numpy as np

from gyro_denoise_ros.navigation.filter import Filter, Tick
from gyro_denoise_ros.navigation.state import (
    ACCEL_SCALE,
    GYRO_BIAS,
    SIDE_ANGLE,
    SLIP,
    SQUAT,
    YAW_RESPONSE,
)

SUBTLE = np.r_[YAW_RESPONSE : YAW_RESPONSE + 3, ACCEL_SCALE : ACCEL_SCALE + 2, SLIP, SQUAT]
SETTLING = 8.0
"""Seconds of practice before the `SUBTLE` states may move. A start would mislead them."""
UNAIDED_PRACTICE = 0.2
AUDITED, BIASES = slice(GYRO_BIAS, SIDE_ANGLE), slice(6)
PERIOD = 10.0
SURPRISE = 4.0
"""Sigmas."""
FLOOR = 0.02
"""Of its variance: the squared move that a state is always allowed."""
RAISE, RELAX, STEEPEST = 0.3, 0.9, 20.0
"""How a bias's walk follows its excess moves, returns in each period, and the largest step up."""


class Audit:
    """Made at each start of the filter."""

    def __init__(self, ekf: Filter) -> None:
        self.practice = 0.0
        """Seconds of driving at a known speed."""
        self._held_back = ekf.covariance.diagonal()[SUBTLE]
        ekf.covariance[SUBTLE, SUBTLE] = 1e-12
        self._time = -np.inf
        self._values = self._variances = self._extra_walk = np.zeros(6)

    def follow(self, ekf: Filter, tick: Tick, *, aided: bool) -> None:
        if ekf.surely_moves():
            before = self.practice
            self.practice += tick.duration * (1.0 if aided else UNAIDED_PRACTICE)
            if before < SETTLING <= self.practice:
                ekf.covariance[SUBTLE, SUBTLE] += self._held_back
        elapsed = abs(ekf.time - self._time)
        if elapsed >= PERIOD:
            if elapsed < 2 * PERIOD:
                self._check(ekf, elapsed)
            self._time, self._values = ekf.time, ekf.x[AUDITED].copy()
            self._variances = ekf.covariance.diagonal()[AUDITED].copy()

    def _check(self, ekf: Filter, elapsed: float) -> None:
        """A state that moved further than the fall in its variance allows is doubted again."""
        variances, walk = ekf.covariance.diagonal()[AUDITED], ekf.core["walk"][AUDITED]
        allowed = (self._variances + elapsed * walk - variances).clip(0) + FLOOR * variances
        excess = ((ekf.x[AUDITED] - self._values) ** 2 - SURPRISE**2 * allowed).clip(0)
        ekf.widen(GYRO_BIAS, np.sqrt(excess).tolist())
        step = np.minimum(excess[BIASES] / elapsed, STEEPEST * walk[BIASES])
        extra = RELAX * self._extra_walk + RAISE * step
        walk[BIASES] += extra - self._extra_walk
        self._extra_walk = extra
