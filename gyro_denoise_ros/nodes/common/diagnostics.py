"""A node's health as `/diagnostics` and throttled log lines."""

import math
import time
from collections.abc import Iterable, Mapping

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from gyro_denoise_ros.health import Health
from gyro_denoise_ros.nodes.common import qos
from gyro_denoise_ros.nodes.common.timing import Timing, time_message

LOG_PERIOD = 30.0
QUIET_REPORTS = 4
"""The first reports are not logged, since drivers and discovery take seconds to start."""


class Watch:
    """Notices that a topic never arrives, or stops. It runs on real time, as drivers fail in it."""

    def __init__(self, topic: str, timeout: float) -> None:
        self.topic = topic
        self.count = 0
        self.remedy = "start its publisher, or remap it"
        self._timeout = timeout
        self._last = time.monotonic()

    def heard(self, count: int = 1) -> None:
        self.count += count
        self._last = time.monotonic()

    def seconds(self) -> float:
        """Since the last message, or since the start."""
        return time.monotonic() - self._last

    def silence(self) -> str:
        """What is wrong, or nothing."""
        seconds = self.seconds()
        if seconds < self._timeout:
            return ""
        if self.count:
            return f"{self.topic} stopped {seconds:.0f} s ago"
        return f"nothing has arrived on {self.topic}: {self.remedy}"


class Reporter:
    """Publishes one status for a node: ERROR with no output, WARN with degraded output."""

    def __init__(self, node: Node, timing: Timing) -> None:
        self._node, self._timing = node, timing
        self._publisher = qos.publisher(node, DiagnosticArray, "/diagnostics", qos.COMMAND)
        self._reports = 0
        self._logged: dict[str, float] = {}

    def report(self, healths: Iterable[Health], values: Mapping[str, object], fine: str) -> None:
        """`fine` is the message when there is nothing to complain of."""
        total = Health()
        for health in healths:
            total.counts.update(health.counts)
            total.warnings |= health.warnings
            total.faults |= health.faults
        for kind in total.faults:
            total.warnings.pop(kind, None)
        status = DiagnosticStatus(
            name=self._node.get_fully_qualified_name().lstrip("/"),
            hardware_id="gyro_denoise_ros",
            message="; ".join([*total.faults.values(), *total.warnings.values()]) or fine,
            values=[
                KeyValue(key=key, value=_text(value))
                for key, value in {**values, **total.counts}.items()
            ],
        )
        if total.faults or total.warnings:
            status.level = DiagnosticStatus.ERROR if total.faults else DiagnosticStatus.WARN
        array = DiagnosticArray(status=[status])
        array.header.stamp = time_message(self._timing.now_ns())
        self._publisher.publish(array)
        self._reports += 1
        if self._reports <= QUIET_REPORTS:
            return
        if "silence" in total.faults and self._timing.is_paused():
            total.warnings["paused"] = total.faults.pop("silence")  # As around a bag: no failure.
        for line in self._due(total.faults):
            self._node.get_logger().error(line)
        for line in self._due(total.warnings):
            self._node.get_logger().warning(line)

    def _due(self, conditions: dict[str, str]) -> Iterable[str]:
        now = time.monotonic()
        for kind, line in conditions.items():
            if now - self._logged.get(kind, -math.inf) > LOG_PERIOD:
                self._logged[kind] = now
                yield line


def _text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3f}" if math.isfinite(value) else "unknown"
    return str(value)
