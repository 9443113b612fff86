"""Wheels roll: the non-steering axle moves neither sideways nor up."""

import math

from gyro_denoise_ros.navigation.filter import SKIP, UNKNOWN_SPEED, Filter, Tick
from gyro_denoise_ros.navigation.geometry import Vector
from gyro_denoise_ros.navigation.noise import Scatter, tempered

SIDE, LIFT = 0.1, 0.1
"""m/s, in each tick."""
SIDE_SHARE, LIFT_SHARE = 0.01, 0.01
"""Of the speed."""
SIDE_CORNERING = 0.03
"""Per m/s²."""
SWING = 0.5
"""Metres: the doubt in the point about which the body rocks."""
STRAIN_MEMORY = 3.0
HARDEST = 9.0
PACE, SURPRISE = 0.003, 0.04
"""Both variances are scaled until the mean squared residual is this share of them. It is small,
since the errors of ticks are far from independent."""


class Constraints:
    """Applies them, and measures how hard the filter is pulling against them."""

    def __init__(self) -> None:
        self._strain = 0j
        self._side, self._lift = (Scatter(1.0, 0.2, 3.0, weight=1000) for _ in range(2))

    @property
    def strain(self) -> float:
        """The recent mean residual in sigmas."""
        return abs(self._strain)

    def relax(self) -> None:
        self._strain = 0j

    def apply(
        self, ekf: Filter, tick: Tick, seen: tuple[Vector, Vector], *, sideways: bool
    ) -> None:
        """`seen` is what the filter's last `look` gave."""
        (speed, left, up), (speed_spread, left_spread, up_spread) = seen
        roll_rate, pitch_rate, yaw_rate = tick.rate
        side = SIDE**2 + (SIDE_SHARE * speed) ** 2 + (SWING * roll_rate) ** 2
        side += (SIDE_CORNERING * speed * yaw_rate) ** 2
        lift = LIFT**2 + (LIFT_SHARE * speed) ** 2 + (SWING * pitch_rate) ** 2
        side, lift = side * self._side.variance, lift * self._lift.variance
        if ekf.surely_moves():
            self._side.learn(left * left / (side + left_spread) / SURPRISE, PACE)
            self._lift.learn(up * up / (lift + up_spread) / SURPRISE, PACE)
        pull = complex(
            sideways * left / math.sqrt(side + left_spread), up / math.sqrt(lift + up_spread)
        )
        pull *= HARDEST / max(abs(pull), HARDEST)
        self._strain += min(tick.duration / STRAIN_MEMORY, 1.0) * (pull - self._strain)
        lost = speed_spread > 2 * UNKNOWN_SPEED**2
        variances = (
            100 * UNKNOWN_SPEED**2 if lost else SKIP,
            tempered(side, left_spread, left * left) if sideways else SKIP,
            tempered(lift, up_spread, up * up),
        )
        ekf.correct((-speed, -left, -up), variances)
