"""The live baseline: three empty rclpy relay nodes in one process, on the default executor."""

from contextlib import suppress
from itertools import pairwise

import rclpy
from rclpy.executors import ExternalShutdownException, SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Imu

TOPICS = ("imu/data_raw", "relay/first", "relay/second", "relay/third")


def main() -> None:
    rclpy.init()
    executor = SingleThreadedExecutor()
    for number, (source, target) in enumerate(pairwise(TOPICS)):
        node = Node(f"relay_{number}")
        publisher = node.create_publisher(Imu, target, 10)
        node.create_subscription(Imu, source, publisher.publish, qos_profile_sensor_data)
        executor.add_node(node)
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        executor.spin()


if __name__ == "__main__":
    main()
