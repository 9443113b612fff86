"""The covariance's growth over a tick."""

import math

from gyro_denoise_ros.compiling import kernel
from gyro_denoise_ros.navigation.filter.geometry import (
    Vector,
    cross,
    dot,
    plus,
    put,
    row,
    spun,
    take,
    times,
    turn,
    turn_back,
    unit,
)
from gyro_denoise_ros.navigation.filter.kalman import new_entry
from gyro_denoise_ros.navigation.filter.layout import (
    ACCEL_BIAS,
    ACCEL_SCALE,
    ATTITUDE,
    DRIVING,
    FIX_DELAY,
    GYRO_BIAS,
    MOVING,
    ODOM,
    ODOM_YAW,
    POSITION,
    VELOCITY,
    YAW_RESPONSE,
)
from gyro_denoise_ros.navigation.filter.models import refresh_axle
from gyro_denoise_ros.navigation.filter.state import (
    GAINED,
    HISTORY,
    LOG_TICKS,
    PREDICTION,
    SAMPLES,
    TRACE,
    Core,
    Cores,
)
from gyro_denoise_ros.navigation.filter.strapdown import corrected
from gyro_denoise_ros.samples import GRAVITY, Floats

SMOOTHING = 0.25
"""Seconds over which `force` and `acceleration` are smoothed."""


@kernel(error_model="numpy")
def close_tick(
    cores: Cores,
) -> tuple[Floats, float, float, Vector, Vector, Vector, Vector, Vector, Vector]:
    """Turn the tick's sums into means, and work out its transition. Gives a `Tick`."""
    core = cores[0]
    duration, gap, mount = core["duration"], core["gap"], core["mount"]
    gyro = times(take(core["gyro_sum"], 0), 1 / duration)
    accel = times(take(core["accel_sum"], 0), 1 / duration)
    gyro_shake = times(take(core["gyro_shake"], 0), 1 / duration)
    accel_shake = times(take(core["accel_shake"], 0), 1 / duration)
    rate, force = corrected(core, gyro, accel)
    rate, force = turn(mount, rate), turn(mount, force)
    body = turn_back(core["attitude"], take(core["x"], VELOCITY))
    mean_body = body if gap else times(take(core["body_sum"], 0), 1 / duration)
    put(core["readings"], 0, gyro)
    put(core["readings"], 3, accel)
    put(core["mean_rate"], 0, rate)
    put(core["body_lag"], 0, plus(mean_body, body, -1.0))
    core["speed"] = dot(row(mount, 0), mean_body)

    history, ticks = core["history"], core["ticks"]
    now, before = history[ticks % HISTORY], history[(ticks - 1) % HISTORY]
    gained = plus(take(now, GAINED), take(before, GAINED), -1.0)
    share = duration / (duration + SMOOTHING)
    for i in range(3):
        core["force"][i] += share * (force[i] - core["force"][i])
        core["acceleration"][i] += share * (gained[i] / duration - core["acceleration"][i])
        core["gyro_sum"][i] = core["accel_sum"][i] = core["body_sum"][i] = 0.0
        core["gyro_shake"][i] = core["accel_shake"][i] = 0.0
    for i in range(TRACE):
        history[(ticks + 1) % HISTORY, i] = now[i]
    core["ticks"] += 1
    samples = core["samples"][: min(core["taken"], SAMPLES)].copy()
    core["duration"] = core["gap"] = core["taken"] = 0

    transition = core["transitions"][core["logged_ticks"] % LOG_TICKS]
    _fill_dynamics(core, transition, duration, rate[2], force, gained)
    smoothed = take(core["acceleration"], 0)
    return samples, duration, gap, gyro, accel, rate, smoothed, gyro_shake, accel_shake


@kernel
def _fill_dynamics(
    core: Core, a: Floats, duration: float, yaw_rate: float, force: Vector, gained: Vector
) -> None:
    """The error's transition matrix, less the identity."""
    attitude, mount = core["attitude"], core["mount"]
    velocity = plus(take(core["x"], VELOCITY), gained, -0.5)
    halfway = (0.0, 0.0, -yaw_rate * duration / 2)
    moving = 0.0 if core["stopped"] else duration
    odom_velocity = _to_odom(core, velocity)
    for j in range(3):
        axis = unit(j)
        sensor = times(spun(turn(attitude, axis), halfway), duration)
        swept = plus(cross(velocity, sensor), cross((0.0, 0.0, -GRAVITY), sensor), duration / 2)
        swung = cross(axis, velocity)
        tipped = cross((0.0, 0.0, -GRAVITY * duration), axis)
        odom_axis, odom_swung = _to_odom(core, axis), _to_odom(core, swung)
        scaled = spun(turn(attitude, row(mount, j)), halfway)
        for i in range(3):
            a[POSITION + i, VELOCITY + j] = duration * axis[i]
            a[POSITION + i, ATTITUDE + j] = duration * (swung[i] + tipped[i] / 2)
            a[VELOCITY + i, ATTITUDE + j] = tipped[i]
            a[VELOCITY + i, GYRO_BIAS + j] = -swept[i]
            a[VELOCITY + i, YAW_RESPONSE + j] = yaw_rate * swept[i]
            a[VELOCITY + i, ACCEL_BIAS + j] = -sensor[i]
            a[ATTITUDE + i, GYRO_BIAS + j] = -sensor[i]
            a[ATTITUDE + i, YAW_RESPONSE + j] = yaw_rate * sensor[i]
            a[ODOM + i, VELOCITY + j] = moving * odom_axis[i]
            if j < 2:
                a[ODOM + i, ATTITUDE + j] = moving * odom_swung[i]
                a[VELOCITY + i, ACCEL_SCALE + j] = duration * force[j] * scaled[i]
        a[POSITION + j, FIX_DELAY] = gained[j]
        a[ODOM + j, ODOM_YAW] = moving * cross((0.0, 0.0, 1.0), odom_velocity)[j]
    for j in range(DRIVING):
        a[ODOM_YAW, j] = 0.0 if core["stopped"] else a[ATTITUDE + 2, j]


@kernel
def _to_odom(core: Core, vector: Vector) -> Vector:
    return turn(core["odom"], turn(core["mount"], turn_back(core["attitude"], vector)))


@kernel
def predict(
    cores: Cores, duration: float, angles: Vector, velocities: Vector
) -> tuple[float, float]:
    """P = F P F' + Q, given the variances that the IMU gathered about the vehicle's axes.

    Gives the speed and its variance. The log's entry has the three axes and the velocity in
    `first`, and the six variances in `second`.
    """
    core = cores[0]
    entry, factor = new_entry(core, PREDICTION, core["logged_ticks"] % LOG_TICKS), core["factor"]
    core["logged_ticks"] += 1
    entry["values"][0] = duration
    for axis in range(3):
        put(entry["first"], 3 * axis, turn(core["attitude"], row(core["mount"], axis)))
        entry["second"][axis] = angles[axis] * factor[imu_noise(axis)]
        entry["second"][3 + axis] = velocities[axis] * factor[imu_noise(3 + axis)]
    put(entry["first"], 9, take(core["x"], VELOCITY))
    for lane in range(core["lanes"]):
        p = core["covariance"][lane]
        _propagate(core, p, core["error"][lane], core["transitions"][entry["index"]], duration)
        for source in range(6):
            column = core["work"][0]
            noise_column(entry["first"], source, column)
            column[ODOM_YAW] = 0.0 if core["stopped"] else column[ATTITUDE + 2]
            for i in range(VELOCITY, MOVING):
                for k in range(VELOCITY, MOVING):
                    p[i, k] += entry["second"][source] * (column[i] * column[k])
    for i in range(MOVING, core["size"]):
        if core["fading"][i] > 0:
            core["x"][i] *= math.exp(-core["fading"][i] * duration)
    return refresh_axle(core)


@kernel
def imu_noise(source: int) -> int:
    """Which of `IMU_NOISES` scales the gyro's x, y, z, then the accelerometer's."""
    return (0, 0, 1, 2, 3, 3)[source]


@kernel
def noise_column(axes: Floats, source: int, column: Floats) -> None:
    """How one of those six noises enters the states that have dynamics."""
    for i in range(MOVING):
        column[i] = 0.0
    along = take(axes, 3 * (source % 3))
    if source < 3:
        put(column, ATTITUDE, along)
    put(column, VELOCITY, cross(take(axes, 9), along) if source < 3 else along)


@kernel(fastmath=True)
def _propagate(core: Core, p: Floats, error: Floats, a: Floats, duration: float) -> None:
    work, size = core["work"], core["size"]
    for i in range(MOVING):
        work[0, i] = error[i]
        for j in range(DRIVING):
            work[0, i] += a[i, j] * error[j]
    for i in range(MOVING):
        error[i] = work[0, i]
    for i in range(MOVING):
        for k in range(size):
            work[i, k] = p[i, k]
        for j in range(DRIVING):
            weight = a[i, j]
            if weight != 0:
                for k in range(size):
                    work[i, k] += weight * p[j, k]
    for i in range(MOVING):
        for k in range(MOVING, size):
            p[i, k] = p[k, i] = work[i, k]
        for k in range(i + 1):
            total = work[i, k]
            for j in range(DRIVING):
                total += work[i, j] * a[k, j]
            p[i, k] = p[k, i] = total
    for i in range(MOVING, size):
        if core["fading"][i] > 0:
            kept = math.exp(-core["fading"][i] * duration)
            error[i] *= kept
            for k in range(size):
                p[i, k] *= kept
                p[k, i] *= kept
        p[i, i] += core["walk"][i] * core["factor"][core["walk_noise"][i]] * duration
