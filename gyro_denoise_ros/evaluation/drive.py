"""Evaluates one bag with one set of settings: the job that is spread over cores or a cluster."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from gyro_denoise_ros.errors import InputError, os_errors_as_input
from gyro_denoise_ros.evaluation.advice import Setup, outage_advice
from gyro_denoise_ros.evaluation.forks import ForkedRun
from gyro_denoise_ros.evaluation.health_log import HealthLog
from gyro_denoise_ros.evaluation.outage_lists import outages_beside
from gyro_denoise_ros.evaluation.outages import Outage
from gyro_denoise_ros.evaluation.provenance import Provenance, provenance_of
from gyro_denoise_ros.evaluation.reference import PoseReference, Reference
from gyro_denoise_ros.evaluation.report.signals import Picture, Signals
from gyro_denoise_ros.evaluation.scores import (
    CAUSE_STEP,
    RelativeError,
    Score,
    Summary,
    relative_error,
    score,
    summarise,
)
from gyro_denoise_ros.evaluation.smoothed_outages import (
    RATE,
    SmoothedRun,
    groups,
    probe_times,
    thinned,
)
from gyro_denoise_ros.evaluation.smoothing import SmoothedReplay
from gyro_denoise_ros.evaluation.survey import choose_outages, survey
from gyro_denoise_ros.evaluation.tables import Table
from gyro_denoise_ros.evaluation.verdict import DriveVerdict, drive_verdict, typical
from gyro_denoise_ros.inputs import INPUTS
from gyro_denoise_ros.navigation.calibration import Calibration
from gyro_denoise_ros.pipeline import Pipeline
from gyro_denoise_ros.recordings.bag import Recording, read_pieces
from gyro_denoise_ros.recordings.storage import Bag, open_bag
from gyro_denoise_ros.recordings.topics import input_topics, switched_on
from gyro_denoise_ros.resume_file import read_last_pose
from gyro_denoise_ros.settings import Settings

TRACE_STEP = 1.0
MOST_AIDED_PROBES = 4000


@dataclass(frozen=True)
class Job:
    """All that a worker needs, but for the files that it names."""

    name: str
    bag: Path
    settings: Settings
    outages: list[Outage] | Path | None = None
    """A path is a folder with a list for this bag. None: chosen automatically."""
    topics: tuple[str | None, ...] = ()
    """As `input_topics` takes them."""
    reference: str | None = None
    calibration: Calibration | None = None
    pictures: bool = False
    smooth: bool = False


@dataclass(frozen=True)
class DriveResult:
    """One bag's figures, or in `failure` the one line that says why it has none.

    A failed bag may still have `outages`, with estimates that nothing could be compared with.
    """

    name: str
    outages: list[Score] = field(default_factory=list)
    reference: str = ""
    relative_error: RelativeError | None = None
    warnings: list[str] = field(default_factory=list)
    failure: str | None = None
    pictures: list[Picture] = field(default_factory=list, repr=False)
    learned: list[Table] = field(default_factory=list, repr=False)
    verdict: DriveVerdict | None = None
    provenance: Provenance | None = field(default=None, repr=False)

    @property
    def summary(self) -> Summary:
        """Of this bag's outages."""
        return summarise(self.outages)


@dataclass(frozen=True)
class _Drive:
    """An open bag that has been surveyed."""

    bag: Bag
    topics: dict[str, str]
    reference: Reference
    length: float

    def pieces(self, settings: Settings) -> Iterator[Recording]:
        return read_pieces(self.bag, switched_on(self.topics, settings), settings.base_link_frame)


def run_job(job: Job) -> DriveResult:
    """Bad input comes back as a failure, so that other bags go on."""
    try:
        return _evaluate(job)
    except InputError as error:
        return DriveResult(job.name, failure=str(error))


@os_errors_as_input()
def _evaluate(job: Job) -> DriveResult:
    listed = outages_beside(job.bag, job.outages) if isinstance(job.outages, Path) else job.outages
    with open_bag(job.bag) as bag:
        topics = input_topics(bag, *job.topics)
        reference, length = survey(bag, topics, job.reference, use_gnss=job.settings.use_gnss)
        outages = listed or choose_outages(reference, length)
        if job.smooth and not listed:
            outages = thinned(outages, length)
        if not len(reference.time) and not outages:
            cause = "there is no usable fix" if job.settings.use_gnss else "there is no pose"
            raise bag.refusal(f"{cause} to score against: give --reference or --pose-topic")
        if not outages:
            cause = (
                f"{job.bag}: no outage fits into its {length:.0f} s of IMU samples: that takes "
                f"20 s of driving covered by {reference.name}"
            )
            raise InputError("; ".join([cause, *bag.warnings]))
        evaluate = _evaluate_smoothed if job.smooth else _evaluate_forward
        return evaluate(job, _Drive(bag, topics, reference, length), outages)


def _evaluate_smoothed(job: Job, drive: _Drive, outages: list[Outage]) -> DriveResult:
    reference, settings = drive.reference, replace(job.settings, frequency=RATE)
    scored, compared, logs = {}, {}, []
    for group in groups(outages):
        replay = SmoothedReplay(settings, job.calibration)
        within = [outage for outage in group if outage.start <= drive.length]
        run = SmoothedRun(replay, job.bag, drive.pieces(settings), within)
        logs.append(replay.health_log)
        _note_frame(job, reference, replay.pipeline)
        whole = run.track(reference.seconds(drive.length))
        for outage in group:
            track = run.track(probe_times(outage))
            compared[outage] = reference.compare(track, whole)
            scored[outage] = score(
                job.name, outage, track, compared[outage], reference, smooth=True
            )
    scores = [scored[outage] for outage in outages]
    result = _result(job, drive, scores, logs[0])
    if not job.pictures:
        return result
    from gyro_denoise_ros.evaluation.report.figures import draw_smoothed  # Matplotlib is slow.

    return replace(result, pictures=draw_smoothed(reference, compared, scores))


def _evaluate_forward(job: Job, drive: _Drive, outages: list[Outage]) -> DriveResult:
    pipeline, health_log = Pipeline(job.settings, job.calibration), HealthLog()
    pipeline.navigator.resume(read_last_pose(job.settings))
    reference = drive.reference
    traced = job.pictures or not reference.geographic
    signals = Signals(job.settings) if job.pictures else None
    seconds = reference.seconds(drive.length)
    run = ForkedRun(
        pipeline,
        outages,
        TRACE_STEP if traced else CAUSE_STEP,
        seconds[:: len(seconds) // MOST_AIDED_PROBES + 1].tolist() if traced else (),
        signals.note_filter if signals else None,
    )
    rate = 0.0
    for piece in drive.pieces(job.settings):
        denoised = run.take(piece)
        if not rate and len(denoised):
            rate = 1 / float(np.median(denoised.step))
        health_log.note(piece.warnings, pipeline.health())
        if signals:
            signals.note_gyro(piece.imu, denoised)
        if run.done:
            break

    aided, tracks = run.tracks()
    _note_frame(job, reference, pipeline)
    compared = {start: reference.compare(track, aided) for start, track in tracks.items()}
    scores = [score(job.name, o, tracks[o.start], compared[o.start], reference) for o in outages]
    result = _result(job, drive, scores, health_log)
    if signals:
        from gyro_denoise_ros.evaluation.report.figures import draw_all  # Matplotlib is slow.

        pictures, learned = draw_all(reference, compared, scores, signals)
        result = replace(result, pictures=pictures, learned=learned)
    if not reference.geographic:
        result = replace(result, relative_error=relative_error(compared.values(), reference))
    if result.failure:
        return result
    wheels = any(each.topic in drive.topics for each in INPUTS if each.option == "wheel")
    setup = Setup(
        rate,
        ("used" if job.settings.use_wheels else "off") if wheels else "absent",
        warm=job.calibration is not None,
        breaks=run.breaks,
    )
    own = typical(each.verdict for each in run.statuses or [pipeline.navigator.status()])
    return replace(result, verdict=drive_verdict(scores, own, outage_advice(scores, setup)))


def _note_frame(job: Job, reference: Reference, pipeline: Pipeline) -> None:
    if isinstance(reference, PoseReference) and job.reference is None:
        reference.is_map = pipeline.navigator.fusion.context.frame.of_poses


def _result(job: Job, drive: _Drive, scores: list[Score], health_log: HealthLog) -> DriveResult:
    if all(s.latitude is None and s.error is None for s in scores):
        cause = (
            f"outages count from the first IMU stamp, and the last is {drive.length:.0f} s after it"
            if min(s.start + s.duration for s in scores) > drive.length
            else "the track was not yet georeferenced, which takes fixes while driving"
        )
        raise InputError(f"{job.bag}: no outage has an estimate: {health_log.cause(cause)}")
    gaps = _gaps(scores, drive.reference.name)
    failure = f"{job.bag}: nothing was scored: {'; '.join(gaps)}"
    return DriveResult(
        job.name,
        scores,
        drive.reference.name,
        warnings=health_log.lines() + gaps,
        failure=None if summarise(scores).count else failure,
        provenance=provenance_of(job.settings),
    )


def _gaps(scores: list[Score], reference: str) -> list[str]:
    counts = {
        f"are not scored: not covered by {reference}": sum(s.distance is None for s in scores),
        "have no drift: the vehicle stood still": sum(
            s.distance is not None and s.drift is None for s in scores
        ),
        "ended without an estimate, and rank worst": summarise(scores).without_estimate,
    }
    return [f"{count} of {len(scores)} outages {what}" for what, count in counts.items() if count]
