"""The command line's frame."""

import os
import subprocess
import sys
from importlib.metadata import version

import pytest
from support import gyro_denoise, refusal

from gyro_denoise_ros.cli.main import COMMANDS, main

HEAVY_IMPORTS = """
import sys
from gyro_denoise_ros.cli.main import main
try:
    main(sys.argv[1:])
finally:
    print({"numpy", "numba", "rclpy", "torch"} & set(sys.modules), file=sys.stderr)
"""


def test_help_lists_every_command(capsys):
    status, text, _ = gyro_denoise(capsys, "--help")
    assert status == 0
    assert all(name in text for name in COMMANDS)


def test_version(capsys):
    assert gyro_denoise(capsys, "--version")[1] == f"gyro-denoise {version('gyro_denoise_ros')}\n"


def test_a_reader_that_has_gone_causes_no_traceback():
    reading, writing = os.pipe()
    os.close(reading)
    words = [sys.executable, "-m", main.__module__, "--help"]
    done = subprocess.run(words, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_loads_nothing_heavy(command):
    words = [sys.executable, "-c", HEAVY_IMPORTS, *command.split(), "--help"]
    done = subprocess.run(words, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "set()\n")
    assert done.stdout.startswith("usage: gyro-denoise")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "no command"),
        ("replya", "'replya'"),
        ("train", "train denoiser"),
        ("replay bag", "--out"),
        ("evaluate bag --without gyro", "'gyro'"),
    ],
)
def test_wrong_words_get_one_line(capsys, words, cause):
    assert cause in refusal(capsys, *words.split())
