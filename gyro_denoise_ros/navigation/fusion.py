"""One hypothesis about the vehicle: a filter, its aids, and what judges them."""

import math
from collections import defaultdict
from typing import Any, NamedTuple, TypeVar, cast

from gyro_denoise_ros.navigation.aid import Aid, Context, Role
from gyro_denoise_ros.navigation.aids import aid_types
from gyro_denoise_ros.navigation.filter.estimate import BOTH_LANES, MAIN_LANE, TEST_LANE
from gyro_denoise_ros.navigation.filter.filter import Filter
from gyro_denoise_ros.navigation.filter.layout import (
    ACCEL_BIAS,
    ACROSS_NOISE,
    ALONG_NOISE,
    ANTENNA,
    ATTITUDE,
    FIX_DELAY,
    GYRO_BIAS,
    ODOM,
    POSITION,
    VELOCITY,
)
from gyro_denoise_ros.navigation.filter.steps import Align, Outcome, Sighting, Step, Strain, Vouch
from gyro_denoise_ros.navigation.integrity.monitor import Monitor
from gyro_denoise_ros.navigation.integrity.self_test import SelfTest
from gyro_denoise_ros.samples import Floats, Message

_A = TypeVar("_A", bound=Aid)

TAIL = 0.5
"""Of the measured drift: an added sigma, since a poor sensor's errors have long tails."""
GUESSING = 0.2
"""Of the distance: likewise, while the way that the sensor faces is not known."""
TAKE_OVER = 10.0
"""Seconds without fixes in which the self-tests' scale comes to hold for the variances."""
GUESSED_FORWARD = 100.0
"""On the accelerometer's variances, while it may be facing any way."""
TURN_RATE = 0.15
"""rad/s, as a sigma, while there are no samples."""


class Sensor(NamedTuple):
    """How the IMU sits in the vehicle, and how its driver has scaled it."""

    mount: Floats
    """Its axes to the vehicle's."""
    gyro_gain: float = 1.0
    accel_gain: float = 1.0
    forward_known: bool = False


class Fusion:
    """With no `sensor` it has no aids, and only cuts the samples into ticks."""

    def __init__(self, context: Context, sensor: Sensor | None = None) -> None:
        self.context, self.running = context, sensor is not None
        self.filter = Filter(context.layout, context.settings)
        self.forward_known = bool(sensor and sensor.forward_known)
        if sensor:
            self.filter.set_sensor(*sensor[:3])
        self.all_aids = [kind(context) for kind in aid_types()]
        self._by_type = {type(aid): aid for aid in self.all_aids}
        self.aids = [
            a for a in self.all_aids if sensor and getattr(context.settings, a.switch, True)
        ]
        self.takers: dict[type[Message], list[Aid]] = defaultdict(list)
        for aid in self.aids:
            for kind in aid.takes:
                self.takers[kind].append(aid)
        self.monitor, self.self_test = Monitor(), SelfTest()
        self.sightings: list[Sighting] = []
        """Of this tick."""
        self.heading_sigma = math.inf
        """While it is not aligned."""
        self.beginning = self.filter.mount.copy(), 0.0
        """The mounting and the fixes' delay that it started from."""
        self.taught_for = 0.0
        """Seconds of untroubled driving in which some sensor vouched for the speed."""

    @property
    def sensor(self) -> Sensor:
        return Sensor(self.filter.mount.copy(), *self.filter.gains, self.forward_known)

    def aid(self, kind: type[_A]) -> _A:
        return cast("_A", self._by_type[kind])

    def apply(self, step: Step, role: Role) -> None:
        """Take a step that an aid has asked for."""
        ekf, kind = self.filter, type(step)
        if kind in _FINDINGS:
            self._note(step)
        elif role is Role.TEACHER:
            ekf.apply(step, MAIN_LANE)  # type: ignore[arg-type]
        elif role is Role.CONSTANT or not ekf.aided:
            ekf.apply(step, BOTH_LANES)  # type: ignore[arg-type]
        elif ekf.testing:
            ekf.apply(step, TEST_LANE)  # type: ignore[arg-type]

    def _note(self, step: Any) -> None:
        ekf, monitor = self.filter, self.monitor
        if isinstance(step, Vouch):
            monitor.vouched_until = ekf.time + step.span + 1.0
        elif isinstance(step, Sighting):
            self._sight(step)
        elif isinstance(step, Align) and step.sigma == math.inf:
            self.lose_heading(math.inf)
        elif isinstance(step, Align):
            ekf.set_heading(*step)
            self.allow_any_forward()
            ekf.tie_to_map(abs(self.context.frame.east))
        else:
            monitor.strains.append(ekf.time)
            self.taught_for = 0.0

    def _sight(self, sighting: Sighting) -> None:
        ekf, frame, (position, outcome, miss) = self.filter, self.context.frame, sighting
        if outcome in (Outcome.RESET, Outcome.MOVED):
            self.taught_for *= outcome is Outcome.MOVED
            if position.is_map:
                ekf.end_test()
            if frame.by_hand:
                self.lose_heading(math.inf)  # It was the heading of another place.
        if self.monitor.source not in ("", position.source):
            self.lose_heading(math.inf)  # Another source, in a frame and on a clock of its own.
            ekf.inflate_by_prior(ANTENNA)
            ekf.inflate_by_prior(FIX_DELAY)
        frame.by_hand &= outcome is Outcome.REJECTED
        self.monitor.note(ekf, sighting)
        self.sightings.append(sighting)
        ekf.has_fix |= outcome is not Outcome.REJECTED
        ekf.tie_to_map(1.0 if position.is_map else abs(frame.east))
        if position.is_map:
            ekf.set_base(-ekf.x[ANTENNA : ANTENNA + 3])
        elif self.monitor.resets and self.monitor.resets[-1] == ekf.time:
            self.self_test.overrule(miss)
        if ekf.aligned and not ekf.released:
            ekf.release()

    def judge(self) -> None:
        """At the end of a tick: is the filter aided, and how is its self-test going?"""
        ekf, monitor = self.filter, self.monitor
        fixed = bool(self.sightings) and not monitor.seconds
        monitor.pass_time(ekf)
        aided = ekf.aligned and monitor.hearing
        taught = aided or ekf.time < monitor.vouched_until
        ekf.set_condition(aligned=ekf.aligned, aided=aided, taught=taught)
        self.self_test.follow(ekf, fixed=fixed, lost=monitor.lost)
        self.taught_for += ekf.tick.duration * (taught and not ekf.stopped)

    def allow_any_forward(self) -> None:
        if not self.forward_known:
            noises = (self.filter.layout[noise] for noise in (ALONG_NOISE, ACROSS_NOISE))
            self.filter.set_factors(dict.fromkeys(noises, GUESSED_FORWARD))

    def lose_heading(self, sigma: float) -> None:
        self.filter.set_condition(aligned=False, aided=False, taught=False)
        self.heading_sigma = sigma

    def restart(self, time: float, sample: Floats) -> None:
        """Time has leapt. Nothing is integrated over that, and all that was learned is kept."""
        ekf = self.filter
        lost = min(abs(time - ekf.time), 60.0)
        ekf.restart_history(time, sample)
        if not self.running:
            return
        self.context.health.counts["realigned"] += 1
        reach, turn = lost * (abs(ekf.speed) + 1.0), min(TURN_RATE * lost, 1.0)
        ekf.inflate(POSITION, (reach, reach, reach / 10))
        ekf.inflate(ODOM, (reach, reach, reach / 10, turn))
        ekf.inflate(ATTITUDE, (0.04, 0.04, turn))
        ekf.inflate(VELOCITY, (min(lost, 15.0), 0.5, 0.5))
        ekf.inflate(GYRO_BIAS, (2e-4,) * 3)
        ekf.inflate(ACCEL_BIAS, (0.02,) * 3)
        self.lose_heading(TURN_RATE * lost if ekf.aligned else math.inf)
        self.monitor.vouched_until = -math.inf
        for aid in self.aids:
            aid.interrupt()

    def widening(self) -> tuple[float, float]:
        """A factor on the filter's variances, and m² to add to the position's in the map."""
        monitor = self.monitor
        unaided = (
            min(monitor.seconds / TAKE_OVER, 1.0) if self.filter.aligned and monitor.source else 1.0
        )
        scale = 1 + unaided * (self.self_test.scale - 1)
        share = max(GUESSING * (not self.forward_known), TAIL * self.self_test.drift)  # NaN loses.
        if not self.filter.aligned:
            share = max(share, min(self.heading_sigma**2 / 2, 1.0))
        return scale, (share * monitor.metres) ** 2 + self.self_test.disputed**2


_FINDINGS = Vouch, Sighting, Align, Strain
