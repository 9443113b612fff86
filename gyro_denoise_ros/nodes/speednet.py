"""The speednet node: `imu/data_denoised` (or else `imu/data_raw`) in, `speednet/*` out."""

from tf2_msgs.msg import TFMessage

from gyro_denoise_ros.health import Health
from gyro_denoise_ros.messages.encode import SPEED_TYPES
from gyro_denoise_ros.messages.frames import StaticFrames
from gyro_denoise_ros.nodes.common import qos
from gyro_denoise_ros.nodes.common.stage import StageNode
from gyro_denoise_ros.nodes.ekf import EkfNode
from gyro_denoise_ros.nodes.ekf_parts.calibration_file import CalibrationFile
from gyro_denoise_ros.nodes.split.denoised import DenoisedFeed
from gyro_denoise_ros.nodes.split.exchange import SpeedNetEnd
from gyro_denoise_ros.samples import Imu, Speeds
from gyro_denoise_ros.speed.speednet import SpeedNet


class SpeedNetNode(StageNode):
    """Publishes SpeedNet's outputs as the ekf node has adapted them to this vehicle, if it runs.

    Given the `ekf` node of its own process, it is fed by `take` and hands its rows over directly.
    """

    def __init__(self, ekf: EkfNode | None = None) -> None:
        super().__init__("speednet", "imu/data_denoised", SPEED_TYPES, ekf)
        self._ekf = ekf
        self._network = SpeedNet(self.settings) if self.settings.use_speednet else None
        self._frames = StaticFrames(self.settings.base_link_frame, self.settings.frame_prefix)
        file = self.settings.calibration_file
        if self._network and file and (calibration := CalibrationFile(file).load()):
            self._network.add(calibration.mounting(), proved=True)

    def start(self) -> None:
        qos.subscribe(self, TFMessage, "/tf_static", self._on_transforms, qos.LATCHED)
        if not self._ekf:
            self._exchange = SpeedNetEnd(self, self._publish_speeds)
            self._feed = DenoisedFeed(self, lambda imu, _: self.take(imu))
        super().start()

    def set_imu_frame(self, frame: str, arrival_ns: int) -> None:
        super().set_imu_frame(frame, arrival_ns)
        self._frames.imu_frame = frame
        self._seed_axes(arrival_ns)

    def take(self, imu: Imu) -> None:
        """Run the network on denoised samples, and pass its rows to the filter."""
        self.source.heard(len(imu))
        speeds = self._network.process(imu) if self._network and self.active else None
        if self._ekf:
            if speeds := self._ekf.take(imu, speeds) or speeds:
                self._publish_speeds(speeds)
        elif speeds:
            self._exchange.send(speeds)

    def describe(self, now: Health) -> tuple[list[Health], dict[str, object]]:
        healths = [] if self._ekf else [self._feed.describe(now)]
        if not self._network:
            return healths, {"model": "off"}
        model = self.settings.speednet_model or "shipped"
        return [*healths, self._network.health], {"model": model}

    def _on_transforms(self, message: TFMessage) -> None:
        self._frames.add(message.transforms)
        self._seed_axes(0)

    def _seed_axes(self, arrival_ns: int) -> None:
        if self._network and (mounting := self._frames.news(arrival_ns)):
            self._network.add(mounting)

    def _publish_speeds(self, speeds: Speeds) -> None:
        self.publish(self.encoder.speeds(speeds))
