"""Reduces the IMU to ten blocks a second, so that the network sees the same at any rate.

The features ignore gyro bias and mounting. Each of four channels (turn about gravity, tilt,
vertical and horizontal acceleration) gives its own noise level, and how much it changes over
three time spans *in units of that noise*. Noise changes equally over every span; motion does not.
"""

import math

import numpy as np
from numpy.typing import NDArray

from gyro_denoise_ros.compiling import kernel
from gyro_denoise_ros.samples import TICK, Flags, Floats

SPANS = (1, 3, 10)
"""Blocks in each of the two adjacent means whose difference is a feature."""
INPUTS = 4 * (1 + len(SPANS)) + 1
HISTORY = 2 * max(SPANS)
QUIETEST = (2e-5, 2e-4)
"""Gyro and accelerometer changes below these are all alike to the network."""
TYPICAL = (1e-3, 1e-2)
COARSEST_STEP = 0.011
"""rad/s. A gyro's smallest step is taken as its resolution only up to here."""
LEAST_VARIANCE = 1e-10

MEAN, VARIANCE, JITTER, ROUNDING = range(4)
"""Rows of a block's gyro statistics: mean, variance about it, half the mean squared difference
between neighbouring samples, and the variance that the resolution alone accounts for."""

BLOCK_STATE = np.dtype(
    [
        ("blocks", np.int64),
        ("count", np.int64),
        ("elapsed", np.float64),
        ("previous", np.float64, 6),
        ("total", np.float64, 6),
        ("squares", np.float64, 3),
        ("jitter", np.float64, (2, 2)),
        ("gyro_jitter", np.float64, 3),
        ("resolution", np.float64, 3),
        ("up", np.float64, 3),
        ("means", np.float64, (HISTORY, 6)),
    ]
)


@kernel
def describe(
    states: NDArray[np.void], gyro: Floats, accel: Floats, step: Floats
) -> tuple[Flags, NDArray[np.float32], Floats]:
    """Which samples end a block; each block's features (k, INPUTS) and statistics (k, 4, 3)."""
    state, seconds = states[0], 0.0
    for each in step:  # Loading Numba's `sum` imports SciPy, which adds 0.1 s to every start.
        seconds += each
    most = min(len(step), int(2 * seconds / TICK) + 2)
    ends = np.zeros(len(step), np.bool_)
    features, statistics = np.empty((most, INPUTS), np.float32), np.empty((most, 4, 3))
    done = 0
    for i in range(len(step)):
        _add(state, 0, gyro[i])
        _add(state, 1, accel[i])
        state["count"] += 1
        state["elapsed"] += step[i]
        if state["elapsed"] + step[i] / 2 >= TICK:
            _close(state, features[done], statistics[done])
            ends[i] = True
            done += 1
    return ends, features[:done], statistics[:done]


@kernel(inline="always")
def _add(state: np.void, sensor: int, reading: Floats) -> None:
    first = state["blocks"] == 0 and state["count"] == 0
    along, squared = 0.0, 0.0
    for axis in range(3):
        column = 3 * sensor + axis
        change = 0.0 if first else reading[axis] - state["previous"][column]
        state["previous"][column] = reading[axis]
        state["total"][column] += reading[axis]
        along += change * state["up"][axis]
        squared += change**2
        if sensor == 0:
            state["squares"][axis] += reading[axis] ** 2
            state["gyro_jitter"][axis] += change**2 / 2
            if 0 < abs(change) < (state["resolution"][axis] or COARSEST_STEP):
                state["resolution"][axis] = abs(change)
    state["jitter"][sensor, 0] += along**2 / 2
    state["jitter"][sensor, 1] += max(squared - along**2, 0.0) / 2


@kernel
def _close(state: np.void, features: NDArray[np.float32], statistics: Floats) -> None:
    count, mean = state["count"], state["means"][state["blocks"] % HISTORY]
    for column in range(6):
        mean[column] = state["total"][column] / count
    state["blocks"] += 1
    gravity = math.sqrt(mean[3] ** 2 + mean[4] ** 2 + mean[5] ** 2) + 1e-9
    for axis in range(3):
        state["up"][axis] = mean[3 + axis] / gravity
        statistics[MEAN, axis] = mean[axis]
        statistics[VARIANCE, axis] = max(state["squares"][axis] / count - mean[axis] ** 2, 0.0)
        statistics[JITTER, axis] = state["gyro_jitter"][axis] / count
        statistics[ROUNDING, axis] = max(state["resolution"][axis] ** 2 / 12, LEAST_VARIANCE)
    for sensor in range(2):
        floor = QUIETEST[sensor] ** 2
        for direction in range(2):
            noise = state["jitter"][sensor, direction] / count**2 + floor
            features[2 * sensor + direction] = math.log(noise / TYPICAL[sensor] ** 2) / 4
        for k, span in enumerate(SPANS):
            for direction, change in enumerate(_change(state, sensor, span)):
                channel = 2 * sensor + direction
                level = math.log((change + floor) / TYPICAL[sensor] ** 2) / 4
                features[4 * (k + 1) + channel] = level - features[channel]
    features[INPUTS - 1] = math.log(count / 10) / 2
    state["count"], state["elapsed"] = 0, 0.0
    state["total"][:] = 0.0
    state["squares"][:] = 0.0
    state["jitter"][:] = 0.0
    state["gyro_jitter"][:] = 0.0


@kernel
def _change(state: np.void, sensor: int, span: int) -> tuple[float, float]:
    """Squared change along and across gravity, scaled so that white noise gives one block's."""
    span = min(span, state["blocks"] // 2)
    along, squared = 0.0, 0.0
    for axis in range(3):
        change = 0.0
        for age in range(2 * span):
            value = state["means"][(state["blocks"] - 1 - age) % HISTORY, 3 * sensor + axis]
            change += value if age < span else -value
        along += change * state["up"][axis]
        squared += change**2
    scale = 2 * max(span, 1)
    return along**2 / scale, max(squared - along**2, 0.0) / scale
