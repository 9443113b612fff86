"""The kernel cache, from one process to the next."""

import os
import subprocess
import sys

import pytest

FILES = {
    "constants.py": "GAIN = 2\n",
    "callee.py": "from toy.constants import GAIN\n@kernel\ndef scaled(x): return GAIN * x\n",
    "caller/__init__.py": "from toy import callee\n@kernel(inline='never')\n"
    "def answer(x): return callee.scaled(x) + 1\n",
}
PROGRAM = (
    "from gyro_denoise_ros.compiling import announcing\n"
    "from toy.caller import answer\n"
    "with announcing(lambda _: print('compiled', end=' ')): print(answer(10))"
)


@pytest.fixture
def toy(tmp_path):
    (tmp_path / "toy/caller").mkdir(parents=True)
    for name, text in FILES.items():
        (tmp_path / "toy" / name).write_text(
            f"from gyro_denoise_ros.compiling import kernel\n{text}"
        )
    return tmp_path / "toy"


def start(toy, user_cache):
    environment = os.environ | {"XDG_CACHE_HOME": str(user_cache), "NUMBA_CACHE_DIR": ""}
    command = [sys.executable, "-B", "-c", PROGRAM]
    return subprocess.check_output(command, cwd=toy.parent, env=environment, text=True).strip()


def test_a_change_two_files_away_is_compiled_in(toy, tmp_path):
    assert start(toy, tmp_path) == "compiled 21"
    assert start(toy, tmp_path) == "21"
    (toy / "constants.py").write_text("GAIN = 3\n")
    assert start(toy, tmp_path) == "compiled 31"


def test_an_install_that_cannot_be_written_works(toy, tmp_path):
    blocked = toy / "__pycache__"
    blocked.touch()  # A file in the folder's place stops root too.
    (toy / "caller/__pycache__").touch()
    assert start(toy, blocked) == "compiled 21"
    assert start(toy, tmp_path) == "compiled 21"
    assert start(toy, tmp_path) == "21"
