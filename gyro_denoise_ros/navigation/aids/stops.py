"""The one decision that the vehicle stands, by a test that is fitted to its own idling."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gyro_denoise_ros.compiling import kernel
from gyro_denoise_ros.navigation.aid import Aid, Context
from gyro_denoise_ros.navigation.filter.geometry import Vector
from gyro_denoise_ros.navigation.filter.layout import ATTITUDE, CAPACITY, GYRO_BIAS, VELOCITY
from gyro_denoise_ros.navigation.filter.state import LOG_TICKS
from gyro_denoise_ros.navigation.filter.steps import Inflation, Measurement, Smoothed, Step, Stop
from gyro_denoise_ros.navigation.filter.view import View
from gyro_denoise_ros.samples import GRAVITY, STANDING, TICK, Floats, NetOutputs


@dataclass(frozen=True)
class Tuning:
    gyro_sway: float = 0.0025
    """rad/s: where standing ends and rolling begins on a typical vehicle."""
    accel_sway: float = 0.06
    """m/s², likewise."""
    weights: tuple[float, ...] = (0.0, -2.5, -2.0, -2.0, 0.25)
    """The prior of a logistic test: a constant, both sways, shake above idle, and SpeedNet."""
    weight_sigmas: tuple[float, ...] = (1.5, 0.4, 0.4, 0.5, 0.2)
    hysteresis: float = 1.0
    """Log odds, each way."""
    rate: float = 0.003
    """rad/s: the slowest turn that is told from standing."""
    push: float = 0.12
    """m/s², likewise."""
    idling: float = 0.3
    """The log of the most that shake may be above the idle's, on a body that is only rocked."""
    sigma: float = 0.02
    """m/s: how far a standing body rocks."""
    rolling: float = 0.1
    """Of the usual speed: in its first second, a stop may be rolling this slowly."""
    unseen: float = 0.3
    """m/s: how fast it may have been rolling, in a stop that is disproved."""
    slow: float = 0.04
    """Of the usual speed: in hindsight, anything slower that may be zero was standing."""
    settling: float = 3.0
    """Seconds in which a stop settles; and without stops, after one was disproved."""


TUNING = Tuning()
WINDOW = 8
"""Ticks over which sway and shake are measured."""
LESSON_TICKS, IDLE_MEMORY = 5, 300
_BIAS_ROWS = np.eye(3, CAPACITY, GYRO_BIAS)


class Stops(Aid):
    """A stop needs the IMU to be still, and the filter to find that possible."""

    name, order = "stops", 10
    takes: ClassVar = {NetOutputs: ""}

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.odds = -10.0
        """The log odds of standing, from the IMU alone."""
        self._weights = np.array(TUNING.weights)
        self._covariance = np.diag(np.square(TUNING.weight_sigmas))
        self._idle = np.zeros(2)
        """The mean log shake at stops, and the ticks that it stands on."""
        self._usual = 0.0
        self._ring = np.zeros((WINDOW, 7))
        self._examples: deque[tuple[int, tuple[float, ...]]] = deque(maxlen=LOG_TICKS)
        self.interrupt()

    @property
    def probability(self) -> float:
        """Of standing, from the IMU alone."""
        return (1 + math.tanh(self.odds / 2)) / 2

    def parts(self) -> dict[str, Floats]:
        learned = {"weights": self._weights, "covariance": self._covariance}
        return learned | {"idle": self._idle}

    def interrupt(self) -> None:
        self._ticks, self._standing = 0, False
        self._net_odds = self._still_for = self._barred_for = 0.0
        self._stopped = False

    def receive(self, message: NetOutputs, time: float) -> None:
        odds = math.log((message.stop_probability + 0.01) / (1.01 - message.stop_probability))
        self._net_odds = odds if math.isfinite(odds) else 0.0

    def measure(self, view: View) -> Iterator[Step]:
        tick, was_standing = view.tick, self._standing
        gyro_sway, _, shake = self._weigh(view)
        disproved = self._stopped and not view.stopped
        self._barred_for = TUNING.settling if disproved else self._barred_for - tick.duration
        needed = -TUNING.hysteresis if was_standing else TUNING.hysteresis
        still = self.odds > needed and self._ticks >= WINDOW and self._barred_for <= 0
        still = still and not self._is_pushed(view)
        rocked = not still and self._is_rocked(view, shake)
        still = (still or rocked) and not tick.gap
        self._still_for = self._still_for + tick.duration if still else 0.0
        self._standing = still and (was_standing or self._may_stand(view))
        self._usual = min(view.usual_speed.item(0), 7.0)
        if self._standing:
            rolling = TUNING.rolling * self._usual * math.exp(-self._still_for)
            yield self.velocity_model(view, TUNING.sigma**2 + rolling**2)
            ticks = self._idle[1] = min(self._idle[1] + 1, IDLE_MEMORY)
            self._idle[0] += (shake - self._idle[0]) / ticks * (not rocked)
        elif disproved:
            yield Inflation(VELOCITY, (TUNING.unseen, 0.0, 0.0))
        self._stopped = self._standing and not self._turns(view, gyro_sway)
        if self._stopped != view.stopped:
            yield Stop(self._stopped)
        if self._stopped:
            yield self.rate_model(view, gyro_sway**2 + 4e-4**2)

    def velocity_model(self, view: View, variance: float) -> Measurement:
        """The speed is that of half a window ago, since the newest may be of moving off."""
        (_, left, up), forward = view.axle.tolist(), view.speed_before(WINDOW * TICK / 2)
        return Measurement("stop", (-forward, -left, -up), view.axle_rows, (variance,) * 3)

    def rate_model(self, view: View, variance: float) -> Measurement:
        """The rate is the window's oldest, since the newest may be of moving off."""
        x, y, z = (
            self._ring[self._ticks % WINDOW, :3] - view.x[GYRO_BIAS : GYRO_BIAS + 3]
        ).tolist()
        return Measurement("zero_rate", (x, y, z), _BIAS_ROWS, (variance,) * 3)

    def learn(self, smoothed: Smoothed) -> None:
        speed, sigma = np.abs(smoothed.speed), np.sqrt(smoothed.variance)
        slow = max(TUNING.slow * self._usual, STANDING)
        stands = smoothed.taught & (speed < np.minimum(STANDING / 2 + 1.5 * sigma, slow))
        moves = smoothed.taught & (speed > slow + 3 * sigma)
        while self._examples:
            tick, features = self._examples.popleft()
            if (row := tick - smoothed.first_tick) < 0:
                continue
            standing = row >= 2 * WINDOW and bool(stands[row - 2 * WINDOW : row + 1].all())
            if standing or moves[row]:
                self._teach(features, standing=standing)

    def _teach(self, features: tuple[float, ...], *, standing: bool) -> None:
        """One step of an extended Kalman filter on the logistic test's weights."""
        chance = (1 + math.tanh(self._weights @ features / 2)) / 2
        if abs(standing - chance) > 1e-3:
            shared = self._covariance @ features
            slope = max(chance * (1 - chance), 0.05 * abs(standing - chance))
            share = 1 / (1 + slope * (shared @ features))
            self._weights += shared * (share * (standing - chance))
            self._covariance -= np.outer(shared, shared) * (share * slope)

    def _weigh(self, view: View) -> Vector:
        tick = view.tick
        sways: Vector = _sway(self._ring, self._ticks, tick.gyro, tick.accel, sum(tick.accel_shake))
        self._ticks += 1
        gyro = math.log(sways[0] / TUNING.gyro_sway + 0.3)
        accel = math.log(sways[1] / TUNING.accel_sway + 0.3)
        idle, ticks = self._idle.tolist()
        shake = min(max(sways[2] - idle, 0.0), 1.0) if ticks else 0.0
        base, per_gyro, per_accel, per_shake, per_net = self._weights.tolist()
        self.odds = base + per_gyro * gyro + per_accel * accel + per_shake * shake
        self.odds += per_net * self._net_odds
        if view.ticks % LESSON_TICKS == 0 and self._ticks >= WINDOW:
            self._examples.append((view.ticks, (1.0, gyro, accel, shake, self._net_odds)))
        return sways

    def _may_stand(self, view: View) -> bool:
        """The IMU's odds against the filter's."""
        sigmas = max(abs(view.speed) - TUNING.sigma, 0.0) / math.sqrt(view.speed_variance)
        return sigmas < 3 and self.odds - sigmas**2 / 2 > TUNING.hysteresis

    def _is_rocked(self, view: View, shake: float) -> bool:
        """A body that sways, but gathers no speed and shakes no more than at idle, has not left."""
        if self._still_for < TUNING.settling or self._barred_for > 0:
            return False
        gathered = abs(view.gained[-1] - view.gained[-1 - WINDOW]) / (WINDOW * TICK)
        return gathered < TUNING.push / 2 and shake < self._idle.item(0) + TUNING.idling

    def _turns(self, view: View, gyro_sway: float) -> bool:
        """A steady turn on the spot does not shake the sensor."""
        return abs(view.tick.rate[2]) > TUNING.rate + 3.5 * view.bias_sigma() + 2 * gyro_sway

    def _is_pushed(self, view: View) -> bool:
        """Nor does a steady push. Until a stop has settled the tilt, gravity may pass for one."""
        settled = self._standing and self._still_for > 2
        tilt = 0.0 if settled else max(view.sigma(ATTITUDE), view.sigma(ATTITUDE + 1))
        return math.hypot(*view.tick.acceleration[:2]) > TUNING.push + 2 * GRAVITY * tilt


@kernel(error_model="numpy")
def _sway(ring: Floats, ticks: int, gyro: Vector, accel: Vector, shake: float) -> Vector:
    """The deviations of the ticks' means of gyro and accelerometer; and the log shake in them."""
    newest, count = ticks % WINDOW, min(ticks + 1, WINDOW)
    for axis in range(3):
        ring[newest, axis], ring[newest, 3 + axis] = gyro[axis], accel[axis]
    ring[newest, 6] = shake
    gyro_sway = accel_sway = mean = 0.0
    for column in range(7):
        mean = square = 0.0
        for i in range(count):
            mean += ring[i, column] / count
        for i in range(count):
            square += (ring[i, column] - mean) ** 2 / count
        if column < 3:
            gyro_sway += square
        elif column < 6:
            accel_sway += square
    return math.sqrt(gyro_sway), math.sqrt(accel_sway), math.log(math.sqrt(mean) + 1e-3)
