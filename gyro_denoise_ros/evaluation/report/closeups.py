"""The worst outages, each from its start to its end."""

import math
from collections.abc import Sequence
from statistics import median

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gyro_denoise_ros.evaluation.reference import Comparison, Reference
from gyro_denoise_ros.evaluation.report import drawing
from gyro_denoise_ros.evaluation.report.drawing import BLACK, BLUE, GREY, PAGE_WIDTH, RED
from gyro_denoise_ros.evaluation.report.signals import Picture, StatusLog
from gyro_denoise_ros.evaluation.scores import Score, along_and_across, wrapped
from gyro_denoise_ros.samples import Floats

MOST_SHOWN = 3
SHORT = 0.25
"""Of the median distance. The drift of a shorter outage is mostly the reference's noise."""
COURSE_METRES = 30.0
"""Over which a direction of travel is taken, where the reference has no attitude."""


def worst_outages(scores: Sequence[Score]) -> list[Score]:
    """Those with an estimate and the most drift. None overlaps another."""
    scored = [s for s in scores if s.drift is not None and s.error is not None]
    least = SHORT * median([s.distance or 0 for s in scored] or [0])
    worst: list[Score] = []
    for s in sorted(scored, key=lambda s: -(s.drift or 0)):
        apart = all(
            s.start >= o.start + o.duration or o.start >= s.start + s.duration for o in worst
        )
        if apart and (s.distance or 0) >= least:
            worst.append(s)
    return worst[:MOST_SHOWN]


def closeup(score: Score, comparison: Comparison, log: StatusLog, reference: Reference) -> Picture:
    """`comparison` and `log` are those of the outage's fork."""
    end = round(score.start + score.duration, 9)
    comparison, log = comparison[comparison.time <= end], log.until(end)
    time = comparison.time - score.start
    figure = Figure((PAGE_WIDTH, 3.0))
    track, speed, heading, split = figure.subplots(1, 4, width_ratios=[1, 1.5, 1, 1])
    _track(track, comparison, reference)
    drawing.draw_speeds(speed, reference, log, score.start)
    speed.set(title="Speed (m/s)")

    if np.isfinite(comparison.true_yaw).any():
        title, error = "Heading error (°)", wrapped(comparison.yaw - comparison.true_yaw)
    else:
        title, error = "Course error (°)", _course_error(comparison)
    heading.plot(time, np.degrees(error), color=BLUE)
    heading.set(title=title)

    parts = [along_and_across(comparison, row, reference, score.start) for row in range(len(time))]
    bound = comparison.bound
    split.fill_between(time, -bound, bound, color=GREY, alpha=0.25, lw=0, label="95 % bound")
    split.plot(time, np.real(parts), color=BLACK, label="ahead")
    split.plot(time, np.imag(parts), color=BLACK, ls=":", label="left")
    split.set(title="Error along and across (m)")
    for axes in speed, heading, split:
        axes.set(xlabel="time in the outage (s)", xlim=(0, score.duration))
        axes.axhline(0, color=GREY, lw=0.8)

    title = (
        f"{score.duration:g} s from {score.start:g} s: {score.drift:.1f} % drift, "
        f"{'inside' if score.inside else 'outside'} the ellipse"
    )
    return Picture("worst", title, _caption(score), drawing.as_svg(figure, 2))


def _track(axes: Axes, comparison: Comparison, reference: Reference) -> None:
    origin = comparison.truth[np.isfinite(comparison.truth)][0]
    truth, estimate = comparison.truth - origin, comparison.estimate - origin
    drawing.draw_reference(axes, truth.real, truth.imag)
    axes.plot(estimate.real, estimate.imag, color=BLUE, lw=1.2)
    axes.plot(0, 0, "o", color=BLUE, mfc="white", ms=5)
    ends = np.array([truth[-1], estimate[-1]])
    axes.plot(ends.real, ends.imag, ".-", color=RED, lw=1)
    drawing.label_plane(axes, reference)
    axes.set(title="Track")


def _course_error(comparison: Comparison) -> Floats:
    """Forward and reverse count alike. NaN where the vehicle hardly moves."""
    steps = np.nan_to_num(np.diff(comparison.truth) * comparison.directions().conj())
    rows, total = np.arange(len(comparison.time)), np.cumsum([0, *steps])
    typical = max(np.abs(steps).sum() / len(rows), 1e-3)
    half = max(1, min(math.ceil(COURSE_METRES / 2 / typical), len(rows) // 8))
    moved = total[np.minimum(rows + half, rows[-1])] - total[np.maximum(rows - half, 0)]
    return np.where(np.abs(moved) > half * typical / 2, -np.angle(moved**2) / 2, np.nan)


def _caption(score: Score) -> str:
    along, across = score.along or 0, score.across or 0
    caption = (
        f"{score.error:.1f} m off after {score.distance:.0f} m, with a stated bound of "
        f"{score.bound:.1f} m: {abs(along):.1f} m {'ahead' if along > 0 else 'behind'} and "
        f"{abs(across):.1f} m to the {'left' if across > 0 else 'right'}."
    )
    if score.from_speed is not None:
        caption += (
            f" Wrong speed alone would give {score.from_speed:.1f} m, "
            f"and wrong heading alone {score.from_heading:.1f} m."
        )
    return caption
