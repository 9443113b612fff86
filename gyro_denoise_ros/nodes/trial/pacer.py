"""Keeps a fast play from outrunning the filter on a busy computer."""

import time
from collections import deque

from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy

from gyro_denoise_ros.messages.decode import stamp_of
from gyro_denoise_ros.nodes.common.process import queued

WINDOW = 200
"""Messages. Fast DDS drops those beyond 512 that await a process, and resends them out of order."""
PATIENCE = 1.5
"""Seconds. After waiting so long in vain, the window doubles: there may be no odometry to come."""


class Pacer:
    """Takes the stamps of `odom` as receipts for the IMU samples, and for all sent before them."""

    def __init__(self, namespace: str) -> None:
        # A node of its own, which nothing spins.
        self._node = Node("pacer", namespace=namespace, start_parameter_services=False)
        newest = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
        self._odom = self._node.create_subscription(
            Odometry, "odom", lambda _: None, newest, raw=True
        )
        self._unanswered: deque[int | None] = deque()
        self._window = WINDOW

    def sent(self, imu_stamp: int | None) -> None:
        """Count a message, and wait while too many are unanswered."""
        self._unanswered.append(imu_stamp)
        deadline = time.monotonic() + PATIENCE
        while len(self._unanswered) > self._window and not self._take_receipt():
            if not self._node.count_publishers(self._odom.topic_name):
                self._unanswered.clear()
            elif time.monotonic() > deadline:
                self._window *= 2
            else:
                time.sleep(0.002)

    def _take_receipt(self) -> bool:
        for payload, _ in queued(self._odom):
            if (stamp := stamp_of(payload)) in self._unanswered:
                while self._unanswered.popleft() != stamp:
                    pass
                return True
        return False
