"""A heading from two antennas or an attitude unit, which aligns the filter at standstill."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from gyro_denoise_ros.navigation.aid import Aid, Context, Report, Role
from gyro_denoise_ros.navigation.aids.common.position import Waiting
from gyro_denoise_ros.navigation.aids.common.yaw import Yaws
from gyro_denoise_ros.navigation.filter.layout import Block, Noise
from gyro_denoise_ros.navigation.filter.steps import Step
from gyro_denoise_ros.navigation.filter.view import View
from gyro_denoise_ros.samples import Heading


@dataclass(frozen=True)
class Tuning:
    unknown_sigma: float = 0.03
    """rad: a short baseline's, for a source that states none."""
    pause: float = 0.95
    """Seconds between headings that are fused. Faster ones only repeat each other's errors."""


TUNING = Tuning()
OFFSET = Block("heading_offset", (0.05,), 1e-4, Noise("heading_offset", 1.0, 300.0), saved=0.1)
NOISE = Noise("heading", 0.5, 30.0, 2.0)


class HeadingAid(Aid):
    name, order, role = "heading", 40, Role.TEACHER
    takes: ClassVar = {Heading: "heading"}
    blocks, noises = (OFFSET,), (NOISE,)

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.yaws = Yaws(context, "heading", OFFSET, NOISE)
        self._waiting: Waiting[Heading] = Waiting(TUNING.pause)

    def receive(self, message: Heading, time: float) -> None:
        if math.isfinite(message.yaw) and not message.variance > 1:
            self._waiting.queue.append((time, message))
        else:
            self.context.health.counts["heading_unusable"] += 1

    def measure(self, view: View) -> Iterator[Step]:
        frame = self.context.frame
        if self._waiting.queue and (due := self._waiting.due(view, 0.0)):
            age, heading = due
            if frame.of_poses:
                return  # East is not known in their frame.
            variance = heading.variance if heading.variance > 0 else TUNING.unknown_sigma**2
            yield from self.yaws.fuse(view, heading.yaw + frame.east_yaw, variance + 1e-6, age)

    def report(self, view: View) -> Report:
        return Report(view.trust("heading"))
