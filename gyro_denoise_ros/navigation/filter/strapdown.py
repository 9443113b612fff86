"""Integrates IMU samples, and remembers enough of them for late measurements."""

import math

from gyro_denoise_ros.compiling import kernel
from gyro_denoise_ros.navigation.filter.geometry import (
    Vector,
    accumulate,
    cross,
    dot,
    plus,
    put,
    row,
    spin,
    take,
    times,
    turn,
    turn_back,
)
from gyro_denoise_ros.navigation.filter.layout import (
    ACCEL_BIAS,
    ACCEL_SCALE,
    GYRO_BIAS,
    ODOM,
    POSITION,
    VELOCITY,
    YAW_RESPONSE,
)
from gyro_denoise_ros.navigation.filter.state import (
    CLOCK,
    GAINED,
    GAINED_SUM,
    HISTORY,
    SAMPLES,
    STEP,
    TIME,
    TURNED,
    Core,
    Cores,
)
from gyro_denoise_ros.samples import GRAVITY, Floats

GAP = 0.16
"""A longer step is not trusted to one sample."""
GAP_STEP = 0.05
ODOM_LEVELLING = 1.0
"""Per second: how fast odom's tilt follows a correction."""


@kernel
def corrected(core: Core, gyro: Vector, accel: Vector) -> tuple[Vector, Vector]:
    """Turn rate and specific force in the sensor's axes, less the sensor's known errors."""
    x, mount = core["x"], core["mount"]
    rate = plus(gyro, take(x, GYRO_BIAS), -1.0)
    rate = plus(rate, take(x, YAW_RESPONSE), dot(rate, row(mount, 2)))
    force = plus(accel, take(x, ACCEL_BIAS), -1.0)
    for axis in range(2):
        along = row(mount, axis)
        force = plus(force, along, x[ACCEL_SCALE + axis] * dot(along, force))
    return rate, force


@kernel(error_model="numpy")
def take_sample(core: Core, gyro: Vector, accel: Vector, step: float, clock: float) -> None:
    """Move the state on to this sample."""
    kept = core["samples"][min(core["taken"], SAMPLES - 1)]
    put(kept, 0, gyro)
    put(kept, 3, accel)
    kept[STEP], kept[CLOCK] = step, clock
    core["taken"] += 1
    gyro, accel = times(gyro, core["gyro_gain"]), times(accel, core["accel_gain"])
    if step > GAP:
        _bridge(core, gyro, accel, step)
    else:
        gyro_change = turn(core["mount"], plus(gyro, take(core["last_gyro"], 0), -1.0))
        accel_change = turn(core["mount"], plus(accel, take(core["last_accel"], 0), -1.0))
        for axis in range(3):
            core["gyro_shake"][axis] += (gyro_change[axis] * step) ** 2 / 2
            core["accel_shake"][axis] += (accel_change[axis] * step) ** 2 / 2
        _advance(core, gyro, accel, step)
    put(core["last_gyro"], 0, gyro)
    put(core["last_accel"], 0, accel)
    core["history"][core["ticks"] % HISTORY, TIME] = clock


@kernel
def take_samples(cores: Cores, samples: Floats) -> None:
    """Integrate the rows that were kept of a tick again."""
    for sample in samples:
        take_sample(cores[0], take(sample, 0), take(sample, 3), sample[STEP], sample[CLOCK])


@kernel(error_model="numpy")
def _bridge(core: Core, gyro: Vector, accel: Vector, step: float) -> None:
    """Through a gap the vehicle neither rolls nor pitches, and its yaw rate changes evenly."""
    up, bias = row(core["mount"], 2), take(core["x"], GYRO_BIAS)
    before = dot(up, plus(take(core["readings"], 0), bias, -1.0))
    after = dot(up, plus(gyro, bias, -1.0))
    old = take(core["readings"], 3)
    change = plus(accel, old, -1.0)
    change = plus(change, up, -dot(up, change))
    parts = math.ceil(step / GAP_STEP)
    for part in range(parts):
        share = (part + 0.5) / parts
        yawing = plus(bias, up, before + share * (after - before))
        _advance(core, yawing, plus(old, change, share), step / parts)
    core["gap"] += step


@kernel
def _advance(core: Core, gyro: Vector, accel: Vector, step: float) -> None:
    x, attitude = core["x"], core["attitude"]
    rate, force = corrected(core, gyro, accel)
    velocity, turning, push = take(x, VELOCITY), turn(attitude, rate), turn(attitude, force)
    push = plus(push, cross(turning, push), step / 2)
    push = push[0], push[1], push[2] - GRAVITY
    spin(attitude, times(turning, step))
    accumulate(x, POSITION, plus(velocity, push, step / 2), step * core["stretch"])
    accumulate(x, VELOCITY, push, step)

    now = core["history"][core["ticks"] % HISTORY]
    accumulate(now, GAINED_SUM, plus(take(now, GAINED), push, step / 2), step)
    accumulate(now, GAINED, push, step)
    now[TURNED] += turning[2] * step

    put(core["rate"], 0, turn(core["mount"], rate))
    core["duration"] += step
    accumulate(core["gyro_sum"], 0, gyro, step)
    accumulate(core["accel_sum"], 0, accel, step)
    accumulate(core["body_sum"], 0, turn_back(attitude, take(x, VELOCITY)), step)
    if not core["stopped"]:
        _advance_odom(core, step)


@kernel
def base_velocity(core: Core) -> Vector:
    """Of `base_link`, in its own axes."""
    sensor = turn(core["mount"], turn_back(core["attitude"], take(core["x"], VELOCITY)))
    return plus(sensor, cross(take(core["rate"], 0), take(core["base"], 0)), -1.0)


@kernel
def _advance_odom(core: Core, step: float) -> None:
    """Odom integrates the twist, so no correction can make it jump."""
    odom = core["odom"]
    up = turn(odom, turn(core["mount"], row(core["attitude"], 2)))
    turning = plus(turn(odom, take(core["rate"], 0)), (up[1], -up[0], 0.0), ODOM_LEVELLING)
    velocity = times(turn(odom, base_velocity(core)), 1.0 * core["speed_known"])
    accumulate(core["x"], ODOM, plus(velocity, cross(turning, velocity), step / 2), step)
    spin(odom, times(turning, step))


@kernel(error_model="numpy")
def rewind(core: Core, age: float) -> tuple[Vector, Vector, float, float]:
    """How things stood `age` seconds ago, relative to now. A negative age is a forecast.

    Gives the shift beyond that of a steady velocity, the changes of velocity and of yaw, and the
    yaw rate.
    """
    history, newer = core["history"], core["ticks"]
    now = history[newer % HISTORY]
    if age <= 0:
        change = times(take(core["acceleration"], 0), -age)
        return times(change, -age / 2), change, -age * core["mean_rate"][2], core["mean_rate"][2]
    time = now[TIME] - age
    while newer > core["ticks"] - HISTORY + 2 and history[(newer - 1) % HISTORY, TIME] > time:
        newer -= 1
    late, early = history[newer % HISTORY], history[(newer - 1) % HISTORY]
    span = max(late[TIME] - early[TIME], 1e-9)
    back = min(late[TIME] - time, span)
    slope = times(plus(take(late, GAINED), take(early, GAINED), -1.0), 1 / span)
    offset = plus(take(late, GAINED), take(now, GAINED), -1.0)
    shift = plus(take(late, GAINED_SUM), take(now, GAINED_SUM), -1.0)
    shift = plus(shift, take(now, GAINED), now[TIME] - late[TIME])
    shift = plus(plus(shift, offset, -back), slope, back**2 / 2)
    rate = (late[TURNED] - early[TURNED]) / span
    return shift, plus(offset, slope, -back), late[TURNED] - now[TURNED] - back * rate, rate
