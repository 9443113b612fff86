"""Runs backward over the filter's log: the disturbance smoother of Durbin and Koopman.

`r` is the gradient of the later innovations' log likelihood with respect to the state, and `n` is
its variance. A state's smoothed value is x + P r. A noise of variance q that enters along g has the
smoothed value q g'r, so q (g'r)² should on average be q g'n g: their ratio tests that noise.
"""

import math
from typing import Any

from gyro_denoise_ros.compiling import kernel
from gyro_denoise_ros.navigation.filter.layout import DRIVING, MOUNT, MOVING, ODOM, VELOCITY
from gyro_denoise_ros.navigation.filter.models import covary
from gyro_denoise_ros.navigation.filter.prediction import imu_noise, noise_column
from gyro_denoise_ros.navigation.filter.state import PREDICTION, RESET, SHEAR, UPDATE, Core, Cores
from gyro_denoise_ros.samples import Floats


@kernel
def sweep(cores: Cores, r: Floats, n: Floats, energy: Floats, speeds: Floats) -> None:
    """Carry `r` and `n` from the end of the log to its start.

    Adds each noise's found and expected energy to the two rows of `energy`, and writes each tick's
    smoothed speed and its variance to the two rows of `speeds`.
    """
    core = cores[0]
    size, tick = core["size"], speeds.shape[1] - 1
    for index in range(min(core["logged"], len(core["log"])) - 1, -1, -1):
        entry = core["log"][index]
        if entry["kind"] == UPDATE:
            _undo_update(core, entry, r, n, energy)
        elif entry["kind"] == PREDICTION:
            _test_process_noise(core, entry, r, n, energy)
            _undo_prediction(core, core["transitions"][entry["index"]], entry["values"][0], r, n)
            tick -= 1
        elif entry["kind"] == SHEAR:
            for i in range(6):
                _mix(size, MOUNT + i // 3, VELOCITY + i % 3, entry["first"][i], r, n)
        elif entry["kind"] == RESET:
            for i in range(entry["index"], entry["index"] + int(entry["values"][0])):
                _scale(size, i, 0.0, r, n)
        elif tick >= 0:
            shrink = covary(n, size, entry["first"], core["work"][0])
            speeds[0, tick] = entry["values"][0] + _dot(size, entry["first"], r)
            speeds[1, tick] = max(entry["values"][1] - shrink, 1e-8)


@kernel(fastmath=True)
def _undo_update(core: Core, entry: Any, r: Floats, n: Floats, energy: Floats) -> None:
    size, jacobian, gain, shared = core["size"], entry["first"], entry["second"], core["work"][0]
    u = entry["values"][0] - _dot(size, gain, r)
    d = entry["values"][1] + covary(n, size, gain, shared)
    energy[0, entry["index"]] += entry["values"][2] * u * u
    energy[1, entry["index"]] += entry["values"][2] * d
    for k in range(size):
        r[k] += jacobian[k] * u
        shared[k] -= d / 2 * jacobian[k]
    for i in range(size):
        weight = jacobian[i]
        if weight != 0:
            for k in range(size):
                n[i, k] -= weight * shared[k]
            for k in range(size):
                n[k, i] -= weight * shared[k]


@kernel
def _test_process_noise(core: Core, entry: Any, r: Floats, n: Floats, energy: Floats) -> None:
    column = core["work"][1]
    for source in range(6):
        noise_column(entry["first"], source, column)
        noise, variance = imu_noise(source), entry["second"][source]
        energy[0, noise] += variance * _dot(ODOM, column, r) ** 2
        energy[1, noise] += variance * covary(n, ODOM, column, core["work"][0])
    for i in range(MOVING, core["size"]):
        noise = core["walk_noise"][i]
        variance = core["walk"][i] * core["factor"][noise] * entry["values"][0]
        energy[0, noise] += variance * r[i] ** 2
        energy[1, noise] += variance * n[i, i]


@kernel(fastmath=True)
def _undo_prediction(core: Core, a: Floats, duration: float, r: Floats, n: Floats) -> None:
    """r = F'r and n = F'n F. Nothing observes odom, so its rows are left out."""
    size, work = core["size"], core["work"]
    for i in range(MOVING, size):
        if core["fading"][i] > 0:
            _scale(size, i, math.exp(-core["fading"][i] * duration), r, n)
    for i in range(ODOM):
        work[ODOM, i] = r[i]
        for k in range(size):
            work[i, k] = n[i, k]
    for i in range(ODOM):
        for j in range(DRIVING):
            weight = a[i, j]
            if weight != 0:
                r[j] += weight * work[ODOM, i]
                for k in range(size):
                    n[j, k] += weight * work[i, k]
    for k in range(DRIVING):
        for i in range(ODOM):
            work[ODOM, i] = n[k, i]
        for i in range(ODOM):
            weight = work[ODOM, i]
            for j in range(DRIVING):
                n[k, j] += weight * a[i, j]
    for k in range(DRIVING, size):
        for j in range(DRIVING):
            n[k, j] = n[j, k]


@kernel
def _mix(size: int, into: int, source: int, weight: float, r: Floats, n: Floats) -> None:
    r[into] += weight * r[source]
    for k in range(size):
        n[into, k] += weight * n[source, k]
    for k in range(size):
        n[k, into] += weight * n[k, source]


@kernel
def _scale(size: int, state: int, weight: float, r: Floats, n: Floats) -> None:
    r[state] *= weight
    for k in range(size):
        n[state, k] *= weight
        n[k, state] *= weight


@kernel(fastmath=True)
def _dot(size: int, a: Floats, b: Floats) -> float:
    total = 0.0
    for k in range(size):
        total += a[k] * b[k]
    return total
