"""`gyro-denoise play`."""

import time
from argparse import REMAINDER, ArgumentParser, Namespace
from itertools import chain

from gyro_denoise_ros.cli import options
from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.nodes import needing_ros

SLOWEST, FASTEST = 0.01, 100.0


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the options."""
    options.add_bag(parser)
    options.add_aid_topics(parser)
    add_rate(parser, 1.0)
    options.add_outages(parser)
    parser.add_argument(
        "--wait",
        type=float,
        default=10.0,
        metavar="SECONDS",
        help="how long to wait for the nodes before playing anyway (default: 10)",
    )
    options.add_settings(parser, without=False)
    parser.add_argument("--ros-args", nargs=REMAINDER, default=[], help="remappings, as for a node")


def add_rate(parser: ArgumentParser, default: float) -> None:
    """The option that `checked_rate` reads."""
    parser.add_argument(
        "--rate", type=float, default=default, help=f"times real time (default: {default:g})"
    )


def checked_rate(args: Namespace) -> float:
    if not SLOWEST <= args.rate <= FASTEST:
        raise InputError(f"--rate is {args.rate:g}, but must be from {SLOWEST:g} to {FASTEST:g}")
    return float(args.rate)


def run(args: Namespace) -> int:
    """Publish the bag's inputs on the standard topics."""
    from gyro_denoise_ros.evaluation.outages import Outage, withhold
    from gyro_denoise_ros.recordings.bag import stream_recording
    from gyro_denoise_ros.recordings.inputs import input_messages

    with needing_ros():
        from gyro_denoise_ros.nodes.common.process import lone_node
        from gyro_denoise_ros.nodes.trial.player import SETTLING, Player

    rate, settings = checked_rate(args), options.settings_from(args)
    recording = stream_recording(args.bag, *options.topics_from(args), settings=settings)
    pieces = withhold(recording, [Outage.parse(text) for text in args.outage])
    piece = next(pieces)  # A bad bag is refused now, not after the wait.
    with lone_node("player", args.ros_args) as node:
        player, samples = Player(node, paced=rate > 1), 0
        if not player.wait_for_nodes(args.wait):
            options.warn(["the nodes are not all subscribed: playing anyway"])
        for piece in chain([piece], pieces):  # noqa: B020
            samples += player.play(input_messages(piece, settings.base_link_frame), rate)
        time.sleep(SETTLING)
    options.warn(piece.warnings)
    print(f"Played {samples} IMU samples.")
    return 0
