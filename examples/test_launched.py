"""Guard the launched nodes in your own CI, with launch_pytest. Copy this file and name your bag.

    DRIVE_BAG=bags/car_park DRIVE_RATE=10 pytest test_launched.py

It needs a sourced ROS workspace with this package. Without DRIVE_BAG it plays a simulated drive.
"""

import math
import os
import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import pytest

pytest.importorskip("launch_ros", reason="launch_ros comes only with a ROS installation")
launch_pytest = pytest.importorskip("launch_pytest", reason="needs launch_pytest from ROS")

import rclpy
from ament_index_python.packages import get_package_share_path
from launch import LaunchContext, LaunchDescription
from launch.actions import IncludeLaunchDescription
from nav_msgs.msg import Odometry
from rclpy.node import Node

from gyro_denoise_ros.nodes.trial import isolate
from gyro_denoise_ros.recordings.bag import Recording
from gyro_denoise_ros.recordings.simulator import Scenario, simulate
from gyro_denoise_ros.recordings.writer import write_recording

LONGEST_STEP = 1.0
"""Metres between two poses: at 50 Hz, 180 km/h."""
LONGEST_TEST = 900.0


@pytest.fixture
def node() -> Iterator[Node]:
    isolate()  # Before anything starts, so that the bag cannot reach a real robot.
    rclpy.init()
    yield rclpy.create_node("checker")
    rclpy.shutdown()


@launch_pytest.fixture
def nodes_with_a_bag(node: Node, tmp_path: Path) -> LaunchDescription:
    if not (bag := os.environ.get("DRIVE_BAG")):
        bag, drive = str(tmp_path / "bag"), simulate(Scenario(duration=60, tunnels=[(40, 10)]))
        write_recording(Recording(drive.imu, drive.aids), Path(bag))
    file = get_package_share_path("gyro_denoise_ros") / "launch/deadreckon.launch.py"
    arguments = {"bag": bag, "rate": os.environ.get("DRIVE_RATE", "10")}
    included = IncludeLaunchDescription(str(file), launch_arguments=arguments.items())
    return LaunchDescription([included, launch_pytest.actions.ReadyToTest()])


@pytest.mark.launch(fixture=nodes_with_a_bag)
def test_odom_flows_and_never_jumps(node: Node, launch_context: LaunchContext) -> None:
    poses: list[Odometry] = []
    node.create_subscription(Odometry, "odom", poses.append, 1000)
    deadline = time.monotonic() + LONGEST_TEST
    while not launch_context.is_shutdown and time.monotonic() < deadline:  # The bag's end.
        rclpy.spin_once(node, timeout_sec=0.1)

    points = [(each.pose.pose.position.x, each.pose.pose.position.y) for each in poses]
    assert len(points) > 100
    assert max(math.dist(*pair) for pair in pairwise(points)) < LONGEST_STEP
