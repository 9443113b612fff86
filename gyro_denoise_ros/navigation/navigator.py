"""Stage 3: samples and aids in, poses out."""

import copy
import math
import zlib
from collections import deque
from dataclasses import replace

import numpy as np
from transforms3d.euler import quat2euler
from transforms3d.quaternions import mat2quat

from gyro_denoise_ros.health import Health
from gyro_denoise_ros.navigation import outputs
from gyro_denoise_ros.navigation.calibration import Calibration
from gyro_denoise_ros.navigation.estimator import Estimator
from gyro_denoise_ros.navigation.state import FIX_DELAY, HISTORY, SAMPLES, TIME
from gyro_denoise_ros.navigation.status import Mode, Status
from gyro_denoise_ros.navigation.vehicle import Vehicle
from gyro_denoise_ros.samples import (
    TICK,
    Floats,
    Imu,
    Ints,
    Message,
    Mounting,
    Poses,
    Speeds,
    WheelSpeed,
)
from gyro_denoise_ros.settings import Settings
from gyro_denoise_ros.speed.speednet import model_path

MARGIN = 1.5
"""Real errors have longer tails than the filter's model, so its variances are widened by this."""
UNMODELLED = 0.003
"""Of the distance since the last fix: error that the filter cannot see."""

_NO_TABLE = np.zeros((0, outputs.WIDTH))
_NO_POSES = outputs.to_poses(np.zeros(0, np.int64), _NO_TABLE, None, 0)


class Navigator:
    """However the samples are cut into batches, the result is the same."""

    def __init__(self, settings: Settings, calibration: Calibration | None = None) -> None:
        self.health = Health()
        self._settings = settings
        path = model_path(settings)
        self._network = zlib.crc32(path.read_bytes()) if path.is_file() else 0
        vehicle = Vehicle(self._network)
        if calibration:
            vehicle.load(calibration.parts)
        self._estimator = Estimator(settings, self.health, vehicle, self._network)
        self._aids: deque[Message] = deque()
        self._tf: Mounting | None = None
        self._pace = np.full(2, -np.inf)
        self._spread, self._spread_is_stale = np.zeros(outputs.WIDTH), True
        self._fresh = True
        self._lead = 0.0
        """The newest sample's clock less its stamp."""

    def add(self, aid: Message) -> None:
        """Queue an aid. It is not used before the IMU samples that arrived ahead of it."""
        if self._aids and aid.arrival_ns < self._aids[-1].arrival_ns - 1_000_000_000:
            self._aids.clear()  # The clock went back, so their time will not come.
            if self._tf:
                self._aids.append(replace(self._tf, arrival_ns=aid.arrival_ns))
        if isinstance(aid, Mounting):
            self._tf = aid
        if self._settings.use_wheels or not isinstance(aid, WheelSpeed):
            self._aids.append(aid)

    def process(self, imu: Imu, speeds: Speeds | None) -> tuple[Poses, Speeds | None]:
        """The poses that are due at these samples, and `speeds` adapted to this vehicle."""
        slots = np.empty(len(imu.step), np.int64)
        timing = imu.stamp_ns, imu.clock, imu.step, imu.restart
        count = outputs.choose_outputs(self._pace, 1 / self._settings.frequency, *timing, slots)
        table = np.empty((count, outputs.WIDTH)) if count else _NO_TABLE
        unplaced, speeds = self._run(imu, speeds, slots, table, publishing=True)
        if not count:
            return _NO_POSES, speeds
        due = slots >= 0
        stamps = imu.stamp_ns[due]
        if len(stamps) < count:
            table = table[slots[due]]
        return self._poses(stamps, table, int(np.count_nonzero(due[:unplaced]))), speeds

    def advance(self, imu: Imu, speeds: Speeds | None) -> None:
        """`process`, where the poses are not wanted."""
        self._run(imu, speeds, np.full(len(imu), -1), _NO_TABLE, publishing=False)

    def pose_at(self, stamp_ns: int) -> Poses:
        """The pose at a time just after the newest sample; none if the filter is not running."""
        estimator = self._estimator
        if not estimator.running:
            return _NO_POSES
        core, table = estimator.ekf.core, np.empty((1, outputs.WIDTH))
        clock = stamp_ns * 1e-9 + self._lead
        ahead = clock - core["history"][core["ticks"] % HISTORY, TIME]
        outputs.write_pose(estimator.ekf.held, ahead, clock, self._spreads(), table[0])
        return self._poses(np.array([stamp_ns]), table, 0 if estimator.receiver.earth else 1)

    def fork(self) -> "Navigator":
        """An independent copy."""
        return copy.deepcopy(self)

    def reset(self) -> None:
        """Start again at the origin, knowing what has been learned of the vehicle."""
        self.health.warnings.clear()
        vehicle = self._estimator.vehicle
        self._estimator = Estimator(self._settings, self.health, vehicle, self._network)
        self._fresh = True
        if self._tf:
            self._estimator.mount.tell(None, self._tf)

    def set_pose(self, position: Floats, orientation: Floats, covariance: Floats) -> None:
        """Place `base_link` in the map. Roll and pitch stay as gravity shows them."""
        yaw = quat2euler(np.roll(orientation, 1))[2]
        self._estimator.place(position, yaw, np.sqrt(covariance.diagonal()))
        self._spread_is_stale = True

    def start_odom_at(self, position: Floats, orientation: Floats) -> None:
        """Before any sample: let odom go on from this pose, as after a restart of the node."""
        self._estimator.odom_start = position.copy(), quat2euler(np.roll(orientation, 1))[2]

    def datum(self) -> tuple[float, ...]:
        """The map's origin, as in the setting, then its altitude. Empty before the first fix."""
        earth = self._estimator.receiver.earth
        return earth.datum if earth else ()

    def calibration(self) -> Calibration:
        """A copy of what has been learned so far."""
        parts = self._estimator.vehicle.parts()
        return Calibration({name: part.copy() for name, part in parts.items()})

    def adaptation(self) -> Floats:
        """For `speed.adaptation.adapt`."""
        return self._estimator.vehicle.net.head.fit.copy()

    def status(self) -> Status:
        """The filter's condition after the newest sample."""
        estimator = self._estimator
        ekf, receiver, vehicle = estimator.ekf, estimator.receiver, estimator.vehicle
        mode: Mode = "aided" if receiver.aiding else "dead reckoning"
        if not estimator.running or (receiver.hearing and not receiver.aligned):
            mode = "aligning"
        w, x, y, z = mat2quat(ekf.mount).tolist()
        return Status(
            mode="fault" if "yaw_sign" in self.health.warnings else mode,
            seconds_since_fix=receiver.seconds,
            metres_since_fix=receiver.metres,
            position_sigma=outputs.position_sigma(self._spreads()),
            trust={
                "gnss": receiver.trust * receiver.hearing,
                "speednet": vehicle.net.trust,
                "echo": vehicle.echo.trust.newest,
                "wheels": estimator.wheels.trust * estimator.wheels.aiding(ekf),
            },
            speed=ekf.speed,
            speed_sigma=math.sqrt(ekf.speed_variance),
            aid_speeds={
                "speednet": vehicle.net.speed,
                "speednet_adapted": vehicle.net.adapted,
                "echo": vehicle.echo.speed,
                "wheels": estimator.wheels.speed,
            },
            stopped=vehicle.stops.stopped,
            stop_probability=vehicle.net.stop_probability,
            time_offset=float(ekf.x[FIX_DELAY]),
            mounting=(x, y, z, w),
        )

    def _run(
        self, imu: Imu, speeds: Speeds | None, slots: Ints, table: Floats, *, publishing: bool
    ) -> tuple[int, Speeds | None]:
        """Gives how many samples came before the first fix, and the adapted speeds."""
        estimator, size = self._estimator, len(slots)
        if not size:
            return 0, speeds
        rows = {}
        if speeds:
            speeds = speeds[np.arange(len(speeds))]
            rows = {stamp: row for row, stamp in enumerate(speeds.stamp_ns.tolist())}
        events = imu.closes_tick | imu.restart
        events[0] |= self._fresh
        start, unplaced = 0, 0 if estimator.receiver.earth else size
        for i in events.nonzero()[0].tolist():
            clock = imu.clock.item(i)
            if self._fresh or imu.restart[i]:
                self._integrate(imu, start, i, slots, table)
                estimator.restart(clock, np.append(imu.measured_gyro[i], imu.accel[i]))
                self._fresh = False
            else:
                slot, slots[i] = slots[i], -1
                self._integrate(imu, start, i + 1, slots, table)
                slots[i], arrival = slot, imu.arrival_ns.item(i)
                row = rows.get(imu.stamp_ns.item(i), -1)
                given = speeds if row >= 0 else None
                estimator.close_tick(clock, arrival, self._arrived(arrival), given, row)
                if unplaced == size and estimator.receiver.earth:
                    unplaced = i
            self._spread_is_stale, start = True, i + 1
            if not estimator.running:
                slots[i] = -1
            elif slots[i] >= 0:
                outputs.write_pose(estimator.ekf.held, 0.0, clock, self._spreads(), table[slots[i]])
            elif publishing:
                self._spreads()
        self._integrate(imu, start, size, slots, table)
        self._lead = imu.clock.item(-1) - imu.stamp_ns.item(-1) * 1e-9
        return unplaced, speeds

    def _integrate(self, imu: Imu, start: int, stop: int, slots: Ints, table: Floats) -> None:
        if start < stop:
            if not self._estimator.running:
                slots[start:stop] = -1
            samples = imu.measured_gyro, imu.accel, imu.step, imu.clock
            held = self._estimator.ekf.held
            outputs.integrate(held, *samples, start, stop, slots, table, self._spread)

    def _arrived(self, arrival_ns: int) -> list[Message]:
        aids = []
        while self._aids and self._aids[0].arrival_ns <= arrival_ns:
            aids.append(self._aids.popleft())
        return aids

    def _spreads(self) -> Floats:
        estimator = self._estimator
        if self._spread_is_stale and estimator.tick:
            self._spread_is_stale = False
            step = estimator.ekf.samples.item((estimator.ekf.core["taken"] - 1) % SAMPLES, 6)
            rate_variance = max(estimator.tick.gyro_shake) / (step or TICK) + 1e-6
            unmodelled = (UNMODELLED * estimator.receiver.metres) ** 2
            outputs.write_spread(
                estimator.ekf.held, rate_variance, MARGIN, unmodelled, self._spread
            )
        return self._spread

    def _poses(self, stamp_ns: Ints, table: Floats, unplaced: int) -> Poses:
        if self._settings.two_d_mode:
            outputs.flatten(table)
        return outputs.to_poses(stamp_ns, table, self._estimator.receiver.earth, unplaced)
