"""The figures: one outage's, and a summary of many."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from gyro_denoise_ros.evaluation.outages import Outage
from gyro_denoise_ros.evaluation.reference import CHI_SQUARED_95, Comparison, Reference
from gyro_denoise_ros.evaluation.track import Track

LEAST_DISTANCE = 1.0
CAUSE_STEP = 2.0
"""Seconds between the poses from which an error is put down to speed or heading."""
KITTI_LENGTHS = np.arange(100.0, 801.0, 100.0)


@dataclass(frozen=True)
class Score:
    """One outage, at its end, or if smoothed at its middle.

    Metres, seconds and degrees; None where it cannot be known.
    """

    bag: str
    start: float
    duration: float
    latitude: float | None = None
    longitude: float | None = None
    covariance: list[list[float]] | None = None
    """East and north, in m²."""
    distance: float | None = None
    """Driven in the outage, by the reference. None if that does not cover the outage."""
    error: float | None = None
    drift: float | None = None
    """Error as a percentage of distance. Infinite if there was a reference but no estimate."""
    along: float | None = None
    """The error ahead, and `across` to the left."""
    across: float | None = None
    bound: float | None = None
    """The longer half-axis of the stated 95 % ellipse."""
    inside: bool | None = None
    heading_error: float | None = None
    sigmas: float | None = None
    """The error's Mahalanobis distance. The 95 % ellipse ends at 2.45."""
    reference_sigma: float | None = None
    """The median that the reference states over the whole drive."""
    from_speed: float | None = None
    """The error that the estimate's speed would give with the right direction."""
    from_heading: float | None = None
    """The error that its direction would give with the true speed."""
    rms_error: float | None = None
    """Of a smoothed track, over the whole outage, as is `worst_error`."""
    worst_error: float | None = None


@dataclass(frozen=True)
class Summary:
    """Of the outages that have a drift. Percentages but for the metres and degrees."""

    count: int
    without_estimate: int = 0
    median_drift: float | None = None
    p90_drift: float | None = None
    median_error: float | None = None
    inside_95: float | None = None
    median_heading_error: float | None = None
    median_rms_error: float | None = None


@dataclass(frozen=True)
class RelativeError:
    """As KITTI's odometry benchmark defines it, in the plane, over stretches without GNSS."""

    translation_percent: float
    rotation_deg_per_100m: float
    lengths: list[float]
    segments: int


def score(
    bag: str,
    outage: Outage,
    track: Track,
    comparison: Comparison,
    reference: Reference,
    *,
    smooth: bool = False,
) -> Score:
    """`track` and `comparison` are those of the outage's fork, or with `smooth` its own."""
    row = track.row_at(outage.middle if smooth else outage.end)
    known: dict[str, object] = {}
    if row is not None and np.isfinite(track.geodetic[row]).all():
        known["latitude"], known["longitude"] = track.geodetic[row].tolist()
        known["covariance"] = track.geodetic_covariance[row].tolist()
    if reference.scores(outage.start, outage.end):
        distance = float(reference.driven(outage.end) - reference.driven(outage.start))
        error = math.inf
        if row is not None and np.isfinite(offset := comparison.error[row]):
            error, vector = float(abs(offset)), np.array([offset.real, offset.imag])
            split = along_and_across(comparison, row, reference, outage.start)
            squared_sigmas = vector @ np.linalg.pinv(comparison.covariance[row]) @ vector
            turned = wrapped(comparison.yaw[row] - comparison.true_yaw[row])
            known |= {
                "error": error,
                "along": float(split.real),
                "across": float(split.imag),
                "bound": float(comparison.bound[row]),
                "inside": bool(squared_sigmas <= CHI_SQUARED_95),
                "heading_error": math.degrees(turned) if math.isfinite(turned) else None,
                "sigmas": math.sqrt(max(squared_sigmas, 0)),
            }
            if smooth:
                errors = np.abs(comparison.error)
                known["rms_error"] = math.sqrt(np.nanmean(errors**2))
                known["worst_error"] = float(np.nanmax(errors))
            else:
                known["from_speed"], known["from_heading"] = _causes(comparison, outage)
        known["distance"], known["reference_sigma"] = distance, reference.sigma
        known["drift"] = 100 * error / distance if distance >= LEAST_DISTANCE else None
    return Score(bag, outage.start, outage.duration, **known)  # type: ignore[arg-type]


def along_and_across(
    comparison: Comparison, row: int, reference: Reference, start: float
) -> complex:
    """The error ahead, plus i times that to the left, in a row of the outage from `start`."""
    time = float(comparison.time[row])
    distance = float(reference.driven(time) - reference.driven(start))
    ahead = reference.direction(time, over=min(max(distance / 20, 1), 10))
    return complex((comparison.estimate[row] - comparison.truth[row]) / ahead)


def _causes(fork: Comparison, outage: Outage) -> tuple[float, float] | tuple[None, None]:
    """Along and across cannot tell these: after a corner, a wrong speed shows across the road."""
    on_step = (fork.time - outage.start).round(6) % CAUSE_STEP == 0
    poses = fork[(on_step & (fork.time < outage.end)) | (fork.time == outage.end)]
    estimate, truth, line = np.diff(poses.estimate), np.diff(poses.truth), poses.directions()
    ahead = (truth * line.conj()).real * line
    known = np.isfinite(estimate - ahead)
    if not known.any():
        return None, None
    return float(abs((estimate - ahead)[known].sum())), float(abs((ahead - truth)[known].sum()))


def summarise(scores: Iterable[Score]) -> Summary:
    """An outage that ended without an estimate ranks worst."""
    scored = [s for s in scores if s.drift is not None]
    if not scored:
        return Summary(0)
    drifts = [s.drift for s in scored if s.drift is not None]
    errors = [math.inf if s.error is None else s.error for s in scored]
    headings = [abs(s.heading_error) for s in scored if s.heading_error is not None]
    throughout = [s.rms_error for s in scored if s.rms_error is not None]
    return Summary(
        len(scored),
        errors.count(math.inf),
        percentile(drifts, 50),
        percentile(drifts, 90),
        percentile(errors, 50),
        100 * sum(bool(s.inside) for s in scored) / len(scored),
        percentile(headings, 50) if headings else None,
        percentile(throughout, 50) if throughout else None,
    )


def within_reference_noise(scores: Iterable[Score]) -> bool:
    """Whether most errors are no more than the reference's own, so that the drift is not known."""
    small = [
        s.error is not None and s.error**2 < CHI_SQUARED_95 * (s.reference_sigma or 0) ** 2
        for s in scores
        if s.drift is not None
    ]
    return sum(small) > len(small) / 2


def percentile(values: Sequence[float], rank: float) -> float:
    """NumPy's, but infinite values may take part."""
    if np.percentile(values, rank, method="higher") == math.inf:
        return math.inf
    return float(np.percentile(np.nan_to_num(values), rank))


def relative_error(comparisons: Iterable[Comparison], reference: Reference) -> RelativeError | None:
    """None without attitude. For a vehicle too slow to drive 100 m, the lengths are a tenth."""
    comparisons = list(comparisons)
    for lengths in (KITTI_LENGTHS, KITTI_LENGTHS / 10):
        rows = [
            (length, shift, turn)
            for comparison in comparisons
            for length in lengths.tolist()
            for shift, turn in _segment_errors(comparison, reference, length)
        ]
        if rows:
            used, shifts, turns = np.array(rows).T
            return RelativeError(
                float(100 * shifts.mean()),
                float(100 * np.degrees(turns.mean())),
                np.unique(used).tolist(),
                len(rows),
            )
    return None


def _segment_errors(poses: Comparison, reference: Reference, length: float) -> list[list[float]]:
    """Translation and rotation error per metre, from each pose to the first `length` further on."""
    driven = reference.driven(poses.time)
    last = np.searchsorted(driven, driven + length)
    first = np.flatnonzero(last < len(driven))
    last = last[first]
    moved = (poses.estimate[last] - poses.estimate[first]) * np.exp(-1j * poses.yaw[first])
    truly = (poses.truth[last] - poses.truth[first]) * np.exp(-1j * poses.true_yaw[first])
    yaw_error = poses.yaw - poses.true_yaw
    errors = np.abs([moved - truly, wrapped(yaw_error[last] - yaw_error[first])]).T / length
    return errors[np.isfinite(errors).all(axis=1)].tolist()


def wrapped(angle: np.ndarray) -> np.ndarray:
    """Into the turn from -pi to pi."""
    return (angle + np.pi) % (2 * np.pi) - np.pi
