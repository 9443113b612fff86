"""The Allan deviation as a picture."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter

from gyro_denoise_ros.evaluation.allan.report import Analysis
from gyro_denoise_ros.file_kinds import Kind
from gyro_denoise_ros.files import replacing

_COLOURS = ("#d55e00", "#009e73", "#0072b2")


def plot(analysis: Analysis, title: str, path: Path) -> None:
    """Write it in the format that the suffix names."""
    figure = Figure(figsize=(11, 4.5))
    figure.subplots_adjust(left=0.08, right=0.98, bottom=0.12, top=0.86, wspace=0.22)
    figure.suptitle(title, parse_math=False)
    gyro, accel = figure.subplots(1, 2)
    for axes, name, label, style, scale in (
        (gyro, "gyro", "raw", "-", np.degrees(1)),
        (gyro, "denoised", "denoised", "--", np.degrees(1)),
        (accel, "accel", "raw", "-", 1.0),
    ):
        curve = analysis.curves[name]
        for axis, colour, variance in zip("xyz", _COLOURS, curve.variance.T, strict=True):
            deviation = np.where(variance > 0, scale * np.sqrt(variance), np.nan)
            axes.loglog(curve.tau, deviation, style, color=colour, label=f"{label} {axis}")
    for axes, sensor, unit, columns in (
        (gyro, "Gyro", "°/s", 2),
        (accel, "Accelerometer", "m/s²", 1),
    ):
        axes.set(title=sensor, xlabel="averaging time (s)", ylabel=f"Allan deviation ({unit})")
        for scale_axis in (axes.xaxis, axes.yaxis):
            scale_axis.set_major_formatter("{x:g}")  # Typesetting powers of ten takes a second.
            scale_axis.set_minor_formatter(LogFormatter(minor_thresholds=(1, 0.4)))
        axes.grid(which="both", alpha=0.25)
        axes.legend(ncol=columns, loc="upper right")
    with replacing(path, Kind.ALLAN_PLOT) as scratch:
        figure.savefig(scratch, dpi=110, metadata={"Title": "gyro-denoise allan"})
