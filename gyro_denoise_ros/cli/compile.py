"""`gyro-denoise compile`: pay for Numba's compile at install, not at the robot's first start."""

import compileall
from argparse import ArgumentParser, Namespace
from pathlib import Path

from gyro_denoise_ros.cli.options import add_settings, settings_from


def add_arguments(parser: ArgumentParser) -> None:
    add_settings(parser, without=False)


def run(args: Namespace) -> int:
    from gyro_denoise_ros.compiling import announcing
    from gyro_denoise_ros.pipeline import warm_up

    compileall.compile_dir(Path(__file__).parents[1], quiet=2)
    with announcing(print):
        warm_up(settings_from(args))
    print("Compiled.")
    return 0
