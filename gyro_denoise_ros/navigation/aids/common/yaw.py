"""Fuses a yaw from outside, whose offset from the vehicle's axis is learned in motion."""

import math
from collections.abc import Iterator

import numpy as np

from gyro_denoise_ros.navigation.aid import Context
from gyro_denoise_ros.navigation.aids.common.dissent import Dissent
from gyro_denoise_ros.navigation.filter.layout import (
    ATTITUDE,
    CAPACITY,
    FIX_DELAY,
    MOUNT,
    Block,
    Noise,
)
from gyro_denoise_ros.navigation.filter.steps import GATE, SKIP, Align, Measurement, Reset, Step
from gyro_denoise_ros.navigation.filter.view import View
from gyro_denoise_ros.samples import TICK

TIMING = 0.05
"""Seconds: the sigma of a stamp, which in a turn is an error of yaw."""
TURN = 0.5
"""rad between two courses, to tell a source that is offset from one that is stuck or mirrored."""


class Yaws:
    """The source reads the vehicle's heading plus the state in `offset`.

    If it is `delayed`, its stamps are on the fixes' clock.
    """

    def __init__(
        self, context: Context, name: str, offset: Block, noise: Noise, *, delayed: bool = False
    ) -> None:
        self._delayed = delayed
        self._context, self._name, self._sigma = context, name, offset.sigma[0]
        self._offset, self._noise = context.layout[offset], context.layout[noise]
        self.accepted = False
        """Whether the newest was fused."""
        self.contradicted = np.zeros(())
        """1 while the driving shows the offset to be wrong. Calibrations keep it."""
        self._dissent, self._implied, self._wanders = Dissent(), 0.0, False
        self._candidate: tuple[float, float] | None = None
        """Another offset, and the heading on which it was seen."""

    def model(self, view: View, yaw: float, variance: float, age: float) -> Measurement:
        rows = np.zeros((1, CAPACITY))
        forward, left, up = view.mount @ view.attitude.T
        turn = np.array([*(-forward[2] * forward[:2]) / max(1 - forward[2] ** 2, 0.1), 1.0])
        rows[0, ATTITUDE : ATTITUDE + 3] = turn
        rows[0, MOUNT : MOUNT + 2] = -turn @ left, -turn @ up
        rows[0, self._offset] = 1.0
        age -= view.x.item(FIX_DELAY) * self._delayed
        rate = (view.turned_before(age - TICK) - view.turned_before(age + TICK)) / (2 * TICK)
        rows[0, FIX_DELAY] = rate * self._delayed
        predicted = view.heading() + view.turned_before(age) + view.x.item(self._offset)
        residual = math.remainder(yaw - predicted, math.tau), 0.0, 0.0
        variance += (TIMING * rate) ** 2
        return Measurement(
            self._name, residual, rows, (variance, SKIP, SKIP), (self._noise,) * 3, GATE
        )

    def align(self, view: View, yaw: float, variance: float, age: float) -> Iterator[Step]:
        """Take this yaw for the heading, whatever the filter thought."""
        miss = self.model(view, yaw, variance, age).residual[0]
        yield Align(view.heading() + miss, 1.0)
        yield self.model(view, yaw, variance, age)
        self.accepted = True

    def fuse(self, view: View, yaw: float, variance: float, age: float) -> Iterator[Step]:
        """Once the driving has contradicted the source, it must first follow a turn again."""
        measurement = self.model(view, yaw, variance, age)
        self.accepted = False
        if not self.contradicted:
            yield measurement
            self.accepted = view.innovations[self._name].accepted
        if self.accepted:
            self._dissent.clear()
            return
        health = self._context.health
        health.counts[f"{self._name}_rejected"] += 1
        if view.aided and view.surely_moves():
            implied = view.x.item(self._offset) + measurement.residual[0]
            self._implied += math.remainder(implied - self._implied, math.tau)
            tolerance = self._sigma + 3 * math.sqrt(variance)
            if (offset := self._dissent.consensus(view.time, self._implied, tolerance)) is not None:
                yield from self._weigh(offset, view.heading(), tolerance)
        if self._wanders:
            health.warnings[self._name] = (
                f"the {self._name.replace('_', ' ')} does not follow the driving, so it is "
                "rejected: it must be a yaw that rises in a left turn"
            )

    def _weigh(self, offset: float, heading: float, tolerance: float) -> Iterator[Step]:
        """An offset is real if it is the same on two courses."""
        self.contradicted[...] = 1.0
        before, course = self._candidate or (offset, heading)
        turned = abs(math.remainder(heading - course, math.tau)) > TURN
        if not self._candidate or abs(math.remainder(offset - before, math.tau)) > tolerance:
            self._candidate, self._wanders = (offset, heading), self._wanders or turned
        elif turned:
            self._candidate, self._wanders, self.contradicted[...] = None, False, 0.0
            self._context.health.warnings.pop(self._name, None)
            yield Reset(self._offset, (self._sigma,), (math.remainder(offset, math.tau),))
