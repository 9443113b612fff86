"""The denoiser, SpeedNet and the filter, in one process or three, with a bag to play if wanted."""

import atexit
import sys
from difflib import get_close_matches
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml
from launch import LaunchContext, LaunchDescription
from launch.action import Action
from launch.actions import DeclareLaunchArgument, EmitEvent, OpaqueFunction, RegisterEventHandler
from launch.event_handlers import OnProcessIO
from launch.events import Shutdown
from launch.events.process import ProcessExited, ProcessIO
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch.utilities.type_utils import coerce_to_type
from launch_ros.actions import Node
from launch_ros.substitutions import FindPackageShare

from gyro_denoise_ros.inputs import INPUTS
from gyro_denoise_ros.nodes import READY_FILE

PACKAGE = "gyro_denoise_ros"
TOPICS = [
    ("imu", "imu/data_raw", "the raw IMU"),
    *[(each.option, each.topic, each.description) for each in INPUTS],
]
STANDARD = {option: topic for option, topic, _ in reversed(TOPICS)}

ARGUMENTS = {
    "params_file": (
        PathJoinSubstitution([FindPackageShare(PACKAGE), "config", "deadreckon.yaml"]),
        "The nodes' parameters.",
    ),
    "namespace": ("", "Of the nodes and their topics."),
    "frame_prefix": ("", "Put before the frames' names. Empty: as params_file says."),
    "use_sim_time": ("", "Follow /clock. Empty: true with a bag, or else as params_file says."),
    **{
        f"{option}_topic": (STANDARD[option], f"The topic of {text}, live or in the bag.")
        for option, _, text in TOPICS
    },
    "composed": ("true", "Run the three nodes in one process."),
    "bag": ("", "Play this recording into the nodes, then shut down."),
    "rate": ("1.0", "The bag's pace, in times real time."),
}
OWNED_BY_LAUNCH = (
    "emulate_tty",
    "launch-prefix",
    "launch-prefix-filter",
    "sigkill_timeout",
    "sigterm_timeout",
)


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=_processes)])


def _processes(context: LaunchContext) -> list[Action]:
    _refuse_unknown_arguments(context)
    given = {name: LaunchConfiguration(name).perform(context) for name in ARGUMENTS}
    params_file = Path(given["params_file"]).expanduser()
    if not params_file.is_file():
        # launch_ros would only warn, and the robot would run on the defaults.
        raise FileNotFoundError(f"params_file {params_file} does not exist")
    memory = TemporaryDirectory(prefix=f"{PACKAGE}.", dir="/dev/shm")  # Never waits for a disk.
    atexit.register(memory.cleanup)
    parameters: list[object] = [{"resume_file": f"{memory.name}/pose"}, params_file]
    if given["use_sim_time"] or given["bag"]:
        parameters.append({"use_sim_time": coerce_to_type(given["use_sim_time"] or "true", bool)})
    if given["frame_prefix"]:
        parameters.append({"frame_prefix": given["frame_prefix"]})
    chosen = {option: given[f"{option}_topic"] for option in STANDARD}
    chosen = {option: name for option, name in chosen.items() if name != STANDARD[option]}
    common = {
        "package": PACKAGE,
        "namespace": given["namespace"] or None,
        "remappings": [(topic, chosen[option]) for option, topic, _ in TOPICS if option in chosen],
        "output": "screen",
    }
    composed = coerce_to_type(given["composed"], bool)
    actions: list[Action] = []
    for name in ["deadreckon"] if composed else ["denoiser_node", "speednet_node", "ekf_node"]:
        actions += _Supervisor(Path(memory.name, name)).actions(parameters=parameters, **common)
    if given["bag"]:
        if given["frame_prefix"]:
            params_file = _with_prefix(params_file, given["frame_prefix"], Path(memory.name))
        play = ["play", str(Path(given["bag"]).expanduser()), "--rate", given["rate"]]
        play += ["--params", str(params_file), "--wait", "900"]
        play += [f"--{option}-topic={name}" for option, name in chosen.items()]
        actions.append(Node(executable="gyro-denoise", arguments=play, on_exit=_end, **common))
    return actions


def _refuse_unknown_arguments(context: LaunchContext) -> None:
    """Only where `ros2 launch` was given this file: an including file has arguments of its own."""
    here = Path(__file__)
    by_name = PACKAGE in sys.argv and here.name in sys.argv
    if not by_name and here.resolve() not in [Path(word).resolve() for word in sys.argv]:
        return
    for name in (word.partition(":=")[0] for word in context.argv):
        if name not in (*ARGUMENTS, *OWNED_BY_LAUNCH):
            (nearest,) = get_close_matches(name, ARGUMENTS, n=1, cutoff=0)
            raise ValueError(
                f"unknown launch argument {name!r}; the nearest valid name is {nearest!r}, "
                "and parameters go in params_file"
            )


def _with_prefix(params_file: Path, prefix: str, folder: Path) -> Path:
    """A copy for the player, with the prefix in a section that outranks the others."""
    tree = yaml.safe_load(params_file.read_bytes())
    tree["/launch/ekf"] = {"ros__parameters": {"frame_prefix": prefix}}
    copy = folder / params_file.name
    copy.write_text(yaml.safe_dump(tree))
    return copy


class _Supervisor:
    """Respawns an executable, unless it died before it was ready: it would do so again."""

    def __init__(self, ready_file: Path) -> None:
        """The file has the executable's name."""
        self._ready_file = ready_file
        self._errors = b""

    def actions(self, **options: object) -> list[Action]:
        process = Node(
            executable=self._ready_file.name,
            additional_env={READY_FILE: str(self._ready_file)},
            respawn=True,
            respawn_delay=1.0,
            on_exit=self._on_exit,
            **options,
        )
        handler = OnProcessIO(target_action=process, on_stderr=self._on_stderr)
        return [RegisterEventHandler(handler), process]

    def _on_stderr(self, event: ProcessIO) -> None:
        self._errors = (self._errors + event.text)[-4096:]

    def _on_exit(self, event: ProcessExited, context: LaunchContext) -> None:
        lines, self._errors = self._errors.decode(errors="replace").strip().splitlines(), b""
        if self._ready_file.exists():
            self._ready_file.unlink()
        elif event.returncode and not context.is_shutdown:
            reason = f": {lines[-1]}" if lines and event.returncode > 0 else ""
            raise RuntimeError(
                f"{event.process_name} ended with status {event.returncode} "
                f"before it was ready{reason}"
            )


def _end(event: ProcessExited, context: LaunchContext) -> list[Action]:
    if context.is_shutdown:
        return []
    if event.returncode:
        raise RuntimeError("the bag could not be played: see the message above")
    return [EmitEvent(event=Shutdown(reason="the bag has ended"))]
