"""The running nodes beside empty relays: CPU, latency, memory, lost samples and start-up."""

import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
from pathlib import Path

import psutil
import relay

from gyro_denoise_ros.inputs import IMU
from gyro_denoise_ros.messages.decode import stamp_of
from gyro_denoise_ros.messages.encode import TYPES
from gyro_denoise_ros.nodes.common.process import lone_node, wait_until
from gyro_denoise_ros.nodes.common.stage import REPORT_PERIOD
from gyro_denoise_ros.nodes.trial import running
from gyro_denoise_ros.nodes.trial.listener import Listener
from gyro_denoise_ros.nodes.trial.player import SETTLING, Player
from gyro_denoise_ros.recordings.bag import Recording
from gyro_denoise_ros.recordings.inputs import Sent, input_messages
from gyro_denoise_ros.recordings.simulator import ImuModel, Leg, Scenario, simulate

RAW = relay.TOPICS[0]
LEARNING = 100.0
"""Seconds of driving, played fast, after which every part of the filter is at work."""
LEARNING_RATE = 4000.0
"""Samples a second, at most."""
LESSON = 1000
"""Messages, after which the nodes are waited for. Their queue takes many more."""


@dataclass(frozen=True)
class Layout:
    """Processes, and the outputs that have a subscriber: first the one that ends their chain."""

    commands: Sequence[Sequence[str]]
    subscribed: Sequence[str] = ("odom", *sorted(TYPES.keys() - {"odom"}))


def _executables(*names: str) -> Layout:
    return Layout([[str(Path(sys.executable).with_name(name))] for name in names])


RELAYS = Layout([[sys.executable, relay.__file__]], relay.TOPICS[-1:])
COMPOSED = _executables("deadreckon")
SEPARATE = _executables("denoiser_node", "speednet_node", "ekf_node")


def saving(folder: Path) -> Layout:
    """It writes its calibration every second, which is as often as it can be told to."""
    settings = "-p", f"calibration_file:={folder / 'calibration'}", "-p", "calibration_period:=1.0"
    return Layout([[*COMPOSED.commands[0], "--ros-args", *settings]])


@dataclass(frozen=True)
class Load:
    """What a layout cost while it was fed in real time."""

    cpu: list[float]
    """Percent of one core, by process."""
    delays_ms: list[float]
    lost: int
    sent: int
    first_mb: float
    last_mb: float
    modes: list[str]
    """The filter's, once a second."""


Drive = tuple[list[Sent], list[Sent]]
"""The part that is played fast, and the part that is measured."""


def drive(rate: float, seconds: float, phase: int = 0) -> Drive:
    """The second half of the measured part is in a tunnel."""
    tunnel = LEARNING + seconds / 2, seconds
    return _parts(Scenario(1, LEARNING + seconds, imu=ImuModel(rate=rate), tunnels=[tunnel]), phase)


def pulling_away(rate: float, seconds: float, phase: int) -> Drive:
    """After a long wait, so that aligning runs the filter again over all the past that it keeps."""
    legs = Leg(LEARNING, 0.0), Leg(seconds, 10.0)
    return _parts(Scenario(1, legs=legs, imu=ImuModel(rate=rate)), phase)


def _parts(scenario: Scenario, phase: int) -> Drive:
    """It starts `phase` samples late, which decides whether a pose must wait for a tick."""
    late_ns = round(phase * 1e9 / scenario.imu.rate)
    simulated = simulate(replace(scenario, start_ns=scenario.start_ns + late_ns))
    messages = list(input_messages(Recording(simulated.imu, simulated.aids)))
    learning = list(takewhile(lambda m: m[2] < messages[0][2] + LEARNING * 1e9, messages))
    return learning, messages[len(learning) :]


def load(layout: Layout, learning: list[Sent], measured: list[Sent]) -> Load:
    """Latency runs from the call of `publish` to the middleware's receipt of the output."""
    sent_ns: dict[int, int] = {}
    last = layout.subscribed[0]

    def noting(payload: bytes) -> None:
        sent_ns[stamp_of(payload)] = time.time_ns()
        publish(payload)

    with _started(layout) as (player, listener, processes):
        publisher = player.publishers[RAW]
        wait_until(lambda: publisher.get_subscription_count() >= len(processes), 60)
        time.sleep(SETTLING)
        if layout is not RELAYS:
            _teach(player, listener, learning)
        before, reports = _settled_count(listener, last), len(listener.payloads["/diagnostics"])
        publish, publisher.publish = publisher.publish, noting
        cpu, memory, start = list(map(_cpu, processes)), _megabytes(processes), time.monotonic()
        sent = player.play(measured, 1.0)
        seconds = time.monotonic() - start
        shares = [100 * (_cpu(p) - was) / seconds for p, was in zip(processes, cpu, strict=True)]
        final_memory = _megabytes(processes)
        modes = [report["mode"] for report in _ekf_reports(listener, reports)]
        lost = sent - (_settled_count(listener, last) - before)
    heard = zip(map(stamp_of, listener.payloads[last]), listener.received_ns[last], strict=True)
    delays = [(received - sent_ns[stamp]) / 1e6 for stamp, received in heard if stamp in sent_ns]
    return Load(shares, delays, lost, sent, memory, final_memory, modes)


def first_output(layout: Layout, messages: Iterable[Sent]) -> float:
    """Seconds from starting the processes to their first output, with the IMU already running."""
    with _started(layout) as (player, listener, _):
        start_ns, heard_ns = time.time_ns(), listener.received_ns[layout.subscribed[0]]
        player.play(takewhile(lambda _: not heard_ns, messages), 1.0)
    return (heard_ns[0] - start_ns) / 1e9


def _teach(player: Player, listener: Listener, learning: list[Sent]) -> None:
    poses = listener.payloads["odom"]

    def has_reached(stamp_ns: int) -> bool:
        return bool(poses) and stamp_of(poses[-1]) > stamp_ns - 200_000_000

    for start in range(0, len(learning), LESSON):
        lesson = learning[start : start + LESSON]
        player.play(lesson, LEARNING_RATE * LEARNING / len(learning))
        wait_until(partial(has_reached, stamp_of(lesson[-1][3])), 10)


def _ekf_reports(listener: Listener, first: int) -> list[dict[str, str]]:
    statuses = [array.status[0] for array in listener.messages("/diagnostics", slice(first, None))]
    return [{pair.key: pair.value for pair in s.values} for s in statuses if s.name == "ekf"]


def _settled_count(listener: Listener, last: str) -> int:
    """The samples that have come through: the relays' outputs, or the ekf node's own count."""
    if last != "odom":
        time.sleep(SETTLING)
        return len(listener.payloads[last])
    counts = [-2, -1]
    while counts[-1] != counts[-2]:
        time.sleep(1.2 * REPORT_PERIOD)
        counts.append(int(_ekf_reports(listener, -9)[-1]["imu_samples"]))
    return counts[-1]


@contextmanager
def _started(layout: Layout) -> Iterator[tuple[Player, Listener, list[psutil.Process]]]:
    topics = {topic: TYPES.get(topic, IMU) for topic in layout.subscribed}
    topics["/diagnostics"] = "diagnostic_msgs/msg/DiagnosticArray"
    with ExitStack() as stack:
        node = stack.enter_context(lone_node("benchmark"))
        player, listener = Player(node), stack.enter_context(Listener(node, topics))
        children = [
            stack.enter_context(running(command, subprocess.DEVNULL)) for command in layout.commands
        ]
        yield player, listener, [psutil.Process(child.pid) for child in children]
        if any(child.poll() is not None for child in children):
            sys.exit(f"one of {layout.commands} ended early: run it to see why")


def _cpu(process: psutil.Process) -> float:
    """From its CPU-time clock, as `clock_getcpuclockid` names it. /proc counts only in 10 ms."""
    return time.clock_gettime(~process.pid << 3 | 2)


def _megabytes(processes: Iterable[psutil.Process]) -> float:
    return sum(process.memory_info().rss for process in processes) / 1e6
