"""Runs a recording through the pipeline, piece by piece."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.evaluation.health_log import HealthLog
from gyro_denoise_ros.evaluation.outages import Outage, withhold
from gyro_denoise_ros.files import user_path
from gyro_denoise_ros.navigation.calibration import Calibration
from gyro_denoise_ros.pipeline import Output, Pipeline
from gyro_denoise_ros.recordings.bag import Recording
from gyro_denoise_ros.resume_file import read_last_pose
from gyro_denoise_ros.settings import Settings


def calibration_source(path: Path | str | None, settings: Settings) -> Path | None:
    """`path`; else the `calibration_file` setting if that file exists; else None, to start cold."""
    if path:
        return Path(path)
    kept = user_path(settings.calibration_file)
    return kept if settings.calibration_file and kept.exists() else None


class Replay:
    """One pass over a recording, with the state that is left at its end."""

    def __init__(self, settings: Settings, calibration: Calibration | None = None) -> None:
        self.pipeline = Pipeline(settings, calibration)
        self.last_pose = read_last_pose(settings)
        """At first from `resume_file`, and afterwards what is to be kept in it."""
        self.pipeline.navigator.resume(self.last_pose)
        self.settings = settings
        self.health_log = HealthLog()
        self.poses = 0

    def run(
        self, name: Path, pieces: Iterable[Recording], outages: Sequence[Outage] = ()
    ) -> Iterator[tuple[Recording, Output]]:
        """Each piece with its output. No pose in all of them is an error."""
        georeferenced = False
        for piece in withhold(pieces, outages):
            for aid in piece.aids:
                self.pipeline.add(aid)
            output = self._process(piece)
            self.health_log.note(piece.warnings, self.pipeline.health())
            self.poses += len(output.poses)
            self.last_pose = self.pipeline.navigator.last_pose(output.poses) or self.last_pose
            georeferenced |= bool(np.isfinite(output.poses.geodetic[:, 0]).any())
            yield piece, output
        if not self.poses:
            cause = self.health_log.cause("the recording ends before the filter has aligned")
            raise InputError(f"{name}: no odometry: {cause}")
        context = self.pipeline.navigator.fusion.context
        if not georeferenced and context.settings.use_gnss and not context.frame.of_poses:
            self.health_log.add("there is no latitude or longitude: that takes usable GNSS fixes")

    def _process(self, piece: Recording) -> Output:
        return self.pipeline.process(piece.imu)
