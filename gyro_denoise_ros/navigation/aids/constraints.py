"""Wheels roll: the non-steering axle moves neither sideways nor up."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gyro_denoise_ros.navigation.aid import Aid, Context
from gyro_denoise_ros.navigation.filter.layout import (
    ATTITUDE,
    CAPACITY,
    FIXED,
    MOUNT,
    VELOCITY,
    Noise,
)
from gyro_denoise_ros.navigation.filter.steps import SKIP, Inflation, Measurement, Step, Strain
from gyro_denoise_ros.navigation.filter.view import View


@dataclass(frozen=True)
class Tuning:
    sigma: float = 0.1
    """m/s in each tick, until the data say otherwise."""
    strain_memory: float = 2.0
    """Seconds: longer than a skid."""
    strained: float = 1.5
    """Sigmas of mean innovation that only a sensor turned on its mount explains."""
    gate: float = 3.0
    """Sigmas, beyond which a tick is a skid or a knock, and is not fused."""
    knock: float = 0.1
    """rad: the sigma of that turn."""
    slope: float = 0.05
    """rad, each second. With wheels alone, nothing else tells a climb from the mounting."""


TUNING = Tuning()
SIDE, LIFT = (Noise(name, 0.1, 25.0) for name in ("side", "lift"))
"""Their margins are large, since the errors of ticks are far from independent."""


class Constraints(Aid):
    name, order, noises = "constraints", 20, (SIDE, LIFT)

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._noises = FIXED, context.layout[SIDE], context.layout[LIFT]
        self._strain = 0j

    def measure(self, view: View) -> Iterator[Step]:
        if view.stopped:
            return
        measurement = self.model(view)
        (_, left, up), (_, side, lift) = measurement.residual, measurement.variance
        _, left_variance, up_variance = view.axle_variance.tolist()
        pull = complex(
            left / math.sqrt(side * view.factor.item(self._noises[1]) + left_variance),
            up / math.sqrt(lift * view.factor.item(self._noises[2]) + up_variance),
        )
        gated = abs(pull) > TUNING.gate
        pull *= min(3 * TUNING.strained / (abs(pull) + 1e-9), 1.0)
        self._strain += min(view.tick.duration / TUNING.strain_memory, 1.0) * (pull - self._strain)
        if abs(self._strain) > TUNING.strained:
            self._strain = 0j
            self.context.health.counts["mounting_reset"] += 1
            turn = TUNING.knock
            yield Strain()
            yield Inflation(MOUNT, (turn, turn))
            yield Inflation(ATTITUDE, (turn / 10, turn / 10, turn))
            yield Inflation(VELOCITY, (turn * abs(view.speed),) * 3)
        if not gated or not self._strain:
            yield measurement
        if view.ticks % 10 == 0 and view.taught and not view.has_fix:
            yield level_ground(view, TUNING.slope)

    def model(self, view: View) -> Measurement:
        _, left, up = view.axle.tolist()
        variances = SKIP, TUNING.sigma**2, TUNING.sigma**2
        return Measurement(
            "constraints", (0.0, -left, -up), view.axle_rows, variances, self._noises
        )


def level_ground(view: View, sigma: float) -> Measurement:
    """The nose points neither up nor down."""
    rows = np.zeros((1, CAPACITY))
    (east, north, rise), left, up = map(view.axis, range(3))
    rows[0, ATTITUDE], rows[0, ATTITUDE + 1] = north, -east
    rows[0, MOUNT], rows[0, MOUNT + 1] = up[2], -left[2]
    return Measurement("ground", (-rise, 0.0, 0.0), rows, (sigma**2, SKIP, SKIP))
