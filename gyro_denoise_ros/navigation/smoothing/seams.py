"""Carries the track across the places where the filter was reset, realigned or replaced."""

import math
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from transforms3d.euler import euler2mat

from gyro_denoise_ros.navigation.smoothing.knots import Knot, Stretch, yaw_of
from gyro_denoise_ros.navigation.smoothing.links import ANTENNA_PLACE, PLACE, ROWS, YAW
from gyro_denoise_ros.samples import Floats


@dataclass(frozen=True)
class Tuning:
    believable: float = 15.0
    """Sigmas by which a filter may have been overconfident. A larger step is not its drift."""
    slack: float = 0.3
    """m: a smaller step is within the error of the motion from one knot to the next."""
    yaw_slack: float = 0.005
    """rad, likewise."""
    shortest_blend: float = 5.0
    """Seconds."""


TUNING = Tuning()
_JOINED = [0, 1, YAW]


def move(knot: Knot, later: Knot) -> Floats:
    """The way from one to the next in the map, by odom and the correction of its speed."""
    driven, seconds = later.published.row[:3] - knot.published.row[:3], later.time - knot.time
    ways = [
        k.rotation
        @ (driven @ k.odom_rotation + k.velocity_correction(arriving=k is later) * seconds)
        for k in (knot, later)
    ]
    return np.asarray((ways[0] + ways[1]) / 2)


def yaw_step(knot: Knot, later: Knot) -> float:
    """The turn from one to the next that the gyro did not see."""
    before, after = (yaw_of(k.rotation) - yaw_of(k.odom_rotation) for k in (knot, later))
    return math.remainder(after - before, math.tau)


def join(stretch: Stretch, later: Knot, r: Floats, n: Floats) -> tuple[Floats, Floats, float]:
    """`r` and `n` at the stretch's end, with the knot that follows taken as a measurement of it.

    Also gives the factor that the stretch's variances would have needed to foresee that knot.
    """
    errors, covariances = stretch.smoothed(r, n)
    last = copy(stretch.knots[-1])
    last.correct(errors[-1], covariances[-1])
    east, north, _ = later.position - last.position - move(last, later)
    if math.hypot(east, north) < TUNING.slack + last.speed_sigma:
        return r, n, 0.0
    innovation, block = np.array([east, north, yaw_step(last, later)]), np.ix_(_JOINED, _JOINED)
    slack = np.square([TUNING.slack, TUNING.slack, TUNING.yaw_slack])
    variance = last.covariance[block] + later.covariance[block] + np.diag(slack)
    square = float(innovation @ np.linalg.solve(variance, innovation))
    variance += np.outer(innovation, innovation) * max(TUNING.believable**-2 - 1 / square, 0.0)
    jacobian = stretch.sensitivity(n)[_JOINED]
    weighted = np.linalg.solve(variance, jacobian)
    scale = min(square, TUNING.believable**2) / len(_JOINED)
    return r + innovation @ weighted, n + jacobian.T @ weighted, scale


class Reckoning:
    """Dead reckoning backward from an anchored knot, through those that are not."""

    def __init__(self) -> None:
        self.until = -math.inf
        """The time of the newest knot that was not anchored by its own filter."""
        self._anchor = np.zeros((ROWS, ROWS))
        self._place = np.zeros(3)
        self._turn = self._yaw_variance = self._own_variance = self._along = self._across = 0.0

    def reach_back(self, knot: Knot, following: Sequence[Knot], *, same_filter: bool) -> None:
        """Anchor it by the knot that follows, if there is one and that is anchored."""
        first, self.until = self.until == -math.inf, max(self.until, knot.time)
        if not (following and (later := following[0]).anchored):
            return
        if first:
            self._anchor, self._place = later.covariance, later.position
        own_variance = knot.covariance.item(YAW, YAW)
        if first or not same_filter:
            self._turn = yaw_step(knot, later)
            self._yaw_variance += TUNING.yaw_slack**2
        else:
            self._yaw_variance += abs(own_variance - self._own_variance)
        self._own_variance = own_variance
        knot.rotation = euler2mat(0.0, 0.0, self._turn) @ knot.rotation
        way = move(knot, later)
        knot.position, knot.anchored, knot.aided = later.position - way, True, False
        # Errors of speed and of heading last, so it is their sigmas that add up.
        self._along += knot.speed_sigma / math.sqrt(knot.scale) * (later.time - knot.time)
        self._across += math.hypot(*way) * math.sqrt(self._yaw_variance)
        east, north, _ = knot.position - self._place
        lever = np.eye(ROWS)
        lever[PLACE, YAW] = lever[ANTENNA_PLACE, YAW] = -north, east, 0.0
        covariance, own = lever @ self._anchor @ lever.T, slice(ANTENNA_PLACE.stop, ROWS)
        covariance[own, own] = knot.covariance[own, own]
        covariance[YAW, YAW] += self._yaw_variance
        knot.covariance = covariance
        widen(knot, (self._along**2 + self._across**2) * np.eye(3))


def widen(knot: Knot, covariance: Floats) -> None:
    """Add to the covariance of its place and its antenna's."""
    for rows in PLACE, ANTENNA_PLACE:
        knot.covariance[rows, rows] += covariance


def blend_steps(chain: list[Knot], scales: dict[float, float]) -> None:
    """Share each step that is left among the unaided knots before it.

    `scales` has what `join` gave, by the time of the last knot before each seam.
    """
    steps = {}
    for end, (last, later) in enumerate(pairwise(chain)):
        step, slack = (
            later.position - last.position - move(last, later),
            TUNING.slack + last.speed_sigma,
        )
        length = math.hypot(*step)
        if later.anchored and (length > slack or last.time in scales):
            steps[end] = step * (1 - (slack / max(length, slack)) ** 2)
    for end, step in steps.items():
        start, time = end, chain[end].time
        while start and (
            not chain[start].aided or time - chain[start].time < TUNING.shortest_blend
        ):
            start -= 1
        for knot in chain[start : end + 1]:
            share = (knot.time - chain[start].time + 1e-9) / (time - chain[start].time + 1e-9)
            knot.position = knot.position + share * step
            knot.scale += 4 * share * (1 - share) * max(scales.get(time, 0.0) - knot.scale, 0.0)
            widen(knot, share * (1 - share) * np.outer(step, step) / knot.scale)
