"""Whether a sensor is frozen: its noise stopped at once, and the last reading is being repeated.

Readings also repeat for good reasons. A simulator has no noise. A coarse sensor shows it by leaving
single axes unchanged. A gyro with a dead band rests at zero. A driver that polls faster than its
sensor repeats every reading, and about equally often.
"""

from typing import Any

import numpy as np

from gyro_denoise_ros.compiling import kernel
from gyro_denoise_ros.samples import Floats

LEAST_REPEATS, LEAST_SECONDS = 4, 0.055
"""A freeze is at least this long, and `RUN_RATIO` times as long as the runs of late."""
RUN_RATIO, LONGEST_USUAL_RUN = 3.0, 50
LEAST_CHANGING, LEAST_REVERSING = 0.7, 0.05
ROUNDING = 1e-6
"""A smaller change is arithmetic, not noise."""
STEPS_AT_REST = 5
"""A gyro's bias, in steps of its resolution."""
SECONDS_AT_REST = 0.5

_SENSOR = np.dtype(
    [
        ("last", "f8", 3),
        ("change", "f8", 3),
        ("resolution", "f8"),  # The least change so far. Zero before the first.
        ("changing", "f8"),  # The share of new readings in which every axis changed.
        ("reversing", "f8"),  # The share of changes that went against the one before.
        ("repeats", "i8"),
        ("usual_run", "f8"),
    ]
)
FREEZE = np.dtype(
    [
        ("gyro", _SENSOR),
        ("accel", _SENSOR),
        ("rest", "f8", 3),  # What the gyro read when both last stood still without being frozen.
        ("has_rested", "?"),
    ],
    align=True,
)


@kernel
def seconds_frozen(freeze: Any, gyro: Floats, accel: Floats, period: float) -> float:
    """For how long either sensor has been frozen, with this reading. Zero if neither is."""
    gyro_repeats = _suspect_repeats(freeze.gyro, gyro, period)
    accel_repeats = _suspect_repeats(freeze.accel, accel, period)
    if accel[0] == accel[1] == accel[2] == 0:  # Where that passes, only the gyro is wanted.
        accel_repeats = 0
    from_zero = from_rest = 0.0
    for c in range(3):
        from_zero = max(from_zero, abs(gyro[c]))
        from_rest = max(from_rest, abs(gyro[c] - freeze.rest[c]))
    if from_zero <= ROUNDING + STEPS_AT_REST * freeze.gyro.resolution:
        gyro_repeats = 0
    if freeze.has_rested and from_rest < ROUNDING:  # A simulator that shakes only while it moves.
        return 0.0
    repeats = max(gyro_repeats, accel_repeats)
    if not repeats and min(freeze.gyro.repeats, freeze.accel.repeats) * period > SECONDS_AT_REST:
        freeze.has_rested = True
        for c in range(3):
            freeze.rest[c] = gyro[c]
    return repeats * period


@kernel
def _suspect_repeats(sensor: Any, reading: Floats, period: float) -> int:
    """How often this reading has been repeated, if the readings before make that impossible."""
    changed = 0
    for c in range(3):
        changed += reading[c] != sensor.last[c]
    if not changed:
        sensor.repeats += 1
        limit = max(LEAST_REPEATS, LEAST_SECONDS / period, RUN_RATIO * sensor.usual_run)
        limit *= max(1.0, 10 * (1 - sensor.changing))  # The coarser, the likelier by chance.
        noisy = sensor.changing > LEAST_CHANGING and sensor.reversing > LEAST_REVERSING
        return sensor.repeats if noisy and sensor.repeats >= limit else 0

    reversed_axes = 0
    for c in range(3):
        change = reading[c] - sensor.last[c]
        reversed_axes += change * sensor.change[c] < -(ROUNDING**2)
        if change and not 0 < sensor.resolution < abs(change):
            sensor.resolution = abs(change)
        sensor.last[c], sensor.change[c] = reading[c], change
    # A long freeze must not excuse the next, but a driver that slows down is soon believed.
    run = min(sensor.repeats + 1, LONGEST_USUAL_RUN, 2 * sensor.usual_run + 1)
    sensor.usual_run = max(run, 0.95 * sensor.usual_run)
    sensor.changing += 0.1 * ((changed == 3) - sensor.changing)
    sensor.reversing += 0.03 * (reversed_axes / 3 - sensor.reversing)
    sensor.repeats = 0
    return 0
