"""The two ends of the exchange of SpeedNet's rows between the speednet and ekf nodes."""

import time
from collections.abc import Callable
from typing import Generic

import numpy as np
from sensor_msgs.msg import PointCloud2

from gyro_denoise_ros.health import Health
from gyro_denoise_ros.nodes.common import qos
from gyro_denoise_ros.nodes.common.stage import StageNode
from gyro_denoise_ros.nodes.split import links
from gyro_denoise_ros.nodes.split.denoised import DenoisedFeed
from gyro_denoise_ros.nodes.split.merging import B, RowWait
from gyro_denoise_ros.samples import Flags, Imu, Speeds

WAIT_SHARE = 0.2
"""Of `sensor_timeout`: the longest wait for the other node's row."""


class _End(Generic[B]):
    """Sends rows on one topic, and pairs its own items with the rows that come on the other."""

    def __init__(
        self, node: StageNode, sends: str, receives: str, expects_row: Callable[[B], Flags]
    ) -> None:
        self._node = node
        timeout, used = node.settings.sensor_timeout, node.settings.use_speednet
        self._wait = RowWait(expects_row, int(WAIT_SHARE * timeout * 1e9), waits=used)
        self._watch = node.watch(receives, timeout)
        self._publisher = qos.publisher(node, PointCloud2, sends, qos.OUTPUT)
        if used:
            node.subscribe(receives, ["sensor_msgs/msg/PointCloud2"], self._on_row)
        node.every(timeout, lambda: self._release(time.time_ns()))

    def _paired(self, items: B, rows: Speeds | None) -> None:
        raise NotImplementedError

    def _send(self, speeds: Speeds) -> None:
        links.publish_rows(self._publisher, speeds, self._node.settings.base_link_frame)

    def _add(self, items: B, now_ns: int) -> None:
        self._wait.add(items)
        self._release(now_ns)

    def _on_row(self, message: PointCloud2, received: int) -> None:
        if row := links.row_from(message):
            self._watch.heard()
            self._wait.add_row(row)
            self._release(received)

    def _release(self, now_ns: int) -> None:
        if released := self._wait.release(now_ns):
            self._paired(*released)


class FilterEnd(_End[Imu]):
    """Gives `take` what it would get in one process, and sends back the rows that it adapted."""

    def __init__(
        self, node: StageNode, take: Callable[[Imu, Speeds | None], Speeds | None]
    ) -> None:
        super().__init__(node, links.ADAPTED_ROWS, links.ROWS, lambda imu: imu.closes_tick)
        self._take = take
        self._feed = DenoisedFeed(node, self._add)

    def describe(self, now: Health) -> Health:
        """As `DenoisedFeed.describe`."""
        if self._node.settings.use_speednet and (silence := self._watch.silence()):
            now.warnings["speednet"] = f"going on without SpeedNet, as {silence}"
        return self._feed.describe(now)

    def _paired(self, items: Imu, rows: Speeds | None) -> None:
        if adapted := self._take(items, rows):
            self._send(adapted)


class SpeedNetEnd(_End[Speeds]):
    """Gives `publish` each row once: as adapted, or as it was if the ekf node is silent."""

    def __init__(self, node: StageNode, publish: Callable[[Speeds], None]) -> None:
        super().__init__(node, links.ROWS, links.ADAPTED_ROWS, lambda own: np.ones(len(own), bool))
        self._publish = publish

    def send(self, speeds: Speeds) -> None:
        self._send(speeds)
        self._wait.waits &= self._publisher.get_subscription_count() > 0
        self._add(speeds, time.time_ns())

    def _paired(self, items: Speeds, rows: Speeds | None) -> None:
        both = Speeds.join([rows, items]) if rows else items
        stamps = both.stamp_ns.tolist()
        self._publish(both[np.array([stamps.index(stamp) for stamp in items.stamp_ns.tolist()])])
