"""Runs backward over the stretches, and makes one chain of their knots."""

import math

import numpy as np

from gyro_denoise_ros.navigation.smoothing import seams
from gyro_denoise_ros.navigation.smoothing.knots import Knot, Stretch


def smooth(tapes: list[list[Stretch]]) -> list[Knot]:
    """Empties `tapes`, which are those of one fusion after another. Each may overlap the last.

    Knots that are not anchored in the end come last.
    """
    chain: list[Knot] = []
    """Newest first."""
    seam_times: set[float] = set()
    reckoning = seams.Reckoning()
    while tapes:
        stretches = tapes.pop()
        if not stretches:
            continue
        size = len(stretches[-1].link.r)
        r, n = np.zeros(size), np.zeros((size, size))
        # A later fusion is the better one, but only from where its own filter was anchored.
        taken = next((k.time for k in reversed(chain) if k.time > reckoning.until), math.inf)
        handing_over = True
        while stretches:
            stretch = stretches.pop()
            anchored = stretch.knots[0].anchored
            until = taken if anchored else (chain[-1].time if chain else math.inf)
            if stretch.knots[0].time < until:
                if anchored:
                    while chain and chain[-1].time <= stretch.knots[-1].time:
                        chain.pop()
                    reckoning = seams.Reckoning()
                    if (stretch.seam or handing_over) and chain and chain[-1].anchored:
                        r, n = seams.join(stretch, chain[-1], r, n)
                        seam_times.add(stretch.knots[-1].time)
                rows = zip(stretch.knots, *stretch.smoothed(r, n), strict=True)
                for knot, error, covariance in reversed(list(rows)):
                    if anchored or knot.time < until:
                        knot.correct(error, covariance)
                        if not anchored:
                            reckoning.reach_back(knot, chain[-1:], same_filter=not handing_over)
                        chain.append(knot)
                        handing_over = False
            r, n = stretch.link.back(r, n)
    chain.reverse()
    seams.spread_steps(chain, seam_times)
    return chain
