"""Finds a level gyro axis that is inverted, which the course does not show but the tilt does."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gyro_denoise_ros.navigation.alignment.aligner import Proposal
from gyro_denoise_ros.navigation.alignment.window import TIME
from gyro_denoise_ros.navigation.filter.layout import GYRO_WALK, TILT_NOISE
from gyro_denoise_ros.navigation.fusion import Fusion

SUSPECT = 25.0
"""A `tilt_noise` that few sound gyros need."""
SOUND = 4.0
"""The right sign needs no more than this."""
ALIKE, DECISIVE = 0.3, 0.7
"""The misfits by which it may trail the running filter, and must beat the sign as it came."""


def tilt_noise(fusion: Fusion) -> float:
    """The filter puts a false tilt down to the gyro's noise, or to its bias walking."""
    factor, layout = fusion.filter.factor, fusion.filter.layout
    return factor.item(layout[TILT_NOISE]) * math.sqrt(factor.item(layout[GYRO_WALK]))


def inverted_axis(
    running: Fusion, proposal: Proposal, replay: Callable[[Proposal], Fusion | None]
) -> str:
    """Runs the window with each level axis negated. Gives "x", "y" or "z", or else nothing."""
    since = proposal.intervals[len(proposal.intervals) // 4].summary[TIME]

    def misfit(fusion: Fusion | None) -> float:
        return fusion.monitor.misfit(since) if fusion else math.inf

    rivals = {}
    for axis in np.argsort(np.abs(proposal.up))[:2].tolist():
        signs = 1 - 2 * np.eye(proposal.intervals[0].samples.shape[1])[axis]
        negated = [replace(each, samples=each.samples * signs) for each in proposal.intervals]
        rivals["xyz"[axis]] = replay(proposal._replace(intervals=negated))
    name, best = min(rivals.items(), key=lambda each: misfit(each[1]))
    if not best or tilt_noise(best) > SOUND or misfit(best) > misfit(running) + ALIKE:
        return ""
    return name if misfit(best) < misfit(replay(proposal)) - DECISIVE else ""
