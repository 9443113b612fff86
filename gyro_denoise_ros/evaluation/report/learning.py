"""What the filter learned while it was aided, and how far it trusted each aid."""

import numpy as np
from matplotlib.figure import Figure

from gyro_denoise_ros.evaluation.reference import Reference
from gyro_denoise_ros.evaluation.report import drawing
from gyro_denoise_ros.evaluation.report.drawing import BLUE, GREEN, PAGE_WIDTH, RED
from gyro_denoise_ros.evaluation.report.signals import ANGLES, Picture, StatusLog, aid_title
from gyro_denoise_ros.evaluation.tables import Table, number
from gyro_denoise_ros.samples import Floats

MOVING = 0.2
"""Of the drive's high speed, the 95th percentile: above this, a source of speed is scored."""
WINDOW = 60
"""Samples over which a source's error is averaged."""


def trust_picture(log: StatusLog) -> Picture:
    """A strip for each aid that was ever trusted."""
    trust = log.group("trust")
    used = {aid: values for aid, values in trust.items() if (values > 0).any()}
    figure = Figure((PAGE_WIDTH, 0.7 + 0.45 * max(len(used), 1)))
    axes = figure.subplots()
    for row, (aid, colour) in enumerate(drawing.colours(used).items()):
        axes.axhspan(-row, 0.8 - row, color="#f1f4f8", lw=0)
        top = 0.8 * np.nan_to_num(used[aid]).clip(0, 1) - row
        axes.fill_between(log.time, -row, top, color=colour, lw=0, step="mid", rasterized=True)
    axes.set_yticks(0.4 - np.arange(len(used)), [aid_title(aid) for aid in used])
    axes.set(xlabel="time (s)", xmargin=0)
    axes.grid(visible=False)
    caption = "A full strip is an aid that is believed, and an empty one an aid that is ignored."
    if unused := [aid_title(aid) for aid in trust if aid not in used]:
        caption += f" Never used: {', '.join(unused)}."
    return Picture("learned", "Trust in each aid", caption, drawing.as_svg(figure))


def learning_picture(log: StatusLog, reference: Reference) -> Picture:
    """The mounting, the clock offset and the error of each source of speed, as they settle."""
    figure = Figure((PAGE_WIDTH, 2.9))
    mounting, clock, speed = figure.subplots(1, 3)
    for angle, colour, style in zip(ANGLES, (RED, GREEN, BLUE), (":", "--", "-"), strict=True):
        values = log.column(angle)
        change = (values - values[-1] + 180) % 360 - 180
        mounting.plot(log.time, change, style, color=colour, label=angle)
    low, high = mounting.get_ylim()
    mounting.set(title="Mounting, less its last value (°)", ylim=(max(low, -20), min(high, 20)))
    clock.plot(log.time, 1000 * log.column("time_offset"), color=BLUE)
    clock.set(title="GNSS clock offset (ms)")
    errors = _speed_errors(log, reference)[1]
    for aid, colour in drawing.colours(errors).items():
        if (known := np.isfinite(errors[aid])).any():
            total, count = (_trailing_sum(v) for v in (np.nan_to_num(np.abs(errors[aid])), known))
            mean = total / np.where(count >= 5, count, np.nan)
            speed.plot(log.time, mean, color=colour, label=aid_title(aid))
    speed.set(title="Mean error of each source (m/s)", ylim=(0, None))
    for axes in figure.axes:
        axes.set(xlabel="time (s)", xmargin=0)
    caption = "Curves that still move at an outage's start mean that the filter was still learning."
    return Picture("learned", "Learning", caption, drawing.as_svg(figure))


def learned_tables(log: StatusLog, reference: Reference) -> list[Table]:
    """The last estimates, and each source of speed against the reference while moving."""
    last = [["Learned", "At the end of the drive"]]
    angles = ", ".join(f"{angle} {log.column(angle)[-1]:.1f}°" for angle in ANGLES)
    last.append(["The IMU's mounting in the vehicle", angles])
    last.append(["To add to GNSS stamps", f"{1000 * log.column('time_offset')[-1]:+.0f} ms"])
    sources = [["Source of speed", "Available %", "Reads high by %", "Mean error m/s"]]
    true, errors = _speed_errors(log, reference)
    for aid, error in errors.items():
        if (known := np.isfinite(error)).any():
            share = known.sum() / np.isfinite(true).sum()
            bias = error[known].sum() / true[known].sum()
            figures = number(100 * share, 0), f"{100 * bias:+.1f}"
            sources.append([aid_title(aid), *figures, number(np.abs(error[known]).mean())])
    return [last, sources] if len(sources) > 1 else [last]


def _speed_errors(log: StatusLog, reference: Reference) -> tuple[Floats, dict[str, Floats]]:
    """The true speed, and each aid's less that. NaN unless the vehicle moves."""
    true = reference.speed(log.time)
    true = np.where(true > MOVING * np.nanpercentile([0.1, *true], 95), true, np.nan)
    return true, {aid: np.abs(speed) - true for aid, speed in log.group("aid_speeds").items()}


def _trailing_sum(values: np.ndarray) -> Floats:
    return np.convolve(values, np.ones(WINDOW))[: len(values)]
