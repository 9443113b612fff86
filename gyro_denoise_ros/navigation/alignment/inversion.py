"""Finds a level gyro axis that is inverted, which the course does not show but the tilt does."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gyro_denoise_ros.navigation.alignment.aligner import Proposal
from gyro_denoise_ros.navigation.alignment.window import TIME
from gyro_denoise_ros.navigation.filter.layout import TILT_NOISE
from gyro_denoise_ros.navigation.fusion import Fusion

SUSPECT = 25.0
"""A factor on the tilt's variance that few sound gyros need."""
SOUND = 4.0
"""The right sign needs no larger a factor than this."""
ALIKE, DECISIVE = 0.3, 0.7
"""The misfits by which it may trail the running filter, and must beat the sign as it came."""


def tilt_factor(fusion: Fusion) -> float:
    return fusion.filter.factor.item(fusion.filter.layout[TILT_NOISE])


def inverted_axis(running: Fusion, proposal: Proposal, replay: Callable[[Proposal], Fusion]) -> str:
    """Runs the window with each level axis negated. Gives "x", "y" or "z", or else nothing."""
    since = proposal.intervals[len(proposal.intervals) // 4].summary[TIME]

    rivals = {}
    for axis in np.argsort(np.abs(proposal.up))[:2].tolist():
        signs = 1 - 2 * np.eye(proposal.intervals[0].samples.shape[1])[axis]
        negated = [replace(each, samples=each.samples * signs) for each in proposal.intervals]
        rivals["xyz"[axis]] = replay(proposal._replace(intervals=negated))
    best = min(rivals, key=lambda axis: rivals[axis].monitor.misfit(since))
    misfit = rivals[best].monitor.misfit(since)
    if tilt_factor(rivals[best]) > SOUND or misfit > running.monitor.misfit(since) + ALIKE:
        return ""
    return best if misfit < replay(proposal).monitor.misfit(since) - DECISIVE else ""
