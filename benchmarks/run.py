"""Times every node and subcommand beside its baseline, and prints docs/performance.md's tables."""

import argparse
import os
import shutil
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import live
import numpy as np
import offline
from tables import Row, median_and_range, show

from gyro_denoise_ros.navigation.calibration import load_calibration
from gyro_denoise_ros.nodes.trial import isolate

ROUNDS, STARTS = 5, 9
SECONDS, SOAK_SECONDS = 10.0, 600.0
ALIGNING = "The same, while it aligns"


def nodes(rounds: int, *, composed: bool) -> Iterator[Row]:
    """Each ratio is to the relays of its own round, since a machine's pace changes."""

    def loads(folder: Path, phase: int) -> dict[str, live.Load]:
        drive = live.drive(200.0, SECONDS, phase)
        cases = {"Three empty relays": (live.RELAYS, drive)}
        if composed:
            cases |= {
                "`odom` subscribed": (replace(live.COMPOSED, subscribed=("odom",)), drive),
                "Every output subscribed": (live.COMPOSED, drive),
                "The same, saving every second": (live.saving(folder), drive),
                ALIGNING: (live.COMPOSED, live.pulling_away(200.0, SECONDS, phase)),
            }
        else:
            cases["`composed:=false`, every output subscribed"] = live.SEPARATE, drive
        found = {name: live.load(layout, *parts) for name, (layout, parts) in cases.items()}
        if composed and not {"aligning", "aided"} <= set(found[ALIGNING].modes):
            sys.exit(f"the filter did not align while it was timed: {found[ALIGNING].modes}")
        if composed and not load_calibration(folder / "calibration").parts:
            sys.exit("the node had learned nothing to save")
        return found

    cpu, tail = ("CPU, % of a core", "Over the relays'"), ("99th pct, ms", "Over the relays'")
    yield "At 200 Hz", *cpu, "Median, ms", *tail, "Longest, ms", "Lost"
    results = []
    for number in range(rounds):
        with TemporaryDirectory() as folder:
            results.append(loads(Path(folder), number))
    cpus = np.array([[sum(load.cpu) for load in each.values()] for each in results]).T
    delays = np.array(
        [[np.percentile(x.delays_ms, [50, 99, 100]) for x in each.values()] for each in results]
    ).T
    for name, share, middle, late, longest in zip(results[0], cpus, *delays, strict=True):
        yield (
            name,
            f"{np.median(share):.1f}",
            median_and_range(share / cpus[0]),
            f"{np.median(middle):.2f}",
            f"{np.median(late):.2f}",
            median_and_range(late / delays[1, 0]),
            median_and_range(longest, 1),
            str(sum(each[name].lost for each in results)),
        )


def replays(rounds: int, bag: Path | None) -> Iterator[Row]:
    yield bag.name if bag else "15 min drive", "CPU, s", "Over decoding's", "Peak MB"
    with TemporaryDirectory() as name:
        folder = Path(name)
        commands = offline.replays(folder, bag)
        # The first round only fills the caches of bytecode and kernels.
        costs = [[offline.cost(c, folder) for c in commands.values()] for _ in range(rounds + 1)]
    cpus, peaks = np.array([[(cost.cpu, cost.peak) for cost in each] for each in costs[1:]]).T
    for title, cpu, peak in zip(commands, cpus, peaks, strict=True):
        yield title, median_and_range(cpu), median_and_range(cpu / cpus[0]), f"{peak.max():.0f}"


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
    choices = "200", "split", "1000", "start", "replay", "offline"
    parser.add_argument("--only", action="append", choices=choices, help="a table; may be repeated")
    parser.add_argument("--rounds", type=int, default=ROUNDS, help="of 200, split and replay")
    parser.add_argument("--bag", type=Path, help="to replay, in place of a simulated drive")
    args = parser.parse_args()
    tables = {
        "200": nodes(args.rounds, composed=True),
        "split": nodes(args.rounds, composed=False),
        "1000": fastest_imu(SOAK_SECONDS if args.soak else SECONDS),
        "start": start_up(),
        "replay": replays(args.rounds, args.bag),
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
