"""Finds the vehicle's axes in the sensor's: up from gravity, forward from the driving."""

import math

import numpy as np

from gyro_denoise_ros.compiling import kernel
from gyro_denoise_ros.samples import Floats

UP_MEMORY = 60.0
SLOW_MEMORY = 4.0
EVIDENCE_MEMORY = 120.0
ENOUGH_EVIDENCE = 0.5
ASSUMED_SPEED = 4.0
STEEPEST = 0.8
"""The sine of the steepest slope at which an axis may still be taken for forward."""

_UP, _SLOW_ACCEL, _EVIDENCE = slice(0, 3), slice(3, 6), slice(6, 9)
_AGE, _SLOW_ALONG, _SLOW_ACROSS, _EXPECTED, _MEASURED = range(9, 14)
_PRIOR = slice(14, 17)


class AxesFinder:
    """A coarse mounting, good to about ten degrees, that needs no filter.

    A vehicle that drives forward is pushed toward the inside of each turn, and along its nose as
    it speeds up. Correlating the level acceleration with those two pushes gives the nose's
    direction. The second needs a speed; without one, turns alone decide.
    """

    def __init__(self) -> None:
        self.state = np.zeros(17)

    def seed(self, forward: Floats) -> None:
        """Take this as forward, in the sensor's axes, unless gravity or the driving disagrees."""
        self.state[_PRIOR] = forward

    def update(
        self,
        accel: Floats,
        gyro: Floats,
        duration: float,
        speed: float = math.nan,
        speed_rate: float = 0.0,
    ) -> None:
        """Take one tick's mean readings, and the speed and its slope if they are known."""
        observe_axes(self.state, accel, gyro, duration, speed, speed_rate)

    @property
    def knows_forward(self) -> bool:
        """Whether the driving so far has shown which way is forward."""
        return knows_forward(self.state)

    def hint(self) -> Floats | None:
        """Axes from evidence that may be faint beside the other pushes, as on a motorway."""
        evidence = self.state[_EVIDENCE]
        enough = evidence @ evidence > ENOUGH_EVIDENCE**2
        return axes_from(self.state[_UP], evidence) if enough else None

    def rotation(self) -> Floats:
        """(3, 3) sensor to vehicle axes. Forward is the seed, or a guess, until `knows_forward`."""
        return found_rotation(self.state)


@kernel
def observe_axes(
    state: Floats, accel: Floats, gyro: Floats, duration: float, speed: float, speed_rate: float
) -> None:
    """`AxesFinder.update`, for compiled callers."""
    state[_AGE] += duration
    slow = min(duration / min(state[_AGE], SLOW_MEMORY), 1.0)
    lasting = min(duration / min(state[_AGE], UP_MEMORY), 1.0)
    for i in range(3):
        state[i] += lasting * (accel[i] - state[i])
        state[3 + i] += slow * (accel[i] - state[3 + i])
    up = state[_UP] / max(math.sqrt(_dot(state[_UP], state[_UP])), 1e-9)
    across = _dot(gyro, up) * (ASSUMED_SPEED if math.isnan(speed) else speed)
    state[_SLOW_ALONG] += slow * (speed_rate - state[_SLOW_ALONG])
    state[_SLOW_ACROSS] += slow * (across - state[_SLOW_ACROSS])
    along, across = speed_rate - state[_SLOW_ALONG], across - state[_SLOW_ACROSS]
    push = accel - state[_SLOW_ACCEL]
    push -= up * _dot(push, up)
    keep = 1 - min(duration / EVIDENCE_MEMORY, 1.0) * min(along**2 + across**2, 1.0)
    for i in range(3):
        j, k = (i + 1) % 3, (i + 2) % 3
        vote = along * push[i] + across * (push[j] * up[k] - push[k] * up[j])
        state[6 + i] = keep * state[6 + i] + duration * vote
    state[_EXPECTED] = keep * state[_EXPECTED] + duration * (along**2 + across**2)
    state[_MEASURED] = keep * state[_MEASURED] + duration * _dot(push, push)


@kernel
def knows_forward(state: Floats) -> bool:
    """`AxesFinder.knows_forward`, for compiled callers."""
    strength = _dot(state[_EVIDENCE], state[_EVIDENCE])
    chance = min(0.1 + 3.0 / max(state[_AGE], 1e-9), 0.3) * state[_EXPECTED] * state[_MEASURED]
    return bool(strength > max(ENOUGH_EVIDENCE**2, chance))


@kernel
def found_rotation(state: Floats) -> Floats:
    """`AxesFinder.rotation`, for compiled callers."""
    up, prior = state[_UP], state[_PRIOR]
    if knows_forward(state):
        return axes_from(up, state[_EVIDENCE])
    level = _dot(prior, up) ** 2 < STEEPEST**2 * _dot(up, up)
    return axes_from(up, prior if level else np.zeros(3))


@kernel
def axes_from(up: Floats, forward: Floats) -> Floats:
    """Rows forward, left, up. With no `forward`, the sensor's x is taken, or else its y."""
    rows = np.zeros((3, 3))
    length = math.sqrt(_dot(up, up))
    for i in range(3):
        rows[2, i] = up[i] / length if length > 1e-9 else 1.0 * (i == 2)
        rows[0, i] = forward[i]
    along = _dot(rows[0], rows[2])
    if _dot(forward, forward) - along**2 < 1e-12:
        guess = 0 if abs(rows[2, 0]) < STEEPEST else 1
        for i in range(3):
            rows[0, i] = 1.0 * (i == guess)
        along = rows[2, guess]
    length = math.sqrt(_dot(rows[0], rows[0]) - along**2)
    for i in range(3):
        rows[0, i] = (rows[0, i] - along * rows[2, i]) / length
    for i in range(3):
        j, k = (i + 1) % 3, (i + 2) % 3
        rows[1, i] = rows[2, j] * rows[0, k] - rows[2, k] * rows[0, j]
    return rows


@kernel
def _dot(a: Floats, b: Floats) -> float:
    return float(a[0] * b[0] + a[1] * b[1] + a[2] * b[2])
