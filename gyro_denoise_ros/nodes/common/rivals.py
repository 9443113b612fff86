"""Notices another node that publishes one of this node's topics or transforms."""

import time
from collections import Counter, deque
from collections.abc import Iterator
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy

from gyro_denoise_ros.nodes.common.process import queued
from gyro_denoise_ros.nodes.common.receipt import Info

SAMPLE = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)
MEMORY = 10.0
"""Seconds for which a rival is reported, since a sample of a busy topic can miss a slow one."""


class Tap:
    """Samples a topic that has other publishers, for messages that this node did not send.

    The graph alone would not do: it lists a killed node for 20 s, and `/tf` has many publishers.
    No executor serves the subscription, so messages cost nothing until they are sampled.
    """

    def __init__(self, node: Node, topic: str, kind: Any) -> None:
        self._node, self._topic = node, topic
        self.sent: deque[bytes] = deque(maxlen=2 * SAMPLE.depth)
        self.subscription = node.create_subscription(kind, topic, lambda _: None, SAMPLE, raw=True)

    def foreign(self) -> Iterator[tuple[bytes, Info]]:
        """From among the newest messages since the last call."""
        own = Counter(map(_unpadded, self.sent))
        for payload, info in queued(self.subscription):
            own[key := _unpadded(payload)] -= 1
            if own[key] < 0:
                yield payload, info

    def sender(self, info: Info) -> str:
        """Its name. Before Kilted, rclpy does not tell, and this gives all that it could be."""
        offers = self._node.get_publishers_info_by_topic(self._topic)
        gid = bytes((info.get("publisher_gid") or {}).get("data", b""))
        names = {
            bytes(offer.endpoint_gid): f"{offer.node_namespace.rstrip('/')}/{offer.node_name}"
            for offer in offers
        }
        others = list(names.values())
        if (own := self._node.get_fully_qualified_name()) in others:
            others.remove(own)
        # Of two equal messages, the one that is left over may be this node's.
        if names.get(gid) in others:
            return names[gid]
        return " or ".join(sorted(set(others))) or "another node"


class Findings:
    """Faults that stand for a while after they were last seen."""

    def __init__(self) -> None:
        self._found: dict[str, tuple[float, str]] = {}

    def add(self, kind: str, line: str) -> None:
        self._found[kind] = time.monotonic(), line

    def present(self) -> dict[str, str]:
        oldest = time.monotonic() - MEMORY
        return {kind: line for kind, (seen, line) in self._found.items() if seen > oldest}


def _unpadded(payload: bytes) -> bytes:
    return payload[4:].rstrip(b"\0")
