"""Decides when the vehicle stands, by a test that it fits to this vehicle's idling."""

import math

import numpy as np

from gyro_denoise_ros.navigation.filter import Filter, Tick
from gyro_denoise_ros.navigation.geometry import Vector
from gyro_denoise_ros.navigation.state import GYRO_BIAS
from gyro_denoise_ros.navigation.stillness import WINDOW, Stillness
from gyro_denoise_ros.samples import Floats

GYRO_SWAY, ACCEL_SWAY = 0.0025, 0.06
"""Where standing ends and rolling begins on a typical vehicle."""
WEIGHTS, WEIGHT_SIGMAS = (0.0, -2.5, -2.0, -2.0, 0.25), (1.5, 0.4, 0.4, 0.5, 0.2)
"""The prior of a logistic test: a constant, both sways, shake above idle, and SpeedNet."""
STOPPING, STARTING = 1.0, -1.0
"""Log odds."""
SLACK, RATE_SLACK, PUSH_SLACK = 0.1, 0.003, 0.12
TILT_PUSH = 20.0
"""m/s² per radian of doubt in the tilt: two sigmas of gravity."""
MOVING = 0.3
STANDING_SIGMA = 0.02
ROLLING, ROLLING_OFF, PROBATION = 0.7, 0.3, 1.0
"""A new stop may be slow rolling: m/s of doubt while it is held and at its end, for seconds."""
INSISTENCE = 3.0
"""Seconds of clear stillness that outweigh a filter which is somewhat too sure of moving."""
LESSON_TICKS = 5
IDLE_MEMORY = 300


class Stops:
    """A stop needs the IMU to be still, and the filter to find that possible."""

    def __init__(self) -> None:
        self.stopped = False
        self.since = math.inf
        """Seconds since the last stop."""
        self.own_odds = -10.0
        """The log odds of standing, without SpeedNet's part."""
        self.net_weight = 0.0
        self._stillness = Stillness()
        self._weights = np.array(WEIGHTS)
        self._doubt = np.diag(np.square(WEIGHT_SIGMAS))
        self._idle = np.zeros(2)
        """The mean log shake at stops, and the ticks that it stands on."""
        self._features = (1.0, 0.0, 0.0, 0.0, 0.0)
        self._odds = self.still_for = 0.0
        self._youth, self._stood = 1.0, 0

    def parts(self) -> dict[str, Floats]:
        """What has been learned, as arrays that may be overwritten."""
        return {"weights": self._weights, "doubt": self._doubt, "idle": self._idle}

    def interrupt(self) -> None:
        """What came before says nothing of what comes now."""
        self.stopped, self.since, self.still_for = False, math.inf, 0.0
        self._stillness = Stillness()

    def watch(self, ekf: Filter, tick: Tick) -> None:
        """Follow a tick before the filter runs, so that a start at rest is known at once."""
        self._stillness.update(ekf, tick)

    def decide(self, ekf: Filter, tick: Tick, net_odds: float, *, aided: bool) -> None:
        """Set `stopped`. It leaves the filter's rows alone."""
        self._weigh(ekf, tick, net_odds)
        was_stopped = self.stopped
        needed = STARTING if was_stopped else STOPPING
        still = self._odds > needed and not tick.gap
        still = still and self._stillness.ticks >= WINDOW and self._could_stand(ekf, tick)
        self.still_for = self.still_for + tick.duration if still else 0.0
        speed, sigma = abs(ekf.speed), math.sqrt(ekf.speed_variance)
        against = 0.0 if was_stopped else (max(speed - SLACK / 3, 0.0) / sigma) ** 2 / 2
        self.stopped = still and speed < 3 * sigma + SLACK and self._odds - against > needed
        insists = self.still_for > INSISTENCE and self._odds > 3 * STOPPING and not aided
        if insists and not self.stopped and speed < 8 * sigma:
            ekf.widen_speed(speed, 0.0)
            self.stopped = True
        if was_stopped and not self.stopped:
            ekf.widen_speed(0.03 + ROLLING_OFF * self._youth, 0.01)
        self._youth = self._youth * math.exp(-tick.duration / PROBATION) if self.stopped else 1.0
        self.since = 0.0 if self.stopped else self.since + tick.duration
        if self.stopped and (self._odds > 2 * STOPPING or aided):
            ticks = self._idle[1] = min(self._idle[1] + 1, IDLE_MEMORY)
            self._idle[0] += (math.log(self._stillness.shake + 1e-3) - self._idle[0]) / ticks

    def hold(self, ekf: Filter, velocity: Vector) -> None:
        """Tell the filter of the stop. The rate is an old one: the newest may be of moving off."""
        variance = STANDING_SIGMA**2 + (0.2 * self._stillness.accel_sway) ** 2
        variance += (ROLLING * self._youth) ** 2
        ekf.correct((-velocity[0], -velocity[1], -velocity[2]), (variance,) * 3)
        bias = slice(GYRO_BIAS, GYRO_BIAS + 3)
        ekf.rows[:] = 0.0
        ekf.rows[:, bias] = _IDENTITY
        residuals = tuple((self._stillness.oldest_gyro() - ekf.x[bias]).tolist())
        ekf.correct(residuals, (self._stillness.gyro_sway**2 + 4e-4**2,) * 3)

    def learn(self, ekf: Filter, tick: Tick, *, seen_standing: bool) -> None:
        """While another sensor vouches for the filter's speed, take it as the answer.

        A stop that is being held is not an answer, since it would only confirm itself.
        """
        if self._stillness.ticks % LESSON_TICKS or self._stillness.ticks < WINDOW:
            return
        speed, sigma = abs(ekf.speed), math.sqrt(ekf.speed_variance)
        seen = seen_standing and speed < 2 * sigma + SLACK and self._could_stand(ekf, tick)
        standing = (seen or speed + sigma < SLACK) and not self.stopped
        chance = (1 + math.tanh(self._odds / 2)) / 2
        self._stood = self._stood + LESSON_TICKS if standing else 0
        standing = self._stood > WINDOW + LESSON_TICKS  # The window has no braking left in it.
        moving = speed > MOVING + 5 * sigma and not seen_standing
        if (standing or moving) and abs(standing - chance) > 1e-3:
            shared = self._doubt @ self._features
            slope = max(chance * (1 - chance), 0.05 * abs(standing - chance))
            share = 1 / (1 + slope * (shared @ self._features))
            self._weights += shared * (share * (standing - chance))
            self._doubt -= np.outer(shared, shared) * (share * slope)

    def _weigh(self, ekf: Filter, tick: Tick, net_odds: float) -> None:
        stillness = self._stillness
        stillness.update(ekf, tick)
        gyro = math.log(stillness.gyro_sway / GYRO_SWAY + 0.3)
        accel = math.log(stillness.accel_sway / ACCEL_SWAY + 0.3)
        idle, ticks = self._idle.tolist()
        shake = min(max(math.log(stillness.shake + 1e-3) - idle, 0.0), 1.0) if ticks else 0.0
        self._features = 1.0, gyro, accel, shake, net_odds
        base, per_gyro, per_accel, per_shake, self.net_weight = self._weights.tolist()
        self.own_odds = base + per_gyro * gyro + per_accel * accel + per_shake * shake
        self._odds = self.own_odds + self.net_weight * net_odds

    def _could_stand(self, ekf: Filter, tick: Tick) -> bool:
        """Neither a steady turn nor a steady push shakes the sensor, so both are ruled out here."""
        bias_doubt = math.sqrt(ekf.gyro_bias_variance())
        if abs(tick.rate[2]) > RATE_SLACK + 3.5 * bias_doubt + 2 * self._stillness.gyro_sway:
            return False
        push = math.hypot(tick.acceleration[0], tick.acceleration[1])
        unsettled = 0.0 if self.stopped and self.still_for > 2 else ekf.tilt_doubt() * TILT_PUSH
        return push < PUSH_SLACK + unsettled


_IDENTITY = np.eye(3)
