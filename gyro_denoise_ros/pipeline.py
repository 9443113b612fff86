"""The whole flow, without ROS: intake, denoiser, SpeedNet, navigator."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from gyro_denoise_ros.axes import AxesFinder, axes_from
from gyro_denoise_ros.denoise.denoiser import Denoiser
from gyro_denoise_ros.health import Health
from gyro_denoise_ros.intake import Intake
from gyro_denoise_ros.navigation.aids.echo.trust import Trust, posterior
from gyro_denoise_ros.navigation.calibration import Calibration
from gyro_denoise_ros.navigation.navigator import Navigator
from gyro_denoise_ros.samples import (
    GRAVITY,
    TICK,
    Fix,
    GnssVelocity,
    Imu,
    Message,
    Mounting,
    Poses,
    RawImu,
    Speeds,
)
from gyro_denoise_ros.settings import Settings
from gyro_denoise_ros.speed.speednet import SpeedNet


@dataclass(frozen=True)
class Output:
    """What the three nodes would publish for some IMU samples."""

    denoised: Imu
    speeds: Speeds | None
    poses: Poses


class Pipeline:
    """The stages in order. However the stream is cut into batches, the result is the same."""

    def __init__(self, settings: Settings, calibration: Calibration | None = None) -> None:
        self.intake = Intake(settings)
        self.denoiser = Denoiser(settings) if settings.use_denoiser else None
        self.speednet = SpeedNet(settings) if settings.use_speednet else None
        self.navigator = Navigator(settings, calibration)
        if self.speednet and calibration:
            self.speednet.add(calibration.mounting(), proved=True)

    def add(self, aid: Message) -> None:
        """Queue an aid. It is not used before the IMU samples that arrived ahead of it."""
        self.navigator.add(aid)
        self._seed_speednet([aid])

    def sense(self, raw: RawImu, aids: Iterable[Message] = ()) -> tuple[Imu, Speeds | None]:
        """Run the stages that see the IMU alone, and so are the same with or without GNSS.

        Of `aids`, which have not been through `add`, only the mounting is used.
        """
        self._seed_speednet(aids)
        imu = self.intake.process(raw)
        if self.denoiser:
            imu = self.denoiser.process(imu)
        return imu, self.speednet.process(imu) if self.speednet else None

    def process(self, raw: RawImu) -> Output:
        """Run every stage."""
        imu, speeds = self.sense(raw)
        poses, speeds = self.navigator.process(imu, speeds)
        return Output(imu, speeds, poses)

    def health(self) -> list[Health]:
        """What each stage has to say."""
        stages = (self.intake, self.denoiser, self.speednet, self.navigator)
        return [stage.health for stage in stages if stage]

    def _seed_speednet(self, aids: Iterable[Message]) -> None:
        for aid in aids:
            if self.speednet and isinstance(aid, Mounting):
                self.speednet.add(aid)


def warm_up(settings: Settings) -> None:
    """Compile or load every kernel, by taking a second pipeline through a made-up drive."""
    pipeline = Pipeline(replace(settings, accel_unit="m/s^2", gyro_unit="rad/s", datum=()))
    stamps = 10**18 + 20_000_000 * np.arange(1400)
    noise = np.random.default_rng(0).normal(0.0, 1.0, (2, len(stamps), 3))
    unknown = np.zeros((len(stamps), 3))
    gyro, accel = 0.003 * noise[0], 0.3 * noise[1] + (0.0, 0.0, GRAVITY)
    pipeline.add(Mounting(0, 0, (0.0, 0.0, 0.0, 1.0)))
    for count, stamp in enumerate(stamps[::10].tolist()):
        pipeline.add(Fix(stamp, stamp, 0.0, 10 + 1.8e-5 * count, 0.0, (0.01, 0.01, 0.01)))
        pipeline.add(GnssVelocity(stamp, stamp, (10.02, 0.0, 0.0)))
    pipeline.process(RawImu(stamps, stamps, gyro, accel, unknown, unknown))
    # What that drive did not reach: an aid's yaw, a trusted echo, and the search for axes.
    pipeline.navigator.fusion.filter.turned_before(0.0)
    trust, scores = Trust(), np.zeros(3)
    trust.examine(0, scores, 0.0, 1.0)
    posterior(trust.likelihood(0, scores), 0.0, 1.0, 1.0)
    finder = AxesFinder()
    finder.update(accel[0], gyro[0], TICK, 1.0, 0.0)
    if not finder.knows_forward:
        axes_from(accel[0], finder.rotation()[0])
