"""SpeedNet's speed, yaw rate and change of speed, each at the weight that it has earned."""

import math

import numpy as np

from gyro_denoise_ros.navigation.filter import Filter, Tick
from gyro_denoise_ros.navigation.net_head import Head
from gyro_denoise_ros.navigation.state import ACCEL_BIAS, ATTITUDE, GYRO_BIAS, NET_ERROR
from gyro_denoise_ros.navigation.stops import Stops
from gyro_denoise_ros.samples import GRAVITY, Floats, Speeds
from gyro_denoise_ros.speed.adaptation import SHARE, STOP_ODDS, STOP_WEIGHT, adapt_row

LESSON_TICKS, FUSION_TICKS = 5, 10
SLOW, WHITE = 1.0, 1.5
"""Of the speed's sigma: the part that lasts, and the part that is new each second."""
NEED = 5.0
"""Once the vehicle is learned, the speed counts for little until the filter's variance is this
many times the network's. Its errors last, so they would spoil a filter that is doing well."""
STRANGER = 2.0
"""How much worse than it claims the network is taken to be on a vehicle that it has not met."""
LASTING = 30.0
"""Seconds for which an error in yaw rate or change of speed may persist."""
HARD_BRAKING, JERK_GATE = -2.5, 0.5
"""m/s in a second; and the most by which that may pull the speed down."""
ERROR_MEMORY = 600
DISSENT, DISSENT_MEMORY = 2.2, 12.0
"""When the network is this many sigmas from the filter for this many seconds, both are doubted."""


class NetAid:
    """Learns while another sensor vouches for the speed, and is fused while none does."""

    def __init__(self) -> None:
        self.head = Head()
        self.speed = self.adapted = self.stop_probability = math.nan
        self.trust = 0.0
        self._errors = np.array([0.0, 0.1**2, 1.0])
        """Lessons taken, and the mean squared errors of yaw rate and of change of speed."""
        self._ticks, self._dissent = 0, 0.0

    def parts(self) -> dict[str, Floats]:
        """What has been learned, as arrays that may be overwritten."""
        return {"errors": self._errors, **self.head.parts()}

    def take(
        self, ekf: Filter, tick: Tick, stops: Stops, speeds: Speeds, row: int, *, aided: bool
    ) -> None:
        """Use one row, which is left adapted."""
        fit = self.head.fit
        fit[STOP_ODDS], fit[STOP_WEIGHT] = stops.own_odds, stops.net_weight
        self.speed = speeds.speed.item(row)
        self.adapted, variance = adapt_row(fit, speeds, row)
        self.stop_probability = speeds.stop_probability.item(row)
        self._ticks += 1
        if self._ticks % LESSON_TICKS or tick.gap:
            return
        if not math.isfinite(self.adapted + variance + speeds.yaw_rate[row] + speeds.delta_v[row]):
            return
        ekf.look()
        self.trust = 1 / (1 + variance / (0.1 * self.adapted + 0.05) ** 2)
        yaw_miss = tick.rate[2] - speeds.yaw_rate.item(row)
        change = speeds.delta_v.item(row)
        change_miss = change - (abs(ekf.speed) - abs(ekf.speed_before(1.05)))
        if aided:
            self._dissent = 0.0
            self.head.learn(self.speed, speeds.features[row], abs(ekf.speed))
            lessons = self._errors[0] = min(self._errors[0] + 1, ERROR_MEMORY)
            self._errors[1:] += ((yaw_miss**2, change_miss**2) - self._errors[1:]) / (lessons + 5)
        elif self._ticks % FUSION_TICKS == 0 and not stops.stopped:
            self._fuse_speed(ekf, math.sqrt(variance) * (STRANGER - (STRANGER - 1) * fit[SHARE]))
            self._fuse_change(ekf, change, change_miss)
            self._fuse_yaw_rate(ekf, yaw_miss)

    def _fuse_speed(self, ekf: Filter, sigma: float) -> None:
        """The network's speed has no sign, so the filter's is kept unless that is in doubt."""
        sign = -1.0 if ekf.speed < -math.sqrt(ekf.speed_variance) else 1.0
        ekf.rows[0] *= sign
        ekf.rows[0, NET_ERROR] = SLOW * sigma
        residual = self.adapted - sign * ekf.speed - SLOW * sigma * float(ekf.x[NET_ERROR])
        reluctance = 1 + (NEED * self.head.fit.item(SHARE) * sigma**2 / ekf.speed_variance) ** 2
        ekf.correct_one(residual, ((WHITE * sigma) ** 2 + residual**2 / 4) * reluctance)
        miss = (self.adapted - sign * ekf.speed) / math.sqrt(sigma**2 + ekf.speed_variance)
        self._dissent += (min(max(miss, -5.0), 5.0) - self._dissent) / DISSENT_MEMORY
        if abs(self._dissent) > DISSENT:
            self._dissent /= 2
            ekf.widen_speed(sigma, 0.0)
            ekf.widen(ATTITUDE, (0.004, 0.004))

    def _fuse_change(self, ekf: Filter, change: float, miss: float) -> None:
        """A second's error in speed is the accelerometer's bias, and gravity through the tilt."""
        ekf.look()
        sign, speed_row = math.copysign(1.0, ekf.speed), ekf.rows[0].copy()
        east, north, _ = sign * (ekf.attitude @ ekf.mount[0])
        ekf.rows[0] = 0.0
        ekf.rows[0, ATTITUDE : ATTITUDE + 2] = GRAVITY * north, -GRAVITY * east
        ekf.rows[0, ACCEL_BIAS : ACCEL_BIAS + 3] = -sign * ekf.mount[0]
        variance = (self._errors[2] + 0.1**2) * (1.0 if change < HARD_BRAKING else LASTING)
        pull = sign * (speed_row @ ekf.covariance @ ekf.rows[0]) * miss / (ekf.spread() + variance)
        ekf.correct_one(miss * JERK_GATE / max(abs(pull), JERK_GATE), float(variance))

    def _fuse_yaw_rate(self, ekf: Filter, miss: float) -> None:
        ekf.rows[0] = 0.0
        ekf.rows[0, GYRO_BIAS : GYRO_BIAS + 3] = ekf.mount[2]
        ekf.correct_one(miss, float(self._errors[1] + 0.01**2) * LASTING)
