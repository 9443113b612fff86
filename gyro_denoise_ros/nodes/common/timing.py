"""The nodes' time, real or simulated, and when each input arrived in it."""

import math
import time

from builtin_interfaces.msg import Time
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node
from rosgraph_msgs.msg import Clock

from gyro_denoise_ros.messages.decode import stamp_of
from gyro_denoise_ros.nodes.common.subscriber import Inbox, Subscriber

PAUSE = 0.15
"""Seconds without `/clock`: less than the shortest `sensor_timeout`."""
RESUMING = 2.0
"""Seconds for samples to reach the last node after a pause."""


def time_message(nanoseconds: int) -> Time:
    sec, nanosec = divmod(nanoseconds, 1_000_000_000)
    return Time(sec=sec, nanosec=nanosec)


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

    def __init__(self, node: Node, inbox: Inbox, simulated: bool) -> None:
        self._simulated_ns = 0 if simulated else None
        self._last = 0
        self._ticked = self._resumed = -math.inf
        if simulated:
            Subscriber(node, inbox, "/clock", ["rosgraph_msgs/msg/Clock"], self._on_clock, raw=True)

    def now_ns(self) -> int:
        """Zero while a simulation has yet to tell the time."""
        return time.time_ns() if self._simulated_ns is None else self._simulated_ns

    def is_paused(self) -> bool:
        """Whether the time is simulated, and stands still or has only just started."""
        now = time.monotonic()
        running = now - self._ticked < PAUSE and now - self._resumed > RESUMING
        return self._simulated_ns is not None and not running

    def arrival_ns(self, received: int) -> int:
        """For the input being handled. No two are equal, so they also tell the order."""
        now = received if self._simulated_ns is None else self._simulated_ns
        went_back = self.now_ns() < self._last - 1_000_000_000
        self._last = now if went_back else max(now, self._last + 1)
        return self._last

    def next_arrival_ns(self) -> int:
        """For an input whose own time is of no account. It leaves a backlog's times as they are."""
        return self.arrival_ns(self._last or time.time_ns())

    def _on_clock(self, payload: bytes, _: int) -> None:
        if (now := time.monotonic()) - self._ticked > PAUSE:
            self._resumed = now
        self._simulated_ns, self._ticked = stamp_of(payload), now
