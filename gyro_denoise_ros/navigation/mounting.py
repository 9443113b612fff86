"""Which way the IMU sits in the vehicle: from TF, from a calibration, or from the driving."""

import math
from collections import deque
from enum import Enum, auto

import numpy as np
from transforms3d.euler import euler2mat
from transforms3d.quaternions import quat2mat

from gyro_denoise_ros.axes import AxesFinder, axes_from
from gyro_denoise_ros.health import Health
from gyro_denoise_ros.navigation.course import Course
from gyro_denoise_ros.navigation.filter import Filter, Tick
from gyro_denoise_ros.navigation.state import ANTENNA, GYRO_BIAS, LEVER, MOUNT_PITCH, VELOCITY
from gyro_denoise_ros.samples import TICK, Floats, Mounting

CONTRADICTION = math.radians(35.0)
"""An angle between two ideas of the axes that no slope, bend or rough guess explains."""
WRONG_GUESS, HINTS = math.radians(50.0), 8
"""A guess gives way to a mere hint that has been this far from it in this many checks."""
PULLING_AWAY = 6.0
"""Seconds after a stop in which the IMU alone is good enough to show which way is forward."""
BACKWARD, FORWARD_CREDIT = 40.0, 500.0
"""Metres of net reversing after which that way is forward; and the most that counts against it."""
ROLL_SLACK = math.radians(3.0)
CHECK_TICKS, GLIMPSE_TICKS = 10, 5
GLIMPSE = GLIMPSE_TICKS * TICK
LONGEST_WAIT = 5.0
STRAYED = math.radians(20.0)
"""How far the filter must have pulled away from the axes it was given, for them to be doubted."""


class Source(Enum):
    GUESS = auto()
    DRIVING = auto()
    TF = auto()


class Mount:
    """Keeps the filter's `mount` close enough to the truth for the filter to refine it."""

    def __init__(self, health: Health) -> None:
        self.source = Source.GUESS
        self._health = health
        self._finder = AxesFinder()
        self._tf = Mounting(0, 0)
        self._ticks = self._objections = 0
        self._travelled = 0.0
        self._unseen: deque[tuple[float, Floats]] = deque()
        self._readings = np.zeros(6)
        self.first = np.zeros((3, 3))
        """The axes that the filter was last given."""

    def begin(self, ekf: Filter, up: Floats, known: Floats | None) -> None:
        """Choose the first axes: `known` from before if there are any, else TF's, else a guess."""
        self._objections, self._travelled = 0, 0.0
        told = self._told_axes(up)
        if known is not None:
            ekf.mount[:], self._travelled = known, BACKWARD
            agrees = told is not None and told[0] @ known[0] > math.cos(CONTRADICTION)
            self.source = Source.TF if agrees else Source.DRIVING
        elif told is not None:
            ekf.mount[:], self.source = told, Source.TF
        else:
            ekf.mount[:], self.source = axes_from(up, np.zeros(3)), Source.GUESS
        self.first = ekf.mount.copy()
        self._place_sensors(ekf, levers=known is None)

    def forget_driving(self) -> None:
        """The sensor may have been moved, so what it felt before says nothing."""
        self._finder = AxesFinder()
        self._unseen.clear()

    def tell(self, ekf: Filter | None, tf: Mounting) -> bool:
        """Take news from TF. True if the filter has to start again on other axes."""
        before, self._tf = self._tf, tf
        if tf.imu_orientation != before.imu_orientation:
            self._health.warnings.pop("tf", None)
        if ekf is None:
            return False
        moved = (tf.imu_position, tf.antenna_position) != (
            before.imu_position,
            before.antenna_position,
        )
        self._place_sensors(ekf, levers=moved)
        told = self._told_axes(ekf.attitude[2])
        if told is None or tf.imu_orientation == before.imu_orientation:
            return False
        self.source = Source.TF
        if told[0] @ ekf.mount[0] > math.cos(CONTRADICTION):
            return False
        ekf.mount[:] = told
        return True

    def waits(self, since_stop: float) -> bool:
        """Whether the vehicle is pulling away, and forward is still to be seen from that."""
        return self.source is Source.GUESS and since_stop < PULLING_AWAY

    def watch(
        self, ekf: Filter, tick: Tick, course: Course, since_stop: float, *, troubled: bool
    ) -> bool:
        """Follow a tick. True if the axes were far off, and the filter has to start again."""
        if self.waits(since_stop) and since_stop > 0:
            self._see_pull_away(ekf, tick)
        self._readings += ekf.readings
        if ekf.speed**2 > 4 * ekf.speed_variance:
            self._travelled = min(self._travelled + ekf.speed * tick.duration, FORWARD_CREDIT)
        self._ticks += 1
        if self._ticks % GLIMPSE_TICKS == 0:
            self._unseen.append((ekf.time - GLIMPSE / 2, self._readings / GLIMPSE_TICKS))
            self._readings[:] = 0.0
        if self._ticks % CHECK_TICKS:
            return False
        self._show_finder(ekf, course)
        return since_stop > 0 and self._check(ekf, troubled=troubled)

    def _show_finder(self, ekf: Filter, course: Course) -> None:
        """Readings wait until the fixes on both sides of them have given their speed."""
        unseen, bias = self._unseen, ekf.x[GYRO_BIAS : GYRO_BIAS + 3]
        while unseen:
            speed, speed_rate = course.speed_at(unseen[0][0])
            if math.isnan(speed) and abs(ekf.time - unseen[0][0]) < LONGEST_WAIT:
                break
            _, readings = unseen.popleft()
            self._finder.update(readings[3:], readings[:3] - bias, GLIMPSE, speed, speed_rate)

    def _check(self, ekf: Filter, *, troubled: bool) -> bool:
        found = self._finder.rotation()
        if self._travelled < -BACKWARD and self.source is not Source.TF:
            ekf.mount[:2] *= -1
            self._travelled = BACKWARD
            return True
        roll = math.asin(min(max(found[2] @ ekf.mount[1], -1.0), 1.0))
        if abs(roll) > ROLL_SLACK and self._ticks > 300:
            nudge = euler2mat(0.05 * (roll - math.copysign(ROLL_SLACK, roll)), 0.0, 0.0)
            ekf.mount[:] = nudge @ ekf.mount
        strayed = ekf.mount[0] @ self.first[0] < math.cos(STRAYED)
        if self._finder.knows_forward:
            agreement = found[0] @ self.first[0]
            objects = agreement < math.cos(CONTRADICTION)
            self._objections = self._objections + 1 if objects else 0
            crosswise = abs(agreement) < math.cos(CONTRADICTION)
            needed = 1 if self.source is Source.GUESS else 4 if strayed or troubled else 30
            if self._objections >= needed and (crosswise or needed < 30):
                ekf.mount[:] = found
                return self._overrule()
            if self.source is Source.GUESS:
                self.source = Source.DRIVING
        elif self.source is Source.GUESS and (hint := self._finder.hint()) is not None:
            objects = hint[0] @ self.first[0] < math.cos(WRONG_GUESS)
            self._objections = self._objections + 1 if objects else 0
            if self._objections >= HINTS:
                ekf.mount[:] = hint
                return self._overrule()
        if ekf.mount[0] @ self.first[0] < math.cos(CONTRADICTION) and not self._objections:
            return self._overrule()
        return False

    def _overrule(self) -> bool:
        if self.source is Source.TF:
            self._health.warnings["tf"] = (
                "the IMU's transform on /tf_static contradicts the direction of driving, "
                "so its rotation is ignored: correct its yaw"
            )
        self.source = Source.DRIVING
        return True

    def _see_pull_away(self, ekf: Filter, tick: Tick) -> None:
        velocity = ekf.x[VELOCITY : VELOCITY + 3]
        speed = math.hypot(velocity[0], velocity[1])
        if speed > 0.1 + 5 * math.sqrt(ekf.speed_variance) and abs(tick.rate[2]) < 0.3 * speed:
            ekf.mount[:] = axes_from(ekf.mount[2].copy(), velocity @ ekf.attitude)
            ekf.forget(MOUNT_PITCH)
            self.first = ekf.mount.copy()
            self.source = Source.DRIVING

    def _told_axes(self, up: Floats) -> Floats | None:
        if self._tf.imu_orientation is None:
            return None
        told = quat2mat(np.roll(self._tf.imu_orientation, 1))
        if told[2] @ up > math.cos(CONTRADICTION):
            return told
        self._health.warnings["tf"] = (
            "the IMU's transform on /tf_static contradicts gravity, so its rotation is ignored: "
            "correct its roll and pitch"
        )
        return None

    def _place_sensors(self, ekf: Filter, *, levers: bool) -> None:
        """`base_link` is usually near the axle, so TF's offsets are a fair start for the levers."""
        imu, antenna = self._tf.imu_position, self._tf.antenna_position
        ekf.core["base"] = imu or 0.0
        if levers and imu:
            ekf.x[LEVER : LEVER + 3] = imu
        if levers and antenna:
            ekf.x[ANTENNA : ANTENNA + 3] = np.subtract(antenna, imu or 0.0)
            ekf.reopen(ANTENNA, (0.05, 0.05, 0.0) if imu else (0.5, 0.3, 0.0))
