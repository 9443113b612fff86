"""`gyro-denoise`: finds the subcommand, and imports nothing else."""

import argparse
import atexit
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from gyro_denoise_ros.dependencies import check_bounded_versions, explaining_dependencies
from gyro_denoise_ros.errors import InputError, os_errors_as_input

PROGRAM = "gyro-denoise"

COMMANDS = {
    "check": ("check", "Say whether a recording will work, and what to set if not."),
    "replay": ("replay", "Run a recording through the pipeline and write the track."),
    "evaluate": ("evaluate", "Withhold GNSS from recordings and measure the drift."),
    "denoise": ("denoise", "Write a recording's denoised gyro."),
    "allan": ("allan", "Measure a resting IMU's noise by Allan deviation."),
    "train denoiser": ("train_denoiser", "Train a gyro denoiser on your recordings."),
    "train speednet": ("train_speednet", "Train SpeedNet on your recordings."),
    "search": ("search", "Search for a denoiser's recurrent cell."),
    "import": ("import_table", "Turn CSV logs into a bag."),
    "play": ("play", "Publish a recording to live nodes (needs ROS)."),
    "demo": ("demo", "Run the live nodes on a simulated drive with a tunnel (needs ROS)."),
    "compile": ("compile", "Compile the Numba kernels ahead of the first start."),
}
"""Each subcommand's module, which has `add_arguments(parser)` and `run(args)`, and its summary."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def main(argv: Sequence[str] | None = None) -> int:
    """Run one subcommand. 0: done. 1: a threshold was missed. 2: bad input."""
    # The matrices are tiny: a pool of BLAS threads costs start-up time and gains nothing.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if argv is None:
        # Searching the libraries' objects for garbage took a sixth of a replay, much of it at exit.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    try:
        status = _run(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
        return status
    except InputError as error:
        print(f"{PROGRAM}: error: {' '.join(str(error).splitlines())}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # The reader, such as `head`, has gone. Python flushes again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141


@explaining_dependencies()
@os_errors_as_input()
def _run(words: list[str]) -> int:
    for name, (module, summary) in COMMANDS.items():
        length = len(name.split())
        if words[:length] == name.split():
            command = import_module(f"{__package__}.{module}")
            parser = _Parser(prog=f"{PROGRAM} {name}", description=summary)
            command.add_arguments(parser)
            arguments = parser.parse_args(words[length:])
            check_bounded_versions()
            return int(command.run(arguments))
    if words in (["-h"], ["--help"], ["train", "-h"], ["train", "--help"]):
        print(f"usage: {PROGRAM} COMMAND [--help] ...\n\nDead reckoning from an IMU, offline.\n")
        print("\n".join(f"  {name:16}{summary}" for name, (_, summary) in COMMANDS.items()))
        return 0
    if words == ["--version"]:
        print(PROGRAM, import_module("importlib.metadata").version("gyro_denoise_ros"))
        return 0
    problem = f"unknown command {words[0]!r}" if words else "no command given"
    raise InputError(f"{problem}: choose from {', '.join(COMMANDS)}")


if __name__ == "__main__":
    sys.exit(main())
