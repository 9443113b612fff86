"""GNSS messages wait until the IMU has reached their time, since a forecast would bias them."""

import math
from collections import deque

from gyro_denoise_ros.navigation.screening import OLDEST
from gyro_denoise_ros.samples import TICK, Fix, GnssVelocity

PAUSE = 3.5 * TICK
"""Between fixes that are used. Faster ones only repeat each other's errors."""


class Arrivals:
    """Times are the stamps, moved to the IMU's epoch."""

    def __init__(self) -> None:
        self._waiting: deque[tuple[Fix | GnssVelocity, float]] = deque()
        self._given = -math.inf

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def add(self, message: Fix | GnssVelocity, time: float) -> None:
        self._waiting.append((message, time))

    def due(
        self, now: float, delay: float
    ) -> tuple[tuple[Fix, float] | None, tuple[GnssVelocity, float] | None]:
        """The newest fix and velocity, which say nearly all, each with the age of its stamp."""
        fix = velocity = None
        if abs(now - self._given) < PAUSE:
            return None, None
        while self._waiting and not TICK < self._waiting[0][1] + delay - now < OLDEST:
            message, time = self._waiting.popleft()
            if isinstance(message, GnssVelocity):
                velocity = message, now - time
            elif not fix or _place(message) != _place(fix[0]):  # A repeat's stamp is too new.
                fix = message, now - time
        if fix:
            self._given = now
        return fix, velocity


def _place(fix: Fix) -> tuple[float, float]:
    return fix.latitude, fix.longitude
