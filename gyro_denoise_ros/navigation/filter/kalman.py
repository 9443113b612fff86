"""Scalar Kalman updates, each written to the log."""

import math
from typing import Any

from gyro_denoise_ros.compiling import kernel
from gyro_denoise_ros.navigation.filter.geometry import (
    Vector,
    accumulate,
    dot,
    plus,
    put,
    row,
    spin,
    spun,
    take,
    times,
    turn,
)
from gyro_denoise_ros.navigation.filter.layout import (
    ATTITUDE,
    FIX_DELAY,
    MOUNT,
    MOVING,
    ODOM,
    POSITION,
    VELOCITY,
)
from gyro_denoise_ros.navigation.filter.models import covary, refresh_axle
from gyro_denoise_ros.navigation.filter.state import (
    LOG_ENTRIES,
    MAIN,
    PROBE,
    SHEAR,
    TEST,
    UPDATE,
    Core,
    Cores,
)
from gyro_denoise_ros.navigation.filter.strapdown import rewind
from gyro_denoise_ros.samples import Floats

HUBER = 2.0
"""Sigmas of innovation, beyond which a measurement's pull grows no further."""


@kernel
def new_entry(core: Core, kind: int, index: int) -> Any:
    """The log's next entry. It is emptied long before it could fill."""
    entry = core["log"][min(core["logged"], LOG_ENTRIES - 1)]
    core["logged"] += 1
    entry["kind"], entry["index"] = kind, index
    return entry


@kernel(error_model="numpy")
def update(
    cores: Cores,
    residuals: Vector,
    jacobian: Floats,
    variances: Vector,
    noises: tuple[int, int, int],
    gate: float,
    robust: bool,
    lanes: tuple[int, int],
) -> tuple[float, float, float, float]:
    """Fuse up to three rows, unless their mean normalised innovation squared is over `gate`.

    An infinite variance leaves a row out. Gives that mean, the first row's normalised innovation,
    and then the speed and its variance.
    """
    core, (first_lane, last_lane) = cores[0], lanes
    size, shared, rows = core["size"], core["work"][0], len(jacobian)
    square = first = 0.0
    for lane in range(min(last_lane, core["lanes"] - 1), first_lane - 1, -1):
        p, error = core["covariance"][lane], core["error"][lane]
        square = count = 0.0
        for i in range(rows - 1, -1, -1):
            if variances[i] < math.inf:
                total = (
                    covary(p, size, jacobian[i], shared) + variances[i] * core["factor"][noises[i]]
                )
                first = _innovation(size, residuals[i], jacobian[i], error) / math.sqrt(abs(total))
                square, count = square + first**2, count + 1
        square /= count
        for i in range(rows if square <= gate else 0):
            if variances[i] < math.inf:
                _fuse(core, lane, residuals[i], jacobian[i], variances[i], noises[i], robust)
    if first_lane == MAIN and square <= gate:
        _feed_back(core)
    return square, first, core["axle"][0], core["axle_variance"][0]


@kernel(fastmath=True)
def _innovation(size: int, residual: float, jacobian: Floats, error: Floats) -> float:
    for k in range(size):
        residual -= jacobian[k] * error[k]
    return residual


@kernel(error_model="numpy")
def _fuse(
    core: Core,
    lane: int,
    residual: float,
    jacobian: Floats,
    variance: float,
    noise: int,
    robust: bool,
) -> None:
    """A variance below minus the prediction's is evidence that makes the filter less sure."""
    p, error, shared, size = (
        core["covariance"][lane],
        core["error"][lane],
        core["work"][0],
        core["size"],
    )
    predicted = covary(p, size, jacobian, shared)
    total = predicted + variance * core["factor"][noise]
    innovation = _innovation(size, residual, jacobian, error)
    if robust and innovation**2 > HUBER**2 * total:
        total = abs(innovation) * math.sqrt(total) / HUBER
    weight = 1 / total
    for i in range(size):
        mine = shared[i]
        if mine != 0:  # The states of an aid that has had no message are tied to no other.
            error[i] += mine * weight * innovation
            for k in range(size):
                p[i, k] -= weight * (mine * shared[k])
    for i in range(ODOM, MOVING):
        for k in range(ODOM, MOVING):
            p[i, k] += weight * (shared[i] * shared[k])
    if lane == MAIN:
        entry = new_entry(core, UPDATE, noise)
        put(entry["values"], 0, (innovation * weight, weight, total - predicted))
        for k in range(size):
            entry["first"][k], entry["second"][k] = jacobian[k], shared[k] * weight


@kernel
def _feed_back(core: Core) -> None:
    """Move the main lane's error into the state."""
    error, attitude, mount = core["error"][MAIN], core["attitude"], core["mount"]
    inject(core, error)
    # A corrected speed must not pass for a real change of speed, which shows the mounting. So it
    # is the velocity error in the vehicle's axes that a correction carries over.
    faster = dot(take(error, VELOCITY), turn(attitude, row(mount, 0)))
    by_pitch = times(turn(attitude, row(mount, 2)), faster)
    by_yaw = times(turn(attitude, row(mount, 1)), -faster)
    entry = new_entry(core, SHEAR, 0)
    put(entry["first"], 0, by_pitch)
    put(entry["first"], 3, by_yaw)
    for lane in range(core["lanes"]):
        _shear(core["covariance"][lane], core["size"], by_pitch, by_yaw)
    for k in range(core["size"]):
        core["error"][TEST, k] -= error[k]
        error[k] = 0.0
    refresh_axle(core)


@kernel
def _shear(p: Floats, size: int, by_pitch: Vector, by_yaw: Vector) -> None:
    for i in range(3):
        for k in range(size):
            p[VELOCITY + i, k] += by_pitch[i] * p[MOUNT, k] + by_yaw[i] * p[MOUNT + 1, k]
    for i in range(3):
        for k in range(i + 1):
            mine = p[VELOCITY + i]
            mine[VELOCITY + k] += by_pitch[k] * mine[MOUNT] + by_yaw[k] * mine[MOUNT + 1]
    for i in range(2, -1, -1):
        for k in range(size):
            if not VELOCITY + i < k < VELOCITY + 3:
                p[k, VELOCITY + i] = p[VELOCITY + i, k]


@kernel
def inject(core: Core, error: Floats) -> None:
    """Add an error vector to the estimate."""
    x, angles = core["x"], take(error, ATTITUDE)
    velocity = take(x, VELOCITY)
    accumulate(x, POSITION, plus(take(error, POSITION), velocity, -error[FIX_DELAY]), 1.0)
    put(x, VELOCITY, plus(spun(velocity, angles), take(error, VELOCITY), 1.0))
    spin(core["attitude"], angles)
    spin(core["mount"], (0.0, error[MOUNT], error[MOUNT + 1]))
    for i in range(MOVING, core["size"]):
        x[i] += error[i]


@kernel
def log_speed(cores: Cores, known: bool) -> int:
    """Mark the speed as something to be smoothed. Gives the log's length."""
    core = cores[0]
    core["speed_known"] = known
    entry = new_entry(core, PROBE, 0)
    variance = covary(
        core["covariance"][MAIN], core["size"], core["axle_jacobian"][0], entry["first"]
    )
    put(entry["values"], 0, (core["axle"][0], variance, 0.0))
    return int(core["logged"])


@kernel
def project(cores: Cores, lane: int, jacobian: Floats) -> tuple[float, float]:
    """How far a lane's prediction lies from the state's, and its variance."""
    core = cores[0]
    variance = covary(core["covariance"][lane], core["size"], jacobian, core["work"][0])
    return -_innovation(core["size"], 0.0, jacobian, core["error"][lane]), variance


@kernel
def test_error(cores: Cores) -> tuple[complex, Vector]:
    """See `Filter.test_error`."""
    p, error = cores[0]["covariance"], cores[0]["error"][TEST]
    east, north = p[TEST, 0, 0] - p[MAIN, 0, 0], p[TEST, 1, 1] - p[MAIN, 1, 1]
    return complex(error[0], error[1]), (east, north, p[TEST, 1, 0] - p[MAIN, 1, 0])


@kernel
def turned(cores: Cores, age: float) -> float:
    """The yaw `age` seconds ago, less the present one."""
    return float(rewind(cores[0], age)[2])


@kernel
def refresh(cores: Cores) -> tuple[float, float]:
    """`refresh_axle`, after Python has changed the state."""
    return refresh_axle(cores[0])
