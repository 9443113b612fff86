"""What happens in each tick: the filter's start, its aids in order, and its fresh starts."""

import math

import numpy as np
from transforms3d.euler import euler2mat

from gyro_denoise_ros.health import Health
from gyro_denoise_ros.navigation.constraints import Constraints
from gyro_denoise_ros.navigation.filter import UNKNOWN_SPEED, Filter, Tick
from gyro_denoise_ros.navigation.gnss import Receiver
from gyro_denoise_ros.navigation.mounting import Mount, Source
from gyro_denoise_ros.navigation.noise import ImuNoise
from gyro_denoise_ros.navigation.screening import age_of
from gyro_denoise_ros.navigation.state import (
    ACCEL_SCALE,
    ATTITUDE,
    GYRO_BIAS,
    MOUNT_PITCH,
    ODOM,
    POSITION,
    PRIORS,
    SLIP,
    SQUAT,
    YAW_RESPONSE,
)
from gyro_denoise_ros.navigation.vehicle import Vehicle
from gyro_denoise_ros.navigation.wheels import Wheels
from gyro_denoise_ros.samples import Aid, Fix, Floats, GnssVelocity, Mounting, Speeds, WheelSpeed
from gyro_denoise_ros.settings import Settings
from gyro_denoise_ros.speed.adaptation import log_odds

LEVELLING = 0.75
"""Seconds of samples from which the first tilt is taken."""
FASTEST = 120.0
UNSURE = 1.5
"""m/s. With a larger sigma, a speed within it of zero does not move odom."""
TOPPLED = math.cos(math.radians(50.0))
SHIFTED, MOVED = math.radians(6.0), math.radians(25.0)
"""How far from its calibration the mounting may be learned to be; and gravity may be at a start."""
STRAINED = 6.0
NOTE_TICKS = 50
ANCHORING = 60.0
REST_BIAS_SIGMA = 2e-3
SUBTLE = np.r_[YAW_RESPONSE : YAW_RESPONSE + 3, ACCEL_SCALE : ACCEL_SCALE + 2, SLIP, SQUAT]
SETTLING = 8.0
"""Seconds of aided driving before the `SUBTLE` states may move. A start would mislead them."""


class Estimator:
    """The filter with all that feeds it."""

    def __init__(self, settings: Settings, health: Health, vehicle: Vehicle, network: int) -> None:
        self.ekf, self.vehicle = Filter(), vehicle
        self.receiver, self.wheels = Receiver(settings.datum, health), Wheels(health)
        self.mount = Mount(health)
        vehicle.stops.interrupt()
        self.running = False
        """False while it levels, when it has no pose."""
        self.odom_start = np.zeros(3), 0.0
        """The position and yaw that odom is to start from."""
        self.tick: Tick | None = None
        self._settings, self._health, self._network = settings, health, network
        self._noise, self._constraints = ImuNoise(settings), Constraints()
        self._gravity, self._levelled = np.zeros(3), 0.0
        self._anchor = None if vehicle.mount is None else vehicle.mount.copy()
        self._toppled, self._ticks, self._ever_ran = 0.0, 0, False
        self._unsettled, self._held_back = 0.0, np.zeros(len(SUBTLE))
        self._rest_bias: Floats | None = None
        self._asked: tuple[Floats, float, Floats] | None = None
        self.ekf.core["frozen"] = True

    def restart(self, time: float, readings: Floats) -> None:
        """Time has leapt. Nothing is integrated over that, and all that was learned is kept."""
        ekf = self.ekf
        lost = min(abs(time - ekf.time), 60.0)
        ekf.restart_history(time, readings)
        if self.running:
            self._health.counts["realigned"] += 1
            reach = lost * (abs(ekf.speed) + 1.0)
            ekf.widen(POSITION, (reach, reach, reach / 10))
            ekf.widen(ODOM, (reach, reach, reach / 10, min(0.1 * lost, 1.0)))
            ekf.widen(ATTITUDE, (0.04, 0.04))
            ekf.widen_speed(min(lost, UNKNOWN_SPEED), 0.5)
            ekf.doubt_biases(2e-4, 0.02)
            ekf.look()
            self.receiver.lose_heading(ekf, min(0.1 * lost, 1.8))
            self.vehicle.stops.interrupt()
            self.vehicle.echo.interrupt()

    def place(self, position: Floats, yaw: float, sigmas: Floats) -> None:
        """Put `base_link` here in the map: at once, or else when the filter has levelled."""
        ekf = self.ekf
        self._asked = None if self.running else (position, yaw, sigmas)
        if self.running:
            ekf.turn_by(yaw - ekf.heading(), float(sigmas[5]))
            ekf.x[POSITION : POSITION + 3] = (
                position + ekf.attitude @ ekf.mount.T @ ekf.core["base"]
            )
            ekf.reopen(POSITION, sigmas[:3])
            self.receiver.metres = 0.0

    def close_tick(
        self, time: float, arrival_ns: int, aids: list[Aid], speeds: Speeds | None, row: int
    ) -> None:
        """End a tick at the sample with this clock and arrival. `row` is its row in `speeds`."""
        ekf, receiver, stops = self.ekf, self.receiver, self.vehicle.stops
        tick = self.tick = ekf.close_tick(time)
        if not self.running:
            self._level(tick, aids)
            return
        self._noise.add(ekf, tick)
        receiver.pass_time(ekf, tick, still=stops.own_odds > 2)
        seen = ekf.first_look()
        aided = receiver.aiding or self.wheels.aiding(ekf)
        net_odds = log_odds(speeds.stop_probability.item(row)) if speeds else 0.0
        stops.decide(ekf, tick, net_odds if math.isfinite(net_odds) else 0.0, aided=aided)
        ekf.core["frozen"] = stops.stopped
        if stops.stopped:
            stops.hold(ekf, ekf.look()[0])
        else:
            self._constraints.apply(ekf, tick, seen, sideways=not self.mount.waits(stops.since))
        if aids:
            self._take_aids(tick, arrival_ns, aids)
        self.wheels.fuse(ekf, still=stops.own_odds > -3, gnss=receiver.aiding)
        if speeds:
            self.vehicle.net.take(ekf, tick, stops, speeds, row, aided=aided)
        if self._settings.use_echo:
            ekf.look()
            self.vehicle.echo.take(ekf, tick, aided=aided)
        ekf.look()
        ekf.core["credit"] = ekf.speed_variance < max(ekf.speed**2, UNSURE**2)
        if aided:
            stops.learn(ekf)
        self._supervise(tick)

    def _take_aids(self, tick: Tick, arrival_ns: int, aids: list[Aid]) -> None:
        """Of several fixes or velocities in a tick, the newest says nearly all."""
        ekf, health = self.ekf, self._health
        fix = velocity = None
        for aid in aids:
            if isinstance(aid, WheelSpeed):
                self.wheels.take(
                    aid.speed, age_of(aid, ekf.time, arrival_ns, "wheel speed", health)
                )
            elif isinstance(aid, Fix):
                fix = aid if aid.status >= 0 or fix is None else fix
            elif isinstance(aid, GnssVelocity):
                velocity = aid
            elif self.mount.tell(ekf, aid):
                self._start_over()
        if fix:
            age = age_of(fix, ekf.time, arrival_ns, "gps/fix", health)
            self.receiver.take_fix(ekf, tick, fix, age, stopped=self.vehicle.stops.stopped)
        if velocity:
            age = age_of(velocity, ekf.time, arrival_ns, "gps/vel", health)
            self.receiver.take_velocity(ekf, velocity, age)

    def _level(self, tick: Tick, aids: list[Aid]) -> None:
        ekf = self.ekf
        for aid in aids:
            if isinstance(aid, Mounting):
                self.mount.tell(None, aid)
        self.vehicle.stops.watch(ekf, tick)
        self._gravity += ekf.readings[3:] * tick.duration
        self._levelled += tick.duration
        size = float(np.linalg.norm(self._gravity))
        if self._levelled < LEVELLING or size < 1e-3:
            return
        up, self._gravity, self._levelled = self._gravity / size, np.zeros(3), 0.0
        if self.vehicle.mount is not None and self.vehicle.mount[2] @ up < math.cos(MOVED):
            self._forget_vehicle()
        self.mount.forget_driving()
        self._begin(up, self.vehicle.mount)

    def _begin(self, up: Floats, mount: Floats | None) -> None:
        """Start the filter. Its position and odom go on from where they were."""
        ekf = self.ekf
        doubt = 100.0 if self._ever_ran else 0.0
        for index in PRIORS:
            ekf.forget(index)
        self.vehicle.recall(ekf)
        if self._rest_bias is not None:
            ekf.x[GYRO_BIAS : GYRO_BIAS + 3] = self._rest_bias
            ekf.reopen(GYRO_BIAS, (REST_BIAS_SIGMA,) * 3)
        self.mount.begin(ekf, up, mount)
        self._unsettled = SETTLING
        self._held_back = np.sqrt(ekf.covariance.diagonal()[SUBTLE])
        ekf.covariance[SUBTLE, SUBTLE] = 1e-12
        ekf.level(up, ekf.heading() if self._ever_ran else 0.0)
        if not self._ever_ran:
            ekf.core["odom"] = ekf.attitude @ ekf.mount.T
            ekf.x[POSITION : POSITION + 3] = ekf.core["odom"] @ ekf.core["base"]
            ekf.x[ODOM : ODOM + 3], yaw = self.odom_start
            ekf.core["odom"] = euler2mat(0.0, 0.0, yaw) @ ekf.core["odom"]
            ekf.reopen(ODOM, (0.0,) * 4)
        ekf.reopen(POSITION, (doubt,) * 3)
        ekf.reopen(ATTITUDE + 2, (0.0,))
        ekf.restart_history(ekf.time, ekf.readings)
        ekf.set_speed(0.0, UNKNOWN_SPEED)
        ekf.core["credit"] = 0.0
        if self.receiver.earth:
            self.receiver.lose_heading(ekf)
        self._noise.begin(ekf)
        self._constraints.relax()
        self.vehicle.echo.interrupt()
        self.running = self._ever_ran = True
        if self._asked:
            self.place(*self._asked)

    def _start_over(self) -> None:
        """The filter has new axes, and what it made of the old ones is void."""
        self._health.counts["remounted"] += 1
        source, mount = self.mount.source, self.ekf.mount.copy()
        self.vehicle, self._anchor = Vehicle(self._network), None
        self._begin(mount[2], mount)
        self.mount.source = source

    def _forget_vehicle(self) -> None:
        self._health.counts["imu_moved"] += 1
        self._health.warnings["moved"] = (
            "the IMU has been moved since it was calibrated, so the vehicle is being learned again"
        )
        self.vehicle, self._anchor = Vehicle(self._network), None
        self._unsettled = min(self._unsettled, 0.0) and -1e-9

    def _supervise(self, tick: Tick) -> None:
        """Notice when the filter's idea of the vehicle cannot be right."""
        ekf, receiver = self.ekf, self.receiver
        upright = ekf.attitude[2] @ ekf.mount[2] > TOPPLED and math.hypot(*tick.acceleration) < 7
        self._toppled = max(self._toppled + (-tick.duration if upright else tick.duration), 0.0)
        if self._toppled > 3 or not abs(ekf.speed) < FASTEST:
            self._health.counts["realigned"] += 1
            self._health.warnings["motion"] = (
                "the IMU did not move like a wheeled vehicle, so the filter started again: "
                "fix it firmly to the body"
            )
            self.running, self._toppled, ekf.core["frozen"] = False, 0.0, True
            return
        troubled = receiver.recoveries > 1.2 or self._constraints.strain > STRAINED / 2
        if self.mount.watch(
            ekf, tick, receiver.course, self.vehicle.stops.since, troubled=troubled
        ):
            self._start_over()
        elif self._constraints.strain > STRAINED:
            self._health.counts["mounting_reopened"] += 1
            self._constraints.relax()
            self.mount.forget_driving()
            ekf.widen(MOUNT_PITCH, (0.1, 0.1))
        if ekf.speed**2 > 25 * ekf.speed_variance:
            before = self._unsettled
            self._unsettled -= tick.duration * (1.0 if receiver.aiding else 0.2)
            if self._unsettled <= 0 < before:
                ekf.covariance[SUBTLE, SUBTLE] += self._held_back**2
        if self.vehicle.stops.stopped and self.vehicle.stops.still_for > 2:
            self._rest_bias = ekf.x[GYRO_BIAS : GYRO_BIAS + 3].copy()
        self._ticks += 1
        if self._ticks % NOTE_TICKS == 0:
            self._take_stock()

    def _take_stock(self) -> None:
        ekf = self.ekf
        if self.receiver.course.gyro_is_mirrored:
            self._health.warnings["yaw_sign"] = (
                "the gyro turns the opposite way to the GNSS course, so odometry is wrong: "
                "the driver must give right-handed axes, the same for gyro and accelerometer"
            )
            return
        self._health.warnings.pop("yaw_sign", None)
        sure = ekf.covariance[MOUNT_PITCH + 1, MOUNT_PITCH + 1] < (SHIFTED / 6) ** 2
        if (
            self._unsettled > 0
            or not sure
            or self.mount.source is Source.GUESS
            or self.receiver.recoveries > 0.5
        ):
            return
        self._health.warnings.pop("moved", None)
        self._health.warnings.pop("motion", None)
        if self._anchor is not None and self._anchor[0] @ ekf.mount[0] < math.cos(SHIFTED):
            self._forget_vehicle()
        if self._anchor is None and self._unsettled < -ANCHORING:
            self._anchor = ekf.mount.copy()
        self.vehicle.note(ekf)
