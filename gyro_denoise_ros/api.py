"""The offline tool from Python: `evaluate` and `replay`. See docs/evaluation.md."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from gyro_denoise_ros.errors import InputError, os_errors_as_input
from gyro_denoise_ros.evaluation.advice import ablation_advice
from gyro_denoise_ros.evaluation.drive import DriveResult, Job
from gyro_denoise_ros.evaluation.fleet import run_jobs
from gyro_denoise_ros.evaluation.gates import (
    check_baseline,
    check_max_drift,
    check_max_p90,
    check_min_inside,
    read_baseline,
)
from gyro_denoise_ros.evaluation.junit import write_junit
from gyro_denoise_ros.evaluation.outage_lists import read_outages
from gyro_denoise_ros.evaluation.outages import Outage
from gyro_denoise_ros.evaluation.replay import Replay, calibration_source
from gyro_denoise_ros.evaluation.results import Evaluation
from gyro_denoise_ros.evaluation.smoothing import SmoothedReplay
from gyro_denoise_ros.evaluation.survey import is_file
from gyro_denoise_ros.evaluation.verdict import advised
from gyro_denoise_ros.inputs import topics_in_order
from gyro_denoise_ros.navigation.calibration import load_calibration
from gyro_denoise_ros.params import load_settings
from gyro_denoise_ros.recordings.bag import stream_recording
from gyro_denoise_ros.recordings.storage import find_bags
from gyro_denoise_ros.samples import Poses
from gyro_denoise_ros.settings import Settings

__all__ = [
    "Evaluation",
    "InputError",
    "Outage",
    "Settings",
    "check_baseline",
    "check_max_drift",
    "check_max_p90",
    "check_min_inside",
    "evaluate",
    "load_settings",
    "read_baseline",
    "replay",
    "write_junit",
]

AnyPath = Path | str


@os_errors_as_input()
def evaluate(
    *bags: AnyPath,
    outages: Iterable[Outage] | AnyPath | None = None,
    settings: Settings | None = None,
    reference: AnyPath | None = None,
    calibration: AnyPath | None = None,
    ablate: Iterable[str] = (),
    smooth: bool = False,
    pictures: bool = False,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: bool = False,
    **topics: str | None,
) -> Evaluation:
    """Withhold position aids from bags, or from folders of them, and score the dead reckoning.

    `outages` is a list, a CSV file, a folder with a NAME.outages.csv for each bag, or None to
    choose them. `reference` is a pose topic or a TUM file, in place of the withheld fixes.
    `ablate` names parts to turn off in turn. `pictures` draws the figures for `write_report`.
    `smooth` scores the smoothed track, in the middle of each outage.
    `topics` are `imu_topic`, `fix_topic`, `pose_topic` and so on, as on the command line.
    Raises InputError if no bag gives an estimate; otherwise bags with no score are in `failures`.
    """
    settings = settings or Settings()
    warm = calibration_source(calibration, settings)
    start = load_calibration(warm) if warm else None
    source = str(reference) if reference else None
    if scheduler and source and is_file(source):
        source = str(Path(source).absolute())
    listed = _listed(outages)
    work = [
        Job(
            name,
            path.absolute() if scheduler else path,
            settings,
            listed,
            topics_in_order(topics),
            source,
            start,
            pictures,
            smooth,
        )
        for name, path in _named_bags([Path(bag) for bag in bags]).items()
    ]
    parts = [part for part in ablate if getattr(settings, f"use_{part}")]
    variants = [
        replace(job, settings=replace(settings, **{f"use_{part}": False}), pictures=False)  # type: ignore[arg-type]
        for part in parts
        for job in work
    ]
    results = run_jobs(work + variants, jobs, scheduler, progress)
    whole, *ablated = (results[i : i + len(work)] for i in range(0, len(results), len(work)))
    whole = [
        _with_ablation(drive, dict(zip(parts, others, strict=True)))
        for drive, *others in zip(whole, *ablated, strict=True)
    ]
    summaries = [Evaluation(drives).summary for drives in ablated]
    evaluation = Evaluation(
        whole, dict(zip(parts, summaries, strict=True)), warm.name if warm else None, smooth
    )
    if not evaluation.outages:
        first, *others = evaluation.failures
        raise InputError(f"{first}; the other {len(others)} bags failed too" if others else first)
    return evaluation


@os_errors_as_input()
def replay(
    bag: AnyPath,
    *,
    outages: Iterable[Outage] = (),
    settings: Settings | None = None,
    calibration: AnyPath | None = None,
    smooth: bool = False,
    **topics: str | None,
) -> tuple[Poses, list[str]]:
    """Every pose that the nodes would publish for a bag, all in memory, and the warnings.

    With `smooth`, each pose in the map uses the whole recording.
    """
    settings = settings or Settings()
    warm = calibration_source(calibration, settings)
    run = (SmoothedReplay if smooth else Replay)(settings, load_calibration(warm) if warm else None)
    pieces = stream_recording(Path(bag), *topics_in_order(topics), settings=settings)
    poses = [output.poses for _, output in run.run(Path(bag), pieces, list(outages))]
    return Poses.join(poses), run.health_log.lines()


def _with_ablation(drive: DriveResult, without: dict[str, DriveResult]) -> DriveResult:
    advice = ablation_advice(drive.summary, {part: run.summary for part, run in without.items()})
    return replace(drive, verdict=drive.verdict and advised(drive.verdict, advice))


def _named_bags(paths: list[Path]) -> dict[str, Path]:
    """Each bag once, under as much of the end of its path as tells it from the others."""
    bags = {bag.resolve(): bag for path in paths for bag in find_bags(path)}
    if not bags:
        raise InputError(f"there is no bag in {', '.join(map(str, paths))}")
    depth = 1
    while len({bag.parts[-depth:] for bag in bags}) < len(bags):
        depth += 1
    return {str(Path(*full.parts[-depth:])): bag for full, bag in bags.items()}


def _listed(outages: Iterable[Outage] | AnyPath | None) -> list[Outage] | Path | None:
    """A folder's lists are left for each job to read, so that a bad one costs only its bag."""
    if outages is None:
        return None
    if not isinstance(outages, AnyPath):
        return list(outages)
    return Path(outages).absolute() if Path(outages).is_dir() else read_outages(Path(outages))
