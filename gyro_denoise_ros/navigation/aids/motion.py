"""What this vehicle's speed usually is, and how fast it changes. So speed cannot run away."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gyro_denoise_ros.navigation.aid import Aid, Context, Role
from gyro_denoise_ros.navigation.aids.common.speed import (
    MEMORY,
    Errors,
    speed_measurement,
)
from gyro_denoise_ros.navigation.filter.layout import Block
from gyro_denoise_ros.navigation.filter.steps import Measurement, Smoothed, Step
from gyro_denoise_ros.navigation.filter.view import View
from gyro_denoise_ros.samples import STANDING, Floats


@dataclass(frozen=True)
class Tuning:
    unknown_sigma: float = 100.0
    """m/s: wider than any wheeled vehicle's range, since each measurement says it again."""
    period: int = 5
    """Ticks between measurements."""
    margin: float = 5.0
    """On the variances: tomorrow's driving is not quite today's."""


TUNING = Tuning()
DEPARTURE = Block("speed_departure", (1.0,), memory=60.0)
"""The speed less the usual one, in sigmas."""
SURGE = Block("speed_surge", (1.0,), memory=8.0)
"""Likewise, the part that does not last."""


class Motion(Aid):
    name, order, role, blocks = "motion", 80, Role.PUPIL, (DEPARTURE, SURGE)

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._usual, self._errors = np.zeros(1), Errors()
        self._has_moved = False

    def parts(self) -> dict[str, Floats]:
        return {"usual": self._usual, "errors": self._errors.record}

    def learn(self, smoothed: Smoothed) -> None:
        speeds = smoothed.speed[smoothed.taught & (np.abs(smoothed.speed) > STANDING)]
        if len(speeds) > len(smoothed.speed) / 3:
            errors, mean = self._errors, float(speeds.mean())
            errors.learn(mean - self._usual.item() if errors.count else 0.0, float(speeds.var()))
            self._usual += (mean - self._usual) / min(errors.count, MEMORY)

    def measure(self, view: View) -> Iterator[Step]:
        self._has_moved = self._has_moved or view.surely_moves()
        if view.ticks % TUNING.period == 0 and not view.stopped:
            yield self.model(view)

    def model(self, view: View) -> Measurement:
        """What was learned is of driving, so it holds only once the vehicle has moved."""
        if self._errors.count < 2 or not self._has_moved:
            return speed_measurement(view, "motion", -view.speed, {}, TUNING.unknown_sigma**2)
        usual, layout = self._usual.item(), self.context.layout
        slow, passing, within = (TUNING.margin * each for each in self._errors.variances())
        errors = {layout[DEPARTURE]: math.sqrt(slow), layout[SURGE]: math.sqrt(passing + within)}
        return speed_measurement(view, "motion", usual - view.speed, errors, within)
