"""Wheel speed, with its scale and delay learned, and slip and stuck readings left out."""

import math

from gyro_denoise_ros.health import Health
from gyro_denoise_ros.navigation.filter import Filter
from gyro_denoise_ros.navigation.noise import Scatter, tempered
from gyro_denoise_ros.navigation.state import WHEEL_DELAY, WHEEL_SCALE

GATE = 16.0
SURPRISE = 0.25
"""The mean squared residual aimed at. Below 1, since the errors of ticks are not independent."""
PATIENCE = 5.0
"""Seconds of rejection under GNSS after which the scale is taken afresh."""
LONGEST_SLIP = 20.0
FASTEST = 400.0


class Wheels:
    """Fuses the mean of each tick's readings."""

    def __init__(self, health: Health) -> None:
        self.speed = math.nan
        self.trust = 0.0
        self._health = health
        self._scatter = Scatter(0.1, 0.02, 1.0)
        self._count, self._sum, self._ages = 0, 0.0, 0.0
        self._accepted = -math.inf
        self._slip: tuple[float, float] | None = None
        """When rejection began, and the variance that a residual had then."""
        self._ratios: list[float] = []

    def aiding(self, ekf: Filter) -> bool:
        return abs(ekf.time - self._accepted) < 1.0

    def take(self, speed: float, age: float) -> None:
        if abs(speed) < FASTEST and -1 < age < 3:
            self._count, self._sum, self._ages = (
                self._count + 1,
                self._sum + speed,
                self._ages + age,
            )
        else:
            self._health.counts["wheel_unusable"] += 1

    def fuse(self, ekf: Filter, *, still: bool, gnss: bool) -> None:
        """`still`: the IMU allows that the vehicle stands. `gnss`: GNSS vouches for the speed."""
        if not self._count:
            return
        reading, age = self._sum / self._count, self._ages / self._count
        self._count, self._sum, self._ages = 0, 0.0, 0.0
        ekf.look()
        age -= float(ekf.x[WHEEL_DELAY])
        own, scale = ekf.speed_before(age), 1 + float(ekf.x[WHEEL_SCALE])
        slope = (ekf.speed_before(age - 0.2) - ekf.speed_before(age + 0.2)) / 0.4
        self.speed = scale * reading
        ekf.rows[0, WHEEL_SCALE], ekf.rows[0, WHEEL_DELAY] = -own / scale, slope
        residual, spread = self.speed - own, ekf.spread()
        variance = self._scatter.variance + (0.002 * own) ** 2 + (0.03 * slope) ** 2
        expected = spread + variance
        if self._slip and abs(ekf.time - self._slip[0]) < LONGEST_SLIP:
            expected = min(expected, 4 * self._slip[1])
        stuck = reading == 0 and not still and abs(own) > 0.3
        if stuck or residual**2 > GATE * expected:
            self._reject(ekf, reading, own, expected, gnss=gnss)
            return
        if reading:
            self._scatter.learn(residual**2 / expected / SURPRISE, 0.005)
        ekf.correct_one(residual, tempered(variance, spread, residual**2))
        self._accepted, self._slip, self._ratios = ekf.time, None, []
        self.trust += 0.05 * (1 - self.trust)
        self._health.warnings.pop("wheels", None)

    def _reject(
        self, ekf: Filter, reading: float, own: float, expected: float, *, gnss: bool
    ) -> None:
        self._health.counts["wheel_rejected"] += 1
        self.trust *= 0.95
        self._slip = self._slip or (ekf.time, expected)
        if abs(ekf.time - self._slip[0]) > PATIENCE:
            self._health.warnings["wheels"] = (
                "wheel speed disagrees with the IMU and is ignored: check its unit and sign, "
                "or set use_wheels false"
            )
        if gnss and reading and abs(own) > 5 * math.sqrt(ekf.speed_variance):
            self._ratios.append(own / reading)
        if len(self._ratios) >= 10 * PATIENCE:
            ratios, self._ratios = sorted(self._ratios), []
            ratio = ratios[len(ratios) // 2]
            if ratios[-5] - ratios[5] < 0.1 * abs(ratio) and 0.01 < abs(ratio) < 100:
                ekf.x[WHEEL_SCALE] = ratio - 1
                ekf.reopen(WHEEL_SCALE, (0.05 * ratio,))
                self._slip = None
