"""A trial of the real executables, apart from any robot: for the demo, benchmarks and tests."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.messages.decode import stamp_ns
from gyro_denoise_ros.messages.encode import TYPES
from gyro_denoise_ros.nodes.common.process import lone_node, wait_until
from gyro_denoise_ros.nodes.trial.listener import Listener
from gyro_denoise_ros.nodes.trial.player import SETTLING, Player
from gyro_denoise_ros.params import NODE_NAMES
from gyro_denoise_ros.recordings.inputs import Sent

LONGEST_START = 900.0
"""Seconds, which allows for the first compile on a small computer."""


def isolate() -> None:
    """Keep this process and its children on loopback, in a domain that is not the user's."""
    domains = [str(50 + (os.getpid() + step) % 50) for step in (0, 1)]
    os.environ["ROS_DOMAIN_ID"] = domains[domains[0] == os.environ.get("ROS_DOMAIN_ID")]
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"):
        os.environ.pop(name, None)


@contextmanager
def running(
    command: Sequence[str], log: IO[str] | int | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    """A child process that is interrupted, as by Ctrl-C, at the end of the block."""
    with subprocess.Popen(command, stdout=log, stderr=log) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            if not wait_until(lambda: process.poll() is not None, 20.0):
                process.kill()


def live_fixes(messages: Iterable[Sent], rate: float) -> tuple[dict[int, Any], int]:
    """Play into `deadreckon`. Gives `gps/filtered` by stamp, and the count of denoised samples."""
    isolate()
    topics = {topic: TYPES[topic] for topic in ("imu/data_denoised", "gps/filtered")}
    command = [sys.executable, "-m", "gyro_denoise_ros.nodes.main"]
    command += ["--ros-args", "-p", "use_sim_time:=true"]
    for name in NODE_NAMES:
        command += ["--log-level", f"{name}:=fatal"]
    with (
        lone_node("demo") as node,
        running(command) as nodes,
        Listener(node, topics) as listener,
    ):
        player, denoised = Player(node, paced=rate > 1), listener.payloads["imu/data_denoised"]
        wait_until(lambda: nodes.poll() is not None or player.wait_for_nodes(0), LONGEST_START)
        if nodes.poll() is None:
            sent = player.play(messages, rate)
            wait_until(lambda: len(denoised) == sent, 10 * SETTLING)
    if nodes.returncode or not listener.payloads["gps/filtered"]:
        raise InputError(f"the nodes gave no track, and exited with status {nodes.returncode}")
    return {stamp_ns(fix): fix for fix in listener.messages("gps/filtered")}, len(denoised)
