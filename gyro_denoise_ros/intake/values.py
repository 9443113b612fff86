"""Whether readings can be real: one by one, and in their units."""

import math
from typing import Any

import numpy as np

from gyro_denoise_ros.compiling import kernel
from gyro_denoise_ros.intake import reasons
from gyro_denoise_ros.samples import GRAVITY, Floats

MAX_RATE, MAX_ACCEL = 40.0, 400.0
RATE_SPIKE, ACCEL_SPIKE = 3.0, 60.0
"""A change from one sample to the next is a spike beyond these and `SPIKE_RATIO` usual changes."""
SPIKE_RATIO = 30.0
LONGEST_SPIKE = 3

MOST_TURN_PER_SHAKE = 0.9
"""Rocking in rad/s for each m/s² of shaking. Vehicles stay under 0.2; in deg/s they read 1 to 8."""
MORE_WHEN_SHAKEN = 2.5
"""Times the shaking squared: a body that is swung about can feel less than gravity's swing."""
USUAL_TURN_PER_SHAKE = 0.2
LEAST_SHAKE, THROWN_ABOUT = 0.02, 2.0
FASTEST_SPIN = 8.0
SECONDS_TO_FAULT, SECONDS_TO_CLEAR = 0.5, 20.0
DRIVING_SHAKE, SECONDS_TO_PROVE = 0.15, 10.0
"""So much driving with the usual rocking proves rad/s, whatever rocking follows."""

VALUES = np.dtype(
    [
        ("last", "f8", 6),  # Gyro, then acceleration, as are the other sixes.
        ("usual_change", "f8", 2),
        ("spikes", "i8"),
        ("age", "f8"),
        ("gravity", "f8", 3),
        ("force", "f8"),  # The mean length of the acceleration, which turning does not shorten.
        ("quick", "f8", 6),
        ("slow", "f8", 6),
        ("rocking", "f8"),
        ("shaking", "f8"),
        ("in_degrees", "f8"),  # Seconds of evidence, as is `in_radians`.
        ("in_radians", "f8"),
        ("faults", "i8"),
        ("needs_gravity", "?"),
        ("weightless", "?"),  # Gravity is not needed, and has been seen to be removed.
    ],
    align=True,
)


@kernel
def is_real(values: Any, gyro: Floats, accel: Floats) -> bool:
    """False for a reading that is not finite, is out of any sensor's range, or is a spike."""
    turned = pushed = 0.0
    for c in range(3):
        if not (abs(gyro[c]) < MAX_RATE and abs(accel[c]) < MAX_ACCEL):
            return False
        turned = max(turned, abs(gyro[c] - values.last[c]))
        pushed = max(pushed, abs(accel[c] - values.last[3 + c]))
    if values.needs_gravity and accel[0] == accel[1] == accel[2] == 0:
        return False
    if values.age > 0:
        usual = values.usual_change
        spike = turned > RATE_SPIKE + SPIKE_RATIO * usual[0]
        spike |= pushed > ACCEL_SPIKE + SPIKE_RATIO * usual[1]
        if spike and values.spikes < LONGEST_SPIKE:
            values.spikes += 1
            return False
        usual[0] += 0.05 * (turned - usual[0])
        usual[1] += 0.05 * (pushed - usual[1])
    values.spikes = 0
    for c in range(3):
        values.last[c], values.last[3 + c] = gyro[c], accel[c]
    return True


@kernel
def unit_faults(values: Any, step: float) -> int:
    """The faults in the readings up to the last real one. Gravity is judged from the first."""
    values.age += step
    gain = step / min(values.age, 3.0 + step)
    force = weight = 0.0
    for c in range(3):
        values.gravity[c] += gain * (values.last[3 + c] - values.gravity[c])
        force += values.last[3 + c] ** 2
        weight += values.gravity[c] ** 2
    values.force += gain * (math.sqrt(force) - values.force)
    weight = max(math.sqrt(weight), 1e-9)

    faults = 0
    if values.force > 4 * GRAVITY:
        faults = reasons.NOT_IN_G
    elif values.force < 4.0 or (values.faults & (reasons.IN_G | reasons.NO_GRAVITY) and weight < 6):
        in_g = 0.85 < weight < 1.15 and values.force < 1.25
        faults = reasons.IN_G if in_g else reasons.NO_GRAVITY
    values.weightless |= faults == reasons.NO_GRAVITY and not values.needs_gravity
    if values.weightless:  # Both units are judged against gravity.
        faults = 0
    elif _seems_in_degrees(values, step, weight) and not faults:
        faults = reasons.IN_DEGREES
    values.faults = faults
    return faults


@kernel
def _seems_in_degrees(values: Any, step: float, weight: float) -> bool:
    """A body that rocks swings gravity about, so the accelerometer must shake with it."""
    for c in range(6):
        values.quick[c] += step / min(values.age, 0.1 + step) * (values.last[c] - values.quick[c])
        values.slow[c] += step / min(values.age, 0.3 + step) * (values.quick[c] - values.slow[c])
    rocking = upward = shaking = spin = 0.0
    for c in range(3):
        change = values.quick[c] - values.slow[c]
        rocking += change**2
        upward += change * values.gravity[c] / weight
        shaking += (values.quick[3 + c] - values.slow[3 + c]) ** 2
        spin += values.slow[c] ** 2
    gain = step / min(values.age, 2.0 + step)
    values.rocking += gain * (max(rocking - upward**2, 0.0) - values.rocking)
    values.shaking += gain * (shaking - values.shaking)
    shake = math.sqrt(values.shaking) + LEAST_SHAKE
    ratio = math.sqrt(values.rocking) / shake

    rocks = ratio > MOST_TURN_PER_SHAKE + MORE_WHEN_SHAKEN * shake**2
    spins = shake < THROWN_ABOUT and spin > FASTEST_SPIN**2
    if spins or (rocks and values.in_radians < SECONDS_TO_PROVE):
        values.in_degrees += step
        if values.in_degrees >= SECONDS_TO_FAULT:
            values.in_degrees = SECONDS_TO_FAULT + SECONDS_TO_CLEAR
    elif ratio < USUAL_TURN_PER_SHAKE:
        values.in_degrees = max(values.in_degrees - step, 0.0)
        values.in_radians += step if shake > DRIVING_SHAKE else 0.0
    return bool(values.in_degrees >= SECONDS_TO_FAULT)
