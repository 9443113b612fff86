"""What the filter expects a measurement to read.

Each model gives three predictions and their variances, and leaves its Jacobian in `rows`.
"""

from gyro_denoise_ros.compiling import kernel
from gyro_denoise_ros.navigation.geometry import (
    Vector,
    cross,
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
from gyro_denoise_ros.navigation.kalman import spreads
from gyro_denoise_ros.navigation.state import (
    ANTENNA,
    ATTITUDE,
    FIX_DELAY,
    FIX_ERROR,
    LEVER,
    LIFT_ANGLE,
    MOUNT_PITCH,
    MOUNT_YAW,
    PITCH_LEVER,
    POSITION,
    SIDE_ANGLE,
    SLIP,
    SQUAT,
    STATES,
    VELOCITY,
    VELOCITY_DELAY,
    Core,
    Held,
)
from gyro_denoise_ros.navigation.strapdown import look_back

SLOPE_SPAN = 0.4
"""Seconds over which the acceleration is taken, where a delay is to be learned from it."""


@kernel
def clear_rows(core: Core) -> None:
    for i in range(3):
        for k in range(STATES):
            core["rows"][i, k] = 0.0


@kernel
def to_map(core: Core, vector: Vector) -> Vector:
    """From the vehicle's axes."""
    return turn(core["attitude"], turn_back(core["mount"], vector))


@kernel
def axle_velocity(held: Held) -> tuple[Vector, Vector]:
    """The last tick's mean velocity of the non-steering axle, along and across its path."""
    core = held[0]
    x, rows, mount = core["x"], core["rows"], core["mount"]
    clear_rows(core)
    body = plus(turn_back(core["attitude"], take(x, VELOCITY)), take(core["body_lag"], 0), 1.0)
    forward, left, up = turn(mount, body)
    for i in range(3):
        put(rows[i], VELOCITY, turn(core["attitude"], row(mount, i)))
    rows[0, MOUNT_PITCH], rows[2, MOUNT_PITCH] = up, -forward
    rows[0, MOUNT_YAW], rows[1, MOUNT_YAW] = -left, forward

    roll_rate, pitch_rate, yaw_rate = take(core["mean_rate"], 0)
    rows[0, LEVER + 1], rows[0, LEVER + 2] = yaw_rate, -pitch_rate
    rows[1, LEVER], rows[1, LEVER + 2] = -yaw_rate, roll_rate
    rows[2, LEVER + 1], rows[2, PITCH_LEVER] = -roll_rate, pitch_rate
    speed = core["speed"]
    rows[1, SLIP], rows[1, SIDE_ANGLE] = abs(speed) * core["force"][1], speed
    rows[2, SQUAT], rows[2, LIFT_ANGLE] = speed * core["force"][0], speed
    for k in range(LEVER, LIFT_ANGLE + 1):
        forward += rows[0, k] * x[k]
        left += rows[1, k] * x[k]
        up += rows[2, k] * x[k]
    return (forward, left, up), spreads(core)


@kernel
def locate_antenna(core: Core, age: float) -> Vector:
    """Where the antenna was when the receiver's clock read `age` seconds less than ours does."""
    x = core["x"]
    age -= x[FIX_DELAY]
    shift, _, yaw = look_back(core, age)
    arm = spun(to_map(core, take(x, ANTENNA)), (0.0, 0.0, yaw))
    path = plus(shift, take(x, VELOCITY), -age)
    return plus(plus(take(x, POSITION), path, core["stretch"]), arm, 1.0)


@kernel
def antenna_position(held: Held, age: float, sigma: Vector) -> tuple[Vector, Vector]:
    """`locate_antenna`, plus the slow error of a receiver that states this `sigma`."""
    core = held[0]
    x, rows = core["x"], core["rows"]
    clear_rows(core)
    place = locate_antenna(core, age)
    age -= x[FIX_DELAY]
    _, change, yaw = look_back(core, age)
    arm = spun(to_map(core, take(x, ANTENNA)), (0.0, 0.0, yaw))
    reach = plus(arm, take(x, VELOCITY), -age)
    swing = cross((0.0, 0.0, core["mean_rate"][2]), arm)
    pitched = spun(to_map(core, cross(take(x, ANTENNA), unit(1))), (0.0, 0.0, yaw))
    yawed = spun(to_map(core, cross(take(x, ANTENNA), unit(2))), (0.0, 0.0, yaw))
    for i in range(3):
        rows[i, MOUNT_PITCH], rows[i, MOUNT_YAW] = pitched[i], yawed[i]
        rows[i, POSITION + i], rows[i, VELOCITY + i] = 1.0, -age
        put(rows[i], ATTITUDE, cross(reach, unit(i)))
        rows[i, FIX_DELAY], rows[i, FIX_ERROR + i] = change[i] + swing[i], sigma[i]
        for j in range(3):
            rows[i, ANTENNA + j] = spun(to_map(core, unit(j)), (0.0, 0.0, yaw))[i]
    error = take(x, FIX_ERROR)
    slow = sigma[0] * error[0], sigma[1] * error[1], sigma[2] * error[2]
    return plus(place, slow, 1.0), spreads(core)


@kernel
def antenna_velocity(held: Held, age: float) -> tuple[Vector, Vector]:
    """The velocity that the receiver stamped `age` seconds ago."""
    core = held[0]
    x, rows = core["x"], core["rows"]
    clear_rows(core)
    age -= x[FIX_DELAY] + x[VELOCITY_DELAY]
    _, change, yaw = look_back(core, age)
    _, later, later_yaw = look_back(core, age - SLOPE_SPAN / 2)
    _, earlier, earlier_yaw = look_back(core, age + SLOPE_SPAN / 2)
    slope = times(plus(later, earlier, -1.0), 1 / SLOPE_SPAN)
    turning = (0.0, 0.0, (later_yaw - earlier_yaw) / SLOPE_SPAN)
    velocity = take(x, VELOCITY)
    for j in range(3):
        swing = cross(turning, spun(to_map(core, unit(j)), (0.0, 0.0, yaw)))
        velocity = plus(velocity, swing, x[ANTENNA + j])
        for i in range(3):
            rows[i, ANTENNA + j] = swing[i]
    for i in range(3):
        rows[i, VELOCITY + i] = 1.0
        put(rows[i], ATTITUDE, cross(velocity, unit(i)))
        rows[i, FIX_DELAY] = rows[i, VELOCITY_DELAY] = slope[i]
    return plus(velocity, change, 1.0), spreads(core)
