"""Figures as rows of text, the first row being the heading."""

import math
from collections.abc import Iterable

from gyro_denoise_ros.evaluation.scores import RelativeError, Score, Summary

Table = list[list[str]]

_NONE = "-"


def summary_table(title: str, groups: Iterable[tuple[str, Summary]]) -> Table:
    """One row for each named group of outages."""
    heading = ["Outages", "Median drift %", "90th pct %", "Median error m", "Inside 95 % ellipse"]
    rows = [
        [
            name,
            str(summary.count),
            number(summary.median_drift),
            number(summary.p90_drift),
            number(summary.median_error),
            _NONE if summary.inside_95 is None else f"{summary.inside_95:.0f} %",
            number(summary.median_heading_error),
            number(summary.median_rms_error),
        ]
        for name, summary in groups
    ]
    heading += ["Median heading error °", "Median RMS error m"]
    return _without_empty_columns([[title, *heading], *rows])


def relative_table(groups: Iterable[tuple[str, RelativeError]]) -> Table:
    """KITTI-style errors, one row for each bag."""
    rows = [
        [
            name,
            f"{error.lengths[0]:g} to {error.lengths[-1]:g}",
            number(error.translation_percent),
            number(error.rotation_deg_per_100m, 3),
        ]
        for name, error in groups
    ]
    return [["Relative error", "Segments m", "Translation %", "Rotation °/100 m"], *rows]


def outage_table(scores: Iterable[Score]) -> Table:
    """One row for each outage."""
    heading = ["Start s", "Duration s", "Distance m", "Error m", "Drift %", "Along m", "Across m"]
    rows = [
        [
            f"{s.start:g}",
            f"{s.duration:g}",
            number(s.distance, 0),
            *map(number, (s.error, s.drift, s.along, s.across, s.heading_error, s.bound)),
            {True: "yes", False: "no", None: _NONE}[s.inside],
            *map(number, (s.rms_error, s.worst_error)),
        ]
        for s in scores
    ]
    heading += ["Heading °", "95 % bound m", "Inside", "RMS error m", "Worst error m"]
    return _without_empty_columns([heading, *rows])


def as_text(table: Table) -> str:
    """Aligned for a terminal."""
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in table
    )


def number(value: float | None, decimals: int = 2) -> str:
    """An infinite figure means that the filter had no estimate."""
    if value is None:
        return _NONE
    return f"{value:.{decimals}f}" if math.isfinite(value) else "lost"


def _without_empty_columns(table: Table) -> Table:
    columns = [column for column in zip(*table, strict=True) if set(column[1:]) != {_NONE}]
    return [list(row) for row in zip(*columns, strict=True)]
