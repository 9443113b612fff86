"""The denoiser node: `imu/data_raw` in, `imu/data_denoised` out."""

from geometry_msgs.msg import Vector3Stamped

from gyro_denoise_ros.denoise.denoiser import Denoiser
from gyro_denoise_ros.health import Health
from gyro_denoise_ros.intake import Intake
from gyro_denoise_ros.messages.encode import IMU_TYPES
from gyro_denoise_ros.nodes.common import qos
from gyro_denoise_ros.nodes.common.feed import ImuFeed, Sample, decoded
from gyro_denoise_ros.nodes.common.stage import StageNode
from gyro_denoise_ros.nodes.speednet import SpeedNetNode
from gyro_denoise_ros.nodes.split import links
from gyro_denoise_ros.samples import Imu


class DenoiserNode(StageNode):
    """Given the `speednet` node of its own process, it hands the samples over directly."""

    def __init__(self, speednet: SpeedNetNode | None = None) -> None:
        super().__init__("denoiser", "imu/data_raw", IMU_TYPES, speednet)
        self._speednet = speednet
        self._intake = Intake(self.settings)
        self._denoiser = Denoiser(self.settings) if self.settings.use_denoiser else None
        self._bias_publisher = self.create_publisher(Vector3Stamped, links.BIAS, qos.OUTPUT)
        self._bias = [0.0, 0.0, 0.0]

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
        else:
            self._publish_bias(imu)
        if self.is_wanted("imu/data_denoised"):
            originals = {sample.arrival_ns: sample.payload for sample in samples}
            self.publish(self.encoder.imu(imu, originals))

    def _publish_bias(self, imu: Imu) -> None:
        """Ahead of its samples: at each change, and at each tick for an ekf that joins late."""
        for stamp, bias, closes_tick in zip(
            imu.stamp_ns.tolist(), imu.removed_bias.tolist(), imu.closes_tick.tolist(), strict=True
        ):
            if closes_tick or bias != self._bias:
                self._bias = bias
                self._bias_publisher.publish(
                    links.bias_message(stamp, self.encoder.imu_frame, bias)
                )
