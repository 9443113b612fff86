"""A heading from two antennas or an attitude unit, which aligns the filter at standstill."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

from gyro_denoise_ros.navigation.aid import Aid, Context, Report, Role
from gyro_denoise_ros.navigation.aids.common.position import Waiting
from gyro_denoise_ros.navigation.aids.common.yaw import Yaws
from gyro_denoise_ros.navigation.filter.layout import COLOURED, Block, Noise
from gyro_denoise_ros.navigation.filter.steps import Align, Step
from gyro_denoise_ros.navigation.filter.view import View
from gyro_denoise_ros.samples import Heading


@dataclass(frozen=True)
class Tuning:
    unknown_sigma: float = 0.03
    """rad: a short baseline's, for a source that states none."""
    pause: float = 0.95
    """Seconds between headings that are fused. Faster ones only repeat each other's errors."""
    settling: int = 5
    """Rejections in a row, before any driving, after which it was the first that was wrong."""
    proof: float = 30.0
    """Metres with fixes, until which a fix that is rejected is blamed on the heading."""


TUNING = Tuning()
OFFSET = Block("heading_offset", (0.05,), Noise("heading_offset"))
NOISE = Noise("heading", 0.5, COLOURED)


class HeadingAid(Aid):
    name, order, role = "heading", 40, Role.TEACHER
    takes: ClassVar = {Heading: "heading"}
    blocks, noises = (OFFSET,), (NOISE,)

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.yaws = Yaws(context, "heading", OFFSET, NOISE)
        self._waiting: Waiting[Heading] = Waiting(TUNING.pause)
        self._unproved = 0.0
        """Metres still to be driven with fixes, since this aid aligned the filter."""
        self._driven, self._misses, self._fixes_rejected = False, 0, 0

    def receive(self, message: Heading, time: float) -> None:
        if math.isfinite(message.yaw) and not message.variance > 1:
            self._waiting.queue.append((time, message))
        else:
            self.context.health.counts["heading_unusable"] += 1

    def measure(self, view: View) -> Iterator[Step]:
        if self._unproved > 0:
            yield from self._prove(view)
        frame = self.context.frame
        due = self._waiting.due(view, 0.0) if self._waiting.queue else None
        if not due or frame.of_poses:  # East is not known in their frame.
            return
        age, heading = due
        variance = heading.variance if heading.variance > 0 else TUNING.unknown_sigma**2
        reading = heading.yaw + frame.east_yaw, variance + 1e-6, age
        unsettled = self._misses >= TUNING.settling and not self._driven and self._unproved > 0
        if view.aligned and not unsettled:
            yield from self.yaws.fuse(view, *reading)
        elif not (frame.heading_disputed or self.yaws.contradicted):
            yield from self.yaws.align(view, *reading)
            self._unproved, self._fixes_rejected = TUNING.proof, view.innovations["fix"].rejected
        self._misses = 0 if self.yaws.accepted else self._misses + 1
        if self.yaws.accepted and view.aided:
            frame.heading_disputed = False

    def _prove(self, view: View) -> Iterator[Step]:
        """Antennas may be mounted any way round, so the first fixes in motion have their say."""
        self._driven |= view.surely_moves()
        if self._driven and view.innovations["fix"].rejected > self._fixes_rejected:
            self._unproved, self.yaws.accepted = 0.0, False
            if not self.context.frame.heading_disputed:
                self.context.frame.heading_disputed = True
                yield Align(view.heading(), math.inf)
        self._fixes_rejected = view.innovations["fix"].rejected
        self._unproved -= view.aided * abs(view.speed) * view.tick.duration

    def parts(self) -> dict[str, Any]:
        return {"contradicted": self.yaws.contradicted}

    def report(self, view: View) -> Report:
        return Report(view.trust("heading"))
