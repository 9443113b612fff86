"""Reads the start of a bag, finds the units that fit it, and runs the pipeline with them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from gyro_denoise_ros.evaluation.doctor import findings
from gyro_denoise_ros.evaluation.doctor.findings import Finding
from gyro_denoise_ros.evaluation.health_log import HealthLog
from gyro_denoise_ros.intake import Intake
from gyro_denoise_ros.navigation.status import Status
from gyro_denoise_ros.pipeline import Pipeline
from gyro_denoise_ros.recordings.bag import Recording, read_pieces
from gyro_denoise_ros.recordings.storage import Bag
from gyro_denoise_ros.recordings.topics import switched_on
from gyro_denoise_ros.resume_file import read_last_pose
from gyro_denoise_ros.samples import RawImu
from gyro_denoise_ros.settings import Settings

SAMPLES_AT_ONCE = 500
"""Few enough that a passing condition is seen."""
ENOUGH_DRIVING = 20.0
"""Metres driven with GNSS before the mounting and the clock offset mean something."""


@dataclass(frozen=True)
class Examination:
    """The report's lines, and the parameters that must change."""

    findings: list[Finding]
    parameters: dict[str, str]


def examine(bag: Bag, topics: dict[str, str], settings: Settings, seconds: float) -> Examination:
    """Examine the first `seconds` of a bag."""
    start = _start(
        read_pieces(bag, switched_on(topics, settings), settings.base_link_frame), seconds
    )
    fitting = _with_fitting_units(start.imu, settings)
    parameters = {
        name: unit for name, unit in vars(fitting).items() if unit != getattr(settings, name)
    }
    found = findings.topics(bag, switched_on(topics, settings))
    pipeline = Pipeline(fitting)
    pipeline.navigator.resume(read_last_pose(settings))
    health_log, status, poses = _run(start, pipeline)
    imu = Intake(fitting).process(start.imu)
    if len(imu):
        gravity = np.median(np.linalg.norm(imu.accel, axis=1))
        units = f"{fitting.accel_unit} and {fitting.gyro_unit}; gravity reads {gravity:.2f} m/s^2"
        found += [
            *findings.timing(imu),
            Finding("units", units, "warning" if parameters else "ok"),
            findings.mounting(imu, start.aids, status),
            findings.clock_offset(status),
        ]
    if settings.use_gnss and ("gps/fix" in topics or "pose" not in topics):
        found.append(findings.gnss(start.aids))
    with_gyro = start.imu.gyro.any(axis=1) & (start.imu.gyro_variance[:, 0] != -1)
    if poses and len(imu) > with_gyro.sum() / 2:
        faults = health_log.warning("motion"), *pipeline.intake.health.faults.values()
        found += [
            Finding("run", line, "fault" if line in faults else "warning")
            for line in health_log.conditions()
        ]
    else:
        cause = health_log.cause("the recording ends before the filter has aligned")
        found.append(Finding("run", cause, "fault"))
    if counts := health_log.counts():
        found.append(Finding("counts", counts))
    if poses:
        found += findings.verdict(pipeline.navigator.status().verdict)
    return Examination(found, parameters)


def _start(pieces: Iterable[Recording], seconds: float) -> Recording:
    taken: list[Recording] = []
    end_ns = np.inf
    for piece in pieces:
        taken.append(piece)
        if len(piece.imu):
            end_ns = min(end_ns, piece.imu.arrival_ns[0] + seconds * 1e9)
            if piece.imu.arrival_ns[-1] > end_ns:
                break
    imu = RawImu.join([piece.imu for piece in taken])
    aids = [aid for piece in taken for aid in piece.aids if aid.arrival_ns <= end_ns]
    return Recording(imu[imu.arrival_ns <= end_ns], aids, warnings=taken[-1].warnings)


def _with_fitting_units(raw: RawImu, settings: Settings) -> Settings:
    """Other units, where they let more samples through."""

    def accepted(choice: Settings) -> int:
        return len(Intake(choice).process(raw))

    best = settings
    for accel_unit in "m/s^2", "g":
        for gyro_unit in settings.gyro_unit, "deg/s":
            choice = replace(settings, accel_unit=accel_unit, gyro_unit=gyro_unit)
            if accepted(choice) > accepted(best) + len(raw) / 20:
                best = choice
    return best


def _run(start: Recording, pipeline: Pipeline) -> tuple[HealthLog, Status | None, int]:
    """What was said, the last status if it follows enough driving, and the number of poses."""
    health_log = HealthLog()
    for aid in start.aids:
        pipeline.add(aid)
    poses, driven = 0, 0.0
    for row in range(0, len(start.imu), SAMPLES_AT_ONCE):
        output = pipeline.process(start.imu[row : row + SAMPLES_AT_ONCE])
        health_log.note(start.warnings, pipeline.health())
        poses += len(output.poses)
        if pipeline.navigator.status().mode in ("aided", "fault"):
            driven += np.linalg.norm(np.diff(output.poses.odom_position, axis=0), axis=1).sum()
    return health_log, pipeline.navigator.status() if driven > ENOUGH_DRIVING else None, poses
