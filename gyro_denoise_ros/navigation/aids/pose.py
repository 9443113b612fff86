"""Poses from SLAM or other odometry: as fixes in `map`, or beside GNSS by their increments."""

import cmath
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gyro_denoise_ros.navigation.aid import Aid, Context, Report, Role
from gyro_denoise_ros.navigation.aids.common import position
from gyro_denoise_ros.navigation.aids.common.position import Positions, Waiting, fix_delay
from gyro_denoise_ros.navigation.aids.common.yaw import Yaws
from gyro_denoise_ros.navigation.filter.layout import GYRO_BIAS, Block, Noise
from gyro_denoise_ros.navigation.filter.state import HISTORY
from gyro_denoise_ros.navigation.filter.steps import (
    SKIP,
    Measurement,
    Outcome,
    Position,
    Sighting,
    Step,
    Stop,
    Vouch,
)
from gyro_denoise_ros.navigation.filter.view import View
from gyro_denoise_ros.samples import TICK, PoseFix


@dataclass(frozen=True)
class Tuning:
    unknown_sigma: float = 0.05
    """m: a grid map's cell, for a source that states none."""
    unknown_yaw_sigma: float = 0.02
    """rad, likewise."""
    widest_sigma: float = 0.1
    """m. AMCL states the width of its particles, but `map` is by definition where poses are."""
    patience: float = 0.7
    """Seconds after which a jump is a loop closure, and not an outlier."""
    gate: float = 12.0
    """Of an increment: a larger one is a jump."""


TUNING = Tuning()
YAW_OFFSET = Block(
    "pose_yaw_offset", (0.03,), 1e-4, Noise("pose_yaw_offset", 1.0, 300.0), saved=0.5
)
YAW_NOISE, STEP_NOISE = Noise("pose_yaw", 0.2, 50.0, 3.0), Noise("pose_step", 0.1, 30.0, 2.0)


def yaw_of(pose: PoseFix) -> float:
    """NaN where the source gives no orientation."""
    x, y, z, w = pose.orientation
    unit = abs(math.hypot(x, y, z, w) - 1) < 0.1
    return math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z) if unit else math.nan


class PoseAid(Aid):
    name, order, role = "pose", 35, Role.TEACHER
    takes: ClassVar = {PoseFix: "pose"}
    blocks = *position.BLOCKS, YAW_OFFSET
    noises = *position.NOISES, YAW_NOISE, STEP_NOISE

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.positions = Positions(context, "pose", TUNING.patience)
        self.yaws = Yaws(context, "pose_yaw", YAW_OFFSET, YAW_NOISE)
        self._waiting: Waiting[PoseFix] = Waiting()
        self._before: tuple[float, PoseFix] | None = None

    def receive(self, message: PoseFix, time: float) -> None:
        if math.hypot(*message.position[:2]) < 1e8:
            self._waiting.queue.append((time, message))
        else:
            self.context.health.counts["pose_unusable"] += 1

    def interrupt(self) -> None:
        self._before = None

    def measure(self, view: View) -> Iterator[Step]:
        if not self._waiting.queue:
            return
        frame = self.context.frame
        absolute = not (self.context.settings.pose_differential or frame.of_fixes)
        if due := self._waiting.due(view, fix_delay(view) * absolute):
            frame.of_poses = absolute
            yield from (self._locate if absolute else self._follow)(view, *due)

    def _locate(self, view: View, age: float, pose: PoseFix) -> Iterator[Step]:
        (x, y, z), (east, north, _, turn) = pose.position, pose.variance
        sigma = math.sqrt((east + north) / 2) if east > 0 and north > 0 else TUNING.unknown_sigma
        sigma = min(max(sigma, 0.01), TUNING.widest_sigma)
        height = z if abs(z) < 1e5 else math.nan
        found = Position("pose", view.time - age, complex(x, y), height, sigma, 2 * sigma)
        outcome = Outcome.REJECTED
        for step in self.positions.fuse(view, found):
            yield step
            outcome = step.outcome if isinstance(step, Sighting) else outcome
        if outcome is not Outcome.REJECTED and not math.isnan(yaw := yaw_of(pose)):
            variance = turn + 1e-6 if turn > 0 else TUNING.unknown_yaw_sigma**2
            fuse = self.yaws.align if outcome is Outcome.RESET else self.yaws.fuse
            yield from fuse(view, yaw, variance, age - fix_delay(view))

    def _follow(self, view: View, age: float, pose: PoseFix) -> Iterator[Step]:
        before, self._before = self._before, (view.time - age, pose)
        if (
            before is None
            or not TICK < (span := view.time - age - before[0]) < HISTORY * TICK - age
        ):
            return
        if not math.isnan(yaw_of(pose) + yaw_of(before[1])):
            yield self.step_model(view, before[1], pose, age, span)
            if view.innovations["pose"].accepted:
                yield Vouch(span)
            else:
                self.context.health.counts["pose_rejected"] += 1
                yield Stop(stopped=False)

    def step_model(
        self, view: View, old: PoseFix, new: PoseFix, age: float, span: float
    ) -> Measurement:
        """The mean speed and the turn in the `span` seconds that ended `age` seconds ago."""
        ages = age + span * (np.arange(4) + 0.5) / 4
        turned = view.turned_before(age) - view.turned_before(age + span)
        start = yaw_of(old) - view.turned_before(age + span)
        noses = [cmath.rect(0.25, start + view.turned_before(each)) for each in ages]
        own = sum(nose * view.speed_before(each) for nose, each in zip(noses, ages, strict=True))
        seen = (complex(*new.position[:2]) - complex(*old.position[:2])) / span
        rows = view.axle_jacobian.copy()
        rows[1:] = 0.0
        rows[1, GYRO_BIAS : GYRO_BIAS + 3] = -span * view.attitude[2]
        speed = ((seen - own) / sum(noses)).real
        turn = math.remainder(yaw_of(new) - yaw_of(old) - turned, math.tau)
        variances = (TUNING.unknown_sigma / span) ** 2, TUNING.unknown_yaw_sigma**2, SKIP
        noises = (self.context.layout[STEP_NOISE], *(self.context.layout[YAW_NOISE],) * 2)
        return Measurement("pose", (speed, turn, 0.0), rows, variances, noises, TUNING.gate)

    def report(self, view: View) -> Report:
        return Report(view.trust("pose"))
