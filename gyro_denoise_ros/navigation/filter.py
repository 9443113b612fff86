"""The error-state Kalman filter, as the aids see it."""

import math
from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from transforms3d.euler import euler2mat

from gyro_denoise_ros.navigation import kalman
from gyro_denoise_ros.navigation.geometry import Vector
from gyro_denoise_ros.navigation.measurements import axle_velocity
from gyro_denoise_ros.navigation.state import (
    ACCEL_BIAS,
    ATTITUDE,
    CORE,
    GYRO_BIAS,
    HISTORY,
    POSITION,
    PRIORS,
    STATES,
    TIME,
    TURNED,
    VELOCITY,
)
from gyro_denoise_ros.samples import GRAVITY, TICK, Floats

SKIP = math.inf
"""The variance of a row that is not to be fused."""
UNKNOWN_TILT = 0.1
UNKNOWN_SPEED = 15.0


class Tick(NamedTuple):
    """The motion in a tenth of a second. Vectors are in the vehicle's axes unless they say so."""

    duration: float
    gap: float
    """The part of `duration` that had no samples."""
    turned: float
    """The yaw since the start by the gyro alone."""
    coarseness: float
    """The gyro's resolution, times the share of its readings that repeat."""
    rate: Vector
    force: Vector
    acceleration: Vector
    """Smoothed, in the map's axes."""
    gyro_shake: Vector
    """The squared density of white noise that would be as rough as the samples."""
    accel_shake: Vector


class Filter:
    """Owns the record of `state`, and gives names to the parts of it that Python touches."""

    def __init__(self) -> None:
        self.held = np.zeros(1, CORE)
        self._name_parts()
        self.time = 0.0
        """The IMU's clock at the last tick."""
        self.speed, self.speed_variance = 0.0, UNKNOWN_SPEED**2
        """The axle's mean forward speed in the last tick."""
        self.gained = deque([0.0], maxlen=HISTORY)
        """At each recent tick, the sum of the changes in `speed` that no correction made."""
        self._turned = deque([0.0, 0.0], maxlen=HISTORY)
        self.core["stretch"] = 1.0
        self.attitude[:] = self.mount[:] = self.core["odom"] = np.eye(3)
        for index in PRIORS:
            self.forget(index)

    def _name_parts(self) -> None:
        self.core: Any = self.held[0]
        self.x: Floats = self.core["x"]
        self.covariance: Floats = self.core["covariance"]
        self.rows: Floats = self.core["rows"]
        self.attitude: Floats = self.core["attitude"]
        self.mount: Floats = self.core["mount"]
        self.samples: Floats = self.core["samples"]
        self.readings: Floats = self.core["readings"]

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A copy's parts must be views of its own record."""
        vars(self).update(state)
        self.held = self.held.view(CORE)
        self._name_parts()

    def close_tick(self, time: float) -> Tick:
        """Carry the covariance over the samples since the last tick."""
        self.time = time
        tick = Tick._make(kalman.close_tick(self.held))
        self._turned.append(tick.turned)
        return tick

    def first_look(self) -> tuple[Vector, Vector]:
        """`look` before any correction in this tick."""
        before = self.speed
        seen = self.look()
        self.gained.append(self.gained[-1] + self.speed - before)
        return seen

    def look(self) -> tuple[Vector, Vector]:
        """The axle's velocity and its variance. Refreshes `speed`, whose Jacobian is row 0."""
        velocity, variance = axle_velocity(self.held)
        self.speed, self.speed_variance = velocity[0], variance[0]
        return velocity, variance

    def surely_moves(self) -> bool:
        """Whether the last `look` put the speed five sigmas from zero."""
        return self.speed**2 > 25 * self.speed_variance

    def speed_before(self, age: float) -> float:
        """The forward speed `age` seconds before the last tick closed."""
        return self.speed - self.gained[-1] + _before(self.gained, age / TICK - 0.5)

    def turned_before(self, age: float) -> float:
        """`Tick.turned`, as it was `age` seconds before the last tick closed."""
        return _before(self._turned, age / TICK)

    def correct(self, residuals: Vector, variances: Vector) -> None:
        """Fuse measurements of the last model's rows."""
        kalman.correct(self.held, residuals, variances)

    def correct_one(self, residual: float, variance: float) -> None:
        """Fuse a measurement of row 0."""
        kalman.correct(self.held, (residual, 0.0, 0.0), (variance, SKIP, SKIP))

    def spread(self) -> float:
        """The variance of row 0's prediction."""
        return kalman.first_spread(self.held)

    def remember(self, index: int, value: float) -> None:
        """Make this state a copy of row 0's prediction."""
        shared = self.covariance @ self.rows[0]
        shared[index] = shared @ self.rows[0] + 1e-9
        self.covariance[index] = self.covariance[:, index] = shared
        self.x[index] = value

    def reopen(self, index: int, sigmas: Sequence[float] | Floats) -> None:
        """Keep the values of these states, but nothing that was known about them."""
        states = slice(index, index + len(sigmas))
        self.covariance[states] = self.covariance[:, states] = 0.0
        self.covariance[states, states] = np.diag(np.square(sigmas) + 1e-12)

    def widen(self, index: int, sigmas: Sequence[float]) -> None:
        """Add independent doubt to these states."""
        for state, sigma in enumerate(sigmas, index):
            self.covariance[state, state] += sigma**2

    def widen_speed(self, along: float, across: float) -> None:
        """Add doubt to the velocity, in the vehicle's axes."""
        axes = self.attitude @ self.mount.T * (along, across, across)
        self.covariance[VELOCITY : VELOCITY + 3, VELOCITY : VELOCITY + 3] += axes @ axes.T

    def forget(self, index: int) -> None:
        """Go back to the prior of the group of states that starts here."""
        sigmas, walk, memory = PRIORS[index]
        states = slice(index, index + len(sigmas))
        self.x[states] = 0.0
        self.reopen(index, sigmas)
        self.core["fading"][states] = 1 / memory if memory else 0.0
        self.core["walk"][states] = 2 * np.square(sigmas) / memory if memory else walk**2

    def heading(self) -> float:
        """The yaw of the vehicle's nose in the map."""
        east, north, _ = self.attitude @ self.mount[0]
        return math.atan2(north, east)

    def tilt_doubt(self) -> float:
        """The sigma of roll and pitch together."""
        p = self.covariance
        return math.sqrt(p[ATTITUDE, ATTITUDE] + p[ATTITUDE + 1, ATTITUDE + 1])

    def gyro_bias_variance(self) -> float:
        """That of the least known axis."""
        return float(self.covariance.diagonal()[GYRO_BIAS : GYRO_BIAS + 3].max())

    def turn_by(self, yaw: float, sigma: float) -> None:
        """Turn the whole motion about the vertical, and start the heading's doubt afresh."""
        turn = euler2mat(0.0, 0.0, yaw)
        self.attitude[:] = turn @ self.attitude
        self.x[VELOCITY : VELOCITY + 3] = turn @ self.x[VELOCITY : VELOCITY + 3]
        self.core["acceleration"] = turn @ self.core["acceleration"]
        history = self.core["history"]
        history[:, TIME + 1 : TURNED] = (
            history[:, TIME + 1 : TURNED].reshape(-1, 3) @ turn.T
        ).reshape(HISTORY, -1)
        whole = np.eye(STATES)
        for start in (POSITION, VELOCITY, ATTITUDE):
            whole[start : start + 3, start : start + 3] = turn
        turned = whole @ self.covariance @ whole.T
        self.covariance[:] = (turned + turned.T) / 2
        self.reopen(ATTITUDE + 2, (sigma,))

    def level(self, up: Floats, heading: float) -> None:
        """Start the tilt afresh, from the direction of up in the sensor's axes."""
        up = up / np.linalg.norm(up)
        left = np.cross(up, self.mount[0])
        left /= max(float(np.linalg.norm(left)), 1e-9)
        self.attitude[:] = euler2mat(0.0, 0.0, heading) @ (np.cross(left, up), left, up)
        self.reopen(ATTITUDE, (UNKNOWN_TILT, UNKNOWN_TILT))

    def set_speed(self, speed: float, sigma: float) -> None:
        """Start the velocity afresh, along the vehicle's nose."""
        self.x[VELOCITY : VELOCITY + 3] = speed * self.attitude @ self.mount[0]
        self.core["body_lag"] = 0.0
        self.reopen(VELOCITY, (0.0, 0.0, 0.0))
        self.widen_speed(sigma, 0.3 + 0.2 * math.hypot(speed, sigma))
        self.look()

    def restart_history(self, time: float, readings: Floats) -> None:
        """Drop the open tick and the past, and go on from these readings at this time."""
        core = self.core
        turned = core["history"][core["ticks"] % HISTORY, TURNED]
        core["history"] = 0.0
        ages = (core["ticks"] - np.arange(HISTORY)) % HISTORY
        core["history"][:, TIME] = time - TICK * np.maximum(ages - 1, 0)
        core["history"][:, TURNED] = turned
        for name in ("duration", "gap", "gyro_sum", "accel_sum", "body_sum", "acceleration"):
            core[name] = 0.0
        core["readings"], core["last_gyro"], core["last_accel"] = (
            readings,
            readings[:3],
            readings[3:],
        )
        core["force"] = 0.0, 0.0, GRAVITY
        self.time = time
        self.gained.extend([self.gained[-1]] * HISTORY)

    def doubt_biases(self, gyro: float, accel: float) -> None:
        """The biases may have changed by this much."""
        self.widen(GYRO_BIAS, (gyro,) * 3)
        self.widen(ACCEL_BIAS, (accel,) * 3)


def _before(values: deque[float], ticks: float) -> float:
    ticks = min(max(ticks, -10.0), len(values) - 1.0)
    whole = min(max(int(ticks), 0), len(values) - 2)
    newer = values[-1 - whole]
    return newer + (ticks - whole) * (values[-2 - whole] - newer)
