"""The steps of each tick: predict, update, and adapt the noises."""

import numpy as np

from gyro_denoise_ros.navigation.filter import backward, kalman, prediction, strapdown
from gyro_denoise_ros.navigation.filter.estimate import BOTH_LANES, Estimate
from gyro_denoise_ros.navigation.filter.geometry import Vector
from gyro_denoise_ros.navigation.filter.layout import (
    ACCEL_BIAS,
    CAPACITY,
    GYRO_BIAS,
    WARMING,
)
from gyro_denoise_ros.navigation.filter.noise import (
    TUNING,
    adapted_factors,
    likeliest_jump,
)
from gyro_denoise_ros.navigation.filter.state import (
    LOG_ENTRIES,
    LOG_TICKS,
    TEST,
)
from gyro_denoise_ros.navigation.filter.steps import (
    Inflation,
    Measurement,
    Reset,
    Smoothed,
    Stop,
    Tick,
)
from gyro_denoise_ros.samples import STANDING, TICK, Floats

RECORD_MEMORY = 20
"""Measurements over which the means in `Innovations` are taken."""
USUAL_MEMORY = 30
"""Stretches of driving over which the usual speed is taken."""
TEACHING_SHARE = 0.15
"""The largest relative sigma of a speed to learn from."""


class Filter(Estimate):
    """An error-state Kalman filter, which logs its steps so that they can be smoothed."""

    def integrate(self, samples: Floats) -> None:
        """Take the `samples` of a past tick."""
        strapdown.take_samples(self._cores, samples)

    def predict(self, time: float) -> Tick:
        """End the tick: carry the covariance over the samples since the last one."""
        tick = self.tick = Tick._make(prediction.close_tick(self._cores))
        self.time, self.ticks, before = time, self.ticks + 1, self.speed
        angles, velocities = self._noise.variances(self)
        self.speed, self.speed_variance = prediction.predict(
            self._cores, tick.duration, angles, velocities
        )
        self.gained.append(self.gained[-1] + self.speed - before)
        if tick.gap:
            for inflation in self._noise.unseen(tick.gap):
                self.inflate(*inflation)
        return tick

    def apply(
        self, step: Measurement | Inflation | Reset | Stop, lanes: tuple[int, int] = BOTH_LANES
    ) -> None:
        """Take one step that an aid has asked for."""
        if isinstance(step, Measurement):
            self._update(step, lanes)
        elif isinstance(step, Inflation):
            self.inflate(*step, lanes)
        elif isinstance(step, Reset):
            self.reset(*step)
        else:
            self.stopped = self._core["stopped"] = step.stopped

    def _update(self, measurement: Measurement, lanes: tuple[int, int]) -> None:
        name, residual, jacobian, variance, noise, gate, robust = measurement
        square, first, self.speed, self.speed_variance = kalman.update(
            self._cores, residual, jacobian, variance, noise, gate, robust, lanes
        )
        record = self.innovations[name]
        record.newest, record.accepted = square, square <= gate
        record.mean += (first * record.accepted - record.mean) / RECORD_MEMORY
        record.acceptance += (record.accepted - record.acceptance) / RECORD_MEMORY
        if record.accepted:
            record.fused += 1
            record.interval, record.time = abs(self.time - record.time), self.time
        else:
            record.rejected += 1

    def finish_tick(self) -> Smoothed | None:
        """Every few seconds, smooth the log, adapt the noises to what it shows, and empty it."""
        core = self._core
        self._taught.append(self.taught)
        logged = kalman.log_speed(self._cores, bool(self._noise.knows_speed(self)))
        if len(self._taught) < LOG_TICKS and logged < 0.95 * LOG_ENTRIES:
            return None
        flags, self._taught = np.array(self._taught), []
        energy = np.zeros((2, CAPACITY))
        speeds = np.zeros((2, len(flags)))
        r, n = np.zeros(CAPACITY), np.zeros((CAPACITY, CAPACITY))
        backward.sweep(self._cores, r, n, energy, speeds)
        self._warm(len(flags) * TICK)
        if flags.mean() > 0.5 and (
            jump := likeliest_jump(self.layout.jumping, r, n, self.covariance)
        ):
            self.inflate(*jump)
            if GYRO_BIAS <= jump.first < ACCEL_BIAS:  # The step has passed for a slope so far.
                self.reset(WARMING, self.layout.prior[WARMING], (0.0,))
        # A slow walk adds next to nothing in one stretch, but it shows in the state at its start.
        walking = self.layout.walking
        np.add.at(
            energy[0],
            core["walk_noise"][walking],
            TUNING.walk_weight
            * np.fmin(r[walking] ** 2 / (n.diagonal()[walking] + 1e-9), TUNING.jump),
        )
        np.add.at(energy[1], core["walk_noise"][walking], 1.0)
        noises = self.layout.noises
        core["factor"][: len(noises)] = adapted_factors(noises, self.factor, energy, flags.mean())
        size = np.abs(speeds[0])
        if (moves := flags & (size > STANDING + 3 * np.sqrt(speeds[1]))).any():
            usual = self.usual_speed
            usual[1] += moves.mean() - usual[1] / USUAL_MEMORY
            usual[0] += (size[moves].mean() - usual[0]) * moves.mean() / usual[1]
        flags &= (
            speeds[1] < (TEACHING_SHARE * np.maximum(size, self.usual_speed[0] / 2) + STANDING) ** 2
        )
        return Smoothed(self.ticks + 1 - len(flags), speeds[0], speeds[1], flags)

    def _warm(self, seconds: float) -> None:
        """Carry the gyro's bias along its slope, which is too gentle to need it every tick."""
        core, transition = self._core, np.eye(CAPACITY)
        transition[GYRO_BIAS : GYRO_BIAS + 3, WARMING] = TUNING.warming * seconds * self.mount[2]
        self._carry(transition)
        core["x"], core["error"] = transition @ self.x, core["error"] @ transition.T

    def start_test(self) -> None:
        """Begin a self-test from the present estimate."""
        core = self._core
        core["covariance"][TEST], core["error"][TEST] = self.covariance, 0.0
        core["lanes"], self.testing = 2, True

    def test_error(self) -> tuple[complex, Vector]:
        """The self-test's place less the filter's, with its two variances and their covariance."""
        return kalman.test_error(self._cores)
