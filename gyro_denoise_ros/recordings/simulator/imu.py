"""What an IMU fixed to the body reads."""

import numpy as np
from transforms3d.euler import euler2mat

from gyro_denoise_ros.recordings.simulator.body import Body
from gyro_denoise_ros.recordings.simulator.scenario import Scenario, Vehicle
from gyro_denoise_ros.samples import GRAVITY, Floats

SHAKE_TO_TURN = 0.03
"""rad/s of angular vibration for each m/s² of linear."""


def read_imu(
    scenario: Scenario, body: Body, wheel_speed: Floats, stride: int, rng: np.random.Generator
) -> tuple[Floats, Floats, Floats]:
    """Gyro, acceleration and the gyro's true bias, with one row per `stride` steps of the body."""
    model = scenario.imu
    mat_bs = euler2mat(*model.mounting)
    velocity = np.gradient(body.point(model.position), body.spacing, axis=0, edge_order=2)
    force = np.diff(velocity, axis=0) / body.spacing + (0.0, 0.0, GRAVITY)
    accel = np.einsum("nji,nj->ni", body.mat_wb[1:] + body.mat_wb[:-1], force / 2)
    accel += _vibration(scenario.vehicle, wheel_speed, body.spacing, rng)
    gyro = _body_rates(body)
    gyro += SHAKE_TO_TURN * _vibration(scenario.vehicle, wheel_speed, body.spacing, rng)

    def measure(
        true: Floats, noise: float, bias: float, walk: float, scale: float
    ) -> tuple[Floats, Floats]:
        periods = true.reshape(-1, stride, 3)
        true = (periods[:, -1] if model.aliased else periods.mean(axis=1)) @ mat_bs
        root = np.sqrt(model.rate)
        offset = rng.normal(0, bias, 3) + rng.normal(0, walk / root, true.shape).cumsum(axis=0)
        read = true * rng.normal(1, scale, 3) + offset + rng.normal(0, noise * root, true.shape)
        return read, offset

    gyro, bias = measure(gyro, model.gyro_noise, model.gyro_bias, model.gyro_walk, model.gyro_scale)
    accel, _ = measure(
        accel, model.accel_noise, model.accel_bias, model.accel_walk, model.accel_scale
    )
    return gyro, accel, bias


def _body_rates(body: Body) -> Floats:
    roll, pitch, _ = ((body.angles[1:] + body.angles[:-1]) / 2).T
    rolling, pitching, yawing = np.diff(body.angles, axis=0).T / body.spacing
    level = yawing * np.cos(pitch)
    return np.column_stack(
        (
            rolling - yawing * np.sin(pitch),
            pitching * np.cos(roll) + level * np.sin(roll),
            level * np.cos(roll) - pitching * np.sin(roll),
        )
    )


def _vibration(
    vehicle: Vehicle, wheel_speed: Floats, spacing: float, rng: np.random.Generator
) -> Floats:
    """Engine and rattle, as the differences of a bounded signal, so that they add up to nothing."""
    count = len(wheel_speed)
    turn = 2 * np.pi * vehicle.idle_frequency * spacing
    phase = turn * np.cumsum(1 + 0.04 * wheel_speed + 0.1 * rng.standard_normal(count))
    engine = vehicle.idle / turn * np.sin(phase)[:, None] * rng.uniform(0.5, 1.5, 3)
    rattle = vehicle.rattle * np.sqrt(wheel_speed / 2)[:, None] * rng.standard_normal((count, 3))
    return np.diff(engine + rattle, axis=0)
