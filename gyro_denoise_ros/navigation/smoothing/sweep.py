"""Runs backward over the stretches, and makes one chain of their knots."""

import math
from collections.abc import Callable

import numpy as np

from gyro_denoise_ros.navigation.smoothing import seams
from gyro_denoise_ros.navigation.smoothing.knots import Knot, Stretch
from gyro_denoise_ros.samples import Floats

Shelved = Callable[[], Stretch]
"""Gives a stretch that need not be in memory until then."""


def smooth(tapes: list[list[Shelved]]) -> list[Knot]:
    """Empties `tapes`, which are those of one fusion after another. Each may overlap the last.

    Knots that are not anchored in the end come last.
    """
    chain = _Chain()
    while tapes:
        if stretches := tapes.pop():
            chain.take(stretches)
    knots = chain.knots[::-1]
    seams.blend_steps(knots, chain.scales)
    return knots


class _Chain:
    """Grows backward in time."""

    def __init__(self) -> None:
        self.knots: list[Knot] = []
        """Newest first."""
        self.scales: dict[float, float] = {}
        self._reckoning = seams.Reckoning()
        self._handing_over = False
        """Whether the earliest knot is of a later fusion than the one that is being taken."""

    def take(self, stretches: list[Shelved]) -> None:
        """Those of one fusion. A later one is better, but only from where it was anchored."""
        size = len(stretches[-1]().link.r)
        r, n = np.zeros(size), np.zeros((size, size))
        later = (k.time for k in reversed(self.knots) if k.time > self._reckoning.until)
        replaced, self._handing_over = next(later, math.inf), True
        while stretches:
            stretch = stretches.pop()()
            if not stretch.knots[0].anchored:
                self._reckon(stretch, r, n)
            elif stretch.knots[0].time < replaced:
                r, n = self._join(stretch, r, n)
            r, n = stretch.link.back(r, n)

    def _join(self, stretch: Stretch, r: Floats, n: Floats) -> tuple[Floats, Floats]:
        knots, end = self.knots, stretch.knots[-1].time
        while knots and knots[-1].time <= end:
            knots.pop()
        if (stretch.seam or self._handing_over) and knots and knots[-1].anchored:
            r, n, self.scales[end] = seams.join(stretch, knots[-1], r, n)
        knots += _corrected(stretch, r, n)
        self._reckoning, self._handing_over = seams.Reckoning(), False
        return r, n

    def _reckon(self, stretch: Stretch, r: Floats, n: Floats) -> None:
        for knot in _corrected(stretch, r, n):
            if not self.knots or knot.time < self.knots[-1].time:
                self._reckoning.reach_back(
                    knot, self.knots[-1:], same_filter=not self._handing_over
                )
                self.knots.append(knot)
                self._handing_over = False


def _corrected(stretch: Stretch, r: Floats, n: Floats) -> list[Knot]:
    """Its knots, newest first."""
    for knot, error, covariance in zip(stretch.knots, *stretch.smoothed(r, n), strict=True):
        knot.correct(error, covariance)
    return stretch.knots[::-1]
