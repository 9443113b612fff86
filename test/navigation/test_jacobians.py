"""Each Jacobian against central differences, entry by entry."""

import copy

import numpy as np
import pytest
from transforms3d.euler import euler2mat, euler2quat

from gyro_denoise_ros.health import Health
from gyro_denoise_ros.navigation.aid import Context
from gyro_denoise_ros.navigation.aids import state_layout
from gyro_denoise_ros.navigation.aids.constraints import Constraints, level_ground
from gyro_denoise_ros.navigation.aids.gnss import Gnss
from gyro_denoise_ros.navigation.aids.heading import HeadingAid
from gyro_denoise_ros.navigation.aids.motion import Motion
from gyro_denoise_ros.navigation.aids.pose import PoseAid
from gyro_denoise_ros.navigation.aids.stops import Stops
from gyro_denoise_ros.navigation.aids.wheels import DELAY, Wheels
from gyro_denoise_ros.navigation.earth import MapFrame
from gyro_denoise_ros.navigation.filter import kalman
from gyro_denoise_ros.navigation.filter.layout import (
    ATTITUDE,
    CAPACITY,
    DRIVING,
    FIX_DELAY,
    GYRO_BIAS,
    ODOM,
    POSITION,
    VELOCITY,
)
from gyro_denoise_ros.navigation.filter.state import LOG_TICKS
from gyro_denoise_ros.navigation.filter.steps import SKIP, Position
from gyro_denoise_ros.navigation.fusion import Fusion, Sensor
from gyro_denoise_ros.samples import GnssVelocity, PoseFix
from gyro_denoise_ros.settings import Settings

LAYOUT, NUDGE, AGE = state_layout(), 1e-5, 0.47


def ride(ekf, ticks):
    """A climbing turn, speeding up."""
    readings = *ekf.mount.T @ [0.03, -0.02, 0.3], *ekf.mount.T @ [0.9, 2.5, 9.8]
    for _ in range(ticks):
        ekf.integrate(np.array([(*readings, 0.01, ekf.time + i / 100) for i in range(1, 11)]))
        ekf.predict(ekf.time + 0.1)


@pytest.fixture(scope="module", params=range(2))
def fusion(request):
    rng = np.random.default_rng(request.param)
    context = Context(Settings(), LAYOUT, MapFrame(()), Health())
    fusion = Fusion(context, Sensor(euler2mat(*rng.uniform(-3, 3, 3))))
    ekf = fusion.filter
    for block in LAYOUT.blocks[4:]:
        ekf.reset(LAYOUT[block], block.sigma, rng.normal(0, block.sigma) / 3)
    ekf.restart_history(0.0, np.zeros(6))
    ekf.level(ekf.mount.T @ euler2mat(0.05, -0.08, 0.0)[2], 0.1)
    ekf.set_heading(rng.uniform(-3, 3), 0.1)
    ekf.set_speed(9.0, 1.0)
    ride(ekf, 15)
    fusion.aid(Motion).parts()["errors"][:] = 5.0, 0.3, 0.2, 0.1
    list(fusion.aid(Motion).measure(ekf))
    return fusion


def nudged(ekf, state, size):
    other = copy.deepcopy(ekf)
    kalman.inject(other.cores[0], size * np.eye(CAPACITY)[state])
    other._refresh()
    return other


def wheels(fusion, ekf):
    """With the reading that the filter expects, at which the scale's entry is exact."""
    aid = fusion.aid(Wheels)
    at_zero, at_one = (aid.model(fusion.filter, speed, AGE).residual[0] for speed in (0.0, 1.0))
    return aid.model(ekf, at_zero / (at_zero - at_one), AGE)


def fix(fusion, ekf):
    position = Position("gnss", 0.0, 3 + 4j, 5.0, 0.5, 1.0)
    miss, rise, rows = fusion.aid(Gnss).positions.model(ekf, position, AGE)
    return "fix", (miss.real, miss.imag, rise), rows, (1.0,) * 3


def pose_step(fusion, ekf):
    old = PoseFix(0, 0, (0.0, 0.0, 0.0), (0.0, 0.0, 0.0, 1.0))
    new = PoseFix(0, 0, (5.0, 0.4, 0.0), tuple(np.roll(euler2quat(0, 0, 0.15), -1)))
    measurement = fusion.aid(PoseAid).step_model(ekf, old, new, AGE, 0.5)
    return measurement._replace(variance=(1.0, SKIP, SKIP))  # Its turn has a test of its own.


MODELS = {
    "constraints": lambda fusion, ekf: fusion.aid(Constraints).model(ekf),
    "ground": lambda _, ekf: level_ground(ekf, 1.0),
    "stop": lambda fusion, ekf: fusion.aid(Stops).velocity_model(ekf, 1.0),
    "zero rate": lambda fusion, ekf: fusion.aid(Stops).rate_model(ekf, 1.0),
    "learned speed": lambda fusion, ekf: fusion.aid(Motion).model(ekf),
    "heading": lambda fusion, ekf: fusion.aid(HeadingAid).yaws.model(
        ekf, fusion.filter.heading(), 1.0, AGE
    ),
    "pose yaw": lambda fusion, ekf: fusion.aid(PoseAid).yaws.model(
        ekf, fusion.filter.heading(), 1.0, AGE
    ),
    "wheels": wheels,
    "pose step": pose_step,
    "fix": fix,
    "gnss velocity": lambda fusion, ekf: fusion.aid(Gnss).velocity_model(
        ekf, GnssVelocity(0, 0, (1.0, 2.0, 3.0)), AGE
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_measurements(fusion, name):
    ekf, model = fusion.filter, MODELS[name]
    _, _, jacobian, variances, *_ = model(fusion, ekf)
    rows = [row for row, variance in enumerate(variances) if variance != SKIP]
    jacobian = jacobian[rows].copy()
    numeric = np.zeros_like(jacobian)
    for state in range(LAYOUT.size):
        nudge = 0.2 if state == LAYOUT[DELAY] else NUDGE  # That slope is taken over four ticks.
        low, high = (model(fusion, nudged(ekf, state, size))[1] for size in (-nudge, nudge))
        numeric[:, state] = np.subtract(low, high)[rows] / (2 * nudge)
    np.testing.assert_allclose(jacobian, numeric, rtol=0.02, atol=2e-4)


def test_the_turn_between_two_poses_shows_the_gyros_bias(fusion):
    pose, turns = PoseFix(0, 0, (0.0, 0.0, 0.0), (0.0, 0.0, 0.0, 1.0)), []
    for state in range(GYRO_BIAS, GYRO_BIAS + 3):
        models = []
        for size in -NUDGE, NUDGE:
            ride(other := nudged(fusion.filter, state, size), 10)
            models.append(fusion.aid(PoseAid).step_model(other, pose, pose, AGE, 0.5))
        turns.append((models[0].residual[1] - models[1].residual[1]) / (2 * NUDGE))
    np.testing.assert_allclose(models[0].jacobian[1, GYRO_BIAS : GYRO_BIAS + 3], turns, atol=0.025)


def difference(one, other):
    """The error that takes `other` to `one`, in position, velocity and attitude."""
    turn = one.attitude @ other.attitude.T
    angles = (
        np.array([turn[2, 1] - turn[1, 2], turn[0, 2] - turn[2, 0], turn[1, 0] - turn[0, 1]]) / 2
    )
    velocity = other.x[VELOCITY:ATTITUDE]
    shift = one.x[POSITION:VELOCITY] - other.x[POSITION:VELOCITY]
    shift += velocity * (one.x[FIX_DELAY] - other.x[FIX_DELAY])
    return np.concatenate([shift, one.x[VELOCITY:ATTITUDE] - turn @ velocity, angles])


def test_the_transition(fusion):
    """Each state's column, to within what a tick's first-order steps leave out."""
    plain = copy.deepcopy(fusion.filter)
    ride(plain, 1)
    core = plain.cores[0]
    transition = core["transitions"][(core["logged_ticks"] - 1) % LOG_TICKS][:ODOM]
    for state in (*range(ODOM), *range(GYRO_BIAS, DRIVING)):
        ride(other := nudged(fusion.filter, state, NUDGE), 1)
        numeric = difference(other, plain) / NUDGE - np.eye(ODOM, DRIVING)[:, state]
        for block in slice(0, 3), slice(3, 6), slice(6, 9):
            limit = 0.03 * np.abs(numeric[block]).max() + (0.015 if block.start == 0 else 1e-4)
            assert np.abs(transition[block, state] - numeric[block]).max() < limit, state
