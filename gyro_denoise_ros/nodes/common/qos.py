"""Quality of service, for every topic."""

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

INPUT = QoSProfile(depth=4000, reliability=ReliabilityPolicy.BEST_EFFORT)
"""Connects to either kind of publisher, and outlasts a stall of four seconds at 1000 Hz."""
OUTPUT = QoSProfile(depth=1000)
COMMAND = QoSProfile(depth=10)
LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
