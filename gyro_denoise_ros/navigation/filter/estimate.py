"""The state and its covariance, and the ways to set them outright."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from transforms3d.euler import euler2mat

from gyro_denoise_ros.navigation.filter import kalman
from gyro_denoise_ros.navigation.filter.layout import (
    ATTITUDE,
    CAPACITY,
    FIX_DELAY,
    FIXED,
    MOUNT,
    MOVING,
    ODOM,
    POSITION,
    VELOCITY,
    Block,
    Layout,
)
from gyro_denoise_ros.navigation.filter.noise import (
    ProcessNoise,
)
from gyro_denoise_ros.navigation.filter.state import (
    GAINED,
    HISTORY,
    LOG_ENTRIES,
    MAIN,
    RESET,
    TEST,
    TIME,
    TURNED,
    Cores,
)
from gyro_denoise_ros.navigation.filter.view import View
from gyro_denoise_ros.samples import GRAVITY, TICK, Floats
from gyro_denoise_ros.settings import Settings

BOTH_LANES, MAIN_LANE, TEST_LANE = (MAIN, TEST), (MAIN, MAIN), (TEST, TEST)


class Estimate(View):
    """Starts from the layout's priors, and can be levelled, turned, placed and reset."""

    def __init__(self, layout: Layout, settings: Settings) -> None:
        super().__init__(layout)
        core = self._core
        core["size"], core["lanes"], core["walk_noise"] = layout.size, 1, FIXED
        core["stretch"] = core["gyro_gain"] = core["accel_gain"] = core["factor"] = 1.0
        core["attitude"] = core["mount"] = core["odom"] = np.eye(3)
        self._noise = ProcessNoise(settings)
        self.released, self._gains = False, (1.0, 1.0)
        self._locked: dict[int, list[float]] = {}
        self._taught: list[bool] = []
        self.log_reader: Callable[[Cores, Floats], None] | None = None
        """Sees each log before it is emptied, and the transition of the error that follows."""
        for block in layout.blocks:
            states, memory = layout.states(block), block.memory
            walk = np.maximum(block.walk * np.array(block.sigma), self._noise.least_walk(block))
            core["fading"][states] = 1 / memory if memory else 0.0
            core["walk"][states] = 2 * np.square(block.sigma) / memory if memory else walk**2
            core["walk_noise"][states] = layout[block.noise] if block.noise else FIXED
            self.recall(block, np.zeros(len(block.sigma)), np.array(block.sigma))

    @property
    def cores(self) -> Cores:
        """For the kernels of this package that integrate samples and write poses."""
        return self._cores

    def reset(
        self,
        first: int,
        sigma: Sequence[float] | Floats,
        value: Sequence[float] | Floats | None = None,
    ) -> None:
        """See `Reset`."""
        core, states = self._core, slice(first, first + len(sigma))
        p = core["covariance"]
        p[:, states] = p[:, :, states] = 0.0
        p[:, states, states] = np.diag(np.square(sigma) + 1e-12)
        if value is not None:
            core["x"][states] = value
        core["error"][TEST, states] = 0.0
        entry = core["log"][min(core["logged"], LOG_ENTRIES - 1)]
        entry["kind"], entry["index"], entry["values"] = RESET, first, len(sigma)
        core["logged"] += 1
        self._refresh()

    def inflate(
        self, first: int, sigma: Sequence[float], lanes: tuple[int, int] = BOTH_LANES
    ) -> None:
        """See `Inflation`."""
        axes = self.attitude @ self.mount.T * sigma if first == VELOCITY else np.diag(sigma)
        states = slice(first, first + len(sigma))
        self._core["covariance"][lanes[0] : lanes[1] + 1, states, states] += axes @ axes.T
        self._refresh()

    def inflate_by_prior(self, first: int) -> None:
        """The block that begins at this state may now be that of another sensor."""
        self.inflate(first, self.layout.prior[first])

    def recall(self, block: Block, values: Floats, sigmas: Floats) -> None:
        """Start a block from what was learned before."""
        if block.needs_position:
            self._locked[self.layout[block]] = sigmas.tolist()
        self.reset(self.layout[block], sigmas * (not block.needs_position), values)

    def release(self) -> None:
        """Let the blocks that `needs_position` move from now on."""
        for first, sigmas in self._locked.items():
            self.inflate(first, sigmas)
        self.released = True

    def end_test(self) -> None:
        self._core["lanes"], self.testing = 1, False

    def set_sensor(self, mount: Floats, gyro_gain: float, accel_gain: float) -> None:
        """Its rotation to the vehicle's axes, and factors on its readings."""
        core = self._core
        core["mount"] = mount
        self._gains = core["gyro_gain"], core["accel_gain"] = float(gyro_gain), float(accel_gain)

    def set_base(self, base: Sequence[float] | Floats) -> None:
        """The sensor's place in `base_link`."""
        self._core["base"] = base

    def set_factors(self, factors: dict[int, float]) -> None:
        for index, factor in factors.items():
            self._core["factor"][index] = factor

    def tie_to_map(self, stretch: float = 1.0) -> None:
        """From now on `map` is the filter's, and not `odom`. It has this many metres per metre."""
        self._core["placed"], self._core["stretch"] = True, stretch

    @property
    def placed(self) -> bool:
        return bool(self._core["placed"])

    @property
    def gains(self) -> tuple[float, float]:
        """On the readings of the gyro and of the accelerometer."""
        return self._gains

    def set_condition(self, *, aligned: bool, aided: bool, taught: bool) -> None:
        self.aligned, self.aided, self.taught = aligned, aided, taught

    def level(self, up: Floats, sigma: float) -> None:
        """Start the attitude, facing along x, from the direction of up in the sensor's axes."""
        left = np.cross(up, self.mount[0])
        left /= max(float(np.linalg.norm(left)), 1e-9)
        self._core["attitude"] = np.cross(left, up), left, up
        self.reset(ATTITUDE, (sigma, sigma, 0.0))

    def set_speed(self, speed: float, sigma: float) -> None:
        """Start the velocity afresh, along the vehicle's nose."""
        self._core["body_lag"] = 0.0
        self.reset(VELOCITY, (0.0, 0.0, 0.0), speed * self.attitude @ self.mount[0])
        across = 0.3 + 0.2 * math.hypot(speed, sigma)
        self.inflate(VELOCITY, (sigma, across, across))

    def set_heading(self, heading: float, sigma: float) -> None:
        """Turn the whole motion about the vertical, and start the heading's variance afresh."""
        core, turn = self._core, euler2mat(0.0, 0.0, heading - self.heading())
        core["attitude"] = turn @ self.attitude
        core["x"][VELOCITY : VELOCITY + 3] = turn @ self.x[VELOCITY : VELOCITY + 3]
        core["acceleration"] = turn @ core["acceleration"]
        sums = core["history"][:, GAINED:TURNED]
        sums[:] = (sums.reshape(-1, 3) @ turn.T).reshape(HISTORY, -1)
        whole = np.eye(CAPACITY)
        for start in (POSITION, VELOCITY, ATTITUDE):
            whole[start : start + 3, start : start + 3] = turn
        self.end_test()
        self.aligned = True
        self._carry(whole)
        self._taught = []
        self.reset(ATTITUDE + 2, (sigma,))

    def place(self, position: Floats, sigmas: Sequence[float], *, placed: bool) -> None:
        """Put `base_link` here, on the IMU's clock."""
        here = position + self.attitude @ self.mount.T @ self._core["base"]
        self.reset(POSITION, sigmas, here)
        shift = np.eye(CAPACITY)
        shift[POSITION : POSITION + 3, FIX_DELAY] = self.x[VELOCITY : VELOCITY + 3]
        self._core["covariance"] = shift @ self._core["covariance"] @ shift.T
        self._core["placed"] = placed

    def set_pose(self, position: Floats, yaw: float, covariance: Floats) -> None:
        """Of `base_link`, with the covariance of x, y, z and yaw, however the sensor is mounted."""
        self.set_heading(yaw, 0.0)
        self.place(position, (0.0,) * 3, placed=True)
        shift, states = np.eye(CAPACITY), [*range(POSITION, POSITION + 3), ATTITUDE + 2]
        shift[ATTITUDE + 2, MOUNT + 1] = 1.0
        self._core["covariance"] = shift @ self._core["covariance"] @ shift.T
        self._core["covariance"][MAIN][np.ix_(states, states)] += covariance
        self._refresh()

    def base_position(self) -> Floats:
        return self.x[POSITION : POSITION + 3] - self.attitude @ self.mount.T @ self._core["base"]

    def set_odom(self, position: Floats, yaw: float) -> None:
        """Start odom at this pose."""
        turn = euler2mat(0.0, 0.0, yaw - self.heading())
        self._core["odom"] = turn @ self.attitude @ self.mount.T
        self.reset(ODOM, (0.0,) * 4, (*position, 0.0))

    def continue_odom(self, before: "Estimate") -> None:
        """Go on with another filter's odom."""
        odom = slice(ODOM, MOVING)
        self._core["odom"] = before._core["odom"]
        self.reset(ODOM, (0.0,) * 4, before.x[odom])
        self._core["covariance"][:, odom, odom] = before.covariance[odom, odom]

    def restart_history(self, time: float, sample: Floats) -> None:
        """Drop the open tick and the past, and go on from this sample at this time."""
        core = self._core
        core["history"] = 0.0
        ages = (core["ticks"] - np.arange(HISTORY)) % HISTORY
        core["history"][:, TIME] = time - TICK * np.maximum(ages - 1, 0)
        for name in ("duration", "gap", "taken", "gyro_sum", "accel_sum", "body_sum"):
            core[name] = 0
        gyro, accel = sample[:3] * core["gyro_gain"], sample[3:6] * core["accel_gain"]
        core["readings"], core["last_gyro"], core["last_accel"] = (*gyro, *accel), gyro, accel
        core["force"], core["acceleration"] = (0.0, 0.0, GRAVITY), 0.0
        self.time = time
        self.end_test()
        self.gained.extend([self.gained[-1]] * HISTORY)

    def _carry(self, transition: Floats) -> None:
        """Take the covariance through a step that the log cannot hold, and so empty the log."""
        core = self._core
        if self.log_reader:
            self.log_reader(self._cores, transition)
        core["logged"] = core["logged_ticks"] = 0
        carried = transition @ core["covariance"] @ transition.T
        core["covariance"] = (carried + carried.transpose(0, 2, 1)) / 2

    def _refresh(self) -> None:
        self.speed, self.speed_variance = kalman.refresh(self._cores)
