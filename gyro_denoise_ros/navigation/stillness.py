"""How still the IMU has been lately."""

import math

import numpy as np

from gyro_denoise_ros.compiling import kernel
from gyro_denoise_ros.navigation.filter import Filter, Tick
from gyro_denoise_ros.samples import Floats

WINDOW = 8
"""Ticks."""
_SHAKE = 6


class Stillness:
    """Sway is the spread of the ticks' means, and shake the roughness within them."""

    def __init__(self) -> None:
        self._ring = np.zeros((WINDOW, 7))
        self.ticks = 0
        self.gyro_sway = self.accel_sway = self.shake = math.inf

    def update(self, ekf: Filter, tick: Tick) -> None:
        self.gyro_sway, self.accel_sway, self.shake = _measure(
            self._ring, self.ticks, ekf.readings, sum(tick.accel_shake)
        )
        self.ticks += 1

    def oldest_gyro(self) -> Floats:
        """The mean rate in the first tick of the window."""
        return self._ring[self.ticks % WINDOW, :3]


@kernel(error_model="numpy")
def _measure(
    ring: Floats, ticks: int, readings: Floats, shake: float
) -> tuple[float, float, float]:
    newest, count = ticks % WINDOW, min(ticks + 1, WINDOW)
    for column in range(_SHAKE):
        ring[newest, column] = readings[column]
    ring[newest, _SHAKE] = shake
    gyro_sway = accel_sway = mean = 0.0
    for column in range(_SHAKE + 1):
        mean = square = 0.0
        for i in range(count):
            mean += ring[i, column] / count
        for i in range(count):
            square += (ring[i, column] - mean) ** 2 / count
        if column < 3:
            gyro_sway += square
        elif column < _SHAKE:
            accel_sway += square
    return math.sqrt(gyro_sway), math.sqrt(accel_sway), math.sqrt(mean)
