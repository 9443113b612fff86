"""The ekf node's optional inputs, from the table of inputs, and the static transforms."""

import time
from collections.abc import Callable
from typing import Any

from tf2_msgs.msg import TFMessage

from gyro_denoise_ros.health import Health
from gyro_denoise_ros.inputs import FIX, INPUTS, Input
from gyro_denoise_ros.messages.frames import StaticFrames
from gyro_denoise_ros.nodes.common import qos
from gyro_denoise_ros.nodes.common.stage import BEHIND_SECONDS, StageNode
from gyro_denoise_ros.samples import Message

TIMEOUT = 3.0


class Aids:
    """Passes each aid to `add`, but not while the IMU is silent, when they could only pile up."""

    def __init__(self, node: StageNode, add: Callable[[Message], None]) -> None:
        self._node, self._add = node, add
        settings = node.settings
        self.frames = StaticFrames(
            settings.base_link_frame,
            settings.frame_prefix,
            (settings.odom_frame, settings.map_frame),
        )
        by_name: dict[str, list[Input]] = {}
        for each in INPUTS:
            if not each.switch or getattr(settings, each.switch):
                by_name.setdefault(node.resolve_topic_name(each.topic), []).append(each)
        topics = [_Topic(node, inputs, self._on_message) for inputs in by_name.values()]
        self._topics = {topic.name: topic for topic in topics}
        qos.subscribe(node, TFMessage, "/tf_static", self._on_transforms, qos.LATCHED)

    def set_imu_frame(self, frame: str, arrival_ns: int) -> None:
        self.frames.imu_frame = frame
        self._tell_mounting(arrival_ns)

    def describe(self, now: Health, *, stopped: bool) -> dict[str, object]:
        """Warn of an aid that has stopped, and of GNSS that never came. Gives the counts."""
        poses = self._topics.get("pose")
        if poses and stopped:  # AMCL and SLAM publish only as the robot moves.
            poses.watch.heard(0)
        counts = {name: topic.watch.count for name, topic in self._topics.items()}
        has_poses = counts.get("pose")
        for name, topic in self._topics.items():
            expected = counts[name] or (name == "gps/fix" and not has_poses)
            silence = topic.watch.silence() if expected else ""
            if problem := topic.subscriber.wrong_type or silence:
                now.warnings[name] = problem
        return {f"{name} messages": count for name, count in counts.items()}

    def _on_message(self, source: Input, message: Any, received: int) -> None:
        node = self._node
        # In a backlog, the IMU only seems silent: its samples are in the queue too.
        silence = node.source.seconds() > max(TIMEOUT, node.settings.sensor_timeout)
        if not node.active or (silence and time.time_ns() - received < BEHIND_SECONDS * 1e9):
            return
        arrival = node.timing.arrival_ns(received)
        if FIX in source.types and message.header.frame_id != self.frames.antenna_frame:
            self.frames.antenna_frame = message.header.frame_id
            node.encoder.antenna_frame = message.header.frame_id.lstrip("/")
            self._tell_mounting(arrival)
        self._add(source.decode(message, arrival))

    def _on_transforms(self, message: TFMessage) -> None:
        self.frames.add(message.transforms)
        self._node.encoder.root = self.frames.root()
        self._tell_mounting(self._node.timing.next_arrival_ns())

    def _tell_mounting(self, arrival_ns: int) -> None:
        if mounting := self.frames.news(arrival_ns):
            self._add(mounting)


class _Topic:
    """One subscription, which inputs that are remapped to one name share."""

    def __init__(
        self, node: StageNode, inputs: list[Input], take: Callable[[Input, Any, int], None]
    ) -> None:
        self._take = take
        self._inputs: dict[str, list[Input]] = {}
        for each in inputs:
            for kind in each.types:
                self._inputs.setdefault(kind, []).append(each)
        self.name = inputs[0].topic
        self.watch = node.watch(self.name, TIMEOUT)
        if inputs[0].switch:
            self.watch.remedy = f"start its publisher, remap it, or set {inputs[0].switch} to false"
        self.subscriber = node.subscribe(self.name, [*self._inputs], self._on_message)

    def _on_message(self, message: Any, received: int) -> None:
        self.watch.heard()
        for each in self._inputs[self.subscriber.kind]:
            self._take(each, message, received)
