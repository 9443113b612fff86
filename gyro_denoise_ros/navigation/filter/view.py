"""The filter as the aids see it. Its arrays are read-only."""

import math
from collections import defaultdict, deque
from typing import Any

import numpy as np

from gyro_denoise_ros.navigation.filter import kalman, models
from gyro_denoise_ros.navigation.filter.geometry import Vector
from gyro_denoise_ros.navigation.filter.layout import GYRO_BIAS, Layout
from gyro_denoise_ros.navigation.filter.state import CORE, HISTORY, MAIN, TEST
from gyro_denoise_ros.navigation.filter.steps import Innovations, Tick
from gyro_denoise_ros.samples import STANDING, TICK, Floats


class View:
    """Always up to date with the last step that the filter took."""

    tick: Tick

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._cores = np.zeros(1, CORE)
        self._name_parts()
        self.time = 0.0
        """The IMU's clock at the last tick."""
        self.ticks = 0
        self.speed = self.speed_variance = 0.0
        """The axle's mean forward speed in the last tick."""
        self.gained = deque([0.0, 0.0], maxlen=HISTORY)
        """At each recent tick, the sum of the changes in `speed` that no correction made."""
        self.usual_speed = np.array([7.0, 0.0])
        """Unsigned, while it moves; and the stretches that have shown it. At first a car's."""
        self.stopped = False
        self.aligned = False
        """Whether the heading is known in the map."""
        self.aided = False
        """Whether it is aligned, and fixes are being fused."""
        self.taught = False
        """Whether those, or some other sensor, vouch for the speed."""
        self.has_fix = False
        """Whether one has ever been fused."""
        self.testing = False
        """Whether a self-test is running."""
        self.innovations: dict[str, Innovations] = defaultdict(Innovations)

    def _name_parts(self) -> None:
        self._core: Any = self._cores[0]
        frozen = self._cores.view()
        frozen.flags.writeable = False
        self.x: Floats = frozen["x"][0]
        self.covariance: Floats = frozen["covariance"][0, MAIN]
        self.attitude: Floats = frozen["attitude"][0]
        self.mount: Floats = frozen["mount"][0]
        self.axle: Floats = frozen["axle"][0]
        """The axle's velocity along and across its path."""
        self.axle_jacobian: Floats = frozen["axle_jacobian"][0]
        self.axle_rows: Floats = self._cores["axle_jacobian"][0]
        """The same, writable, so that kernels are compiled for one type of Jacobian."""
        self.axle_variance: Floats = frozen["axle_variance"][0]
        self.factor: Floats = frozen["factor"][0]
        """On each noise's variance."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A copy's parts must be views of its own record."""
        vars(self).update(state)
        self._cores = self._cores.view(CORE)
        self._name_parts()

    def sigma(self, state: int) -> float:
        return math.sqrt(max(self.covariance.item(state, state), 0.0))

    def bias_sigma(self) -> float:
        """The largest of the gyro's three."""
        return max(self.sigma(GYRO_BIAS), self.sigma(GYRO_BIAS + 1), self.sigma(GYRO_BIAS + 2))

    def surely_moves(self) -> bool:
        return self.speed**2 > 9 * self.speed_variance + STANDING**2

    def trust(self, name: str) -> float:
        """The recent share of these measurements that passed their gate, while they come."""
        record = self.innovations.get(name)
        fresh = record and abs(self.time - record.time) < 2 * min(record.interval, 10.0) + 1
        return record.acceptance if record and fresh else 0.0

    def turned_before(self, age: float) -> float:
        """The heading `age` seconds before the last tick closed, less the present one."""
        return float(kalman.turned(self._cores, age))

    def heading(self) -> float:
        """The yaw of the vehicle's nose in the map."""
        east, north, _ = self.axis(0)
        return math.atan2(north, east)

    def axis(self, index: int) -> Vector:
        """The vehicle's forward, left or up axis in the map."""
        x, y, z = self.mount.tolist()[index]
        (a, b, c), (d, e, f), (g, h, i) = self.attitude.tolist()
        return a * x + b * y + c * z, d * x + e * y + f * z, g * x + h * y + i * z

    def speed_before(self, age: float) -> float:
        """The forward speed `age` seconds before the last tick closed."""
        gained = self.gained
        ticks = min(max(age / TICK - 0.5, -10.0), len(gained) - 1.0)
        whole = min(max(int(ticks), 0), len(gained) - 2)
        newer = gained[-1 - whole]
        return self.speed - gained[-1] + newer + (ticks - whole) * (gained[-2 - whole] - newer)

    def antenna_position(self, age: float, jacobian: Floats) -> Vector:
        """For a stamp `age` seconds old. Writes the (3, CAPACITY) Jacobian."""
        return models.antenna_position(self._cores, age, jacobian)

    def antenna_velocity(self, age: float, jacobian: Floats) -> Vector:
        """Likewise."""
        return models.antenna_velocity(self._cores, age, jacobian)

    def unaided(self, jacobian: Floats) -> tuple[float, float]:
        """What to add to a prediction to have it as it would be without fixes, and its variance.

        That is the self-test's prediction while one runs, and otherwise the filter's own.
        """
        return kalman.project(self._cores, TEST if self.testing else MAIN, jacobian)
