"""A receiver's fixes and velocities."""

import cmath
import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gyro_denoise_ros.navigation.aid import Aid, Context, Report, Role
from gyro_denoise_ros.navigation.aids.common import position
from gyro_denoise_ros.navigation.aids.common.position import Positions, Waiting, fix_delay
from gyro_denoise_ros.navigation.alignment.chords import scatter
from gyro_denoise_ros.navigation.filter.layout import CAPACITY, COLOURED, Block, Noise
from gyro_denoise_ros.navigation.filter.steps import GATE, SKIP, Measurement, Position, Step
from gyro_denoise_ros.navigation.filter.view import View
from gyro_denoise_ros.samples import FASTEST, TICK, Fix, GnssVelocity


@dataclass(frozen=True)
class Tuning:
    unknown_sigma: float = 2.0
    """m: a consumer receiver's, for one that states none."""
    least_sigma: float = 0.02
    """m: what timing alone adds on a moving vehicle."""
    worst_sigma: float = 200.0
    """m: a vaguer fix is from a phone mast or from nowhere."""
    patience: float = 3.4
    """Seconds: longer than multipath at a tunnel's mouth, and within the 5 s to recover."""
    repeats: float = 1.2
    """Seconds for which a driver may repeat a fix until the next. A longer repeat means rest."""
    leaving: float = 0.25
    """Of the usual speed: unless the vehicle goes this fast meanwhile, and the fix is frozen."""
    exactness: float = 1000.0
    """Fixes that state no sigma have at most this many times their scatter, as in a simulator."""
    velocity_sigma: float = 0.2
    """m/s, until the data say otherwise."""


TUNING = Tuning()
VELOCITY_DELAY = Block("velocity_delay", (0.2,))
"""Seconds to add to a velocity's stamp, beyond the fixes' delay."""
VELOCITY_NOISE, CLIMB_NOISE = (Noise(name, 0.75, COLOURED) for name in ("gnss_velocity", "climb"))
"""Their floor is high: a receiver's velocity seems exact, since it repeats its fixes' errors."""
NO_FIX, HIGHEST = -1, 20_000.0


def is_fix(fix: Fix) -> bool:
    """Whether the receiver had a position at all. A status that was never set is no denial."""
    placed = abs(fix.latitude) <= 90 and abs(fix.longitude) <= 360
    nowhere = abs(fix.latitude) < 1e-9 and abs(fix.longitude) < 1e-9
    vague = fix.variance[0] + fix.variance[1] >= 2 * TUNING.worst_sigma**2
    return fix.status != NO_FIX and placed and not nowhere and not vague


class Gnss(Aid):
    name, order, role, switch = "gnss", 30, Role.TEACHER, "use_gnss"
    takes: ClassVar = {Fix: "fix", GnssVelocity: "gnss_velocity"}
    blocks = *position.BLOCKS, VELOCITY_DELAY
    noises = *position.NOISES, VELOCITY_NOISE, CLIMB_NOISE

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.positions = Positions(context, "fix", TUNING.patience)
        self._fixes: Waiting[Fix] = Waiting()
        self._velocities: Waiting[GnssVelocity] = Waiting()
        self._last = (math.nan, math.nan)
        self._changed, self._left = math.inf, False
        self._recent: deque[tuple[float, float, float]] = deque(maxlen=20)
        self._sigma, self._examined = TUNING.unknown_sigma, 0
        self._rows = np.zeros((2, 3, CAPACITY))

    def receive(self, message: Fix | GnssVelocity, time: float) -> None:
        counts = self.context.health.counts
        if isinstance(message, GnssVelocity):
            if math.hypot(*message.velocity[:2]) < FASTEST:
                self._velocities.queue.append((time, message))
            else:
                counts["gnss_velocity_unusable"] += 1
        elif not is_fix(message):
            counts["fix_invalid"] += 1
        elif (message.latitude, message.longitude) != self._last:
            self._last, self._changed, self._left = (
                (message.latitude, message.longitude),
                time,
                False,
            )
            self._fixes.queue.append((time, message))
        elif abs(time - self._changed) > TUNING.repeats:
            if self._left:
                counts["fix_frozen"] += 1
            else:
                self._fixes.queue.append((time, message))

    def measure(self, view: View) -> Iterator[Step]:
        if not self._left and view.time - self._changed > TUNING.repeats:
            fast = abs(view.speed) > TUNING.leaving * view.usual_speed.item(0)
            self._left = fast and view.surely_moves()
        if self._fixes.queue and (due := self._fixes.due(view, fix_delay(view))):
            yield from self.positions.fuse(view, self._locate(due[1], view.time - due[0]))
        if (
            self._velocities.queue
            and (moving := self._velocities.due(view, fix_delay(view)))
            and view.aided
        ):
            yield self.velocity_model(view, moving[1], moving[0])
            if not view.innovations["gnss_velocity"].accepted:
                self.context.health.counts["gnss_velocity_rejected"] += 1

    def _locate(self, fix: Fix, time: float) -> Position:
        east, north, up = fix.variance
        altitude = fix.altitude if abs(fix.altitude) < HIGHEST else math.nan
        place, height = self.context.frame.locate(fix.latitude, fix.longitude, altitude)
        sigma = (
            math.sqrt((east + north) / 2) if east > 0 and north > 0 else self._unstated(place, time)
        )
        sigma = max(sigma, TUNING.least_sigma)
        height_sigma = min(max(math.sqrt(up), sigma), TUNING.worst_sigma) if up > 0 else 2 * sigma
        return Position("gnss", time, place, height, sigma, height_sigma)

    def _unstated(self, place: complex, time: float) -> float:
        """The sigma of a fix that gives none."""
        recent = self._recent
        if not recent or recent[-1][1:] != (place.real, place.imag):
            recent.append((time, place.real, place.imag))
            if self._examined % 10 == 6:
                found = TUNING.exactness * scatter(np.array(recent), math.inf)
                self._sigma = min(found, TUNING.unknown_sigma)
            self._examined += 1
        return self._sigma

    def velocity_model(self, view: View, message: GnssVelocity, age: float) -> Measurement:
        """An upward part of exactly zero was not measured."""
        layout, (rows, scratch), (east, north, up) = (
            self.context.layout,
            self._rows,
            message.velocity,
        )
        delay, turn = layout[VELOCITY_DELAY], cmath.rect(1.0, self.context.frame.east_yaw)
        age -= view.x.item(delay)
        x, y, z = view.antenna_velocity(age, rows)
        later, earlier = (view.antenna_velocity(age + step, scratch) for step in (-TICK, TICK))
        rows[:, delay] = [(a - b) / (2 * TICK) for a, b in zip(later, earlier, strict=True)]
        miss = complex(east, north) * turn - complex(x, y)
        variance, level = TUNING.velocity_sigma**2, layout[VELOCITY_NOISE]
        climbs = 0 < abs(up) < FASTEST
        return Measurement(
            "gnss_velocity",
            (miss.real, miss.imag, up - z if climbs else 0.0),
            rows,
            (variance, variance, 4 * variance if climbs else SKIP),
            (level, level, layout[CLIMB_NOISE]),
            GATE,
        )

    def report(self, view: View) -> Report:
        return Report(view.trust("fix"))
