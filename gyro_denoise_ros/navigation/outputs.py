"""The filter's state as the poses that are published."""

import math

import numpy as np

from gyro_denoise_ros.compiling import kernel
from gyro_denoise_ros.navigation.earth import Earth
from gyro_denoise_ros.navigation.geometry import (
    cross,
    plus,
    put,
    row,
    take,
    times,
    turn,
    unit,
)
from gyro_denoise_ros.navigation.kalman import covary
from gyro_denoise_ros.navigation.measurements import (
    antenna_position,
    clear_rows,
    locate_antenna,
    to_map,
)
from gyro_denoise_ros.navigation.state import (
    ATTITUDE,
    FIX_DELAY,
    GYRO_BIAS,
    HISTORY,
    MOUNT_PITCH,
    MOUNT_YAW,
    ODOM,
    ODOM_YAW,
    POSITION,
    STATES,
    TIME,
    VELOCITY,
    Held,
)
from gyro_denoise_ros.navigation.strapdown import base_velocity, take_sample
from gyro_denoise_ros.samples import Flags, Floats, Ints, Poses

# Columns of a pose. Those from `_ODOM_SPREAD` on are covariances, which change once a tick.
_ODOM, _MAP, _TWIST, _ANTENNA = 0, 7, 14, 20
_ODOM_SPREAD, _MAP_SPREAD, _TWIST_SPREAD, _ANTENNA_SPREAD, WIDTH = 23, 59, 95, 131, 140

LEAST_VARIANCE = 1e-8


@kernel
def integrate(
    held: Held,
    gyro: Floats,
    accel: Floats,
    step: Floats,
    clock: Floats,
    start: int,
    stop: int,
    slots: Ints,
    table: Floats,
    spread: Floats,
) -> None:
    """Take some samples, writing a pose to row `slots[i]` of `table` unless that is negative."""
    core = held[0]
    for i in range(start, stop):
        take_sample(core, row(gyro, i), row(accel, i), step[i], clock[i])
        if slots[i] >= 0:
            write_pose(held, 0.0, clock[i], spread, table[slots[i]])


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
def write_pose(held: Held, ahead: float, clock: float, spread: Floats, pose: Floats) -> None:
    """The pose `ahead` seconds after the newest sample, with the antenna as of `clock`."""
    core = held[0]
    x, odom = core["x"], core["odom"]
    still = (0.0, 0.0, 0.0)
    velocity = still if core["frozen"] else times(base_velocity(core), core["credit"])
    put(pose, _TWIST, velocity)
    put(pose, _TWIST + 3, still if core["frozen"] else take(core["rate"], 0))
    put(pose, _ODOM, plus(take(x, ODOM), turn(odom, velocity), ahead))
    _write_turn(pose, _ODOM + 3, turn(odom, unit(0)), turn(odom, unit(1)))
    origin = plus(take(core["base"], 0), velocity, -ahead)
    put(pose, _MAP, plus(take(x, POSITION), to_map(core, origin), -1.0))
    _write_turn(pose, _MAP + 3, to_map(core, unit(0)), to_map(core, unit(1)))
    now = core["history"][core["ticks"] % HISTORY, TIME]
    put(pose, _ANTENNA, locate_antenna(core, now - clock))
    for i in range(_ODOM_SPREAD, WIDTH):
        pose[i] = spread[i]


@kernel(error_model="numpy")
def _write_turn(
    pose: Floats, start: int, nose: tuple[float, float, float], left: tuple[float, float, float]
) -> None:
    """The quaternion of the frame with these x and y axes, by way of its Euler angles."""
    yaw = math.atan2(nose[1], nose[0]) / 2
    pitch = math.atan2(-nose[2], math.sqrt(nose[0] ** 2 + nose[1] ** 2)) / 2
    roll = math.atan2(left[2], cross(nose, left)[2]) / 2
    cy, sy, cp, sp = math.cos(yaw), math.sin(yaw), math.cos(pitch), math.sin(pitch)
    cr, sr = math.cos(roll), math.sin(roll)
    pose[start] = sr * cp * cy - cr * sp * sy
    pose[start + 1] = cr * sp * cy + sr * cp * sy
    pose[start + 2] = cr * cp * sy - sr * sp * cy
    pose[start + 3] = cr * cp * cy + sr * sp * sy


@kernel
def write_spread(
    held: Held, rate_variance: float, margin: float, unmodelled: float, spread: Floats
) -> None:
    """The covariances: `margin` times the filter's, plus `unmodelled` m² in the map's plane."""
    core = held[0]
    jacobian, shared = np.zeros((21, STATES)), core["work"][0]
    velocity, nose, left = take(core["x"], VELOCITY), to_map(core, unit(0)), to_map(core, unit(1))
    sensor = plus(base_velocity(core), cross(take(core["rate"], 0), take(core["base"], 0)), 1.0)
    antenna_position(held, 0.0, (0.0, 0.0, 0.0))
    for i in range(3):
        jacobian[i, ODOM + i] = 1.0
        jacobian[6 + i, POSITION + i], jacobian[6 + i, FIX_DELAY] = 1.0, -velocity[i]
        jacobian[9 + i, ATTITUDE + i] = 1.0
        jacobian[9 + i, MOUNT_PITCH] = -left[i]
        jacobian[9 + i, MOUNT_YAW] = -cross(nose, left)[i]
        put(jacobian[12 + i], VELOCITY, to_map(core, unit(i)))
        jacobian[12 + i, MOUNT_PITCH] = cross(unit(1), sensor)[i]
        jacobian[12 + i, MOUNT_YAW] = cross(unit(2), sensor)[i]
        put(jacobian[15 + i], GYRO_BIAS, row(core["mount"], i))
        for k in range(STATES):
            jacobian[18 + i, k] = core["rows"][i, k]
    jacobian[3, ATTITUDE] = jacobian[4, ATTITUDE + 1] = jacobian[5, ODOM_YAW] = 1.0
    clear_rows(core)
    for i in range(21):
        block = i // 6
        size, start = (6 if block < 3 else 3), _ODOM_SPREAD + 36 * block
        covary(core, jacobian[i], shared)
        for j in range(i % 6 + 1):
            total = LEAST_VARIANCE if j == i % 6 else 0.0
            for k in range(STATES):
                total += margin * jacobian[6 * block + j, k] * shared[k]
            spread[start + size * (i % 6) + j] = spread[start + size * j + i % 6] = total
    for i in range(3):
        spread[_TWIST_SPREAD + 7 * (3 + i)] += rate_variance
    for i in range(2):
        spread[_MAP_SPREAD + 7 * i] += unmodelled
        spread[_ANTENNA_SPREAD + 4 * i] += unmodelled


def position_sigma(spread: Floats) -> float:
    """Horizontal, in the map."""
    return math.sqrt(spread[_MAP_SPREAD] + spread[_MAP_SPREAD + 7])


def flatten(table: Floats) -> None:
    """Take height, roll and pitch out of the poses, for `two_d_mode`."""
    for start in (_ODOM, _MAP):
        x, y, z, w = table[:, start + 3 : start + 7].T
        half_yaw = np.arctan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z)) / 2
        table[:, start + 2 : start + 5] = 0.0
        table[:, start + 5], table[:, start + 6] = np.sin(half_yaw), np.cos(half_yaw)
    table[:, _TWIST + 2 : _TWIST + 5] = 0.0


def to_poses(stamp_ns: Ints, table: Floats, earth: Earth | None, placed: int) -> Poses:
    """The rows of `table`, of which those from `placed` on are georeferenced."""

    def columns(start: int, *shape: int) -> Floats:
        return table[:, start : start + math.prod(shape)].reshape(-1, *shape)

    geodetic, spread = columns(_ANTENNA, 3).copy(), columns(_ANTENNA_SPREAD, 3, 3).copy()
    geodetic[:placed] = np.nan
    if earth and placed < len(table):
        earth.to_globe(geodetic[placed:], spread[placed:])
    return Poses(
        stamp_ns,
        columns(_ODOM, 3),
        columns(_ODOM + 3, 4),
        columns(_ODOM_SPREAD, 6, 6),
        columns(_TWIST, 6),
        columns(_TWIST_SPREAD, 6, 6),
        columns(_MAP, 3),
        columns(_MAP + 3, 4),
        columns(_MAP_SPREAD, 6, 6),
        geodetic,
        spread,
    )
