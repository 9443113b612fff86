"""Collects what the nodes publish: for the demo, for benchmarks and for tests."""

from collections.abc import Callable, Mapping
from threading import Event, Thread
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.serialization import deserialize_message

from gyro_denoise_ros.nodes.common.process import message_type, new_executor
from gyro_denoise_ros.nodes.common.receipt import Info, Receipts, with_info


class Listener:
    """Spins `node` on a thread while in a `with` block, keeping every message of these topics."""

    def __init__(self, node: Node, types: Mapping[str, str]) -> None:
        self.payloads: dict[str, list[bytes]] = {topic: [] for topic in types}
        self.received_ns: dict[str, list[int]] = {topic: [] for topic in types}
        self._types = {topic: message_type(kind) for topic, kind in types.items()}
        for topic, kind in self._types.items():
            node.create_subscription(
                kind, topic, self._collector(topic), QoSProfile(depth=4000), raw=True
            )
        self._done = Event()
        self._thread = Thread(target=self._spin, args=(node,))

    def __enter__(self) -> "Listener":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()

    def messages(self, topic: str, rows: slice = slice(None)) -> list[Any]:
        return [
            deserialize_message(data, self._types[topic]) for data in self.payloads[topic][rows]
        ]

    def _collector(self, topic: str) -> Callable[..., None]:
        receipts = Receipts()

        def keep(payload: bytes, info: Info) -> None:
            self.received_ns[topic].append(receipts.received_ns(info))
            self.payloads[topic].append(payload)

        return with_info(keep)

    def _spin(self, node: Node) -> None:
        executor = new_executor()
        executor.add_node(node)
        while not self._done.is_set():
            executor.spin_once(timeout_sec=0.05)
        executor.shutdown()
