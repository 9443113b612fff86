"""The ekf node's inputs from a denoiser and a SpeedNet in other processes."""

import time
from collections import deque
from collections.abc import Callable

from geometry_msgs.msg import Vector3Stamped
from sensor_msgs.msg import PointCloud2

from gyro_denoise_ros.health import Health
from gyro_denoise_ros.intake import Intake
from gyro_denoise_ros.messages.decode import stamp_ns
from gyro_denoise_ros.nodes.common import qos
from gyro_denoise_ros.nodes.common.feed import ImuFeed, Sample, decoded
from gyro_denoise_ros.nodes.common.stage import StageNode
from gyro_denoise_ros.nodes.common.timing import with_receipt
from gyro_denoise_ros.nodes.split import links
from gyro_denoise_ros.nodes.split.merging import Bypass, Hold
from gyro_denoise_ros.samples import Imu, Speeds
from gyro_denoise_ros.settings import Settings

HOLD_SHARE = 0.2
"""Of `sensor_timeout`: the longest wait for a SpeedNet row."""


class Upstream:
    """Gives `take` what it would be given in one process, for as long as both nodes answer."""

    def __init__(self, node: StageNode, take: Callable[[Imu, Speeds | None], object]) -> None:
        self._node, self._take = node, take
        timeout = node.settings.sensor_timeout
        self._intake, self._raw_intake = Intake(Settings()), Intake(node.settings)
        self._bypass = Bypass(int(timeout * 1e9))
        self._hold = Hold(int(HOLD_SHARE * timeout * 1e9), waits=node.settings.use_speednet)
        self._speednet = node.watch(links.ROWS, timeout)
        self._biases: deque[tuple[int, tuple[float, float, float]]] = deque(maxlen=qos.INPUT.depth)
        self._bias = (0.0, 0.0, 0.0)
        self._raw_feed = ImuFeed(node, "imu/data_raw", self._on_raw)
        ImuFeed(node, "imu/data_denoised", self._on_denoised)
        node.create_subscription(Vector3Stamped, links.BIAS, self._on_bias, qos.INPUT)
        if node.settings.use_speednet:
            node.create_subscription(PointCloud2, links.ROWS, with_receipt(self._on_row), qos.INPUT)
        node.every(timeout, lambda: self._release(time.time_ns()))

    def describe(self, now: Health) -> list[Health]:
        """As `StageNode.describe`."""
        if self._node.settings.use_speednet and (silence := self._speednet.silence()):
            now.warnings["speednet"] = f"going on without SpeedNet, as {silence}"
        if not self._bypass.in_use:
            return [self._intake.health]
        raw = self._node.resolve_topic_name("imu/data_raw")
        now.warnings["denoiser"] = f"using {raw}, as {self._node.source.topic} is silent"
        return [self._raw_intake.health]

    def _on_raw(self, samples: list[Sample]) -> None:
        if due := [each for sample in samples for each in self._bypass.raw(sample)]:
            in_si_units = self._raw_intake.process(decoded(due))
            self._add(self._intake.process(in_si_units), due[-1])

    def _on_denoised(self, samples: list[Sample]) -> None:
        self._raw_feed.hand_over()
        if fresh := [twin for sample in samples if (twin := self._bypass.denoised(sample))]:
            imu = self._intake.process(decoded(fresh))
            for row, stamp in enumerate(imu.stamp_ns.tolist()):
                while self._biases and not 0 < self._biases[0][0] - stamp < 60_000_000_000:
                    self._bias = self._biases.popleft()[1]
                imu.removed_bias[row] = self._bias
            imu.measured_gyro += imu.removed_bias
            self._add(imu, fresh[-1])

    def _on_bias(self, message: Vector3Stamped) -> None:
        bias = message.vector
        self._biases.append((stamp_ns(message), (bias.x, bias.y, bias.z)))

    def _on_row(self, message: PointCloud2, received: int) -> None:
        if row := links.row_from(message):
            self._speednet.heard()
            self._hold.add_row(row)
            self._release(received)

    def _add(self, imu: Imu, newest: Sample) -> None:
        self._hold.add_samples(imu)
        self._release(newest.received_ns)

    def _release(self, now_ns: int) -> None:
        if released := self._hold.release(now_ns):
            self._take(*released)
