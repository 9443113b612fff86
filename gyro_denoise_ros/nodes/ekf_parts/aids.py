"""The ekf node's optional inputs: GNSS, wheels and static transforms."""

from collections.abc import Callable
from typing import Any

from geometry_msgs.msg import TwistStamped, TwistWithCovarianceStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import NavSatFix
from tf2_msgs.msg import TFMessage

from gyro_denoise_ros.health import Health
from gyro_denoise_ros.messages import decode
from gyro_denoise_ros.messages.frames import StaticFrames
from gyro_denoise_ros.nodes.common import qos
from gyro_denoise_ros.nodes.common.stage import StageNode
from gyro_denoise_ros.nodes.common.timing import with_receipt
from gyro_denoise_ros.samples import Message

TIMEOUT = 3.0

_TWISTS = (TwistStamped, TwistWithCovarianceStamped)
_TOPICS: dict[str, tuple[tuple[Any, ...], Callable[[Any, int], Message]]] = {
    "gps/fix": ((NavSatFix,), decode.decode_fix),
    "gps/vel": (_TWISTS, decode.decode_gnss_velocity),
    "wheel/twist": (_TWISTS, decode.decode_wheel_speed),
    "wheel/odom": ((Odometry,), decode.decode_wheel_speed),
}
"""The types that each topic may have, the usual one first."""


class Aids:
    """Passes each aid to `add`, but not while the IMU is silent, when they could only pile up."""

    def __init__(self, node: StageNode, add: Callable[[Message], None]) -> None:
        self._node, self._add = node, add
        self._frames = StaticFrames(node.settings.base_link_frame)
        topics = [name for name in _TOPICS if node.settings.use_wheels or "wheel/" not in name]
        self._watches = {topic: node.watch(topic, TIMEOUT) for topic in topics}
        self._subscriptions = {
            topic: self._subscribe(topic, _TOPICS[topic][0][0]) for topic in topics
        }
        node.create_subscription(
            TFMessage, "/tf_static", with_receipt(self._on_transforms), qos.LATCHED
        )

    def set_imu_frame(self, frame: str, arrival_ns: int) -> None:
        self._frames.imu_frame = frame
        self._tell_mounting(arrival_ns)

    def describe(self, now: Health) -> dict[str, object]:
        """Warn of an aid that has stopped, and of GNSS that never came. Gives the counts."""
        for topic, watch in self._watches.items():
            problem = watch.silence() if watch.count or topic == "gps/fix" else ""
            if not watch.count:
                problem = self._match_type(topic) or problem
            if problem:
                now.warnings[topic] = problem
        return {f"{topic} messages": watch.count for topic, watch in self._watches.items()}

    def _match_type(self, topic: str) -> str:
        """Subscribe with the type that the topic is published in, or say that it is no use."""
        node, name = self._node, self._watches[topic].topic
        subscription = self._subscriptions.get(topic)
        if subscription and subscription.get_publisher_count():
            return ""
        kinds = {kind.__name__: kind for kind in _TOPICS[topic][0]}
        for publisher in node.get_publishers_info_by_topic(name):
            offered = publisher.topic_type.rpartition("/")[2]
            if offered not in kinds:
                return f"{name} is a {offered}, but must be a {' or '.join(kinds)}: remap it"
            if not subscription:
                self._subscriptions[topic] = self._subscribe(topic, kinds[offered])
            elif kinds[offered] is not subscription.msg_type:
                # Fast DDS refuses the new type until the executor lets go: by the next report.
                node.destroy_subscription(self._subscriptions.pop(topic))
            break
        return ""

    def _subscribe(self, topic: str, kind: Any) -> Any:
        node, watch, decoder = self._node, self._watches[topic], _TOPICS[topic][1]
        patience = max(TIMEOUT, node.settings.sensor_timeout)

        def on_message(message: Any, received: int) -> None:
            watch.heard()
            if not node.active or node.source.seconds() > patience:
                return
            arrival = node.timing.arrival_ns(received)
            if kind is NavSatFix and message.header.frame_id != self._frames.antenna_frame:
                self._frames.antenna_frame = message.header.frame_id
                node.encoder.antenna_frame = message.header.frame_id.lstrip("/")
                self._tell_mounting(arrival)
            self._add(decoder(message, arrival))

        return node.create_subscription(kind, topic, with_receipt(on_message), qos.INPUT)

    def _on_transforms(self, message: TFMessage, received: int) -> None:
        self._frames.add(message.transforms)
        self._tell_mounting(self._node.timing.arrival_ns(received))

    def _tell_mounting(self, arrival_ns: int) -> None:
        if mounting := self._frames.news(arrival_ns):
            self._add(mounting)
