"""What the executables say when a library is missing, of the wrong version or broken."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from gyro_denoise_ros.dependencies import explaining_dependencies

TOOL = ["-m", "gyro_denoise_ros.cli.main", "compile"]
NODE = ["-m", "gyro_denoise_ros.nodes.main"]
both = pytest.mark.parametrize("program", [TOOL, NODE], ids=["tool", "node"])


def refusal(program, first_on_path):
    path = os.pathsep.join([str(first_on_path), str(Path(__file__).parents[1])])
    done = subprocess.run(
        [sys.executable, *program],
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert done.returncode == 2, done.stderr
    (line,) = done.stderr.splitlines()
    assert "tools/install" in line
    return line


def install(folder, name, version, source):
    record = folder / f"{name}-{version}.dist-info"
    record.mkdir()
    (record / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
    (folder / f"{name}.py").write_text(source)


@both
@pytest.mark.parametrize("version", ["0.55.1", "0.99.0"])
def test_an_untested_numba_is_refused(program, version, tmp_path):
    install(tmp_path, "numba", version, "")
    line = refusal(program, tmp_path)
    assert f"numba {version} is not a supported version" in line
    assert "pip install 'numba>=" in line


@both
def test_a_crash_beside_an_old_library_names_it(program, tmp_path):
    install(tmp_path, "numpy", "1.21.5", "")
    assert "numpy 1.21.5 is not a supported version" in refusal(program, tmp_path)


@both
def test_a_library_whose_own_import_fails_is_named(program, tmp_path):
    install(tmp_path, "llvmlite", "0.50.0", "import absent")
    assert "numba cannot be imported (ModuleNotFoundError" in refusal(program, tmp_path)


def test_a_fault_of_the_package_keeps_its_traceback():
    with pytest.raises(ZeroDivisionError), explaining_dependencies():
        _ = 1 / 0
