"""What the report's figures share. No text from a bag is ever drawn in them."""

import io
from collections.abc import Iterable
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gyro_denoise_ros.evaluation.reference import Reference
from gyro_denoise_ros.evaluation.report.signals import StatusLog, aid_title
from gyro_denoise_ros.samples import Floats

GREY, BLUE, ORANGE, GREEN, PURPLE = "#9aa3ad", "#1667b7", "#e2711d", "#1b9e77", "#8e5bb5"
RED, BLACK = "#c0392b", "#333333"
PAGE_WIDTH = 11.4
STYLE: Any = {
    "svg.hashsalt": "report",
    "font.size": 9.5,
    "axes.titlesize": 10.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e8ebee",
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
}

_COLOURS = {
    "speednet": PURPLE,
    "speednet_adapted": ORANGE,
    "echo": GREEN,
    "gnss": BLUE,
    "wheels": "#8c6d31",
}
_SPARE_COLOURS = ("#d6569b", "#17becf", "#a6a61c")


def colours(aids: Iterable[str]) -> dict[str, str]:
    """For any aids, by name."""
    spare = cycle(_SPARE_COLOURS)
    return {aid: _COLOURS.get(aid) or next(spare) for aid in aids}


def draw_reference(axes: Axes, x: Floats, y: Floats, label: str | None = "reference") -> None:
    """The truth looks the same in every figure."""
    axes.plot(x, y, color=GREY, lw=3.5, alpha=0.6, label=label)


def label_plane(axes: Axes, reference: Reference) -> None:
    """For a track from above."""
    x, y = ("east", "north") if reference.geographic else ("x", "y")
    axes.set(xlabel=f"{x} (m)", ylabel=f"{y} (m)")
    axes.set_aspect("equal", "datalim")


def draw_speeds(axes: Axes, reference: Reference, log: StatusLog, zero: float = 0.0) -> None:
    """The filter's speed and each aid's, unsigned, against the time since `zero`."""
    true, time = reference.speed(log.time), log.time - zero
    filtered = np.abs(log.column("speed"))
    draw_reference(axes, time, true)
    axes.plot(time, filtered, color=BLUE, lw=1.2, label="filter", zorder=3)
    if (backward := log.column("speed") < -0.05 * filtered.max(initial=0)).any():
        reverse = np.where(backward, filtered, np.nan)
        axes.plot(time, reverse, color=RED, lw=1.2, label="filter, in reverse", zorder=4)
    dots: Any = {"ms": 4.5 if len(time) < 600 else 2.5, "mew": 0, "rasterized": len(time) > 300}
    speeds = log.group("aid_speeds")
    for aid, colour in colours(speeds).items():
        if np.isfinite(speeds[aid]).any():
            axes.plot(time, np.abs(speeds[aid]), ".", color=colour, label=aid_title(aid), **dots)
    top = 1.3 * max(np.nanmax([0.1, *filtered]), np.nanpercentile([0.1, *true], 98))
    if (stopped := log.column("stopped") > 0).any():
        axes.fill_between(time, top, where=stopped, color=BLUE, alpha=0.1, lw=0, label="stopped")
    axes.set(ylim=(0, top), xmargin=0)


def as_svg(figure: Figure, marker_scale: float = 1.0) -> bytes:
    """With one legend above, for all of its axes."""
    entries = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    if entries:
        # Room for the legend: Ubuntu 24.04's Matplotlib 3.6 cannot place one "outside".
        figure.suptitle(" ", size=22)
        place: Any = {"loc": "upper center", "ncol": 11, "columnspacing": 1.2, "handlelength": 1.4}
        figure.legend(entries.values(), entries, markerscale=marker_scale, **place)
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", dpi=150, metadata={"Date": None, "Creator": None})
    return svg.getvalue()
