"""Thin adapters between ROS and the stages: the only package that imports rclpy.

`denoiser`, `speednet` and `ekf` are the nodes, and `main` has their executables. `common` is what
they share, `ekf_parts` the ekf node's inputs and files, `split` the links between separate
processes, and `trial` the harness that plays a drive into them.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from gyro_denoise_ros.errors import InputError

READY_FILE = "GYRO_DENOISE_READY_FILE"
"""The environment variable that names a file for a process to create once its nodes are ready."""


@contextmanager
def needing_ros() -> Iterator[None]:
    """Around the import of a module of this package, where ROS may not be installed."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f"{error.name} is not installed: source a ROS 2 setup file, "
            "or use the .venv that `make venv` builds"
        ) from error
