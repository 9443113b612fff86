"""Runs the nodes of one process, from the compile to a clean exit."""

import gc
import os
import signal
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from rclpy.executors import SingleThreadedExecutor
from rclpy.logging import get_logger
from rclpy.task import Future

from gyro_denoise_ros.compiling import announcing
from gyro_denoise_ros.nodes import READY_FILE
from gyro_denoise_ros.nodes.common.process import new_executor, ros
from gyro_denoise_ros.nodes.common.stage import StageNode
from gyro_denoise_ros.nodes.denoiser import DenoiserNode
from gyro_denoise_ros.nodes.ekf import EkfNode
from gyro_denoise_ros.nodes.speednet import SpeedNetNode
from gyro_denoise_ros.pipeline import warm_up


def serve(which: str, arguments: Sequence[str]) -> None:
    """Run one node by name, or all three `composed`, until SIGINT or SIGTERM."""
    with ros(arguments):
        with announcing(get_logger("gyro_denoise_ros").info):
            nodes = _build(which)
            warm_up(nodes[0].settings)
        # Otherwise a full collection walks all of Numba's objects while samples wait.
        gc.freeze()
        signals: list[int] = []
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda received, _: signals.append(received))
        executor = new_executor(events=all(node.settings.events_executor for node in nodes))
        if isinstance(executor, SingleThreadedExecutor):
            nodes[0].inbox.keep_order(simulated=nodes[0].get_parameter("use_sim_time").value)
        for node in nodes:
            node.start()
            executor.add_node(node)
        if ready_file := os.environ.get(READY_FILE):
            with suppress(OSError):  # The launch that asked for it has gone.
                Path(ready_file).touch()
        while not signals:
            executor.spin_until_future_complete(Future(), timeout_sec=0.1)
        for node in nodes:
            node.stop()
        executor.shutdown()
        for node in nodes:
            node.destroy_node()


def _build(which: str) -> list[StageNode]:
    """The last stage first, so that each is ready before anything is handed to it."""
    if which != "composed":
        return [{"denoiser": DenoiserNode, "speednet": SpeedNetNode, "ekf": EkfNode}[which]()]
    ekf = EkfNode(composed=True)
    speednet = SpeedNetNode(ekf)
    return [ekf, speednet, DenoiserNode(speednet)]
