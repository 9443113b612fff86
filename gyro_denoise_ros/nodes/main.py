"""The executables. Heavy imports wait until a signal can end the process quietly."""

import os
import signal
import sys
from pathlib import Path

from gyro_denoise_ros.dependencies import check_bounded_versions, explaining_dependencies
from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.nodes import needing_ros


def deadreckon() -> int:
    """The three nodes in one process, handing samples to each other directly."""
    return _main("composed")


def denoiser_node() -> int:
    return _main("denoiser")


def speednet_node() -> int:
    return _main("speednet")


def ekf_node() -> int:
    return _main("ekf")


def _main(which: str) -> int:
    program = Path(sys.argv[0]).name
    if sys.argv[1:2] not in ([], ["--ros-args"]):
        print(f"usage: {program} [--ros-args --params-file FILE -p NAME:=VALUE -r TOPIC:=TOPIC]")
        return 0 if sys.argv[1] in ("-h", "--help") else 2
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        check_bounded_versions()
        with explaining_dependencies(), needing_ros():
            from gyro_denoise_ros.nodes.common.serve import serve
        serve(which, sys.argv)
    except InputError as error:
        print(f"{program}: error: {' '.join(str(error).split())}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        pass
    return 0


if __name__ == "__main__":
    sys.exit(deadreckon())
