"""Poses from SLAM or other odometry: as fixes in `map`, or beside GNSS by their increments."""

import cmath
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from gyro_denoise_ros.navigation.aid import Aid, Context, Report, Role
from gyro_denoise_ros.navigation.aids.common import position
from gyro_denoise_ros.navigation.aids.common.position import Positions, Waiting, fix_delay
from gyro_denoise_ros.navigation.aids.common.yaw import Yaws
from gyro_denoise_ros.navigation.filter.layout import COLOURED, GYRO_BIAS, POSITION, Block, Noise
from gyro_denoise_ros.navigation.filter.state import HISTORY
from gyro_denoise_ros.navigation.filter.steps import (
    GATE,
    SKIP,
    Inflation,
    Measurement,
    Position,
    Step,
    Stop,
    Vouch,
)
from gyro_denoise_ros.navigation.filter.view import View
from gyro_denoise_ros.quaternions import yaw_of
from gyro_denoise_ros.samples import TICK, PoseFix


@dataclass(frozen=True)
class Tuning:
    unknown_sigma: float = 0.05
    """m: a grid map's cell, for a source that states none."""
    unknown_yaw_sigma: float = 0.02
    """rad, likewise."""
    widest_sigma: float = 0.1
    """m. AMCL states the width of its particles, but `map` is by definition where poses are."""
    lost_sigma: float = 30.0
    """m. A source that states more is saying that it has lost track."""
    patience: float = 0.7
    """Seconds after which a jump is a loop closure, and not an outlier."""
    swing: float = 0.05
    """rad by which a pose may turn further than the gyro without having jumped."""


TUNING = Tuning()
YAW_OFFSET = Block("pose_yaw_offset", (0.03,), Noise("pose_yaw_offset"), change=0.5)
YAW_NOISE, STEP_NOISE = Noise("pose_yaw", 0.2, COLOURED), Noise("pose_step", 0.1, COLOURED)


def _yaw(pose: PoseFix) -> float:
    """NaN where the source gives no orientation."""
    (x, y, z, w), variance = pose.orientation, pose.variance[3]
    unset = not (x or y or z or variance > 0) and any(pose.position[:2])
    if unset or variance > 1 or not abs(math.hypot(x, y, z, w) - 1) < 0.1:
        return math.nan
    return float(yaw_of(pose.orientation))


def _extra_turn(view: View, old: PoseFix, new: PoseFix, age: float, span: float) -> float:
    """How much further the poses turned than the gyro."""
    turned = view.turned_before(age) - view.turned_before(age + span)
    return math.remainder(_yaw(new) - _yaw(old) - turned, math.tau)


class PoseAid(Aid):
    name, order, role = "pose", 35, Role.TEACHER
    takes: ClassVar = {PoseFix: "pose"}
    blocks = *position.BLOCKS, YAW_OFFSET
    noises = *position.NOISES, YAW_NOISE, STEP_NOISE

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.positions = Positions(context, "pose", TUNING.patience)
        self.yaws = Yaws(context, "pose_yaw", YAW_OFFSET, YAW_NOISE, delayed=True)
        self._waiting: Waiting[PoseFix] = Waiting()
        self._before: tuple[float, PoseFix] | None = None
        self._swung = math.inf
        """When the poses turned and the gyro did not, unless the filter has agreed since."""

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
        if not (due := self._waiting.due(view, fix_delay(view) * absolute)):
            return
        age, pose = due
        if absolute and max(pose.variance[:2]) > TUNING.lost_sigma**2:
            self.context.health.counts["pose_unusable"] += 1
            return
        before, self._before = self._before, (view.time - age, pose)
        span = view.time - age - before[0] if before else math.inf
        old = before[1] if before and TICK < span < HISTORY * TICK - age else None
        frame.of_poses = absolute
        if absolute:
            frame.poses_from_datum = not self.context.settings.use_gnss
            if not math.isnan(_yaw(pose)):
                yield from self._turn(view, old, pose, age, span)
            yield from self._locate(view, pose, age)
        elif old:
            yield from self._follow(view, old, pose, age, span)

    def _turn(
        self, view: View, old: PoseFix | None, pose: PoseFix, age: float, span: float
    ) -> Iterator[Step]:
        """A yaw that jumps and stays has moved `map`, which says nothing of the vehicle."""
        stated = pose.variance[3]
        variance = stated + 1e-6 if stated > 0 else TUNING.unknown_yaw_sigma**2
        reading = _yaw(pose), variance, age
        extra = _extra_turn(view, old, pose, age - fix_delay(view), span) if old else math.inf
        if not abs(extra) < TUNING.swing:
            self._swung = min(self._swung, view.time)
        if view.aligned:
            yield from self.yaws.fuse(view, *reading)
        moved = not self.yaws.accepted and view.time - self._swung > TUNING.patience - TICK
        if (moved or not view.aligned) and not self.yaws.contradicted:
            yield from self.yaws.align(view, *reading)
            miss = complex(*pose.position[:2]) - complex(*view.x[POSITION : POSITION + 2])
            yield Inflation(POSITION, (position.LEAP * abs(miss) + 1.0,) * 2)
        if self.yaws.accepted:
            self._swung = math.inf

    def _locate(self, view: View, pose: PoseFix, age: float) -> Iterator[Step]:
        (x, y, z), (east, north, _, _) = pose.position, pose.variance
        sigma = math.sqrt((east + north) / 2) if east > 0 and north > 0 else TUNING.unknown_sigma
        sigma = min(max(sigma, 0.01), TUNING.widest_sigma)
        if z == 0:  # A planar source holds `map` to its plane, but knows nothing of slopes.
            yield Inflation(POSITION + 2, (1.0,))
        height = z if abs(z) < 1e5 else math.nan
        time, place = view.time - age, complex(x, y)
        found = Position("pose", time, place, height, sigma, 2 * sigma, _yaw(pose), is_map=True)
        yield from self.positions.fuse(view, found)

    def _follow(
        self, view: View, old: PoseFix, pose: PoseFix, age: float, span: float
    ) -> Iterator[Step]:
        if not math.isnan(_yaw(pose) + _yaw(old)):
            yield self.step_model(view, old, pose, age, span)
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
        start = _yaw(old) - view.turned_before(age + span)
        noses = [cmath.rect(0.25, start + view.turned_before(each)) for each in ages]
        own = sum(nose * view.speed_before(each) for nose, each in zip(noses, ages, strict=True))
        seen = (complex(*new.position[:2]) - complex(*old.position[:2])) / span
        rows = view.axle_jacobian.copy()
        rows[1:] = 0.0
        rows[1, GYRO_BIAS : GYRO_BIAS + 3] = -span * view.attitude[2]
        speed = ((seen - own) / sum(noses)).real
        turn = _extra_turn(view, old, new, age, span)
        variances = (TUNING.unknown_sigma / span) ** 2, TUNING.unknown_yaw_sigma**2, SKIP
        noises = (self.context.layout[STEP_NOISE], *(self.context.layout[YAW_NOISE],) * 2)
        return Measurement("pose", (speed, turn, 0.0), rows, variances, noises, GATE)

    def parts(self) -> dict[str, Any]:
        return {"contradicted": self.yaws.contradicted}

    def report(self, view: View) -> Report:
        return Report(view.trust("pose"))
