"""Options and checks that several subcommands share."""

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.file_kinds import Kind
from gyro_denoise_ros.files import check_replaceable, user_path
from gyro_denoise_ros.inputs import INPUTS, TOPIC_KEYWORDS
from gyro_denoise_ros.params import load_settings
from gyro_denoise_ros.settings import Settings

_SWITCHES = {each.switch.removeprefix("use_"): each for each in INPUTS if each.switch}
PARTS = ("denoiser", "speednet", "echo", *[n for n, each in _SWITCHES.items() if not each.withheld])
"""What can be at work in an outage, and so can be ablated."""
_OR_BY_TYPE = ", or else the only topic of its type"
_BAG_FILES = (".mcap", ".db3", ".bag", ".zstd")


def add_bag(parser: ArgumentParser, *, many: bool = False) -> None:
    """`args.bag`, or `args.bags` if `many`; and `args.imu_topic`."""
    parser.add_argument(
        "bags" if many else "bag",
        nargs="+" if many else None,
        type=_bag,
        metavar="BAG",
        help="a rosbag2 folder or file (MCAP or sqlite3), or a ROS 1 bag",
    )
    parser.add_argument("--imu-topic", metavar="TOPIC", help=f"default: imu/data_raw{_OR_BY_TYPE}")


def _bag(text: str) -> Path:
    return Path(text).parent if Path(text).name == "metadata.yaml" else Path(text)


def add_aid_topics(parser: ArgumentParser) -> None:
    """`args.fix_topic`, `args.pose_topic` and so on, from the table of inputs."""
    for option in dict.fromkeys(each.option for each in INPUTS):
        rows = [each for each in INPUTS if each.option == option]
        default = " and ".join(each.topic + _OR_BY_TYPE * each.found_by_type for each in rows)
        text = f"{rows[0].description} (default: {default})"
        parser.add_argument(f"--{option}-topic", metavar="TOPIC", help=text)


def topics_from(args: Namespace) -> tuple[str | None, ...]:
    """The topics that were chosen, in the order of `TOPIC_KEYWORDS`."""
    return tuple(getattr(args, keyword) for keyword in TOPIC_KEYWORDS)


def add_outages(parser: ArgumentParser) -> None:
    """`args.outage`, a list of texts for `Outage.parse`."""
    parser.add_argument(
        "--outage",
        action="append",
        default=[],
        metavar="START:DURATION",
        help="withhold GNSS, poses and headings, in seconds from the first IMU stamp (repeatable)",
    )


def add_settings(parser: ArgumentParser, *, without: bool = True) -> None:
    """The options that `settings_from` reads."""
    parser.add_argument("--params", type=Path, metavar="FILE", help="the nodes' YAML parameters")
    parser.set_defaults(without=[])
    if without:
        parser.add_argument(
            "--without",
            action="append",
            choices=list(dict.fromkeys([*PARTS, *_SWITCHES])),
            help="turn one part off (repeatable)",
        )


def settings_from(args: Namespace) -> Settings:
    """The defaults, then `--params`, then `--without`."""
    off: dict[str, Any] = {f"use_{part}": False for part in args.without}
    return replace(load_settings(args.params), **off)


def add_calibration(parser: ArgumentParser) -> None:
    """`args.calibration`."""
    parser.add_argument(
        "--calibration",
        type=Path,
        metavar="FILE",
        help="start from this saved calibration (default: the calibration_file setting, or cold)",
    )


def model_files(settings: Settings) -> list[Path]:
    """The models that the settings may name by path, which are inputs too."""
    return [user_path(name) for name in (settings.model, settings.speednet_model) if name]


def check_outputs(
    outputs: Iterable[tuple[Path | None, Kind] | Path | None],
    inputs: Iterable[Path | None],
    *,
    bags: bool = False,
) -> None:
    """Refuse, before any work is done, an output that has no place or must not be replaced.

    An output given without its kind has the old file's kind checked only when it is written.
    With `bags`, an output may be a folder.
    """
    sources = [path.resolve() for path in inputs if path and path.exists()]
    taken = set()
    for entry in outputs:
        output, kind = entry if isinstance(entry, tuple) else (entry, None)
        if not output:
            continue
        target = output.resolve()
        if not target.parent.is_dir():
            raise InputError(f"cannot write {output}: there is no folder {output.parent}")
        if not os.access(target.parent, os.W_OK):
            raise InputError(f"cannot write {output}: its folder is read-only")
        if target in taken:
            raise InputError(f"{output} is named for two outputs")
        taken.add(target)
        of_a_bag = target.suffix in _BAG_FILES or target.name == "metadata.yaml"
        for source in sources if target.exists() else ():
            if (
                target.samefile(source)
                or target in source.parents
                or (source in target.parents and of_a_bag)
            ):
                raise InputError(f"{output} would overwrite the input {source}: give another name")
        check_replaceable(output, kind, folder=bags and output.is_dir())


def wrote(output: Path) -> str:
    """The start of a line on an output that may have become a bag."""
    return f"Wrote {'the rosbag2 folder ' if output.is_dir() else ''}{output}"


def notify(line: str) -> None:
    """Print a notice where it does not mix with results."""
    print(line, file=sys.stderr)


def warn(lines: Iterable[str]) -> None:
    """Print warnings likewise."""
    for line in lines:
        notify(f"warning: {line}")
