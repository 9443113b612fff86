"""What the state implies of the vehicle, with Jacobians. Aids build measurements from these."""

from gyro_denoise_ros.compiling import kernel
from gyro_denoise_ros.navigation.filter.geometry import (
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
from gyro_denoise_ros.navigation.filter.layout import (
    ANTENNA,
    ATTITUDE,
    CAPACITY,
    FIX_DELAY,
    LEVER,
    MOUNT,
    PITCH_LEVER,
    POSITION,
    SLIP,
    VELOCITY,
)
from gyro_denoise_ros.navigation.filter.state import MAIN, Core, Cores
from gyro_denoise_ros.navigation.filter.strapdown import rewind
from gyro_denoise_ros.samples import Floats

VELOCITY_SPAN = 0.4
"""Seconds over which the antenna's velocity is averaged, so that its slope is not vibration."""


@kernel(fastmath=True)
def covary(p: Floats, size: int, jacobian: Floats, shared: Floats) -> float:
    """Write the covariance of each state with a prediction, and give the prediction's variance."""
    for k in range(size):
        shared[k] = 0.0
    for j in range(size):
        weight = jacobian[j]
        if weight != 0:
            for k in range(size):
                shared[k] += weight * p[j, k]
    variance = 0.0
    for k in range(size):
        variance += jacobian[k] * shared[k]
    return max(variance, 1e-12)


@kernel
def to_map(core: Core, vector: Vector) -> Vector:
    """From the vehicle's axes."""
    return turn(core["attitude"], turn_back(core["mount"], vector))


@kernel
def refresh_axle(core: Core) -> tuple[float, float]:
    """Work out the non-steering axle's mean velocity in the last tick, along and across its path.

    Gives the first, which is the speed, and its variance.
    """
    x, rows, mount, axle = core["x"], core["axle_jacobian"], core["mount"], core["axle"]
    body = plus(turn_back(core["attitude"], take(x, VELOCITY)), take(core["body_lag"], 0), 1.0)
    forward, left, up = turn(mount, body)
    put(axle, 0, (forward, left, up))
    rows[0, MOUNT], rows[2, MOUNT] = up, -forward
    rows[0, MOUNT + 1], rows[1, MOUNT + 1] = -left, forward

    roll_rate, pitch_rate, yaw_rate = take(core["mean_rate"], 0)
    rows[0, LEVER + 1], rows[0, LEVER + 2] = yaw_rate, -pitch_rate
    rows[1, LEVER], rows[1, LEVER + 2] = -yaw_rate, roll_rate
    rows[2, LEVER + 1], rows[2, PITCH_LEVER] = -roll_rate, pitch_rate
    speed = core["speed"]
    rows[1, SLIP], rows[2, SLIP + 1] = abs(speed) * core["force"][1], speed * core["force"][0]
    for i in range(3):
        put(rows[i], VELOCITY, turn(core["attitude"], row(mount, i)))
        for k in range(LEVER, ANTENNA):
            axle[i] += rows[i, k] * x[k]
        core["axle_variance"][i] = covary(
            core["covariance"][MAIN], core["size"], rows[i], core["work"][0]
        )
    return axle[0], core["axle_variance"][0]


@kernel
def locate_antenna(core: Core, age: float) -> Vector:
    """Where the antenna was `age` seconds ago."""
    x = core["x"]
    shift, _, yaw, _ = rewind(core, age)
    arm = to_map(core, spun(take(x, ANTENNA), (0.0, 0.0, yaw)))
    path = plus(shift, take(x, VELOCITY), -age)
    return plus(plus(take(x, POSITION), path, core["stretch"]), arm, 1.0)


@kernel
def add_antenna(core: Core, age: float, weight: float, rows: Floats) -> Vector:
    """`weight` times the antenna's place at a fix's stamp. Its Jacobian is added to `rows`."""
    x = core["x"]
    age -= x[FIX_DELAY]
    _, change, yaw, yaw_rate = rewind(core, age)
    antenna = spun(take(x, ANTENNA), (0.0, 0.0, yaw))
    reach = plus(to_map(core, antenna), take(x, VELOCITY), -age)
    swing = to_map(core, cross((0.0, 0.0, yaw_rate), antenna))
    for j in range(3):
        turned = cross(unit(j), reach)
        moved = to_map(core, spun(unit(j), (0.0, 0.0, yaw)))
        remounted = to_map(core, cross(antenna, unit(j)))
        for i in range(3):
            rows[i, ATTITUDE + j] += weight * turned[i]
            rows[i, ANTENNA + j] += weight * moved[i]
            if j:
                rows[i, MOUNT + j - 1] += weight * remounted[i]
        rows[j, POSITION + j] += weight
        rows[j, VELOCITY + j] -= weight * age
        rows[j, FIX_DELAY] += weight * (change[j] + swing[j])
    return times(locate_antenna(core, age), weight)


@kernel
def antenna_position(cores: Cores, age: float, rows: Floats) -> Vector:
    """At a stamp `age` seconds old. Writes the (3, CAPACITY) Jacobian."""
    _clear(rows)
    return add_antenna(cores[0], age, 1.0, rows)


@kernel
def antenna_velocity(cores: Cores, age: float, rows: Floats) -> Vector:
    """Likewise."""
    _clear(rows)
    later = add_antenna(cores[0], age - VELOCITY_SPAN / 2, 1 / VELOCITY_SPAN, rows)
    return plus(
        later, add_antenna(cores[0], age + VELOCITY_SPAN / 2, -1 / VELOCITY_SPAN, rows), 1.0
    )


@kernel
def _clear(rows: Floats) -> None:
    for i in range(3):
        for k in range(CAPACITY):
            rows[i, k] = 0.0
