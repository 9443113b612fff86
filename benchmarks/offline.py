"""Every subcommand as a whole process, on short and long simulated inputs, beside a baseline."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from gyro_denoise_ros.files import shipped
from gyro_denoise_ros.recordings.bag import Recording
from gyro_denoise_ros.recordings.simulator import Scenario, simulate
from gyro_denoise_ros.recordings.writer import write_recording
from gyro_denoise_ros.samples import GRAVITY, RawImu

PROGRAM = str(Path(sys.executable).with_name("gyro-denoise"))
DECODE = str(Path(__file__).with_name("decoding.py"))
READ_CSV = "import csv,sys; [[*map(float,r)] for r in [*csv.reader(open(sys.argv[1]))][1:]]"

DRIVES = {"3 min drive": 180.0, "15 min drive": 900.0}
RESTS = {"6,000 samples": 6_000, "1,000,000 samples": 1_000_000}
COLUMNS = "--time t --gyro wx wy wz --accel ax ay az"
UNITS = "--time-unit s --gyro-unit rad/s --accel-unit m/s^2"
REPLAYS = {
    "`replay` to `.csv`": "replay --out out.csv",
    "`replay` to a bag": "replay --out out",
    "`replay --smooth` to `.csv`": "replay --smooth --out out.csv",
}
ON_DRIVES = {
    "check": "",
    "evaluate": "--jobs 1",
    "evaluate --report": "out.html --jobs 1",
    "denoise": "--out out.csv",
    "play --rate 100": "--wait 0",
    "train denoiser --steps 20": "--out out.onnx",
    "train speednet --steps 20": "--out out.onnx --simulated 0",
}


@dataclass(frozen=True)
class Cost:
    """Of a whole process, in seconds and megabytes."""

    cpu: float
    wall: float
    peak: float


def cost(command: list[str], folder: Path, **environment: str) -> Cost:
    """Run a command in `folder`. Exit status 1 is a verdict, such as that of a short training."""
    log, start = folder / "log.txt", time.monotonic()
    environment |= {"PYTHONDONTWRITEBYTECODE": ""}  # An installed package has its bytecode.
    with log.open("w") as out:
        child = subprocess.Popen(
            command, cwd=folder, stdout=out, stderr=out, env=os.environ | environment
        )
        peak = _watch_memory(child)
        _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode not in (0, 1) or "Traceback" in log.read_text():
        sys.exit(f"{' '.join(command)} failed:\n{log.read_text()}")
    return Cost(usage.ru_utime + usage.ru_stime, time.monotonic() - start, peak)


def replays(folder: Path, bag: Path | None) -> dict[str, list[str]]:
    """The commands that go through one bag, the baseline first."""
    name = str(bag.resolve()) if bag else _drive(folder, max(DRIVES.values()))
    commands = {title: [PROGRAM, *words.split(), name] for title, words in REPLAYS.items()}
    return {"Decoding alone": [sys.executable, DECODE, name], **commands}


def subcommands(folder: Path) -> Iterator[tuple[str, str, Cost, Cost | None]]:
    """The command, its input, its cost and the cost of its baseline."""

    def run(words: str, **environment: str) -> Cost:
        return cost([PROGRAM, *words.split()], folder, **environment)

    @cache
    def python(*words: str) -> Cost:
        return cost([sys.executable, *words], folder)

    yield "--help", "", run("--help"), python("-c", "pass")
    bags = {size: _drive(folder, seconds) for size, seconds in DRIVES.items()}
    for command, options in ON_DRIVES.items():
        for size, bag in bags.items():
            yield command, size, run(f"{command} {options} {bag}"), python(DECODE, bag)
    size, bag = next(iter(bags.items()))
    search = "search --cells 1 --steps 5"
    yield search, size, run(f"{search} --out cell.onnx {bag}"), python(DECODE, bag)
    for size, samples in RESTS.items():
        bag, table = _rest(folder, samples)
        yield "allan", size, run(f"allan {bag}"), python(DECODE, bag)
        imported = run(f"import {table} --out {bag}_imported {COLUMNS} {UNITS}")
        yield "import", size, imported, python("-c", READ_CSV, table)
    yield "demo", "", run("demo"), None
    shutil.copytree(shipped("models"), _uncompiled(folder) / "models", dirs_exist_ok=True)
    cold = dict.fromkeys(["PYTHONPATH", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(folder))
    yield "compile", "first time", run("compile", **cold), None
    yield "compile", "again", run("compile", **cold), None


def _watch_memory(child: subprocess.Popen[bytes]) -> float:
    """Until the child ends. Its own `ru_maxrss` would start from this process's size."""
    status, peak = Path(f"/proc/{child.pid}/status"), 0.0
    while "VmHWM:" in (text := status.read_text()):
        peak = int(text.partition("VmHWM:")[2].split()[0]) * 1024e-6
        time.sleep(0.01)
    return peak


def _drive(folder: Path, seconds: float) -> str:
    drive, name = simulate(Scenario(seed=1, duration=seconds)), f"drive_{seconds:.0f}"
    write_recording(Recording(drive.imu, drive.aids), folder / name)
    return name


def _rest(folder: Path, samples: int) -> tuple[str, str]:
    """A bag and a table of a resting IMU at 100 Hz."""
    stamps, name = 1_700_000_000 * 10**9 + 10**7 * np.arange(samples), f"rest_{samples}"
    noise, unknown = np.random.default_rng(0).normal(size=(2, samples, 3)), np.zeros((samples, 3))
    gyro, accel = 0.002 * noise[0] + 0.003, 0.02 * noise[1] + (0, 0, GRAVITY)
    write_recording(Recording(RawImu(stamps, stamps, gyro, accel, unknown, unknown)), folder / name)
    table = np.column_stack([stamps * 1e-9, gyro, accel])
    header = "t,wx,wy,wz,ax,ay,az"
    np.savetxt(folder / f"{name}.csv", table, "%.5f", ",", header=header, comments="")
    return name, f"{name}.csv"


def _uncompiled(folder: Path) -> Path:
    """A copy of the package that has no compiled kernels."""
    package = shipped("pipeline.py").parent
    return shutil.copytree(
        package, folder / package.name, ignore=shutil.ignore_patterns("__pycache__")
    )
