"""Fuses positions from any source, and takes them back after the filter has lost them."""

import cmath
import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from gyro_denoise_ros.compiling import kernel
from gyro_denoise_ros.navigation.aid import Context
from gyro_denoise_ros.navigation.filter.layout import (
    CAPACITY,
    COLOURED,
    FIX_DELAY,
    FIXED,
    POSITION,
    VELOCITY,
    Block,
    Noise,
)
from gyro_denoise_ros.navigation.filter.state import HISTORY
from gyro_denoise_ros.navigation.filter.steps import (
    GATE,
    SKIP,
    Inflation,
    Measurement,
    Outcome,
    Position,
    Reset,
    Sighting,
    Step,
    Stop,
)
from gyro_denoise_ros.navigation.filter.view import View
from gyro_denoise_ros.samples import TICK, Floats

_T = TypeVar("_T")


@dataclass(frozen=True)
class Tuning:
    pause: float = 0.35
    """Seconds between fixes that are fused. Faster ones only repeat each other's errors."""
    white: float = 0.3
    """The share of the stated sigma that is new in each fix, until the data say otherwise."""
    steady: float = 0.4
    """The share by which a miss may change and still be one jump."""


TUNING = Tuning()
LEAP = 30.0
"""A sigma of this many times a miss puts all of it down to the position."""
NOISES = tuple(Noise(name, 0.03, COLOURED) for name in ("fix_along", "fix_across", "height"))
ALONG, ACROSS, HEIGHT_WHITE = NOISES
ERROR = Block("fix_error", (1.0, 1.0), memory=60.0, noise=Noise("fix_error", 0.4, COLOURED))
"""The source's slow error, in units of its stated sigma."""
HEIGHT_ERROR = Block("height_error", (1.0,), memory=ERROR.memory)
BLOCKS = ERROR, HEIGHT_ERROR


class Waiting(Generic[_T]):
    """Messages wait until the IMU has reached their time, since a forecast would bias them."""

    def __init__(self, pause: float = TUNING.pause) -> None:
        self.queue: deque[tuple[float, _T]] = deque(maxlen=50 * HISTORY)
        self._pause, self._given = pause, -math.inf

    def due(self, view: View, delay: float) -> tuple[float, _T] | None:
        """The newest whose time has come, and the age of its stamp."""
        queue, newest = self.queue, None
        if not queue or abs(view.time - self._given) < self._pause:
            return None
        while queue and not TICK < queue[0][0] + delay - view.time < HISTORY * TICK:
            newest = queue.popleft()
        if newest is None or abs(view.time - newest[0] - delay) > (HISTORY - 2) * TICK:
            return None
        self._given = view.time
        return view.time - newest[0], newest[1]


class Positions:
    """After `patience` seconds of rejections, it is the filter that is wrong."""

    def __init__(self, context: Context, name: str, patience: float) -> None:
        self._context, self._name, self._patience = context, name, patience
        self._rows = np.zeros((3, CAPACITY))
        self._rejected: tuple[float, complex] | None = None
        """The time and the miss of the first in this run of rejections."""
        self._previous = self._height_fused = -math.inf

    def model(self, view: View, position: Position, age: float) -> tuple[complex, float, Floats]:
        """The residuals in the plane and in height, and their Jacobian."""
        rows, layout = self._rows, self._context.layout
        x, y, z = view.antenna_position(age, rows)
        if not view.aligned:
            rows[:, VELOCITY:] = 0.0
        level, height = layout[ERROR], layout[HEIGHT_ERROR]
        sigmas = (0.0, 0.0) if position.is_map else (position.sigma, position.height_sigma)
        rows[0, level] = rows[1, level + 1] = sigmas[0]
        rows[2, height] = sigmas[1]
        slow = sigmas[0] * complex(view.x.item(level), view.x.item(level + 1))
        rise = position.height - z - sigmas[1] * view.x.item(height)
        return position.place - complex(x, y) - slow, rise, rows

    def fuse(self, view: View, position: Position) -> Iterator[Step]:
        """Ends by saying what became of the fix."""
        age, pause = view.time - position.time, abs(position.time - self._previous)
        self._previous = position.time
        if not view.aligned:
            # Without a heading, a fix says where the vehicle is and nothing else.
            speed = abs(view.speed) + math.sqrt(view.speed_variance)
            sigma = math.hypot(view.sigma(POSITION), 2 * speed * min(pause, 1e4))
            yield Reset(POSITION, (sigma, sigma, view.sigma(POSITION + 2)))
        miss, _, rows = self.model(view, position, age)
        # Until the clocks' offset is found, a tick's travel is no outlier.
        plausible = abs(miss) < 3 * position.sigma + TICK * abs(view.speed)
        yield self._level(view, position, miss, rows, math.inf if plausible else GATE)
        outcome = Outcome.FUSED
        if not view.innovations[self._name].accepted:
            yield Stop(stopped=False)
            outcome = self._judge(position, miss, pause)
            if outcome is not Outcome.REJECTED:
                yield from self._inflate(view, position, miss)
                left, _, rows = self.model(view, position, age)
                yield self._level(view, position, left, rows, math.inf)
        if outcome is not Outcome.REJECTED:
            self._rejected = None
            if not math.isnan(position.height):
                yield from self._height(view, position, age)
        yield Sighting(position, outcome, abs(miss))

    def _level(
        self, view: View, position: Position, miss: complex, rows: Floats, gate: float
    ) -> Measurement:
        """Along the path and across it, since an error in a stamp is one of the first kind only."""
        layout, nose = self._context.layout, cmath.rect(1.0, view.heading())
        miss /= nose
        rows = _turned(rows, nose)
        variance = (TUNING.white * position.sigma) ** 2
        variances = variance, variance, SKIP
        noises = layout[ALONG], layout[ACROSS], FIXED
        return Measurement(self._name, (miss.real, miss.imag, 0.0), rows, variances, noises, gate)

    def _judge(self, position: Position, miss: complex, pause: float) -> Outcome:
        self._rejected = self._rejected or (position.time, miss)
        if pause < math.inf and abs(position.time - self._rejected[0]) < self._patience:
            self._context.health.counts[f"{self._name}_rejected"] += 1
            return Outcome.REJECTED
        if position.is_map and abs(miss - self._rejected[1]) < TUNING.steady * abs(miss):
            self._context.health.counts[f"{self._name}_jump"] += 1
            return Outcome.MOVED
        if pause < math.inf:
            self._context.health.counts["position_reset"] += 1
        return Outcome.RESET

    def _inflate(self, view: View, position: Position, miss: complex) -> Iterator[Step]:
        """Never the heading: multipath bends a course, and the aligner finds a true error."""
        yield Inflation(POSITION, (LEAP * abs(miss),) * 2)
        if view.aligned and self._rejected and (span := abs(position.time - self._rejected[0])):
            rate = abs(((miss - self._rejected[1]) / cmath.rect(span, view.heading())).real)
            yield Inflation(VELOCITY, (rate, 0.0, 0.0))

    def _height(self, view: View, position: Position, age: float) -> Iterator[Step]:
        _, rise, rows = self.model(view, position, age)
        if position.time - self._height_fused > 3 * self._patience:
            yield Inflation(POSITION + 2, (abs(rise) * (LEAP if self._height_fused < 0 else 1),))
        variance, noise = (
            (TUNING.white * position.height_sigma) ** 2,
            self._context.layout[HEIGHT_WHITE],
        )
        residual, variances = (0.0, 0.0, rise), (SKIP, SKIP, variance)
        yield Measurement("height", residual, rows, variances, (noise,) * 3, 2 * GATE)
        if view.innovations["height"].accepted:
            self._height_fused = position.time


@kernel
def _turned(rows: Floats, nose: complex) -> Floats:
    """The rows of east and north, as those along `nose` and across it."""
    turned = np.empty((2, CAPACITY))
    for k in range(CAPACITY):
        column = complex(rows[0, k], rows[1, k]) * nose.conjugate()
        turned[0, k], turned[1, k] = column.real, column.imag
    return turned


def fix_delay(view: View) -> float:
    """Seconds to add to a fix's stamp."""
    return view.x.item(FIX_DELAY)
