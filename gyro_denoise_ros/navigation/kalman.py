"""The covariance: its growth over a tick, and scalar corrections."""

import math

from gyro_denoise_ros.compiling import kernel
from gyro_denoise_ros.navigation.geometry import (
    Vector,
    accumulate,
    cross,
    dot,
    plus,
    put,
    row,
    spin,
    spun,
    take,
    times,
    turn,
    turn_back,
    unit,
)
from gyro_denoise_ros.navigation.state import (
    ACCEL_BIAS,
    ACCEL_SCALE,
    ATTITUDE,
    DRIVING,
    FIX_DELAY,
    GAINED,
    GYRO_BIAS,
    HISTORY,
    MOUNT_PITCH,
    MOUNT_YAW,
    MOVING,
    ODOM,
    ODOM_YAW,
    POSITION,
    STATES,
    TRACE,
    TURNED,
    VELOCITY,
    YAW_RESPONSE,
    Core,
    Held,
)
from gyro_denoise_ros.navigation.strapdown import corrected
from gyro_denoise_ros.samples import GRAVITY, Floats

SMOOTHING = 0.25
"""Seconds over which `force` and `acceleration` are smoothed."""


@kernel(error_model="numpy")
def close_tick(
    held: Held,
) -> tuple[float, float, float, float, Vector, Vector, Vector, Vector, Vector]:
    """Turn the tick's sums into means, and carry the covariance over it. Gives a `Tick`."""
    core = held[0]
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
    coarseness = core["finest"] * core["repeats"] / duration
    core["duration"] = core["gap"] = core["finest"] = core["repeats"] = 0.0

    _fill_dynamics(core, duration, rate[2], force, gained)
    _propagate(core, duration)
    smoothed = take(core["acceleration"], 0)
    return duration, gap, now[TURNED], coarseness, rate, force, smoothed, gyro_shake, accel_shake


@kernel
def _fill_dynamics(
    core: Core, duration: float, yaw_rate: float, force: Vector, gained: Vector
) -> None:
    """The error's transition matrix, less the identity."""
    a, attitude, mount = core["dynamics"], core["attitude"], core["mount"]
    velocity = plus(take(core["x"], VELOCITY), gained, -0.5)
    halfway = (0.0, 0.0, -yaw_rate * duration / 2)
    moving = 0.0 if core["frozen"] else duration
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
        a[ODOM_YAW, j] = 0.0 if core["frozen"] else a[ATTITUDE + 2, j]


@kernel
def _to_odom(core: Core, vector: Vector) -> Vector:
    return turn(core["odom"], turn(core["mount"], turn_back(core["attitude"], vector)))


@kernel(fastmath=True)
def _propagate(core: Core, duration: float) -> None:
    p, a, work, x = core["covariance"], core["dynamics"], core["work"], core["x"]
    for i in range(MOVING):
        for k in range(STATES):
            work[i, k] = p[i, k]
        for j in range(DRIVING):
            weight = a[i, j]
            if weight != 0:
                for k in range(STATES):
                    work[i, k] += weight * p[j, k]
    for i in range(MOVING):
        for k in range(MOVING, STATES):
            p[i, k] = p[k, i] = work[i, k]
        for k in range(i + 1):
            total = work[i, k]
            for j in range(DRIVING):
                total += work[i, j] * a[k, j]
            p[i, k] = p[k, i] = total
    for i in range(MOVING, STATES):
        if core["fading"][i] > 0:
            kept = math.exp(-core["fading"][i] * duration)
            x[i] *= kept
            for k in range(STATES):
                p[i, k] *= kept
                p[k, i] *= kept
        p[i, i] += core["walk"][i] * duration


@kernel
def add_noise(held: Held, angles: Vector, velocities: Vector) -> None:
    """Add the variances that the gyro and accelerometer gathered about the vehicle's axes."""
    core = held[0]
    p, column = core["covariance"], core["work"][0]
    for i in range(MOVING):
        column[i] = 0.0
    for axis in range(3):
        along = turn(core["attitude"], row(core["mount"], axis))
        put(column, ATTITUDE, along)
        put(column, VELOCITY, cross(take(core["x"], VELOCITY), along))
        column[ODOM_YAW] = 0.0 if core["frozen"] else along[2]
        for i in range(MOVING):
            for k in range(MOVING):
                p[i, k] += angles[axis] * (column[i] * column[k])
        for i in range(3):
            for k in range(3):
                p[VELOCITY + i, VELOCITY + k] += velocities[axis] * (along[i] * along[k])


@kernel(fastmath=True)
def covary(core: Core, jacobian: Floats, shared: Floats) -> float:
    """Write the covariance of each state with a prediction, and give the prediction's variance."""
    p = core["covariance"]
    for k in range(STATES):
        shared[k] = 0.0
    for j in range(STATES):
        weight = jacobian[j]
        if weight != 0:
            for k in range(STATES):
                shared[k] += weight * p[j, k]
    variance = 0.0
    for k in range(STATES):
        variance += jacobian[k] * shared[k]
    return max(variance, 1e-12)


@kernel
def spreads(core: Core) -> Vector:
    """The variances of the predictions whose Jacobians are in `rows`."""
    rows, shared = core["rows"], core["work"][0]
    return (
        covary(core, rows[0], shared),
        covary(core, rows[1], shared),
        covary(core, rows[2], shared),
    )


@kernel
def first_spread(held: Held) -> float:
    return covary(held[0], held[0]["rows"][0], held[0]["work"][0])


@kernel(error_model="numpy")
def correct(held: Held, residuals: Vector, variances: Vector) -> None:
    """Fuse up to three measurements of `rows`. An infinite variance leaves one out.

    A variance below minus the prediction's is evidence that makes the filter less sure.
    """
    core = held[0]
    p, shared, error = core["covariance"], core["work"][0], core["work"][1]
    for k in range(STATES):
        error[k] = 0.0
    for index in range(3):
        if variances[index] == math.inf:
            continue
        jacobian = core["rows"][index]
        total = covary(core, jacobian, shared) + variances[index]
        surprise = residuals[index]
        for k in range(STATES):
            surprise -= jacobian[k] * error[k]
        weight = 1 / total
        for i in range(STATES):
            mine = shared[i]
            error[i] += mine * weight * surprise
            for k in range(STATES):
                p[i, k] -= weight * (mine * shared[k])
        core["tilted"][2] += weight * (shared[ATTITUDE] ** 2 + shared[ATTITUDE + 1] ** 2)
        for i in range(ODOM, MOVING):
            for k in range(ODOM, MOVING):
                p[i, k] += weight * (shared[i] * shared[k])
    accumulate(core["tilted"], 0, (error[ATTITUDE], error[ATTITUDE + 1], 0.0), 1.0)
    inject(core, error)
    _keep_path_angles(core, take(error, VELOCITY))


@kernel
def _keep_path_angles(core: Core, change: Vector) -> None:
    """A corrected speed must not pass for a real change of speed, which shows the mounting.

    So it is the velocity error in the vehicle's axes that a correction carries over.
    """
    p, attitude, mount = core["covariance"], core["attitude"], core["mount"]
    faster = dot(change, turn(attitude, row(mount, 0)))
    by_pitch = times(turn(attitude, row(mount, 2)), faster)
    by_yaw = times(turn(attitude, row(mount, 1)), -faster)
    for i in range(3):
        for k in range(STATES):
            p[VELOCITY + i, k] += by_pitch[i] * p[MOUNT_PITCH, k] + by_yaw[i] * p[MOUNT_YAW, k]
    for i in range(3):
        for k in range(i + 1):
            mine = p[VELOCITY + i]
            mine[VELOCITY + k] += by_pitch[k] * mine[MOUNT_PITCH] + by_yaw[k] * mine[MOUNT_YAW]
    for i in range(2, -1, -1):
        for k in range(STATES):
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
    spin(core["mount"], (0.0, error[MOUNT_PITCH], error[MOUNT_YAW]))
    for i in range(MOVING, STATES):
        x[i] += error[i]
