"""Publishes recorded messages at their own pace, with `/clock`."""

import time
from collections.abc import Iterable
from typing import Any

from rclpy.node import Node
from rosgraph_msgs.msg import Clock

from gyro_denoise_ros.inputs import IMU, INPUTS, TF
from gyro_denoise_ros.messages.decode import stamp_of
from gyro_denoise_ros.nodes.common import qos
from gyro_denoise_ros.nodes.common.process import message_type, wait_until
from gyro_denoise_ros.nodes.common.timing import time_message
from gyro_denoise_ros.nodes.split import links
from gyro_denoise_ros.nodes.trial.pacer import Pacer
from gyro_denoise_ros.recordings.inputs import Sent

CLOCK_PERIOD_NS = 10_000_000
LONGEST_PAUSE = 30.0
"""Seconds of the recording: a longer silence, or a leap of its clock, is cut to this."""
LONGEST_BURST = 0.05
"""Seconds of real time: a longer stall of this process is not made up for."""
SETTLING = 1.0
"""Seconds for the subscribers to find us once we have found them, and to take the last message."""


class Player:
    """The drivers of a robot, played from a recording on the standard input topics."""

    def __init__(self, node: Node, *, paced: bool = False) -> None:
        """If `paced`, it slows down to what the filter keeps up with, as no driver would."""
        self._node = node
        self._pacer = Pacer(node.get_namespace()) if paced else None
        self.publishers = {"imu/data_raw": self._publisher("imu/data_raw", IMU)}
        self.publishers["tf_static"] = node.create_publisher(
            message_type(TF), "/tf_static", qos.LATCHED
        )
        self._clock = node.create_publisher(Clock, "/clock", qos.OUTPUT)
        # Inputs that share an option may be remapped to one name, so only the first is played.
        for each in {each.option: each for each in reversed(INPUTS)}.values():
            self.publishers[each.topic] = self._publisher(each.topic, each.types[0])

    def wait_for_nodes(self, seconds: float) -> bool:
        """Wait until the nodes have subscribed, or give up."""
        if not wait_until(self._heard, seconds):
            return False
        time.sleep(SETTLING)
        return True

    def play(self, messages: Iterable[Sent], rate: float) -> int:
        """Publish at `rate` times the recorded pace. Gives the number of IMU samples sent."""
        due, previous, told, samples = time.monotonic(), None, 0, 0
        for topic, _, arrival, payload in messages:
            pause = 0.0 if previous is None else (arrival - previous) * 1e-9
            previous, now = arrival, time.monotonic()
            due = max(due + min(max(pause, 0.0), LONGEST_PAUSE) / rate, now - LONGEST_BURST)
            if due > now:
                time.sleep(due - now)
            if abs(arrival - told) >= CLOCK_PERIOD_NS:
                told = arrival
                self._clock.publish(Clock(clock=time_message(arrival)))
                if self._pacer:
                    self._pacer.sent(None)
            self.publishers[topic].publish(payload)
            samples += topic == "imu/data_raw"
            if self._pacer:
                self._pacer.sent(stamp_of(payload) if topic == "imu/data_raw" else None)
        return samples

    def _publisher(self, topic: str, kind: str) -> Any:
        return self._node.create_publisher(message_type(kind), topic, qos.OUTPUT)

    def _heard(self) -> bool:
        """In processes of their own, the speednet and ekf nodes also take the raw IMU."""
        node = self._node
        speednets, filters = map(node.count_publishers, (links.ROWS, links.ADAPTED_ROWS))
        readers = node.get_subscriptions_info_by_topic("imu/data_raw")
        return (
            len({(each.node_namespace, each.node_name) for each in readers}) > speednets + filters
            and node.count_subscribers("set_pose") > 0
            and speednets >= bool(node.count_subscribers(links.ROWS))
        )
