"""Which way is up for the sensor, and whether the filter has lost sight of it."""

import math

import numpy as np

from gyro_denoise_ros.compiling import kernel
from gyro_denoise_ros.navigation.filter import Filter, Tick
from gyro_denoise_ros.navigation.geometry import dot, plus, put, row, take
from gyro_denoise_ros.navigation.state import Held
from gyro_denoise_ros.samples import Floats

LEVELLING = 0.75
"""Seconds of samples from which the first tilt is taken."""
MEMORY_TICKS = 50
TOPPLED = math.cos(math.radians(50.0))
HARDEST_PUSH, PATIENCE = 7.0, 3.0


class Gravity:
    """The recent mean of the accelerometer."""

    def __init__(self) -> None:
        self._sum = np.zeros(3)
        self._seconds = self._toppled = 0.0

    @property
    def up(self) -> Floats:
        """A unit vector in the sensor's axes."""
        return self._sum / max(float(np.linalg.norm(self._sum)), 1e-9)

    def levels(self, ekf: Filter, tick: Tick) -> bool:
        """Follow a tick before the filter runs. True once `up` can be used."""
        self._sum += ekf.readings[3:]
        self._seconds += tick.duration
        return self._seconds >= LEVELLING and bool(np.linalg.norm(self._sum) > 1e-2)

    def topples(self, ekf: Filter, tick: Tick) -> bool:
        """Follow a tick. True if the filter's tilt has for seconds been that of no vehicle."""
        upright = _follow(ekf.held, self._sum) > TOPPLED
        upright = upright and math.hypot(*tick.acceleration) < HARDEST_PUSH
        self._toppled = max(self._toppled + (-tick.duration if upright else tick.duration), 0.0)
        return self._toppled > PATIENCE


@kernel
def _follow(held: Held, total: Floats) -> float:
    """Add the tick's reading to the fading sum. Gives the cosine of the vehicle's tilt."""
    core = held[0]
    put(total, 0, plus(take(core["readings"], 3), take(total, 0), 1 - 1 / MEMORY_TICKS))
    return dot(row(core["attitude"], 2), row(core["mount"], 2))
