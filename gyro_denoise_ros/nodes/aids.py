"""The ekf node's optional inputs: GNSS, wheels and static transforms."""

from collections.abc import Callable, Mapping
from typing import Any

from geometry_msgs.msg import TwistStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import NavSatFix
from tf2_msgs.msg import TFMessage

from gyro_denoise_ros.health import Health
from gyro_denoise_ros.messages import decode
from gyro_denoise_ros.messages.frames import StaticFrames
from gyro_denoise_ros.nodes import qos
from gyro_denoise_ros.nodes.diagnostics import Watch
from gyro_denoise_ros.nodes.stage import StageNode, received_ns
from gyro_denoise_ros.samples import Aid

TIMEOUT = 3.0

_Decoder = Callable[[Any, int], Aid]
_TOPICS: dict[str, tuple[Any, _Decoder]] = {
    "gps/fix": (NavSatFix, decode.decode_fix),
    "gps/vel": (TwistStamped, decode.decode_gnss_velocity),
    "wheel/twist": (TwistStamped, decode.decode_wheel_speed),
    "wheel/odom": (Odometry, decode.decode_wheel_speed),
}


class Aids:
    """Passes each aid to `add`, but not while the IMU is silent, when they could only pile up."""

    def __init__(self, node: StageNode, add: Callable[[Aid], None]) -> None:
        self._node, self._add = node, add
        self._frames = StaticFrames(node.settings.base_link_frame)
        self._watches = {
            topic: self._subscribe(topic, *how)
            for topic, how in _TOPICS.items()
            if node.settings.use_wheels or not topic.startswith("wheel/")
        }
        node.create_subscription(TFMessage, "/tf_static", self._on_transforms, qos.LATCHED)

    def set_imu_frame(self, frame: str, arrival_ns: int) -> None:
        self._frames.imu_frame = frame
        self._tell_mounting(arrival_ns)

    def describe(self, now: Health) -> dict[str, object]:
        """Warn of an aid that has stopped, and of GNSS that never came. Gives the counts."""
        for topic, watch in self._watches.items():
            if (watch.count or topic == "gps/fix") and (silence := watch.silence()):
                now.warnings[topic] = silence
        return {f"{topic} messages": watch.count for topic, watch in self._watches.items()}

    def _subscribe(self, topic: str, kind: Any, decoder: _Decoder) -> Watch:
        node = self._node
        watch = node.watch(topic, TIMEOUT)

        def on_message(message: Any, info: Mapping[str, Any]) -> None:
            watch.heard()
            if not node.active or node.source.seconds() > max(
                TIMEOUT, node.settings.sensor_timeout
            ):
                return
            arrival = node.arrivals.of(received_ns(info))
            self._add(decoder(message, arrival))
            if kind is NavSatFix and message.header.frame_id != self._frames.antenna_frame:
                self._frames.antenna_frame = message.header.frame_id
                node.encoder.antenna_frame = message.header.frame_id.lstrip("/")
                self._tell_mounting(arrival)

        node.create_subscription(kind, topic, on_message, qos.INPUT)
        return watch

    def _on_transforms(self, message: TFMessage, info: Mapping[str, Any]) -> None:
        self._frames.add(message.transforms)
        self._tell_mounting(self._node.arrivals.of(received_ns(info)))

    def _tell_mounting(self, arrival_ns: int) -> None:
        if mounting := self._frames.news(arrival_ns):
            self._add(mounting)
