"""The filter's state as the poses that are published."""

import math

import numpy as np

from gyro_denoise_ros.compiling import kernel
from gyro_denoise_ros.navigation.earth import Earth
from gyro_denoise_ros.navigation.filter.geometry import (
    Vector,
    cross,
    plus,
    put,
    row,
    take,
    times,
    turn,
    unit,
)
from gyro_denoise_ros.navigation.filter.layout import (
    ACCEL_BIAS,
    ACCEL_SCALE,
    ATTITUDE,
    CAPACITY,
    FIX_DELAY,
    GYRO_BIAS,
    MOUNT,
    ODOM,
    ODOM_YAW,
    POSITION,
    VELOCITY,
    YAW_RESPONSE,
)
from gyro_denoise_ros.navigation.filter.models import add_antenna, covary, locate_antenna, to_map
from gyro_denoise_ros.navigation.filter.state import MAIN, Core, Cores
from gyro_denoise_ros.navigation.filter.strapdown import base_velocity, corrected, take_sample
from gyro_denoise_ros.quaternions import yaw_of
from gyro_denoise_ros.samples import Flags, Floats, Ints, Poses

# Columns of a pose. Those from `ODOM_COVARIANCE` on change once a tick.
ODOM_POSE, MAP_POSE, TWIST, ANTENNA_PLACE, IMU = 0, 7, 14, 20, 23
ODOM_COVARIANCE, MAP_COVARIANCE, TWIST_COVARIANCE, ANTENNA_COVARIANCE = 33, 69, 105, 141
IMU_VARIANCE = 150
MODE, HAS_LATITUDE, HAS_ALTITUDE, WIDTH = range(159, 163)

LEAST_VARIANCE = 1e-8


@kernel
def integrate(
    cores: Cores,
    gyro: Floats,
    accel: Floats,
    step: Floats,
    clock: Floats,
    start: int,
    stop: int,
    slots: Ints,
    table: Floats,
    slow: Floats,
) -> None:
    """Take some samples, writing a pose to row `slots[i]` of `table` unless that is negative."""
    core = cores[0]
    for i in range(start, stop):
        take_sample(core, row(gyro, i), row(accel, i), step[i], clock[i])
        if slots[i] >= 0:
            write_pose(cores, 0.0, 0.0, slow, table[slots[i]])


@kernel(error_model="numpy")
def choose_outputs(
    pace: Floats,
    period: float,
    stamp_ns: Ints,
    clock: Floats,
    step: Floats,
    restart: Flags,
    slots: Ints,
) -> int:
    """Number in `slots` the samples at which a pose is due, and count them. Their stamps rise.

    `pace` holds when the next one is due, and the last one's stamp.
    """
    count = 0
    for i in range(len(clock)):
        stamp = stamp_ns[i] * 1e-9
        if restart[i]:
            pace[0] = pace[1] = -math.inf
        slots[i] = -1
        if clock[i] + step[i] / 2 > pace[0] and stamp > pace[1]:
            pace[0], pace[1] = max(pace[0], clock[i] - step[i] / 2) + period, stamp
            slots[i] = count
            count += 1
    return count


@kernel
def write_pose(cores: Cores, ahead: float, delay: float, slow: Floats, pose: Floats) -> None:
    """The pose `ahead` seconds after the newest sample, with the antenna `delay` later still."""
    core = cores[0]
    x, odom, moves = core["x"], core["odom"], 1.0 * (not core["stopped"])
    velocity = times(base_velocity(core), moves * core["speed_known"])
    put(pose, TWIST, velocity)
    put(pose, TWIST + 3, times(take(core["rate"], 0), moves))
    put(pose, ODOM_POSE, plus(take(x, ODOM), turn(odom, velocity), ahead))
    _write_turn(pose, ODOM_POSE + 3, turn(odom, unit(0)), turn(odom, unit(1)))
    if core["placed"]:
        origin = plus(take(core["base"], 0), velocity, -ahead)
        put(pose, MAP_POSE, plus(take(x, POSITION), to_map(core, origin), -1.0))
        _write_turn(pose, MAP_POSE + 3, to_map(core, unit(0)), to_map(core, unit(1)))
    else:
        for i in range(7):
            pose[MAP_POSE + i] = pose[ODOM_POSE + i]
    put(pose, ANTENNA_PLACE, locate_antenna(core, -ahead - delay))
    _write_imu(core, pose)
    for i in range(ODOM_COVARIANCE, WIDTH):
        pose[i] = slow[i]


@kernel
def _write_imu(core: Core, pose: Floats) -> None:
    attitude = core["attitude"]
    _write_turn(pose, IMU, turn(attitude, unit(0)), turn(attitude, unit(1)))
    rate, force = corrected(core, take(core["last_gyro"], 0), take(core["last_accel"], 0))
    put(pose, IMU + 4, rate)
    put(pose, IMU + 7, force)


@kernel(error_model="numpy")
def _write_turn(pose: Floats, start: int, x: Vector, y: Vector) -> None:
    """The quaternion of the frame with these axes, from the largest of its four multiples."""
    z = cross(x, y)
    multiples = (
        (1 + x[0] - y[1] - z[2], x[1] + y[0], x[2] + z[0], y[2] - z[1]),
        (x[1] + y[0], 1 - x[0] + y[1] - z[2], y[2] + z[1], z[0] - x[2]),
        (x[2] + z[0], y[2] + z[1], 1 - x[0] - y[1] + z[2], x[1] - y[0]),
        (y[2] - z[1], z[0] - x[2], x[1] - y[0], 1 + x[0] + y[1] + z[2]),
    )
    best = 3
    for i in range(3):
        if multiples[i][i] > multiples[best][best]:
            best = i
    q = multiples[best]
    length = math.copysign(math.sqrt(q[0] ** 2 + q[1] ** 2 + q[2] ** 2 + q[3] ** 2), q[3])
    for i in range(4):
        pose[start + i] = q[i] / length


@kernel
def pose_jacobian(core: Core, rows: Floats) -> None:
    """Add six rows for the pose in the map, and three for the antenna, all on the IMU's clock."""
    velocity, left, up = take(core["x"], VELOCITY), to_map(core, unit(1)), to_map(core, unit(2))
    add_antenna(core, core["x"][FIX_DELAY], 1.0, rows[6:])
    for i in range(3):
        rows[i, POSITION + i] = rows[3 + i, ATTITUDE + i] = 1.0
        rows[i, FIX_DELAY] = rows[6 + i, FIX_DELAY] = -velocity[i]
        rows[3 + i, MOUNT], rows[3 + i, MOUNT + 1] = -left[i], -up[i]


@kernel
def write_slow(
    cores: Cores,
    noise: tuple[float, float],
    widening: tuple[float, float],
    state: tuple[int, bool, bool],
    slow: Floats,
) -> None:
    """`noise` is one sample's, of rate and of force; `state` is the columns from `MODE` on."""
    _write_covariances(cores[0], noise[0], widening[0], widening[1], slow)
    _write_imu_variances(cores[0], noise[0], noise[1], widening[0], slow)
    slow[MODE], slow[HAS_LATITUDE], slow[HAS_ALTITUDE] = state


@kernel
def _write_covariances(
    core: Core, rate_variance: float, scale: float, unmodelled: float, slow: Floats
) -> None:
    """`scale` times the filter's, plus `unmodelled` m² in the map's plane."""
    rows = np.zeros((21, CAPACITY))
    sensor = plus(base_velocity(core), cross(take(core["rate"], 0), take(core["base"], 0)), 1.0)
    for i in range(3):
        rows[i, ODOM + i] = 1.0
        put(rows[6 + i], VELOCITY, to_map(core, unit(i)))
        rows[6 + i, MOUNT], rows[6 + i, MOUNT + 1] = (
            cross(unit(1), sensor)[i],
            cross(unit(2), sensor)[i],
        )
        put(rows[9 + i], GYRO_BIAS, row(core["mount"], i))
    rows[3, ATTITUDE] = rows[4, ATTITUDE + 1] = rows[5, ODOM_YAW] = 1.0
    pose_jacobian(core, rows[12:])
    _project(core, rows[:6], scale, slow[ODOM_COVARIANCE:])
    _project(core, rows[6:12], scale, slow[TWIST_COVARIANCE:])
    _project(core, rows[12:18] if core["placed"] else rows[:6], scale, slow[MAP_COVARIANCE:])
    _project(core, rows[18:], scale, slow[ANTENNA_COVARIANCE:])
    for i in range(3):
        slow[TWIST_COVARIANCE + 7 * (3 + i)] += rate_variance
    for i in range(2):
        slow[MAP_COVARIANCE + 7 * i] += unmodelled * core["placed"]
        slow[ANTENNA_COVARIANCE + 4 * i] += unmodelled


@kernel
def _write_imu_variances(
    core: Core, rate_noise: float, force_noise: float, scale: float, slow: Floats
) -> None:
    """`scale` times the filter's variances, plus those of one sample's noise."""
    p = core["covariance"][MAIN]
    scaling = 0.0
    for i in range(2):
        scaling += p[ACCEL_SCALE + i, ACCEL_SCALE + i] * core["force"][i] ** 2
    for i in range(3):
        response = p[YAW_RESPONSE + i, YAW_RESPONSE + i] * core["rate"][2] ** 2
        rate, force = p[GYRO_BIAS + i, GYRO_BIAS + i], p[ACCEL_BIAS + i, ACCEL_BIAS + i]
        slow[IMU_VARIANCE + i] = scale * p[ATTITUDE + i, ATTITUDE + i] + LEAST_VARIANCE
        slow[IMU_VARIANCE + 3 + i] = scale * (rate + response) + rate_noise
        slow[IMU_VARIANCE + 6 + i] = scale * (force + scaling) + force_noise


def widen_heading(sigma: float, slow: Floats) -> None:
    """For a filter that is not aligned, and so cannot say itself how far its heading is off."""
    variance = min(sigma, math.pi / math.sqrt(3)) ** 2
    slow[MAP_COVARIANCE + 35] += variance
    slow[IMU_VARIANCE + 2] += variance


@kernel(fastmath=True)
def _project(core: Core, rows: Floats, scale: float, into: Floats) -> None:
    size, shared = len(rows), core["work"][0]
    for i in range(size):
        covary(core["covariance"][MAIN], core["size"], rows[i], shared)
        for j in range(i + 1):
            total = 0.0
            for k in range(core["size"]):
                total += rows[j, k] * shared[k]
            into[size * i + j] = into[size * j + i] = scale * total + LEAST_VARIANCE * (i == j)


def position_sigma(slow: Floats) -> float:
    """Horizontal, in the map."""
    return math.sqrt(slow[MAP_COVARIANCE] + slow[MAP_COVARIANCE + 7])


def flatten(table: Floats) -> None:
    """Take height, roll and pitch out of the poses, for `two_d_mode`."""
    for start in (ODOM_POSE, MAP_POSE):
        half_yaw = yaw_of(table[:, start + 3 : start + 7]) / 2
        table[:, start + 2 : start + 5] = 0.0
        table[:, start + 5], table[:, start + 6] = np.sin(half_yaw), np.cos(half_yaw)
    table[:, TWIST + 2 : TWIST + 5] = 0.0


def to_poses(stamp_ns: Ints, table: Floats, earth: Earth | None) -> Poses:
    """The rows of `table`."""
    geodetic = table[:, ANTENNA_PLACE:IMU].copy()
    covariance = table[:, ANTENNA_COVARIANCE:IMU_VARIANCE].reshape(-1, 3, 3).copy()
    if earth and len(table):
        first = 0 if table.item(0, HAS_LATITUDE) else int(np.sum(table[:, HAS_LATITUDE] == 0))
        if first < len(table):
            earth.to_globe(geodetic[first:], covariance[first:])
        if first or not table.item(0, HAS_ALTITUDE):
            geodetic[:first] = geodetic[table[:, HAS_ALTITUDE] == 0, 2] = np.nan
    else:
        geodetic[:] = np.nan
    return Poses(
        stamp_ns,
        table[:, ODOM_POSE : ODOM_POSE + 3],
        table[:, ODOM_POSE + 3 : MAP_POSE],
        table[:, ODOM_COVARIANCE:MAP_COVARIANCE].reshape(-1, 6, 6),
        table[:, TWIST:ANTENNA_PLACE],
        table[:, TWIST_COVARIANCE:ANTENNA_COVARIANCE].reshape(-1, 6, 6),
        table[:, MAP_POSE : MAP_POSE + 3],
        table[:, MAP_POSE + 3 : TWIST],
        table[:, MAP_COVARIANCE:TWIST_COVARIANCE].reshape(-1, 6, 6),
        geodetic,
        covariance,
        table[:, IMU:ODOM_COVARIANCE],
        table[:, IMU_VARIANCE:MODE],
        table[:, MODE].astype(np.int64),
    )
