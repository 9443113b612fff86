"""The ekf node's optional inputs, from the table of inputs, and the static transforms."""

from collections.abc import Callable
from typing import Any

from tf2_msgs.msg import TFMessage

from gyro_denoise_ros.health import Health
from gyro_denoise_ros.inputs import FIX, INPUTS, Input
from gyro_denoise_ros.messages.frames import StaticFrames
from gyro_denoise_ros.nodes.common import qos
from gyro_denoise_ros.nodes.common.process import message_type
from gyro_denoise_ros.nodes.common.stage import StageNode
from gyro_denoise_ros.nodes.common.timing import with_receipt
from gyro_denoise_ros.samples import Message

TIMEOUT = 3.0
MATCH_PERIOD = 0.5
"""Seconds between checks of the type in which a topic that has yet to arrive is published."""


class Aids:
    """Passes each aid to `add`, but not while the IMU is silent, when they could only pile up."""

    def __init__(self, node: StageNode, add: Callable[[Message], None]) -> None:
        self._node, self._add = node, add
        self._frames = StaticFrames(node.settings.base_link_frame)
        by_name: dict[str, list[Input]] = {}
        for each in INPUTS:
            if not each.switch or getattr(node.settings, each.switch):
                by_name.setdefault(node.resolve_topic_name(each.topic), []).append(each)
        topics = [_Topic(node, inputs, self._on_message) for inputs in by_name.values()]
        self._topics = {topic.name: topic for topic in topics}
        node.every(MATCH_PERIOD, lambda: [topic.match_type() for topic in topics])
        node.create_subscription(
            TFMessage, "/tf_static", with_receipt(self._on_transforms), qos.LATCHED
        )

    def set_imu_frame(self, frame: str, arrival_ns: int) -> None:
        self._frames.imu_frame = frame
        self._tell_mounting(arrival_ns)

    def describe(self, now: Health) -> dict[str, object]:
        """Warn of an aid that has stopped, and of GNSS that never came. Gives the counts."""
        counts = {name: topic.watch.count for name, topic in self._topics.items()}
        for name, topic in self._topics.items():
            expected = counts[name] or (name == "gps/fix" and not counts.get("pose"))
            if problem := topic.wrong_type or (topic.watch.silence() if expected else ""):
                now.warnings[name] = problem
        return {f"{name} messages": count for name, count in counts.items()}

    def _on_message(self, source: Input, message: Any, received: int) -> None:
        node = self._node
        if not node.active or node.source.seconds() > max(TIMEOUT, node.settings.sensor_timeout):
            return
        arrival = node.timing.arrival_ns(received)
        if FIX in source.types and message.header.frame_id != self._frames.antenna_frame:
            self._frames.antenna_frame = message.header.frame_id
            node.encoder.antenna_frame = message.header.frame_id.lstrip("/")
            self._tell_mounting(arrival)
        self._add(source.decode(message, arrival))

    def _on_transforms(self, message: TFMessage, received: int) -> None:
        self._frames.add(message.transforms)
        self._tell_mounting(self._node.timing.arrival_ns(received))

    def _tell_mounting(self, arrival_ns: int) -> None:
        if mounting := self._frames.news(arrival_ns):
            self._add(mounting)


class _Topic:
    """A subscription in the type that is published. Inputs remapped to one name share it."""

    def __init__(
        self, node: StageNode, inputs: list[Input], take: Callable[[Input, Any, int], None]
    ) -> None:
        self._node, self._take = node, take
        self._inputs = {kind: each for each in inputs for kind in each.types}
        self.name = inputs[0].topic
        self.watch = node.watch(self.name, TIMEOUT)
        if inputs[0].switch:
            self.watch.remedy = f"start its publisher, remap it, or set {inputs[0].switch} to false"
        self.wrong_type = ""
        """Why the topic is of no use, or nothing."""
        self._kind = inputs[0].types[0]
        self._subscription = self._subscribe()

    def match_type(self) -> None:
        self.wrong_type = ""
        if not self._subscription:
            self._subscription = self._subscribe()
        if self.watch.count or self._subscription.get_publisher_count():
            return
        for publisher in self._node.get_publishers_info_by_topic(self.watch.topic)[:1]:
            if (offered := publisher.topic_type) not in self._inputs:
                given, *wanted = (kind.rpartition("/")[2] for kind in (offered, *self._inputs))
                self.wrong_type = (
                    f"{self.watch.topic} is a {given}, "
                    f"but must be a {' or '.join(wanted)}: remap it"
                )
            elif offered != self._kind:
                # Fast DDS refuses the new type until the executor lets go: by the next check.
                self._node.destroy_subscription(self._subscription)
                self._kind, self._subscription = offered, None

    def _subscribe(self) -> Any:
        callback = with_receipt(self._on_message)
        return self._node.create_subscription(
            message_type(self._kind), self.name, callback, qos.INPUT
        )

    def _on_message(self, message: Any, received: int) -> None:
        self.watch.heard()
        self._take(self._inputs[self._kind], message, received)
