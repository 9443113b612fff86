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
DECISIVE = 1.0
"""The misfit by which the right sign must beat every other."""


def tilt_factor(fusion: Fusion) -> float:
    return fusion.filter.factor.item(fusion.filter.layout[TILT_NOISE])


def inverted_axis(running: Fusion, proposal: Proposal, replay: Callable[[Proposal], Fusion]) -> str:
    """Runs the window with each level axis negated. Gives "x", "y" or "z", or else nothing."""
    since, misfits = proposal.intervals[len(proposal.intervals) // 4].summary[TIME], {}
    for axis in np.argsort(np.abs(proposal.up))[:2].tolist():
        signs = 1 - 2 * np.eye(proposal.intervals[0].samples.shape[1])[axis]
        negated = [replace(each, samples=each.samples * signs) for each in proposal.intervals]
        misfits["xyz"[axis]] = replay(proposal._replace(intervals=negated)).monitor.misfit(since)
    best = min(misfits, key=misfits.__getitem__)
    bar = misfits.pop(best) + DECISIVE
    if bar > min(*misfits.values(), running.monitor.misfit(since)):
        return ""
    return best if bar < replay(proposal).monitor.misfit(since) else ""
