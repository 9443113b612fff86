"""What tests in several packages share."""

import resource
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from gyro_denoise_ros.cli.main import main
from gyro_denoise_ros.compiling import NOTICE
from gyro_denoise_ros.recordings.bag import Recording
from gyro_denoise_ros.recordings.simulator import Gnss, Scenario, Wheels, simulate
from gyro_denoise_ros.recordings.writer import write_recording

SHARED = Path(__file__).resolve().parents[2] / "shared"


def shared_path(relative):
    """A path in the folder of real recordings, such as "data/bench/colorado", or a skip."""
    path = SHARED / relative
    if not path.exists():
        pytest.skip(f"needs ../shared/{relative}: the real recordings are not distributed")
    return path


def gyro_denoise(capsys, *words):
    """Run the command line in this process. Returns its status, stdout and stderr."""
    status = main([str(word) for word in words])
    return status, *capsys.readouterr()


def refusal(capsys, *words):
    """The one line with which the command line refuses these words."""
    status, _, errors = gyro_denoise(capsys, *words)
    assert status == 2
    (line,) = errors.removeprefix(f"{NOTICE}\n").splitlines()
    return line


@contextmanager
def no_room_beyond(size):
    """Writing past this size fails, as it does on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@cache
def town_drive():
    """200 simulated seconds with every kind of aid. Shared, so leave it unchanged."""
    gnss = Gnss(velocity_sigma=0.1, latency=0.25)
    return simulate(Scenario(seed=3, duration=200, gnss=gnss, wheels=Wheels(), tf=True))


def first_seconds(seconds):
    """The start of the town drive."""
    drive = town_drive()
    imu = drive.imu[: 100 * seconds + 1]
    return Recording(imu, [aid for aid in drive.aids if aid.arrival_ns <= imu.arrival_ns[-1]])


def in_halves(imu, mark=-1.0):
    """Each sample as a message with only its gyro, then one with only its acceleration."""
    halves = imu[np.repeat(np.arange(len(imu)), 2)]
    halves.accel[::2] = halves.gyro[1::2] = 0
    halves.accel_variance[::2, 0] = halves.gyro_variance[1::2, 0] = mark
    return halves


def bag_of(drive, path, aids=None):
    """Write a simulated drive, with other aids if they are given."""
    write_recording(Recording(drive.imu, drive.aids if aids is None else aids), path)
    return path
