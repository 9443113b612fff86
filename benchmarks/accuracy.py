"""SpeedNet's speed error and stops on any bags, before and after adapting to the vehicle.

GNSS teaches it for the first half of each bag. The second half is without GNSS, and is scored.
"""

import argparse
from pathlib import Path

import numpy as np
from tables import show

from gyro_denoise_ros.messages.encode import STOP_PROBABILITY
from gyro_denoise_ros.pipeline import Pipeline
from gyro_denoise_ros.recordings.bag import read_recording
from gyro_denoise_ros.samples import Flags, Floats, Speeds
from gyro_denoise_ros.settings import Settings
from gyro_denoise_ros.training.speednet.examples import read_examples

STANDING = 0.1


def share(flags: Flags) -> str:
    return f"{flags.mean():.2f}" if len(flags) else "none"


def scores(speeds: Speeds, truth: Floats) -> list[str]:
    error, stands = np.abs(np.abs(speeds.speed) - truth), truth < STANDING
    said = speeds.stop_probability > STOP_PROBABILITY
    covered = error**2 < 4 * speeds.speed_variance
    stops = share(stands[said]), share(said[stands])
    return [f"{error.mean():.2f}", share(covered), *stops]


def row(bag: Path) -> list[str]:
    recording, pipeline = read_recording(bag), Pipeline(Settings(use_wheels=False))
    half = recording.imu.arrival_ns[len(recording.imu) // 2]
    for aid in recording.aids:
        if aid.arrival_ns < half:
            pipeline.add(aid)
    imu, before = pipeline.sense(recording.imu)
    after = pipeline.navigator.process(imu, before)[1]
    labels = read_examples(bag, (), Settings(), wheels=True)[0]
    _, ours, theirs = np.intersect1d(before.stamp_ns, labels.stamp_ns, return_indices=True)
    late = ours > len(before) / 2
    both = [scores(speeds[ours[late]], labels.speed[theirs[late]]) for speeds in (before, after)]
    return [f"`{bag.name}`", *[" → ".join(pair) for pair in zip(*both, strict=True)]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bags", nargs="+", type=Path, metavar="BAG")
    titles = ["Drive", "Mean error, m/s", "Within two sigma", "Stop precision", "Stop recall"]
    show([titles, *map(row, parser.parse_args().bags)])


if __name__ == "__main__":
    main()
