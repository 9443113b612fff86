"""The denoiser node: `imu/data_raw` in, `imu/data_denoised` out."""

from gyro_denoise_ros.denoise.denoiser import Denoiser
from gyro_denoise_ros.health import Health
from gyro_denoise_ros.intake import Intake
from gyro_denoise_ros.messages.encode import IMU_TYPES
from gyro_denoise_ros.nodes.common.feed import ImuFeed, Sample, decoded
from gyro_denoise_ros.nodes.common.stage import StageNode
from gyro_denoise_ros.nodes.speednet import SpeedNetNode


class DenoiserNode(StageNode):
    """Given the `speednet` node of its own process, it hands the samples over directly."""

    def __init__(self, speednet: SpeedNetNode | None = None) -> None:
        super().__init__("denoiser", "imu/data_raw", IMU_TYPES, speednet)
        self._speednet = speednet
        self._intake = Intake(self.settings, needs_gravity=speednet is not None)
        self._denoiser = Denoiser(self.settings) if self.settings.use_denoiser else None

    def start(self) -> None:
        ImuFeed(self, "imu/data_raw", self._on_samples)
        super().start()

    def describe(self, now: Health) -> tuple[list[Health], dict[str, object]]:
        parts = (self._intake, self._denoiser)
        model = self.settings.model if self._denoiser else "off"
        return [part.health for part in parts if part], {"model": model}

    def _on_samples(self, samples: list[Sample]) -> None:
        self.source.heard(len(samples))
        imu = self._intake.process(decoded(samples))
        if not len(imu):
            return
        if self._denoiser:
            imu = self._denoiser.process(imu)
        if self._speednet:
            self._speednet.take(imu)
        if self.is_wanted("imu/data_denoised"):
            originals = {sample.arrival_ns: sample.payload for sample in samples}
            self.publish(self.encoder.imu(imu, originals))
