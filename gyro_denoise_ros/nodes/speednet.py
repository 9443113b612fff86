"""The speednet node: `imu/data_denoised` in, `speednet/*` out."""

import numpy as np
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Float64MultiArray

from gyro_denoise_ros.health import Health
from gyro_denoise_ros.intake import Intake
from gyro_denoise_ros.messages.encode import SPEED_TYPES
from gyro_denoise_ros.nodes.common import qos
from gyro_denoise_ros.nodes.common.feed import ImuFeed, Sample, decoded
from gyro_denoise_ros.nodes.common.stage import StageNode
from gyro_denoise_ros.nodes.ekf import EkfNode
from gyro_denoise_ros.nodes.split import links
from gyro_denoise_ros.samples import Floats, Imu, Speeds
from gyro_denoise_ros.settings import Settings
from gyro_denoise_ros.speed.adaptation import adapt
from gyro_denoise_ros.speed.speednet import SpeedNet


class SpeedNetNode(StageNode):
    """Publishes SpeedNet's outputs as the ekf node has adapted them to this vehicle, if it runs.

    Given the `ekf` node of its own process, it is fed by `take` and hands its rows over directly.
    """

    def __init__(self, ekf: EkfNode | None = None) -> None:
        super().__init__("speednet", "imu/data_denoised", SPEED_TYPES, ekf)
        self._ekf = ekf
        self._intake = Intake(Settings())
        self._network = SpeedNet(self.settings) if self.settings.use_speednet else None
        self._adaptation: Floats | None = None

    def start(self) -> None:
        if not self._ekf:
            self._rows = self.create_publisher(PointCloud2, links.ROWS, qos.OUTPUT)
            self.create_subscription(
                Float64MultiArray, links.ADAPTATION, self._on_adaptation, qos.COMMAND
            )
            ImuFeed(self, "imu/data_denoised", self._on_samples)
        super().start()

    def take(self, imu: Imu) -> None:
        """Run the network on denoised samples, and pass its rows to the filter."""
        self.source.heard(len(imu))
        speeds = self._network.process(imu) if self._network and self.active else None
        if self._ekf:
            adapted = self._ekf.take(imu, speeds)
        else:
            adapted = self._send(speeds) if speeds else None
        if speeds:
            self.publish(self.encoder.speeds(adapted or speeds))

    def describe(self, now: Health) -> tuple[list[Health], dict[str, object]]:
        parts = (self._intake, self._network)
        model = (self.settings.speednet_model or "shipped") if self._network else "off"
        return [part.health for part in parts if part], {"model": model}

    def _on_samples(self, samples: list[Sample]) -> None:
        self.take(self._intake.process(decoded(samples)))

    def _on_adaptation(self, message: Float64MultiArray) -> None:
        self._adaptation = np.array(message.data)

    def _send(self, speeds: Speeds) -> Speeds | None:
        for row in range(len(speeds)):
            self._rows.publish(links.row_message(speeds, row, self.settings.base_link_frame))
        return None if self._adaptation is None else adapt(self._adaptation, speeds)
