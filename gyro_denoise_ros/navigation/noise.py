"""How much the sensors are doubted, from how they behave on this vehicle."""

import math

from gyro_denoise_ros.navigation import kalman
from gyro_denoise_ros.navigation.filter import Filter, Tick
from gyro_denoise_ros.navigation.state import (
    ACCEL_BIAS,
    ATTITUDE,
    GYRO_BIAS,
    MOUNT_PITCH,
    POSITION,
)
from gyro_denoise_ros.settings import Settings

GYRO_DENSITY, ACCEL_DENSITY = 3e-4, 0.02
GYRO_ALIASED, ACCEL_ALIASED = 0.15, 0.08
"""The share of the vibration that behaves as white noise."""
GYRO_SHARE = 0.001
"""Of the turn rate, per root second."""
ACCEL_SHARE = 0.01
ROUNDING = 0.2
"""In root seconds: what a gyro's coarse steps lose."""
SETTLING = 1e-3
"""Per root metre at first: lets the mounting leave a poor first guess."""
SETTLING_DISTANCE = 100.0
UNSURE = 1.5
"""m/s: a sigma of the speed at which products of errors begin to matter."""
FALSE_TURN = 10.0
"""Seconds for which an error in the gyro's bias lasts."""
HUBER = 2.0
TILT_TICKS, TILT_SURPRISE = 100, 0.8
"""The noise of roll and pitch is scaled until their corrections, summed over this long, are this
share of what the filter expects. Vibration that aliases can be far worse than it looks."""


class ImuNoise:
    """Adds each tick's process noise."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._gyro = max(settings.gyro_noise_density, GYRO_DENSITY) ** 2
        self._accel = max(settings.accel_noise_density, ACCEL_DENSITY) ** 2
        self._travelled = self._coarseness = 0.0
        self._tilt, self._ticks = Scatter(1.0, 0.5, 5.0), 0

    def begin(self, ekf: Filter) -> None:
        """Raise the bias walks to what the user measured at rest. Driving is never quieter."""
        walks = {
            GYRO_BIAS: self._settings.gyro_random_walk,
            ACCEL_BIAS: self._settings.accel_random_walk,
        }
        for index, walk in walks.items():
            known = ekf.core["walk"][index : index + 3]
            known[:] = known.clip(walk**2)
        self._travelled, self._ticks = 0.0, 0

    def add(self, ekf: Filter, tick: Tick, *, aided: bool) -> None:
        time = tick.duration
        roll, pitch, yaw = tick.rate
        gyro = (self._gyro + GYRO_SHARE**2 * (roll * roll + pitch * pitch + yaw * yaw)) * time
        self._coarseness += min(time, 1.0) * (tick.coarseness - self._coarseness)
        gyro += (ROUNDING * self._coarseness) ** 2 * time
        accel = (self._accel + (ACCEL_SHARE * math.hypot(*tick.acceleration)) ** 2) * time
        turn, push = GYRO_ALIASED**2 * time, ACCEL_ALIASED**2 * time
        (p, q, r), (x, y, z) = tick.gyro_shake, tick.accel_shake
        tilt = self._tilt.variance
        angles = tilt * (gyro + turn * p), tilt * (gyro + turn * q), gyro + turn * r
        kalman.add_noise(ekf.held, angles, (accel + push * x, accel + push * y, accel + push * z))
        if ekf.speed_variance > UNSURE**2:
            _doubt_false_turns(ekf, time)
        if self._travelled < 5 * SETTLING_DISTANCE:
            step = abs(ekf.speed) * time
            self._travelled += step
            sigma = SETTLING * math.sqrt(step) * math.exp(-self._travelled / SETTLING_DISTANCE)
            ekf.widen(MOUNT_PITCH, (sigma, sigma))
        if tick.gap:
            _doubt_gap(ekf, tick.gap)
        self._ticks += 1
        if self._ticks % TILT_TICKS == 0:
            east, north, expected = ekf.core["tilted"].tolist()
            ekf.core["tilted"] = 0.0
            if aided and self._ticks > 3 * TILT_TICKS and ekf.surely_moves():
                self._tilt.learn((east**2 + north**2) / expected / TILT_SURPRISE, 0.05)


def _doubt_false_turns(ekf: Filter, time: float) -> None:
    """A push across the path shows the speed, by the turn rate. That rate may be mere bias."""
    bias = ekf.gyro_bias_variance()
    ekf.widen_speed(0.0, math.sqrt(ekf.speed_variance * bias * FALSE_TURN * time))


def _doubt_gap(ekf: Filter, gap: float) -> None:
    """What a vehicle can do unseen."""
    tilt, yaw, speed = 0.015 * gap, 0.025 * gap**1.5, 0.3 * gap**1.5
    ekf.widen(ATTITUDE, (tilt, tilt, yaw))
    ekf.widen_speed(speed, 2 * speed)
    ekf.widen(POSITION, (gap * speed / 2,) * 2)


class Scatter:
    """A sensor's variance, as its residuals show it."""

    def __init__(self, sigma: float, least: float, most: float, weight: int = 5) -> None:
        """The first `sigma` counts as `weight` residuals."""
        self.variance = sigma**2
        self._limits = least**2, most**2
        self._seen = weight

    def learn(self, surprise: float, pace: float) -> None:
        """`surprise` is a squared residual over the value that it should have on average."""
        self._seen += 1
        if pace * self._seen < 1:
            pace = 1 / self._seen
        variance = self.variance * (1 + pace * (surprise - 1 if surprise < 6 else 5))
        least, most = self._limits
        self.variance = least if variance < least else most if variance > most else variance


def tempered(variance: float, spread: float, square: float) -> float:
    """Huber's weighting: the variance to use for a residual with this square."""
    total = variance + spread
    excess = square / (total * HUBER * HUBER)
    return variance if excess <= 1 else total * math.sqrt(excess) - spread
