"""A rig of real node processes, with drivers and subscribers on real DDS."""

import itertools
import json
import os
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from lifecycle_msgs.srv import GetState
from rclpy.node import Node

from gyro_denoise_ros.messages.decode import stamp_ns
from gyro_denoise_ros.messages.encode import TYPES
from gyro_denoise_ros.nodes.common.process import lone_node, wait_until
from gyro_denoise_ros.nodes.trial import isolate, running
from gyro_denoise_ros.nodes.trial.listener import Listener
from gyro_denoise_ros.nodes.trial.player import Player
from gyro_denoise_ros.params import NODE_NAMES
from gyro_denoise_ros.pipeline import warm_up
from gyro_denoise_ros.recordings.bag import Recording
from gyro_denoise_ros.recordings.inputs import input_messages
from gyro_denoise_ros.recordings.simulator import ImuModel, Leg, Scenario, Wheels, simulate
from gyro_denoise_ros.settings import Settings

PATIENCE = 60.0
"""Only a failing test waits this long."""

_numbers = itertools.count()


class Rig:
    def __init__(self, stack, folder):
        self._stack, self._folder, self._logs = stack, folder, {}
        self.namespace = f"/rig_{os.getpid()}_{next(_numbers)}"
        self.node = stack.enter_context(lone_node("rig", ["-r", f"__ns:={self.namespace}"]))
        self.launcher = []
        """Words to put before a node's executable."""
        self.player = Player(self.node, paced=True)
        topics = TYPES | {"/diagnostics": "diagnostic_msgs/msg/DiagnosticArray"}
        self.heard = stack.enter_context(Listener(self.node, topics))

    def executable(self, name):
        """From the virtual environment, or from a sourced workspace."""
        prefixes = os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
        folders = [Path(sys.executable).parent, *(f"{p}/lib/gyro_denoise_ros" for p in prefixes)]
        found = shutil.which(name, path=os.pathsep.join(map(str, folders)))
        assert found, f"{name} is not installed"
        return found

    def spawn(self, *command):
        path = self._folder / f"{len(self._logs)}.log"
        log = self._stack.enter_context(path.open("w"))
        process = self._stack.enter_context(running(command, log))
        self._logs[process] = path
        return process

    def node_process(self, name, remap=(), file=None, **parameters):
        words = ["--ros-args", *(["--params-file", file] if file else [])]
        for rule in (*remap, f"__ns:={self.namespace}"):
            words += ["-r", rule]
        for key, value in parameters.items():
            words += ["-p", f"{key}:={json.dumps(value)}"]
        return self.spawn(*self.launcher, self.executable(name), *words)

    def start(self, *names, **parameters):
        """Start executables, and wait until they and we have found each other.

        Fast play needs the bag's clock, and on a busy machine a node must not be given up for dead.
        """
        parameters = {"use_sim_time": True, "sensor_timeout": 30.0} | parameters
        processes = [self.node_process(name, **parameters) for name in names]
        nodes = NODE_NAMES if "deadreckon" in names else [n.removesuffix("_node") for n in names]
        self.meet(*nodes, processes=processes)
        if "denoiser_node" in names:
            others = [node for node in nodes if node != "denoiser"]
            self.until(lambda: all(self.values(node)["imu_publishers"] != "0" for node in others))
        return processes

    def meet(self, *nodes, processes=()):
        """Wait to hear from nodes that are starting, and for them to hear us.

        That can take longer, when a node has the shared-memory port of one that was killed.
        """
        self.heard.payloads["/diagnostics"].clear()
        self.until(lambda: all(map(self.status, nodes)) or any(p.poll() for p in processes))
        assert not any(process.poll() for process in processes), self.logs()
        for node in nodes:
            self._ask_until_answered(self.node.create_client(GetState, f"{node}/get_state"))

    def _ask_until_answered(self, client):
        asked = []

        def answered():
            asked.append(client.call_async(GetState.Request()))
            return any(future.done() for future in asked)

        self.until(answered)

    def play(self, recording, rate=20.0):
        return self.player.play(input_messages(recording), rate)

    def drive(self, recording, rate=20.0):
        """Play, and wait until the filter has published a pose for the end of the recording."""
        self.play(recording, rate)
        end = int(recording.imu.stamp_ns[-1])
        self.until(lambda: abs(self.newest_stamp("odometry/global") - end) < 50_000_000)

    def newest(self, topic):
        (message,) = self.heard.messages(topic, slice(-1, None))
        return message

    def newest_stamp(self, topic):
        return stamp_ns(self.newest(topic)) if self.heard.payloads[topic] else 0

    def track(self, topic="odom"):
        """The stamps and positions of an Odometry topic, whose covariances must be finite."""
        messages = self.heard.messages(topic)
        assert np.isfinite([[*m.pose.covariance, *m.twist.covariance] for m in messages]).all()
        points = [message.pose.pose.position for message in messages]
        return np.array([*map(stamp_ns, messages)]), np.array([[p.x, p.y, p.z] for p in points])

    def longest_step(self):
        return np.linalg.norm(np.diff(self.track()[1], axis=0), axis=1).max()

    def status(self, node):
        """The node's newest diagnostic, if it has given one."""
        for array in reversed(self.heard.messages("/diagnostics", slice(-18, None))):
            if f"/{array.status[0].name}" == f"{self.namespace}/{node}":
                return array.status[0]
        return None

    def next_status(self, node, count=1):
        """Wait for so many more reports."""
        for _ in range(count):
            self.heard.payloads["/diagnostics"].clear()
            self.until(lambda: self.status(node))
        return self.status(node)

    def other_node(self):
        node = Node("other", namespace=self.namespace)
        self._stack.callback(node.destroy_node)
        return node

    def values(self, node):
        return {pair.key: pair.value for pair in self.status(node).values}

    def says(self, node, words):
        """Wait for a diagnostic with these words."""
        self.until(lambda: self.status(node) and words in self.status(node).message)
        return self.status(node)

    def call(self, kind, service, **fields):
        client = self.node.create_client(kind, service)
        assert client.wait_for_service(PATIENCE)
        future = client.call_async(kind.Request(**fields))
        self.until(future.done)
        return future.result()

    def until(self, condition):
        assert wait_until(condition, PATIENCE), f"{self.logs()}\n{self.status('ekf')}"

    def log(self, process):
        return self._logs[process].read_text()

    def logs(self):
        return "\n".join(map(self.log, self._logs))


@pytest.fixture(scope="session")
def _compiled_and_isolated():
    isolate()
    if worker := os.environ.get("PYTEST_XDIST_WORKER"):  # Two must never share /tf and /clock.
        os.environ["ROS_DOMAIN_ID"] = str(50 + (os.getppid() + int(worker[2:])) % 50)
    warm_up(Settings())


@pytest.fixture
def rig(_compiled_and_isolated, tmp_path, monkeypatch):
    monkeypatch.setenv("ROS_LOG_DIR", str(tmp_path / "ros_log"))
    with ExitStack() as stack:
        yield Rig(stack, tmp_path)


@pytest.fixture(scope="session")
def drive():
    """50 s: from rest, through two bends, with wheels and an IMU that is upside down."""
    legs = [Leg(5, 0), Leg(12, 12), Leg(10, 10, 0.15), Leg(10, 14, -0.1), Leg(13, 12)]
    imu = ImuModel(mounting=(3.14, 0.0, 1.57), position=(1.0, 0.2, 0.5))
    return simulate(Scenario(seed=3, legs=legs, imu=imu, wheels=Wheels(), tf=True))


@pytest.fixture(scope="session")
def lesson():
    """110 s of bends: long enough for self-tests to measure the drift and prove a calibration."""
    legs = [Leg(3, 0), Leg(7, 12), *[Leg(10, 10, 0.15), Leg(10, 14, -0.1)] * 5]
    imu = ImuModel(rate=50, mounting=(3.14, 0.0, 1.57))
    drive = simulate(Scenario(seed=1, legs=legs, imu=imu, tf=True))
    return Recording(drive.imu, drive.aids)


@pytest.fixture(scope="session")
def stretch(drive):
    """Gives the drive's inputs between two times."""

    def between(start=0.0, end=1e3):
        low, high = (drive.imu.arrival_ns[0] + round(seconds * 1e9) for seconds in (start, end))
        imu = drive.imu[(low <= drive.imu.arrival_ns) & (drive.imu.arrival_ns < high)]
        aids = [
            aid
            for aid in drive.aids
            if (not start or low <= aid.arrival_ns) and aid.arrival_ns < high
        ]
        return Recording(imu, aids)

    return between
