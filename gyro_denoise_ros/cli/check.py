"""`gyro-denoise check`"""

import shlex
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping

from gyro_denoise_ros.cli import options
from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.inputs import INPUTS

_LAUNCH_ARGUMENTS = {"imu/data_raw": "imu_topic"} | {
    each.topic: f"{each.option}_topic" for each in INPUTS
}


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the options."""
    options.add_bag(parser)
    options.add_aid_topics(parser)
    options.add_settings(parser, without=False)
    parser.add_argument(
        "--minutes", type=float, default=10.0, help="how much of the start to read (default: 10)"
    )


def run(args: Namespace) -> int:
    """Print the findings and the verdict. 1: it will not work with the present parameters."""
    from gyro_denoise_ros.compiling import announcing
    from gyro_denoise_ros.evaluation.doctor.examination import examine
    from gyro_denoise_ros.recordings.storage import open_bag
    from gyro_denoise_ros.recordings.topics import input_topics

    if not args.minutes > 0:
        raise InputError("--minutes must be more than 0")
    settings = options.settings_from(args)
    with open_bag(args.bag) as bag, announcing(options.notify):
        topics = input_topics(bag, *options.topics_from(args))
        result = examine(bag, topics, settings, 60 * args.minutes)
    for finding in result.findings:
        print(f"{finding.grade:8}{finding.subject:10}{finding.text}")
    derived = {name: topic for name, topic in topics.items() if bag.topics[topic].derived}
    _print_remapping({name: topic for name, topic in topics.items() if name not in derived})
    for name, topic in derived.items():
        print(f"On the robot, publish {topic} on {name} as the standard type: only bags convert.")
    grades = {finding.grade for finding in result.findings}
    if "fault" in grades:
        print("\nThis recording will not work, and no parameter corrects it.")
        return 1
    if result.parameters:
        print("\nThis recording needs these parameters, in a file for --params or params_file:")
        print("\n/**:\n  ros__parameters:")
        print("\n".join(f"    {name}: {value}" for name, value in result.parameters.items()))
        return 1
    print(f"\nThis recording will work{'; see the warnings' if 'warning' in grades else ''}.")
    return 0


def _print_remapping(topics: Mapping[str, str]) -> None:
    other = {name: topic for name, topic in topics.items() if topic.lstrip("/") != name}
    arguments = [
        f"{word}:={other.pop(name)}" for name, word in _LAUNCH_ARGUMENTS.items() if name in other
    ]
    if arguments:
        print(f"\nros2 launch gyro_denoise_ros deadreckon.launch.py {shlex.join(arguments)}")
    for name, topic in other.items():
        print(f"On the robot, remap {name} to {topic}.")
