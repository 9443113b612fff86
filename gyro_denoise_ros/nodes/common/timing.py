"""The nodes' time, real or simulated, and when each input arrived in it."""

import time
from collections.abc import Callable
from functools import update_wrapper
from typing import Any

from builtin_interfaces.msg import Time
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node
from rosgraph_msgs.msg import Clock

from gyro_denoise_ros.messages.decode import stamp_of
from gyro_denoise_ros.nodes.common import qos


def time_message(nanoseconds: int) -> Time:
    sec, nanosec = divmod(nanoseconds, 1_000_000_000)
    return Time(sec=sec, nanosec=nanosec)


def with_receipt(take: Callable[[Any, int], object]) -> Callable[..., None]:
    """A subscription's callback that adds when the message reached us, on the system clock."""

    def callback(*given: Any) -> None:
        # The EventsExecutor passes the message and its info as one pair, the others as two.
        message, info = given if len(given) == 2 else given[0]
        take(message, info["received_timestamp"] or time.time_ns())  # Not every middleware says.

    # rclpy gives the info to a callback whose signature has two arguments.
    return update_wrapper(callback, take)


def take_over_clock(node: Node) -> bool:
    """Drop rclpy's subscription to `/clock`, and say whether `use_sim_time` is set.

    That one keeps only the newest time, which is too late for inputs still in a queue, and three
    of them cost more than the filter does.
    """
    node.set_descriptor("use_sim_time", ParameterDescriptor(read_only=True, dynamic_typing=True))
    for subscription in list(node.subscriptions):
        if subscription.msg_type is Clock:
            node.destroy_subscription(subscription)
    return bool(node.get_parameter("use_sim_time").value)


class Timing:
    """One for all the nodes of a process."""

    def __init__(self, node: Node, simulated: bool) -> None:
        self._simulated_ns = 0 if simulated else None
        self._last = 0
        if simulated:
            node.create_subscription(Clock, "/clock", self._on_clock, qos.INPUT, raw=True)

    def now_ns(self) -> int:
        """Zero while a simulation has yet to tell the time."""
        return time.time_ns() if self._simulated_ns is None else self._simulated_ns

    def arrival_ns(self, received: int) -> int:
        """For the input being handled. No two are equal, so they also tell the order."""
        now = received if self._simulated_ns is None else self._simulated_ns
        went_back = now < self._last - 1_000_000_000
        self._last = now if went_back else max(now, self._last + 1)
        return self._last

    def _on_clock(self, payload: bytes) -> None:
        self._simulated_ns = stamp_of(payload)
