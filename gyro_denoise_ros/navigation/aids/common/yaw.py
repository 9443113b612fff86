"""Fuses a yaw from outside, whose offset from the vehicle's axis is learned in motion."""

import math
from collections.abc import Iterator

import numpy as np

from gyro_denoise_ros.navigation.aid import Context
from gyro_denoise_ros.navigation.aids.common.dissent import Dissent
from gyro_denoise_ros.navigation.filter.layout import ATTITUDE, CAPACITY, MOUNT, Block, Noise
from gyro_denoise_ros.navigation.filter.steps import SKIP, Align, Measurement, Reset, Step
from gyro_denoise_ros.navigation.filter.view import View

GATE = 16.0
TIMING = 0.05
"""Seconds: the sigma of a stamp, which in a turn is an error of yaw."""


class Yaws:
    """The source reads the vehicle's heading plus the state in `offset`."""

    def __init__(self, context: Context, name: str, offset: Block, noise: Noise) -> None:
        self._context, self._name, self._sigma = context, name, offset.sigma[0]
        self._offset, self._noise = context.layout[offset], context.layout[noise]
        self._dissent = Dissent()

    def model(self, view: View, yaw: float, variance: float, age: float) -> Measurement:
        rows = np.zeros((1, CAPACITY))
        forward, left, up = view.mount @ view.attitude.T
        turn = np.array([*(-forward[2] * forward[:2]) / max(1 - forward[2] ** 2, 0.1), 1.0])
        rows[0, ATTITUDE : ATTITUDE + 3] = turn
        rows[0, MOUNT : MOUNT + 2] = -turn @ left, -turn @ up
        rows[0, self._offset] = 1.0
        predicted = view.heading() + view.turned_before(age) + view.x.item(self._offset)
        residual = math.remainder(yaw - predicted, math.tau), 0.0, 0.0
        variance += (TIMING * view.tick.rate[2]) ** 2
        return Measurement(
            self._name, residual, rows, (variance, SKIP, SKIP), (self._noise,) * 3, GATE
        )

    def align(self, view: View, yaw: float, variance: float, age: float) -> Iterator[Step]:
        """Take this yaw for the heading, whatever the filter thought."""
        miss = self.model(view, yaw, variance, age).residual[0]
        yield Align(view.heading() + miss, 1.0)
        yield self.model(view, yaw, variance, age)

    def fuse(self, view: View, yaw: float, variance: float, age: float) -> Iterator[Step]:
        if not view.aligned:
            yield from self.align(view, yaw, variance, age)
            return
        yield (measurement := self.model(view, yaw, variance, age))
        if view.innovations[self._name].accepted:
            self._dissent.clear()
            return
        self._context.health.counts[f"{self._name}_rejected"] += 1
        if view.aided and view.surely_moves():
            implied = view.x.item(self._offset) + measurement.residual[0]
            offset = self._dissent.consensus(view.time, implied, self._sigma + 3 * variance**0.5)
            if offset is not None:
                yield Reset(self._offset, (self._sigma,), (offset,))
