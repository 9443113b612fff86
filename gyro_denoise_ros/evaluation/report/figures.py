"""The report's pictures of a drive as a whole, and the one call that draws every picture."""

from collections.abc import Sequence

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from gyro_denoise_ros.evaluation.outages import Outage
from gyro_denoise_ros.evaluation.reference import Comparison, Reference
from gyro_denoise_ros.evaluation.report import drawing, learning
from gyro_denoise_ros.evaluation.report.closeups import closeup, worst_outages
from gyro_denoise_ros.evaluation.report.drawing import BLUE, GREY, ORANGE, PAGE_WIDTH, as_svg
from gyro_denoise_ros.evaluation.report.signals import Picture, Signals, StatusLog
from gyro_denoise_ros.evaluation.scores import Score
from gyro_denoise_ros.evaluation.tables import Table
from gyro_denoise_ros.samples import Floats

MOST_POINTS = 4000


def draw_all(
    reference: Reference,
    compared: dict[float, Comparison],
    scores: Sequence[Score],
    signals: Signals,
) -> tuple[list[Picture], list[Table]]:
    """One bag's pictures, and what was learned. `compared` has each fork's track by its start."""
    aided = signals.logs[None]
    with mpl.rc_context(drawing.STYLE):
        ends = [(compared[s.start], round(s.start + s.duration, 9)) for s in scores]
        pictures = [
            _track(reference, list(compared.values()), ends, "end"),
            _error(list(compared.items()), scores),
        ]
        pictures += [
            closeup(s, compared[s.start], signals.logs[s.start], reference)
            for s in worst_outages(scores)
        ]
        if not len(aided.time):
            return [*pictures, _gyro(signals)], []
        pictures += [
            learning.trust_picture(aided),
            _speed(reference, aided),
            learning.learning_picture(aided, reference),
            _gyro(signals),
        ]
    return pictures, learning.learned_tables(aided, reference)


def draw_smoothed(
    reference: Reference, compared: dict[Outage, Comparison], scores: Sequence[Score]
) -> list[Picture]:
    """One bag's pictures, of the smoothed track in each outage."""
    middles = [(each, outage.middle) for outage, each in compared.items()]
    with mpl.rc_context(drawing.STYLE):
        return [
            _track(reference, list(compared.values()), middles, "middle"),
            _error([(outage.start, each) for outage, each in compared.items()], scores),
        ]


def _track(
    reference: Reference,
    compared: list[Comparison],
    scored: list[tuple[Comparison, float]],
    where: str,
) -> Picture:
    figure = Figure((5.6, 4.0))
    axes = figure.subplots()
    path = reference.at(_times(reference))
    drawing.draw_reference(axes, path.real, path.imag)
    _lines(axes, [(c.estimate.real, c.estimate.imag) for c in compared], BLUE, "estimate")
    starts = np.concatenate([c.estimate[:1] for c in compared])
    axes.plot(starts.real, starts.imag, "o", color=BLUE, mfc="white", ms=4, label="outage starts")
    ends = np.array(
        [
            (c.truth[row], c.estimate[row])
            for c, time in scored
            for row in np.flatnonzero(c.time == time)
        ]
    ).reshape(-1, 2)
    _lines(axes, [(end.real, end.imag) for end in ends], ORANGE, None)
    axes.plot(ends[:, 1].real, ends[:, 1].imag, ".", color=ORANGE, ms=5, label=f"{where}s")
    drawing.label_plane(axes, reference)
    caption = f"Each outage's track over the reference. Orange joins its {where} to the truth."
    return Picture("overview", "Track", caption, as_svg(figure))


def _error(compared: list[tuple[float, Comparison]], scores: Sequence[Score]) -> Picture:
    figure = Figure((5.6, 4.0))
    axes = figure.subplots()
    errors = [(c.time - start, np.abs(c.error)) for start, c in compared]
    bounds = [(c.time - start, c.bound) for start, c in compared]
    if len(compared) > 1:
        _lines(axes, errors, BLUE, "each outage", alpha=0.25)
    which = "median " if len(compared) > 1 else ""
    time = np.linspace(0, max(s.duration for s in scores), 200)
    error, bound = _median(errors, time), _median(bounds, time)
    axes.fill_between(time, bound, color=ORANGE, alpha=0.12, lw=0)
    axes.plot(time, bound, color=ORANGE, lw=2, label=f"{which}95 % bound")
    axes.plot(time, error, color=BLUE, lw=2, label=f"{which}error")
    top = max(axes.get_ylim()[1], 1e-3)
    typical = np.nanmax([1e-3, *error, *bound])
    axes.set(xlim=(0, time[-1]), ylim=(0, min(top, 3 * typical)))
    axes.set(xlabel="time in the outage (s)", ylabel="horizontal error (m)")
    caption = "The error beside the filter's own bound: the long half-axis of its 95 % ellipse."
    return Picture("overview", "Error", caption, as_svg(figure))


def _speed(reference: Reference, log: StatusLog) -> Picture:
    figure = Figure((PAGE_WIDTH, 3.3))
    axes = figure.subplots()
    drawing.draw_speeds(axes, reference, log)
    axes.set(xlabel="time (s)", ylabel="speed (m/s)")
    caption = "Each source of speed over the whole drive, with nothing withheld."
    return Picture("learned", "Speed", caption, as_svg(figure, 2.5))


def _gyro(signals: Signals) -> Picture:
    figure = Figure((PAGE_WIDTH, 2.9))
    for axes, (title, part) in zip(figure.subplots(1, 2), signals.excerpts.items(), strict=False):
        axes.plot(part.time, np.degrees(part.raw), color=GREY, lw=1.8, label="raw")
        axes.plot(part.time, np.degrees(part.denoised), color=BLUE, lw=0.9, label="denoised")
        axes.set(title=title, xlabel="time (s)", ylabel=f"gyro {part.axis} (°/s)", xmargin=0)
    caption = "The denoiser should remove noise and bias at rest, and let a turn through unchanged."
    return Picture("learned", "Gyro", caption, as_svg(figure))


def _times(reference: Reference) -> Floats:
    return reference.time[:: len(reference.time) // MOST_POINTS + 1]


def _lines(
    axes: Axes, lines: list[tuple[Floats, Floats]], colour: str, label: str | None, alpha: float = 1
) -> None:
    paths = [np.column_stack(line) for line in lines]
    axes.add_collection(LineCollection(paths, colors=colour, lw=1.4, alpha=alpha, label=label))
    axes.autoscale_view()


def _median(lines: list[tuple[Floats, Floats]], time: Floats) -> Floats:
    """Of the lines that have a value at each time."""
    table = np.array([np.interp(time, x, y, right=np.nan) for x, y in lines if len(x)])
    known = [column[np.isfinite(column)] for column in table.T]
    return np.array([np.median(column) if len(column) else np.nan for column in known])
