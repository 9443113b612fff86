"""The denoiser, SpeedNet and the filter, in one process or three, with a bag to play if wanted."""

import atexit
from pathlib import Path
from tempfile import TemporaryDirectory

from launch import LaunchContext, LaunchDescription
from launch.action import Action
from launch.actions import DeclareLaunchArgument, EmitEvent, OpaqueFunction
from launch.events import Shutdown
from launch.events.process import ProcessExited
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch.utilities.type_utils import coerce_to_type
from launch_ros.actions import Node
from launch_ros.substitutions import FindPackageShare

from gyro_denoise_ros.inputs import INPUTS

PACKAGE = "gyro_denoise_ros"
BAD_INPUT = 2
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
    "use_sim_time": ("", "Follow /clock. Empty: true with a bag, or else as params_file says."),
    **{
        f"{option}_topic": (STANDARD[option], f"The topic of {text}, live or in the bag.")
        for option, _, text in TOPICS
    },
    "composed": ("true", "Run the three nodes in one process."),
    "bag": ("", "Play this recording into the nodes, then shut down."),
    "rate": ("1.0", "The bag's pace, in times real time."),
}


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=_processes)])


def _processes(context: LaunchContext) -> list[Action]:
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
    chosen = {option: given[f"{option}_topic"] for option in STANDARD}
    chosen = {option: name for option, name in chosen.items() if name != STANDARD[option]}
    common = {
        "package": PACKAGE,
        "namespace": given["namespace"] or None,
        "remappings": [(topic, chosen[option]) for option, topic, _ in TOPICS if option in chosen],
        "output": "screen",
    }
    composed = coerce_to_type(given["composed"], bool)
    processes = [
        Node(
            executable=executable,
            parameters=parameters,
            respawn=True,
            respawn_delay=1.0,
            on_exit=_give_up_on_bad_input,
            **common,
        )
        for executable in (
            ["deadreckon"] if composed else ["denoiser_node", "speednet_node", "ekf_node"]
        )
    ]
    if given["bag"]:
        play = ["play", str(Path(given["bag"]).expanduser()), "--rate", given["rate"]]
        play += ["--params", str(params_file), "--wait", "900"]
        play += [f"--{option}-topic={name}" for option, name in chosen.items()]
        processes.append(Node(executable="gyro-denoise", arguments=play, on_exit=_end, **common))
    return processes


def _end(event: ProcessExited, context: LaunchContext) -> list[Action]:
    _give_up_on_bad_input(event, context)
    return [EmitEvent(event=Shutdown(reason="the bag has ended"))]


def _give_up_on_bad_input(event: ProcessExited, _: LaunchContext) -> None:
    """A node that refused its parameters or its files would refuse them again."""
    if event.returncode == BAD_INPUT:
        raise RuntimeError(f"{event.process_name} refused to start: see its message above")
