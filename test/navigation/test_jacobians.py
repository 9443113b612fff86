"""Each Jacobian against finite differences."""

import copy

import numpy as np
import pytest
from transforms3d.euler import euler2mat

from gyro_denoise_ros.navigation import kalman, measurements, state
from gyro_denoise_ros.navigation.filter import Filter
from gyro_denoise_ros.navigation.strapdown import take_sample


def ride(ekf, ticks):
    """A climbing turn, speeding up."""
    gyro = tuple(ekf.mount.T @ [0.01, -0.02, 0.3])
    accel = tuple(ekf.mount.T @ [0.9, 2.5, 9.8])
    for _ in range(ticks):
        for sample in range(1, 11):
            take_sample(ekf.core, gyro, accel, 0.01, ekf.time + sample / 100)
        ekf.close_tick(ekf.time + 0.1)


@pytest.fixture(params=range(3))
def ekf(request):
    rng = np.random.default_rng(request.param)
    ekf = Filter()
    ekf.mount[:] = euler2mat(*rng.uniform(-3, 3, 3))
    ekf.attitude[:] = euler2mat(0.05, -0.08, rng.uniform(-3, 3)) @ ekf.mount
    ekf.core["credit"] = 1.0
    for index, prior in state.PRIORS.items():
        ekf.x[index : index + len(prior.sigma)] = rng.normal(0, prior.sigma) / 3
    ekf.restart_history(0.0, np.zeros(6))
    ekf.set_speed(9.0, 1.0)
    ride(ekf, 15)
    return ekf


def nudged(ekf, index, size):
    other = copy.deepcopy(ekf)
    kalman.inject(other.core, size * np.eye(state.STATES)[index])
    return other


@pytest.mark.parametrize(
    ("model", "arguments", "tolerance"),
    [
        (measurements.axle_velocity, (), 1e-5),
        (measurements.antenna_position, (0.47, (1.0, 2.0, 3.0)), 0.06),
        (measurements.antenna_velocity, (0.47,), 0.15),
    ],
)
def test_measurements(ekf, model, arguments, tolerance):
    def slope(index):
        high, low = (model(nudged(ekf, index, e).held, *arguments)[0] for e in (1e-5, -1e-5))
        return np.subtract(high, low) / 2e-5

    numeric = np.column_stack([slope(index) for index in range(state.STATES)])
    _, variances = model(ekf.held, *arguments)
    np.testing.assert_allclose(ekf.rows, numeric, atol=tolerance)
    np.testing.assert_allclose(variances, np.diag(ekf.rows @ ekf.covariance @ ekf.rows.T))


def test_dynamics(ekf):
    ours = copy.deepcopy(ekf)
    ride(ours, 1)
    velocity = ours.x[3:6]

    def error_after(index):
        other = nudged(ekf, index, 1e-5)
        ride(other, 1)
        turn = other.attitude @ ours.attitude.T
        angles = (turn - turn.T)[[2, 0, 1], [1, 2, 0]] / 2
        delay = other.x[state.FIX_DELAY] - ours.x[state.FIX_DELAY]
        position = other.x[:3] - ours.x[:3] + delay * velocity
        return np.concatenate([position, other.x[3:6] - turn @ velocity, angles]) / 1e-5

    numeric = np.column_stack([error_after(index) for index in range(state.DRIVING)])
    transition = np.eye(9, state.DRIVING) + ours.core["dynamics"][:9]
    np.testing.assert_allclose(transition, numeric, atol=0.02, rtol=0.02)


def test_a_correction_is_the_textbook_one_but_leaves_odom_alone(ekf):
    ekf.look()
    before, rows = ekf.covariance.copy(), ekf.rows.copy()
    x = ekf.x.copy()
    gain = before @ rows.T @ np.linalg.inv(rows @ before @ rows.T + np.diag([0.1, 0.2, 0.3]))
    ekf.correct((0.1, -0.2, 0.05), (0.1, 0.2, 0.3))
    expected, odom = before - gain @ rows @ before, slice(state.ODOM, state.MOVING)
    expected[odom, odom] = before[odom, odom]
    np.testing.assert_allclose(ekf.covariance[6:, 6:], expected[6:, 6:], atol=1e-9)
    assert (ekf.covariance == ekf.covariance.T).all()
    np.testing.assert_allclose(
        (ekf.x - x)[state.MOVING :], gain[state.MOVING :] @ [0.1, -0.2, 0.05]
    )
    assert (ekf.x[odom] == x[odom]).all()
