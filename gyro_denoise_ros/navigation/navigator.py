"""Stage 3: samples and aids in, poses out."""

import copy
import math

import numpy as np

from gyro_denoise_ros.health import Health
from gyro_denoise_ros.navigation.aids.speednet.aid import SpeedNetAid
from gyro_denoise_ros.navigation.aids.stops import Stops
from gyro_denoise_ros.navigation.calibration import Calibration
from gyro_denoise_ros.navigation.filter import outputs
from gyro_denoise_ros.navigation.filter.layout import FIX_DELAY
from gyro_denoise_ros.navigation.fusion import Fusion
from gyro_denoise_ros.navigation.inbox import Inbox
from gyro_denoise_ros.navigation.resume import LastPose
from gyro_denoise_ros.navigation.status import Status
from gyro_denoise_ros.navigation.supervisor import Step, Supervisor
from gyro_denoise_ros.quaternions import yaw_of
from gyro_denoise_ros.samples import Floats, Imu, Ints, Message, NetOutputs, Poses, Speeds
from gyro_denoise_ros.settings import Settings

_NO_TABLE = np.zeros((0, outputs.WIDTH))
_NO_POSES = outputs.to_poses(np.zeros(0, np.int64), _NO_TABLE, None)


def step(fusion: Fusion, time: float, messages: list[tuple[Message, float]]) -> None:
    """One tick of the filter, whose samples have been integrated."""
    ekf = fusion.filter
    ekf.predict(time)
    for message, stamp in messages:
        for aid in fusion.takers[type(message)]:
            aid.receive(message, stamp)
    for aid in fusion.aids:
        for request in aid.measure(ekf):
            fusion.apply(request, aid.role)
    fusion.judge()
    if smoothed := ekf.finish_tick():
        for aid in fusion.aids:
            aid.learn(smoothed)


class Navigator:
    """However the samples are cut into batches, the result is the same."""

    def __init__(
        self, settings: Settings, calibration: Calibration | None = None, step: Step = step
    ) -> None:
        self.health = Health()
        self._settings = settings
        self._inbox = Inbox(settings, self.health)
        self._supervisor = Supervisor(settings, self.health, calibration, step)
        self._pace = np.full(2, -np.inf)
        self._slow, self._slow_is_stale = np.zeros(outputs.WIDTH), True
        self._fresh = True
        self._newest_ns = 0

    @property
    def fusion(self) -> Fusion:
        """The hypothesis that is being published."""
        return self._supervisor.fusion

    def add(self, aid: Message) -> None:
        """Queue an aid. It is not used before the IMU samples that arrived ahead of it."""
        self._inbox.add(aid)

    def process(self, imu: Imu, speeds: Speeds | None) -> tuple[Poses, Speeds | None]:
        """The poses that are due at these samples, and `speeds` adapted to this vehicle."""
        slots = np.empty(len(imu.step), np.int64)
        timing = imu.stamp_ns, imu.clock, imu.step, imu.restart
        count = outputs.choose_outputs(self._pace, 1 / self._settings.frequency, *timing, slots)
        table = np.empty((count, outputs.WIDTH)) if count else _NO_TABLE
        adapted = speeds[np.arange(len(speeds))] if speeds else speeds
        if self._slow_is_stale:
            self._slow_columns()
        self._run(imu, speeds, slots, table, adapted, publishing=True)
        if not count:
            return _NO_POSES, adapted
        due = slots >= 0
        stamps = imu.stamp_ns[due]
        return self._poses(stamps, table[slots[due]] if len(stamps) < count else table), adapted

    def advance(self, imu: Imu, speeds: Speeds | None) -> None:
        """`process`, where the poses are not wanted."""
        self._run(imu, speeds, np.full(len(imu), -1), _NO_TABLE, None, publishing=False)

    def pose_at(self, stamp_ns: int) -> Poses:
        """The pose just after the newest sample, with the antenna as a fix of that stamp has it."""
        ekf, table = self.fusion.filter, np.empty((1, outputs.WIDTH))
        if not self.fusion.running:
            return _NO_POSES
        ahead = (stamp_ns - self._newest_ns) * 1e-9
        outputs.write_pose(ekf.cores, ahead, ekf.x.item(FIX_DELAY), self._slow_columns(), table[0])
        if self._supervisor.frame.of_poses:  # Then the antenna is the point that they locate.
            table[0, outputs.MAP_POSE :][:3] = table[0, outputs.ANTENNA_PLACE :][:3]
        return self._poses(np.array([stamp_ns]), table)

    def fork(self) -> "Navigator":
        """An independent copy."""
        return copy.deepcopy(self)

    def reset(self) -> None:
        """Start again at the origin, knowing what has been proved of the vehicle."""
        self.health.warnings.clear()
        self._supervisor, self._fresh = self._supervisor.renewed(), True

    def set_pose(self, position: Floats, orientation: Floats, covariance: Floats) -> None:
        """Place `base_link` in the map. Roll and pitch stay as gravity shows them."""
        self._supervisor.place(position, yaw_of(orientation), covariance)
        self._slow_is_stale = True

    def resume(self, last: LastPose | None) -> None:
        """Before any sample: go on from where the last run ended, if there was one."""
        if last:
            self._supervisor = self._supervisor.renewed(last)

    def last_pose(self, poses: Poses) -> LastPose | None:
        """For the next run, from what `process` has just given. None: keep the last run's."""
        return None if not poses or self._supervisor.resuming else LastPose.of(poses, self.fusion)

    def datum(self) -> tuple[float, ...]:
        """The map's origin, as in the setting, then its altitude or NaN. Empty if it has none."""
        return self._supervisor.frame.datum

    def calibration(self) -> Calibration:
        """The newest state that has proved itself; else what was loaded; else an empty one."""
        return self._supervisor.proven or Calibration({})

    def status(self) -> Status:
        """The filter's condition after the newest sample."""
        supervisor = self._supervisor
        sigma = outputs.position_sigma(self._slow_columns())
        verdict = supervisor.verdict(self._inbox.unused(self.fusion))
        return Status.of(self.fusion, supervisor.mode(), verdict, sigma, self._inbox.fix_shift)

    def _run(
        self,
        imu: Imu,
        speeds: Speeds | None,
        slots: Ints,
        table: Floats,
        adapted: Speeds | None,
        *,
        publishing: bool,
    ) -> None:
        size, start = len(slots), 0
        if not size:
            return
        events = imu.closes_tick | imu.restart
        events[0] |= self._fresh
        rows = {stamp: row for row, stamp in enumerate(speeds.stamp_ns.tolist())} if speeds else {}
        supervisor = self._supervisor
        for i in events.nonzero()[0].tolist():
            clock, slot = imu.clock.item(i), slots.item(i)
            if self._fresh or imu.restart.item(i):
                self._integrate(imu, start, i, slots, table)
                supervisor.restart(clock, np.append(imu.measured_gyro[i], imu.accel[i]))
                self._fresh = False
            else:
                slots[i] = -1
                self._integrate(imu, start, i + 1, slots, table)
                slots[i], row = slot, rows.get(imu.stamp_ns.item(i), -1)
                messages = self._inbox.arrived(clock, imu.arrival_ns.item(i), supervisor.tell)
                if speeds is not None and row >= 0:
                    messages.append((NetOutputs.of(speeds, row), clock))
                supervisor.close_tick(clock, messages)
                if adapted is not None and row >= 0 and supervisor.fusion.running:
                    self._adapt(adapted, row)
            self._slow_is_stale, start = True, i + 1
            if not supervisor.fusion.running:
                slots[i] = -1
            elif slot >= 0:
                cores = supervisor.fusion.filter.cores
                outputs.write_pose(cores, 0.0, 0.0, self._slow_columns(), table[slot])
            elif publishing:
                self._slow_columns()
        self._integrate(imu, start, size, slots, table)
        self._newest_ns = imu.stamp_ns.item(-1)

    def _integrate(self, imu: Imu, start: int, stop: int, slots: Ints, table: Floats) -> None:
        if start < stop:
            fusion = self._supervisor.fusion
            if not fusion.running:
                slots[start:stop] = -1
            samples = imu.measured_gyro, imu.accel, imu.step, imu.clock
            outputs.integrate(fusion.filter.cores, *samples, start, stop, slots, table, self._slow)

    def _adapt(self, speeds: Speeds, row: int) -> None:
        head = self.fusion.aid(SpeedNetAid)
        if not math.isnan(head.speed):
            speeds.speed[row], speeds.speed_variance[row] = head.speed, head.variance
        speeds.stop_probability[row] = self.fusion.aid(Stops).probability

    def _slow_columns(self) -> Floats:
        """Those of a pose that change once a tick."""
        supervisor, slow = self._supervisor, self._slow
        fusion = supervisor.fusion
        if self._slow_is_stale and fusion.running:
            self._slow_is_stale = False
            ekf, frame, tick = fusion.filter, supervisor.frame, fusion.filter.tick
            rate = len(tick.samples) / tick.duration
            noise = max(tick.gyro_shake) * rate + 1e-6, max(tick.accel_shake) * rate + 1e-4
            state = supervisor.mode(), bool(frame.georeferenced), frame.has_altitude
            outputs.write_slow(ekf.cores, noise, fusion.widening(), state, slow)
            if not ekf.aligned and ekf.placed:
                outputs.widen_heading(fusion.heading_sigma, slow)
        return slow

    def _poses(self, stamp_ns: Ints, table: Floats) -> Poses:
        if self._settings.two_d_mode:
            outputs.flatten(table)
        return outputs.to_poses(stamp_ns, table, self._supervisor.frame.earth)
