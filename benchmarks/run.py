"""Times every node and subcommand beside its baseline, and prints docs/performance.md's tables."""

import argparse
import os
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import live
import numpy as np
import offline
from tables import Row, show

from gyro_denoise_ros.nodes.trial import isolate

ROUNDS, STARTS = 3, 9
SECONDS, SOAK_SECONDS = 10.0, 600.0


def nodes() -> Iterator[Row]:
    yield "At 200 Hz", "CPU, % of a core", "Of the relays'", "Median, ms", "99th pct, ms", "Lost"
    drive = live.drive(200.0, SECONDS)
    layouts = {
        "Three empty relays": live.RELAYS,
        "`deadreckon`, `odom` subscribed": replace(live.COMPOSED, subscribed=("odom",)),
        "`deadreckon`, every output subscribed": live.COMPOSED,
        "`denoiser_node` + `speednet_node` + `ekf_node`": live.SEPARATE,
    }
    # In turns, so that a change in the machine's pace touches all alike.
    rounds = [[live.load(layout, *drive) for layout in layouts.values()] for _ in range(ROUNDS)]
    baseline = np.mean([sum(relays.cpu) for relays, *_ in rounds])
    for name, *loads in zip(layouts, *rounds, strict=True):
        cpu = np.mean([load.cpu for load in loads], axis=0)
        shares = " + ".join(f"{share:.1f}" for share in cpu), f"{cpu.sum() / baseline:.2f}"
        delays = np.percentile(np.concatenate([load.delays_ms for load in loads]), [50, 99])
        lost = sum(load.lost for load in loads)
        yield name, *shares, *(f"{delay:.2f}" for delay in delays), str(lost)


def fastest_imu(seconds: float) -> Iterator[Row]:
    yield "At 1000 Hz", "CPU, % of a core", "Lost", "Memory at the start, MB", "At the end, MB"
    load = live.load(live.COMPOSED, *live.drive(1000.0, seconds))
    memory = f"{load.first_mb:.0f}", f"{load.last_mb:.0f}"
    lost = f"{load.lost} of {load.sent:,}"
    yield f"`deadreckon` for {seconds:.0f} s", f"{sum(load.cpu):.1f}", lost, *memory


def start_up() -> Iterator[Row]:
    yield "Start-up", "Seconds to the first output: least", "Median", "Most"
    layouts = {"Three empty relays": live.RELAYS, "`deadreckon`": live.COMPOSED}
    if shutil.which("ros2"):
        command = ["ros2", "launch", "gyro_denoise_ros", "deadreckon.launch.py"]
        layouts["`ros2 launch`"] = live.Layout([command])
    messages = live.drive(200.0, 1.0)[0]
    for name, layout in layouts.items():
        seconds = [live.first_output(layout, messages) for _ in range(STARTS)]
        yield name, *(f"{each:.2f}" for each in np.percentile(seconds, [0, 50, 100]))


def subcommands() -> Iterator[Row]:
    yield "`gyro-denoise`", "Input", "Wall, s", "CPU, s", "Baseline's CPU, s", "Ratio", "Peak MB"
    with TemporaryDirectory() as folder:
        for command, size, cost, base in offline.subcommands(Path(folder)):
            against = (f"{base.cpu:.2f}", f"{cost.cpu / base.cpu:.2f}") if base else ("", "")
            times = f"{cost.wall:.2f}", f"{cost.cpu:.2f}"
            yield f"`{command}`", size, *times, *against, f"{cost.peak:.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--soak", action="store_true", help="run at 1000 Hz for ten minutes")
    parser.add_argument("--only", action="append", choices=["200", "1000", "start", "offline"])
    args = parser.parse_args()
    tables = {
        "200": nodes(),
        "1000": fastest_imu(SOAK_SECONDS if args.soak else SECONDS),
        "start": start_up(),
        "offline": subcommands(),
    }
    isolate()
    os.environ["OMP_NUM_THREADS"] = "1"
    with TemporaryDirectory() as folder:
        offline.cost([offline.PROGRAM, "compile"], Path(folder))
    for name in args.only or tables:
        show(tables[name])


if __name__ == "__main__":
    main()
