"""What this vehicle's speed usually is, and how fast it changes. So speed cannot run away."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gyro_denoise_ros.navigation.aid import Aid, Context, Role
from gyro_denoise_ros.navigation.aids.common.speed import (
    MEMORY,
    PERIOD,
    Errors,
    speed_measurement,
)
from gyro_denoise_ros.navigation.filter.layout import Block
from gyro_denoise_ros.navigation.filter.steps import Smoothed, Step
from gyro_denoise_ros.navigation.filter.view import View
from gyro_denoise_ros.samples import STANDING, Floats


@dataclass(frozen=True)
class Tuning:
    unknown_sigma: float = 25.0
    """m/s: the range of all wheeled vehicles."""
    least_share: float = 0.05
    """Of the usual speed: no driver is steadier."""
    margin: float = 2.0
    """On the variances: tomorrow's driving is not quite today's."""


TUNING = Tuning()
DEPARTURE = Block("speed_departure", (1.0,), memory=60.0)
"""The speed less the usual one, in sigmas."""


class Motion(Aid):
    name, order, role, blocks = "motion", 80, Role.PUPIL, (DEPARTURE,)

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._usual, self._errors = np.zeros(1), Errors()

    def parts(self) -> dict[str, Floats]:
        return {"usual": self._usual, "errors": self._errors.record}

    def learn(self, smoothed: Smoothed) -> None:
        speeds = smoothed.speed[smoothed.taught & (np.abs(smoothed.speed) > STANDING)]
        if len(speeds) > len(smoothed.speed) / 3:
            errors = self._errors
            before = self._usual.item() if errors.count else speeds.mean()
            errors.learn(speeds - before)
            self._usual += (speeds.mean() - self._usual) / min(errors.count, MEMORY)

    def measure(self, view: View) -> Iterator[Step]:
        if view.ticks % PERIOD or view.stopped:
            return
        usual, slow, white = 0.0, TUNING.unknown_sigma**2, TUNING.unknown_sigma**2
        if self._errors.count >= 3:
            usual = self._usual.item()
            least = (TUNING.least_share * usual) ** 2 + 1e-4
            slow, white = (TUNING.margin * each + least for each in self._errors.variances())
        state = self.context.layout[DEPARTURE]
        yield speed_measurement(view, "motion", usual - view.speed, state, math.sqrt(slow), white)
