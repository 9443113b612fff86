"""Runs a recording three times: to learn the vehicle, to navigate with that, and to smooth."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from gyro_denoise_ros.evaluation.outages import Outage
from gyro_denoise_ros.evaluation.replay import Replay
from gyro_denoise_ros.evaluation.spool import Spool
from gyro_denoise_ros.navigation.smoothing.knots import Stretch
from gyro_denoise_ros.navigation.smoothing.recorder import Recorder
from gyro_denoise_ros.navigation.smoothing.track import SmoothedTrack
from gyro_denoise_ros.pipeline import Output
from gyro_denoise_ros.recordings.bag import Recording
from gyro_denoise_ros.samples import Floats, Imu, Poses, Speeds

Sensed = tuple[Recording, Imu, Speeds | None]
Part = tuple[int, Poses, Floats]
"""The index of a track, poses that it is to bend, and their clock."""
Navigated = tuple[list[Part], Speeds | None]


@dataclass(frozen=True)
class SmoothedOutput(Output):
    fix_delay: Floats
    """At each pose, the seconds to add to a fix's stamp."""


class SmoothedReplay(Replay):
    """Its `pipeline` and `health_log` are those of the first pass, which is a plain replay's."""

    datum: tuple[float, ...] = ()
    """The origin of `map`, once the poses come."""

    def run(
        self, name: Path, pieces: Iterable[Recording], outages: Sequence[Outage] = ()
    ) -> Iterator[tuple[Recording, SmoothedOutput]]:
        """Nothing comes until all is read. The pieces have lost their samples and aids."""
        with (
            closing(Spool[Sensed]()) as sensed,
            closing(Spool[Navigated]()) as navigated,
            closing(Spool[Stretch]()) as stretches,
        ):
            self._sensed, resumed = sensed, self.last_pose
            for _ in super().run(name, pieces, outages):
                pass
            recorder = Recorder(self.settings, self.pipeline.navigator.calibration(), stretches.add)
            recorder.navigator.resume(resumed)
            tracks: list[SmoothedTrack] = []
            for piece, imu, speeds in sensed:
                parts, adapted = _navigate(recorder, tracks, piece, imu, speeds)
                navigated.add((parts, adapted))
                self.last_pose = recorder.navigator.last_pose(parts[-1][1]) or self.last_pose
            tracks.append(recorder.finish())
            self.datum = recorder.navigator.datum()
            frame, self.poses = recorder.navigator.fusion.context.frame, 0
            for (piece, imu, _), (parts, speeds) in zip(sensed, navigated, strict=True):
                poses = Poses.join([tracks[i].bend(part, clock, frame) for i, part, clock in parts])
                delay = np.concatenate([tracks[i].fix_delay(clock) for i, _, clock in parts])
                self.poses += len(poses)
                yield replace(piece, aids=[]), SmoothedOutput(imu, speeds, poses, delay)
        if not any(track.anchored for track in tracks):
            self.health_log.add("nothing was smoothed: that takes fixes or poses while driving")

    def _process(self, piece: Recording) -> Output:
        imu, speeds = self.pipeline.sense(piece.imu)
        self._sensed.add((replace(piece, imu=piece.imu[:0]), imu, speeds))
        poses, speeds = self.pipeline.navigator.process(imu, speeds)
        return Output(imu, speeds, poses)


def _navigate(
    recorder: Recorder,
    tracks: list[SmoothedTrack],
    piece: Recording,
    imu: Imu,
    speeds: Speeds | None,
) -> Navigated:
    """A piece of the second pass. Each restart in it finishes one of `tracks`."""
    for aid in piece.aids:
        recorder.navigator.add(aid)
    parts: list[Part] = []
    adapted = []
    ticks = np.append(0, np.cumsum(imu.closes_tick))
    for start, stop in pairwise([0, *np.flatnonzero(imu.restart).tolist(), len(imu)]):
        if parts:
            tracks.append(recorder.finish())
        part = imu[start:stop]
        poses, own = recorder.navigator.process(part, speeds and speeds[ticks[start] : ticks[stop]])
        clocks = dict(zip(part.stamp_ns.tolist(), part.clock.tolist(), strict=True))
        parts.append((len(tracks), poses, np.array([clocks[s] for s in poses.stamp_ns.tolist()])))
        adapted += [own] if own else []
    return parts, Speeds.join(adapted) if adapted else speeds
