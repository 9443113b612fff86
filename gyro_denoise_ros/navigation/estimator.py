"""What happens in each tick: the filter's start, its aids in order, and its fresh starts."""

import math

import numpy as np
from transforms3d.euler import euler2mat

from gyro_denoise_ros.health import Health
from gyro_denoise_ros.navigation.arrivals import Arrivals
from gyro_denoise_ros.navigation.audit import SETTLING, Audit
from gyro_denoise_ros.navigation.constraints import Constraints
from gyro_denoise_ros.navigation.filter import UNKNOWN_SPEED, Filter, Tick
from gyro_denoise_ros.navigation.gnss import Receiver
from gyro_denoise_ros.navigation.gravity import Gravity
from gyro_denoise_ros.navigation.mounting import Mount, Source
from gyro_denoise_ros.navigation.noise import UNSURE, ImuNoise
from gyro_denoise_ros.navigation.screening import age_of, is_fix
from gyro_denoise_ros.navigation.state import (
    ATTITUDE,
    FIX_DELAY,
    GYRO_BIAS,
    MOUNT_PITCH,
    ODOM,
    POSITION,
    PRIORS,
)
from gyro_denoise_ros.navigation.vehicle import Vehicle
from gyro_denoise_ros.navigation.wheels import Wheels
from gyro_denoise_ros.samples import (
    Fix,
    Floats,
    GnssVelocity,
    Message,
    Mounting,
    Speeds,
    WheelSpeed,
)
from gyro_denoise_ros.settings import Settings
from gyro_denoise_ros.speed.adaptation import log_odds

FASTEST = 120.0
SHIFTED, MOVED = math.radians(6.0), math.radians(25.0)
"""How far from its calibration the mounting may be learned to be; and gravity may be at a start."""
STRAINED = 6.0
NOTE_TICKS = 50
PRACTISED = 70.0
"""Seconds of practice after which the mounting is taken as learned."""
REST_BIAS_SIGMA = 2e-3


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
        self._gravity, self._arrivals, self._audit = Gravity(), Arrivals(), Audit(self.ekf)
        self._anchor = None if vehicle.mount is None else vehicle.mount.copy()
        self._ticks, self._ever_ran = 0, False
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
        self, time: float, arrival_ns: int, aids: list[Message], speeds: Speeds | None, row: int
    ) -> None:
        """End a tick at the sample with this clock and arrival. `row` is its row in `speeds`."""
        ekf, receiver, stops = self.ekf, self.receiver, self.vehicle.stops
        tick = self.tick = ekf.close_tick(time)
        if not self.running:
            self._level(tick, aids)
            return
        self._noise.add(ekf, tick, aided=receiver.aiding)
        receiver.pass_time(ekf, tick, still=stops.own_odds > 0)
        seen = ekf.first_look()
        aided = receiver.aiding or self.wheels.aiding(ekf)
        net_odds = log_odds(speeds.stop_probability.item(row)) if speeds else 0.0
        stops.decide(ekf, tick, net_odds if math.isfinite(net_odds) else 0.0, aided=aided)
        ekf.core["frozen"] = stops.stopped
        if stops.stopped:
            stops.hold(ekf, ekf.look()[0])
        else:
            self._constraints.apply(ekf, tick, seen, sideways=not self.mount.waits(stops.since))
        if aids or self._arrivals:
            self._take_aids(tick, arrival_ns, aids)
        self.wheels.fuse(ekf, still=stops.own_odds > -3, gnss=receiver.aiding)
        if speeds:
            self.vehicle.net.take(ekf, tick, stops, speeds, row, aided=aided)
        ekf.look()
        if self._settings.use_echo:
            self.vehicle.echo.take(ekf, tick, aided=aided)
        ekf.core["credit"] = ekf.speed_variance < max(ekf.speed**2 / 4, UNSURE**2)
        if aided:
            stops.learn(ekf, tick, seen_standing=receiver.course.stands(ekf.time))
        self._supervise(tick)

    def _take_aids(self, tick: Tick, arrival_ns: int, aids: list[Message]) -> None:
        ekf, health = self.ekf, self._health
        for aid in aids:
            if isinstance(aid, WheelSpeed):
                self.wheels.take(
                    aid.speed, age_of(aid, ekf.time, arrival_ns, "wheel speed", health)
                )
            elif isinstance(aid, Fix) and not is_fix(aid):
                health.counts["fix_invalid"] += 1
            elif isinstance(aid, Fix | GnssVelocity):
                topic = "gps/fix" if isinstance(aid, Fix) else "gps/vel"
                self._arrivals.add(aid, ekf.time - age_of(aid, ekf.time, arrival_ns, topic, health))
            elif isinstance(aid, Mounting) and self.mount.tell(ekf, aid):
                self._start_over()
        fix, velocity = self._arrivals.due(ekf.time, ekf.x.item(FIX_DELAY))
        if fix:
            self.receiver.take_fix(ekf, tick, *fix, stopped=self.vehicle.stops.stopped)
        if velocity:
            self.receiver.take_velocity(ekf, *velocity)

    def _level(self, tick: Tick, aids: list[Message]) -> None:
        ekf = self.ekf
        for aid in aids:
            if isinstance(aid, Mounting):
                self.mount.tell(None, aid)
        self.vehicle.stops.watch(ekf, tick)
        if not self._gravity.levels(ekf, tick):
            return
        up = self._gravity.up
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
        if self.vehicle.mount is None:
            ekf.x[FIX_DELAY] = self.receiver.lag.best()
        if self._rest_bias is not None:
            ekf.x[GYRO_BIAS : GYRO_BIAS + 3] = self._rest_bias
            ekf.reopen(GYRO_BIAS, (REST_BIAS_SIGMA,) * 3)
        self.mount.begin(ekf, up, mount)
        self._audit = Audit(ekf)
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
        speed = self.receiver.course.recent_speed(ekf.time)
        ekf.set_speed(speed, 0.3 + 0.3 * speed if speed else UNKNOWN_SPEED)
        ekf.core["credit"] = 0.0
        self.receiver.confounded = False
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
        self._audit.practice = min(self._audit.practice, SETTLING)

    def _supervise(self, tick: Tick) -> None:
        """Notice when the filter's idea of the vehicle cannot be right."""
        ekf, receiver = self.ekf, self.receiver
        if self._gravity.topples(ekf, tick) or not abs(ekf.speed) < FASTEST:
            self._health.counts["realigned"] += 1
            self._health.warnings["motion"] = (
                "the IMU did not move like a wheeled vehicle, so the filter started again: "
                "fix it firmly to the body"
            )
            self.running, self._gravity, ekf.core["frozen"] = False, Gravity(), True
            return
        if receiver.confounded and self._audit.practice < PRACTISED:
            self._health.counts["realigned"] += 1
            driven = self.mount.source is Source.DRIVING
            self._begin(self._gravity.up, self.mount.first if driven else self.vehicle.mount)
            return
        troubled = receiver.troubled or self._constraints.strain > STRAINED / 2
        if self.mount.watch(
            ekf, tick, receiver.course, self.vehicle.stops.since, troubled=troubled
        ):
            self._start_over()
        elif self._constraints.strain > STRAINED:
            self._health.counts["mounting_reopened"] += 1
            self._constraints.relax()
            self.mount.forget_driving()
            ekf.widen(MOUNT_PITCH, (0.1, 0.1))
        self._audit.follow(ekf, tick, aided=receiver.aiding)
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
        if self.mount.source is Source.GUESS and self._audit.practice > 2 * SETTLING:
            self._health.warnings["forward"] = (
                "the driving has not yet shown which way the IMU faces, so odometry may be poor: "
                "take a turn, or publish its transform on /tf_static"
            )
        else:
            self._health.warnings.pop("forward", None)
        sure = ekf.covariance[MOUNT_PITCH + 1, MOUNT_PITCH + 1] < (SHIFTED / 6) ** 2
        if (
            self._audit.practice < SETTLING
            or not sure
            or self.mount.source is Source.GUESS
            or self.receiver.recoveries > 0.5
        ):
            return
        self._health.warnings.pop("moved", None)
        self._health.warnings.pop("motion", None)
        if self._anchor is not None and self._anchor[0] @ ekf.mount[0] < math.cos(SHIFTED):
            self._forget_vehicle()
        if self._anchor is None and self._audit.practice > PRACTISED:
            self._anchor = ekf.mount.copy()
        self.vehicle.note(ekf)
