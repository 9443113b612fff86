"""Finds a level gyro axis that is inverted, which the course does not show but the tilt does."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gyro_denoise_ros.navigation.alignment.aligner import Proposal
from gyro_denoise_ros.navigation.alignment.window import TIME, Interval
from gyro_denoise_ros.navigation.filter.layout import TILT_NOISE
from gyro_denoise_ros.navigation.fusion import Fusion

SUSPECT = 25.0
"""A factor on the tilt's variance that few sound gyros need."""
SOUND = 4.0
"""The right sign needs no larger a factor than this."""
ALIKE = 0.3
"""The misfit within which two filters foretell the fixes equally well."""


def tilt_factor(fusion: Fusion) -> float:
    return fusion.filter.factor.item(fusion.filter.layout[TILT_NOISE])


def inverted_axis(running: Fusion, proposal: Proposal, replay: Callable[[Proposal], Fusion]) -> str:
    """Runs the window with each level axis negated. Gives "x", "y" or "z", or else nothing."""
    since = proposal.intervals[len(proposal.intervals) // 4].summary[TIME]

    def misfit(intervals: list[Interval]) -> float:
        rival = replay(proposal._replace(intervals=intervals))
        return rival.monitor.misfit(since) if tilt_factor(rival) < SOUND else math.inf

    misfits = {}
    for axis in np.argsort(np.abs(proposal.up))[:2].tolist():
        signs = 1 - 2 * np.eye(proposal.intervals[0].samples.shape[1])[axis]
        misfits["xyz"[axis]] = misfit(
            [replace(i, samples=i.samples * signs) for i in proposal.intervals]
        )
    best = min(misfits, key=misfits.__getitem__)
    explains = misfits[best] < running.monitor.misfit(since) + ALIKE
    return best if explains and misfits[best] < misfit(proposal.intervals) - 2 * ALIKE else ""
