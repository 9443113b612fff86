"""Poses as the teacher, against the same positions given as fixes.

Both runs have the outages of NAME.outages.csv beside the bag, or else automatic ones, and are
scored against what was withheld. The distances are from each pose to `map` in a run with no
outage: at the pose's stamp, and at its stamp plus the clock offset that the filter found.
"""

import argparse
import math
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from tables import show

from gyro_denoise_ros.api import InputError, Outage, Settings, evaluate
from gyro_denoise_ros.inputs import topics_in_order
from gyro_denoise_ros.navigation.earth import Earth
from gyro_denoise_ros.pipeline import Pipeline
from gyro_denoise_ros.recordings.bag import Recording, read_recording
from gyro_denoise_ros.recordings.writer import write_recording
from gyro_denoise_ros.samples import Fix, Message, PoseFix

POSES_ALONE = Settings(use_gnss=False)
EARTH = Earth(48.0, 11.0, 0.0, 0.0)
FIX_SIGMA = 0.1
SETTLING = 5.0
"""Seconds at the start that are not compared."""


def as_fix(aid: Message) -> Message:
    if not isinstance(aid, PoseFix):
        return aid
    place = np.array([aid.position])
    EARTH.to_globe(place, np.zeros((1, 3, 3)))
    return Fix(aid.stamp_ns, aid.arrival_ns, *place[0], (FIX_SIGMA**2,) * 2 + (4 * FIX_SIGMA**2,))


def drifts(bag: Path, topic: str, recording: Recording) -> list[str]:
    listed = bag.with_name(f"{bag.name}.outages.csv")
    try:
        by_poses = evaluate(
            bag, outages=listed if listed.exists() else None, settings=POSES_ALONE, pose_topic=topic
        )
    except InputError:
        return ["0", "", ""]
    outages = [Outage(each.start, each.duration) for each in by_poses.outages]
    with TemporaryDirectory() as folder:
        fixes = replace(recording, aids=[as_fix(aid) for aid in recording.aids])
        write_recording(fixes, Path(folder, "fixes"))
        by_fixes = evaluate(Path(folder, "fixes"), outages=outages)
    runs = zip(by_fixes.outages, by_poses.outages, strict=True)
    pairs = [(a.drift, b.drift) for a, b in runs if a.drift is not None and b.drift is not None]
    return [str(len(pairs)), *[f"{drift:.1f}" for drift in np.median(pairs, axis=0)]]


def distances(recording: Recording) -> list[str]:
    pipeline = Pipeline(POSES_ALONE)
    for aid in recording.aids:
        pipeline.add(aid)
    track = pipeline.process(recording.imu).poses
    offset = pipeline.navigator.status().time_offset
    poses = [aid for aid in recording.aids if isinstance(aid, PoseFix)]
    time = (track.stamp_ns - track.stamp_ns[0]) * 1e-9
    when = (np.array([pose.stamp_ns for pose in poses]) - track.stamp_ns[0]) * 1e-9
    theirs = np.array([complex(*pose.position[:2]) for pose in poses])
    cells = [f"{offset:+.2f}"]
    for shift in 0.0, offset:
        ours = np.interp(when + shift, time, track.map_position[:, :2] @ [1, 1j], right=math.nan)
        misses = np.nanquantile(np.abs(ours - theirs)[when > SETTLING], (0.5, 0.95, 1.0))
        cells.append(" / ".join(f"{miss:.2f}" for miss in misses))
    return cells


def row(bag: Path, topic: str) -> list[str]:
    recording = read_recording(bag, *topics_in_order({"pose_topic": topic}), settings=POSES_ALONE)
    return [f"`{bag.name}`", *drifts(bag, topic, recording), *distances(recording)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bags", nargs="+", type=Path, metavar="BAG")
    parser.add_argument("--pose-topic", default="/ground_truth")
    args = parser.parse_args()
    titles = ["Drive", "Outages", "Median drift with fixes, %", "With poses, %", "Offset, s"]
    titles += ["Distance, m: median / 95 % / worst", "With the offset"]
    show([titles, *(row(bag, args.pose_topic) for bag in args.bags)])


if __name__ == "__main__":
    main()
