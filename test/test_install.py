"""docs/install.md's route, for real, on a system Python with Ubuntu 24.04's libraries.

It downloads packages, so it runs only with `-m install`.
"""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

pytestmark = pytest.mark.install

CHECKOUT = Path(__file__).parents[1]
NAME = "gyro_denoise_ros"
UBUNTU = ["numpy==1.26.4", "coverage==7.4.4", "matplotlib==3.6.3", "setuptools==68.1.2"]
WITH_ROS = ["colcon-ros", "colcon-recursive-crawl", "pyyaml", "typing_extensions"]


def make_system(prefix):
    """A Python installation, and not a virtual environment, which another could not inherit."""
    (prefix / "bin").mkdir(parents=True)
    python = shutil.copy(Path(sys.executable).resolve(), prefix / "bin" / "python3")
    stdlib = Path(sysconfig.get_path("stdlib"))
    (prefix / "lib" / stdlib.name).mkdir(parents=True)
    for entry in stdlib.iterdir():
        if entry.name != "site-packages":
            (prefix / "lib" / stdlib.name / entry.name).symlink_to(entry)
    ask = [python, "-I", "-c", "import site; print(site.getsitepackages()[0])"]
    site = Path(subprocess.check_output(ask, text=True).strip())
    assert site.is_relative_to(prefix)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--target", site]
    pip.append("--no-warn-conflicts")  # With the tests' own environment, which is not touched.
    # Matplotlib 3.6.3 has no wheel after Python 3.11.
    wanted = [each for each in UBUNTU if "matplotlib" not in each or sys.version_info < (3, 12)]
    subprocess.run([*pip, *wanted, *WITH_ROS], check=True)


def make_ros(folder):
    """ROS's Python packages alone, as in /opt/ros. Gives the variables of its setup file."""
    folder.mkdir()
    for package in Path(sysconfig.get_path("purelib")).iterdir():
        if Path(sys.prefix, "share", package.name, "package.xml").exists():
            (folder / package.name).symlink_to(package)
    return {"PYTHONPATH": str(folder), "AMENT_PREFIX_PATH": sys.prefix}


class Robot:
    """A workspace with the checkout in `src`, and a shell that has sourced ROS."""

    def __init__(self, root):
        make_system(root / "usr")
        self.workspace = root / "workspace"
        unbuilt = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "log")
        shutil.copytree(CHECKOUT, self.workspace / "src" / NAME, ignore=unbuilt)
        self.environment = os.environ | make_ros(root / "ros")
        self.environment["PATH"] = f"{root / 'usr' / 'bin'}:{os.environ['PATH']}"
        self.environment["PIP_NO_COMPILE"] = "0"  # pip reads this as "do not compile".

    def run(self, script, status=0):
        done = subprocess.run(
            ["sh", "-ec", script],
            cwd=self.workspace,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert done.returncode == status, done.stdout
        return done.stdout

    def build(self, base, options=""):
        """Gives what `ros2 run` and `ros2 launch` do: source, and start an installed file."""
        self.run(f"python3 -m colcon build --build-base {base}/b --install-base {base}/i {options}")
        return f". {base}/i/setup.sh; exec {base}/i/{NAME}/lib/{NAME}"


@pytest.fixture(scope="module")
def robot(tmp_path_factory):
    return Robot(tmp_path_factory.mktemp("robot"))


@pytest.fixture(scope="module")
def before(robot):
    """What a node says after a build without tools/install, which is then run."""
    said = robot.run(f"{robot.build('plain')}/deadreckon", status=2)
    robot.run(f"src/{NAME}/tools/install")
    return said


@pytest.fixture(scope="module")
def executables(robot, before):
    return robot.build("plain")


def test_a_build_without_it_names_the_remedy(before):
    (line,) = before.splitlines()
    assert "numba is not installed" in line
    assert "tools/install" in line


def test_the_nodes_compile_and_run(robot, executables):
    said = robot.run(f"{executables}/gyro-denoise demo")
    assert float(re.search(r"Drift: (\S+) %", said)[1]) < 5.0, said
    assert (robot.workspace / "demo.html").stat().st_size


@pytest.mark.parametrize("options", ["", "--symlink-install"])
def test_every_executable_is_given_the_environment(robot, before, options):
    base = "linked" if options else "plain"
    assert "usage" in robot.run(f"{robot.build(base, options)}/ekf_node --help")
    python = robot.workspace / "src" / NAME / ".venv-robot" / "bin" / "python"
    scripts = (robot.workspace / base / "i" / NAME / "lib" / NAME).iterdir()
    assert {script.read_text().splitlines()[0] for script in scripts} == {f"#!{python}"}


def test_the_systems_libraries_are_neither_changed_nor_seen(robot, before):
    ask = "-c 'import numpy, coverage; print(numpy.__version__, coverage.__version__)'"
    assert robot.run(f"python3 {ask}").split() == ["1.26.4", "7.4.4"]
    assert "No module named 'coverage'" in robot.run(f"src/{NAME}/.venv-robot/bin/python {ask}", 1)


def test_the_launch_file_needs_only_the_systems_libraries(robot, executables):
    launch = (CHECKOUT / "launch" / "deadreckon.launch.py").read_text()
    modules = re.findall(rf"^from ({NAME}\S*) import", launch, re.MULTILINE)
    robot.run(f". plain/i/setup.sh; python3 -c 'import {', '.join([NAME, *modules])}'")


def test_without_ros_nothing_is_installed(robot):
    (line,) = robot.run(f"PYTHONPATH= src/{NAME}/tools/install", status=2).splitlines()
    assert "source ROS's setup file" in line


@pytest.mark.parametrize(("folder", "cause"), [("src", "not a virtual"), ("'a b'", "space")])
def test_a_folder_that_will_not_do_is_refused(robot, folder, cause):
    (line,) = robot.run(f"src/{NAME}/tools/install {folder}", status=2).splitlines()
    assert cause in line
