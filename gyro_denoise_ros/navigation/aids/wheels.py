"""Wheel speed, with its scale and delay learned, and slipping or stuck readings left out."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from gyro_denoise_ros.navigation.aid import Aid, Context, Report
from gyro_denoise_ros.navigation.aids.common.dissent import PATIENCE, Dissent
from gyro_denoise_ros.navigation.filter.layout import Block, Noise
from gyro_denoise_ros.navigation.filter.steps import (
    GATE,
    SKIP,
    Inflation,
    Measurement,
    Reset,
    Step,
    Stop,
    Vouch,
)
from gyro_denoise_ros.navigation.filter.view import View
from gyro_denoise_ros.samples import FASTEST, STANDING, TICK, WheelSpeed


@dataclass(frozen=True)
class Tuning:
    sigma: float = 0.1
    """m/s in each tick, until the data say otherwise."""
    creep: float = 0.4
    """Sigmas of mean innovation at which the scale is taken to be changing."""
    creep_rate: float = 0.01
    """By this much in a tick."""


TUNING = Tuning()
SCALE = Block("wheel_scale", (0.05,), needs_position=True)
"""The speed is the reading times one plus this."""
DELAY = Block("wheel_delay", (0.1,))
NOISE = Noise("wheels", 0.2, 4.0)


class Wheels(Aid):
    """Fuses the mean of each tick's readings."""

    name, order, switch = "wheels", 50, "use_wheels"
    takes: ClassVar = {WheelSpeed: "wheels"}
    blocks, noises = (SCALE, DELAY), (NOISE,)

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._scale, self._delay = (context.layout[block] for block in self.blocks)
        self._readings: list[tuple[float, float]] = []
        self._speed = self._reading = math.nan
        self._signed = False
        self._shut: float | None = None
        """When the gate first shut."""
        self._dissent = Dissent()

    def receive(self, message: WheelSpeed, time: float) -> None:
        if abs(message.speed) < 3.6 * FASTEST:
            self._readings.append((message.speed, time))
            self._signed |= message.speed < -STANDING
        else:
            self.context.health.counts["wheel_unusable"] += 1

    def measure(self, view: View) -> Iterator[Step]:
        if not (readings := self._readings):
            return
        self._readings, count = [], len(readings)
        reading, time = readings[0] if count == 1 else map(sum, zip(*readings, strict=True))
        reading, age = reading / count, view.time - time / count
        if not self._signed and view.speed < -STANDING and view.surely_moves():
            reading = -reading  # A speedometer has no sign.
        measurement = self.model(view, reading, age)
        unchanged, self._reading = reading == self._reading, reading
        suspect = unchanged and (self._shut is not None or not reading)
        if not (suspect and abs(view.speed) > 6 * STANDING and view.surely_moves()):
            yield measurement
            if view.innovations["wheels"].accepted:
                yield from self._accept(view)
                return
        yield from self._reject(view, reading)

    def model(self, view: View, reading: float, age: float) -> Measurement:
        x, rows = view.x, view.axle_jacobian[:1].copy()
        age -= x.item(self._delay)
        own, scale = view.speed_before(age), 1 + x.item(self._scale)
        slope = (view.speed_before(age - 2 * TICK) - view.speed_before(age + 2 * TICK)) / (4 * TICK)
        self._speed = scale * reading
        rows[0, self._scale] = -own / scale
        rows[0, self._delay] = slope
        variances = TUNING.sigma**2, SKIP, SKIP
        noises = (self.context.layout[NOISE],) * 3
        return Measurement("wheels", (self._speed - own, 0.0, 0.0), rows, variances, noises, GATE)

    def _accept(self, view: View) -> Iterator[Step]:
        if self._shut is not None:
            self._shut = None
            self._dissent.clear()
            self.context.health.warnings.pop("wheels", None)
        yield Vouch(TICK)
        if view.stopped and abs(self._speed) > 2 * STANDING:
            yield Stop(stopped=False)
        if view.aligned and abs(view.innovations["wheels"].mean) > TUNING.creep:
            yield Inflation(self._scale, (TUNING.creep_rate,))

    def _reject(self, view: View, reading: float) -> Iterator[Step]:
        health = self.context.health
        health.counts["wheel_rejected"] += 1
        self._shut = view.time if self._shut is None else self._shut
        if abs(view.time - self._shut) > PATIENCE:
            health.warnings["wheels"] = (
                "wheel speed disagrees with the IMU and is ignored: check its unit and sign, "
                "or set use_wheels false"
            )
        if reading:
            yield Stop(stopped=False)
        if view.aided and reading and view.surely_moves():
            implied = view.speed / reading
            scale = self._dissent.consensus(view.time, implied, 0.1 * abs(implied))
            if scale and 0.01 < abs(scale) < 100:
                yield Reset(self._scale, (SCALE.sigma[0] * scale,), (scale - 1,))
                self._shut, self._reading = view.time, math.nan

    def report(self, view: View) -> Report:
        return Report(view.trust("wheels"), {"wheels": self._speed})
