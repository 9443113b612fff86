"""Reduces the filter's log to the little that a smoother needs of it.

In the terms of `filter.backward`, any run of steps is an affine map from `r` and `n` at its end to
those at its start. That map is built up forward, so the log need not be kept.
"""

import math
from dataclasses import dataclass

import numpy as np

from gyro_denoise_ros.compiling import kernel
from gyro_denoise_ros.navigation.filter.geometry import (
    Vector,
    cross,
    put,
    take,
    turn,
    turn_back,
    unit,
)
from gyro_denoise_ros.navigation.filter.layout import (
    DRIVING,
    FIX_DELAY,
    MOUNT,
    MOVING,
    ODOM,
    VELOCITY,
)
from gyro_denoise_ros.navigation.filter.models import to_map
from gyro_denoise_ros.navigation.filter.outputs import pose_jacobian
from gyro_denoise_ros.navigation.filter.state import PREDICTION, RESET, SHEAR, UPDATE, Core, Cores
from gyro_denoise_ros.navigation.filter.strapdown import base_velocity
from gyro_denoise_ros.samples import Floats

PLACE, TURN, ANTENNA_PLACE, BODY_VELOCITY = (slice(i, i + 3) for i in range(0, 12, 3))
YAW, DELAY, ROWS = 5, 12, 13
"""The quantities that are smoothed. The last is the fixes' delay."""


@dataclass(slots=True)
class Link:
    """A run of the filter's steps."""

    transition: Floats
    """From the error at its start to the error at its end."""
    r: Floats
    """At its start, from its own measurements alone, as is `n`."""
    n: Floats

    @classmethod
    def empty(cls, size: int) -> "Link":
        return cls(np.eye(size), np.zeros(size), np.zeros((size, size)))

    def back(self, r: Floats, n: Floats) -> tuple[Floats, Floats]:
        """`r` and `n` at its start, given those at its end."""
        return self.r + r @ self.transition, self.n + self.transition.T @ n @ self.transition

    def then(self, later: "Link") -> "Link":
        return Link(later.transition @ self.transition, *self.back(later.r, later.n))


@kernel(fastmath=True)
def extend(cores: Cores, first: int, transition: Floats, r: Floats, n: Floats) -> int:
    """Add the log's entries from `first` on to the parts of a `Link`. Gives the log's length."""
    core = cores[0]
    length = min(core["logged"], len(core["log"]))
    work = np.zeros((ODOM, len(r)))
    for index in range(first, length):
        entry = core["log"][index]
        if entry["kind"] == UPDATE:
            seen = work[0]
            for k in range(len(r)):
                seen[k] = 0.0
            for i in range(len(r)):
                _add(seen, transition[i], entry["first"][i])
            _add(r, seen, entry["values"][0])
            for i in range(len(r)):
                _add(n[i], seen, entry["values"][1] * seen[i])
                _add(transition[i], seen, -entry["second"][i])
        elif entry["kind"] == PREDICTION:
            _predict(core, entry["index"], entry["values"][0], transition, work)
        elif entry["kind"] == SHEAR:
            for i in range(6):
                _add(transition[VELOCITY + i % 3], transition[MOUNT + i // 3], entry["first"][i])
        elif entry["kind"] == RESET:
            for i in range(entry["index"], entry["index"] + int(entry["values"][0])):
                _add(transition[i], transition[i], -1.0)
    return length


@kernel(fastmath=True)
def _predict(core: Core, index: int, duration: float, transition: Floats, work: Floats) -> None:
    """Nothing observes odom, so its rows are left out."""
    for i in range(ODOM):
        for k in range(len(transition)):
            work[i, k] = 0.0
        for j in range(DRIVING):
            _add(work[i], transition[j], core["transitions"][index, i, j])
    for i in range(ODOM):
        _add(transition[i], work[i], 1.0)
    for i in range(MOVING, len(transition)):
        _add(transition[i], transition[i], math.expm1(-core["fading"][i] * duration))


@kernel(fastmath=True)
def _add(into: Floats, row: Floats, weight: float) -> None:
    if weight != 0:
        for k in range(len(into)):
            into[k] += weight * row[k]


@kernel
def write_jacobian(cores: Cores, rows: Floats) -> None:
    """Of the quantities that are smoothed, into (ROWS, CAPACITY) zeros."""
    core = cores[0]
    pose_jacobian(core, rows)
    sensor = turn(core["mount"], turn_back(core["attitude"], take(core["x"], VELOCITY)))
    for i in range(3):
        put(rows[9 + i], VELOCITY, to_map(core, unit(i)))
        for axis in range(2):
            rows[9 + i, MOUNT + axis] = cross(unit(1 + axis), sensor)[i]
    rows[DELAY, FIX_DELAY] = 1.0


@kernel
def velocity(cores: Cores) -> Vector:
    """Of `base_link`, even while it is too uncertain to be published."""
    return base_velocity(cores[0])
