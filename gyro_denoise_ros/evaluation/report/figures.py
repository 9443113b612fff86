"""The report's pictures. No text from a bag is ever drawn in them."""

import io
import math
from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from gyro_denoise_ros.evaluation.reference import Comparison, Reference
from gyro_denoise_ros.evaluation.report.signals import Picture, Signals
from gyro_denoise_ros.evaluation.scores import Score
from gyro_denoise_ros.samples import Floats

GREY, BLUE, ORANGE, GREEN, PURPLE = "#9aa3ad", "#1667b7", "#e2711d", "#1b9e77", "#8e5bb5"
MOST_POINTS = 4000
SOURCES = {
    "speednet": ("SpeedNet", PURPLE),
    "speednet_adapted": ("SpeedNet, adapted", ORANGE),
    "echo": ("axle echo", GREEN),
    "wheels": ("wheels", "#333333"),
}
STYLE: Any = {
    "svg.hashsalt": "report",
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e8ebee",
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
}


def draw_all(
    reference: Reference,
    compared: dict[float, Comparison],
    scores: Sequence[Score],
    signals: Signals,
) -> list[Picture]:
    """One bag's pictures. `compared` has each fork's track by its start."""
    with mpl.rc_context(STYLE):
        return [
            _track(reference, compared, scores),
            _error(compared, scores),
            _speed(reference, signals),
            _gyro(signals),
        ]


def _track(
    reference: Reference, compared: dict[float, Comparison], scores: Sequence[Score]
) -> Picture:
    figure = Figure((5.6, 4.6))
    axes = figure.subplots()
    path = reference.at(_times(reference))
    axes.plot(path.real, path.imag, color=GREY, lw=3.5, alpha=0.6, label="reference")
    _lines(axes, [(c.estimate.real, c.estimate.imag) for c in compared.values()], BLUE, "no GNSS")
    starts = np.concatenate([c.estimate[:1] for c in compared.values()])
    axes.plot(starts.real, starts.imag, "o", color=BLUE, mfc="white", ms=4, label="outage starts")
    ends = np.array(
        [
            (c.truth[row], c.estimate[row])
            for s in scores
            for c in [compared[s.start]]
            for row in np.flatnonzero(c.time == round(s.start + s.duration, 9))
        ]
    ).reshape(-1, 2)
    _lines(axes, [(end.real, end.imag) for end in ends], ORANGE, None)
    axes.plot(ends[:, 1].real, ends[:, 1].imag, ".", color=ORANGE, ms=5, label="ends")
    x, y = ("east", "north") if reference.geographic else ("x", "y")
    axes.set(xlabel=f"{x} (m)", ylabel=f"{y} (m)")
    axes.set_aspect("equal", "datalim")
    caption = "Each outage's dead reckoning over the reference. Orange joins its end to the truth."
    return _picture("Track", caption, figure)


def _error(compared: dict[float, Comparison], scores: Sequence[Score]) -> Picture:
    figure = Figure((5.6, 4.6))
    axes = figure.subplots()
    errors = [(c.time - start, np.abs(c.error)) for start, c in compared.items()]
    bounds = [(c.time - start, c.bound) for start, c in compared.items()]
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
    axes.set(xlabel="time without GNSS (s)", ylabel="horizontal error (m)")
    caption = "The error beside the filter's own bound: the long half-axis of its 95 % ellipse."
    return _picture("Error", caption, figure)


def _speed(reference: Reference, signals: Signals) -> Picture:
    figure = Figure((11.4, 3.3))
    axes = figure.subplots()
    time, statuses = np.array(list(signals.statuses)), list(signals.statuses.values())
    true = np.abs(reference.at(time + 0.5) - reference.at(time - 0.5))
    name = "GNSS" if reference.geographic else "reference"
    axes.plot(time, true, color=GREY, lw=3.5, alpha=0.6, label=name)
    filtered = np.abs([status.speed for status in statuses])
    axes.plot(time, filtered, color=BLUE, lw=1, label="filter")
    size = 4.5 if len(time) < 600 else 2.5
    for source, (label, colour) in SOURCES.items():
        speed = np.abs([status.aid_speeds.get(source, math.nan) for status in statuses])
        if np.isfinite(speed).any():
            axes.plot(time, speed, ".", color=colour, ms=size, mew=0, label=label, rasterized=True)
    top = 1.3 * np.nanmax([0.1, *filtered])
    stopped = [status.stopped for status in statuses]
    axes.fill_between(time, top, where=stopped, color=BLUE, alpha=0.1, lw=0, label="stopped")
    axes.set(xlabel="time (s)", ylabel="speed (m/s)", ylim=(0, top), xmargin=0)
    caption = "Each source of speed over the whole drive, while GNSS is available to learn from."
    return _picture("Speed", caption, figure)


def _gyro(signals: Signals) -> Picture:
    figure = Figure((11.4, 2.9))
    for axes, (title, part) in zip(figure.subplots(1, 2), signals.excerpts.items(), strict=False):
        axes.plot(part.time, np.degrees(part.raw), color=GREY, lw=1.8, label="raw")
        axes.plot(part.time, np.degrees(part.denoised), color=BLUE, lw=0.9, label="denoised")
        axes.set(title=title, xlabel="time (s)", ylabel=f"gyro {part.axis} (°/s)", xmargin=0)
    caption = "The denoiser should remove noise and bias at rest, and let a turn through unchanged."
    return _picture("Gyro", caption, figure)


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


def _picture(title: str, caption: str, figure: Figure) -> Picture:
    handles, labels = figure.axes[0].get_legend_handles_labels()
    scale = 2.5 if title == "Speed" else 1
    # Room for the legend: Ubuntu 24.04's Matplotlib 3.6 cannot place one "outside".
    figure.suptitle(" ", size=22)
    figure.legend(handles, labels, loc="upper center", ncol=7, markerscale=scale)
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", dpi=150, metadata={"Date": None, "Creator": None})
    return Picture(title, caption, svg.getvalue())
