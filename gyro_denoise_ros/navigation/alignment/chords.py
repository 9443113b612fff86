"""Cuts the fixes into chords that are long enough to show a course."""

import math

import numpy as np

from gyro_denoise_ros.compiling import kernel
from gyro_denoise_ros.navigation.filter.steps import Position
from gyro_denoise_ros.samples import FASTEST, Floats

START, END, COURSE, SPEED, SIGMA = range(5)
"""Columns of a chord. The sigma is of its course. One at rest has no speed and no course."""
SIGMAS = 6.0
"""A chord's least length, in sigmas of a fix."""
SHORTEST, LONGEST = 0.9, 30.0
"""Seconds."""
WHITE = 0.3
"""The least share of a fix's stated sigma that is new from one end of a chord to the other."""


def quantile(values: Floats, share: float) -> float:
    """As NumPy's, which takes ten times as long on so few values."""
    return float(np.interp(share * (len(values) - 1), np.arange(len(values)), np.sort(values)))


def scatter(fixes: Floats, unknown: float = 0.0) -> float:
    """The white part of the fixes' error, from how far they are from lying evenly on lines."""
    steps = np.maximum(np.diff(fixes[:, 0]), 1e-3)
    if len(fixes) < 6 or quantile(steps, 0.5) > 2 * SHORTEST:
        return unknown  # Between sparse fixes, the vehicle's own swerves would pass for it.
    kinks = np.diff(np.diff(fixes[:, 1] + 1j * fixes[:, 2]) / steps) * np.minimum(
        steps[1:], steps[:-1]
    )
    return quantile(np.abs(kinks), 0.25) / 1.9


def fix_table(positions: list[Position]) -> Floats:
    """Rows of time, x, y and sigma."""
    return np.array([(p.time, p.place.real, p.place.imag, p.sigma) for p in positions])


@kernel(error_model="numpy")
def cut_chords(fixes: Floats, moved: Floats, white: float) -> Floats:
    """`moved` is the seconds of motion before each fix. Wander at rest is no course."""
    chords, count, start = np.empty((len(fixes), 5)), 0, 0
    for end in range(1, len(fixes)):
        while start < end and (fixes[end, 0] - fixes[start, 0] > LONGEST):
            start += 1
        span = fixes[end, 0] - fixes[start, 0]
        east, north = fixes[end, 1] - fixes[start, 1], fixes[end, 2] - fixes[start, 2]
        stated, length = max(fixes[start, 3], fixes[end, 3]), math.hypot(east, north)
        moving = moved[end] - moved[start]
        sigma = max(WHITE * stated, white) if moving > span / 4 else 2 * max(stated, white)
        rests = moving == 0 and length < stated
        if span >= SHORTEST and (rests or length > max(SIGMAS * sigma, 0.2)):
            if length < FASTEST * span:
                chord = chords[count]
                chord[START], chord[END] = fixes[start, 0], fixes[end, 0]
                chord[COURSE], chord[SPEED] = math.atan2(north, east), length / span * (not rests)
                chord[SIGMA] = math.sqrt(2) * sigma / max(length, 1e-9)
                count += 1
            start = end
        elif moving > 0 and moved[end] == moved[end - 1] and length < 2 * stated:
            start = end  # It has come to rest, and the next course is to start from there.
    return chords[:count]
