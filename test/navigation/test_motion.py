"""Ways of moving that fool a stop detector, and breaks in the stream."""

from dataclasses import replace

import numpy as np
import pytest
from navigation.driving import BLOCK, drive_of, run, town, with_imu, yaw_of

from gyro_denoise_ros.navigation.aids.stops import Stops
from gyro_denoise_ros.recordings.simulator import CAR, ROBOT, ImuModel, Leg, Scenario

ROBOT_BLOCK = (Leg(10, 1.0), Leg(5, 0.7, 0.4), Leg(10, 1.3), Leg(5, 0.8, -0.4), Leg(6, 0))


def standing(result, start, end):
    return ~result.poses.twist[result.between(start, end)].any(axis=1)


def robot(*legs):
    """GNSS for 77 s, then these legs without."""
    route = (Leg(5, 0), *ROBOT_BLOCK * 2, *legs)
    return run(drive_of(Scenario(seed=2, legs=route, vehicle=ROBOT, tf=True, tunnels=((77, 999),))))


def test_reversing_in_an_outage_has_the_right_sign():
    legs = (Leg(6, 0), *BLOCK, Leg(14, 0), Leg(12, -2.0, 0.1), Leg(8, 0), Leg(10, 5))
    result = run(town(legs=legs, tunnels=((70, 99),)))
    assert result.poses.twist[result.between(92, 98), 0].max() < -1.5
    assert result.error(70) < 4


def test_turning_on_the_spot_is_no_stop():
    result = robot(Leg(15, 0, 0.3), Leg(15, 0, -0.03), Leg(5, 0))
    rows = result.between(76)
    turned = yaw_of(result.poses.odom_orientation)[rows] - result.truth.yaw[rows]
    assert np.ptp(turned) < 0.04
    assert result.odom_error(76) < 0.5


def test_creeping_is_no_stop():
    result = robot(Leg(20, 0.15), Leg(5, 0))
    assert not standing(result, 79, 96).any()
    assert standing(result, 100, 102).all()
    assert result.speed_error(76, 84) < 0.08
    assert result.odom_error(76) < 3


def test_smooth_cruising_is_no_stop():
    glider = replace(CAR, weave=0.0, rattle=0.01, wheel_runout=0.0, idle=0.01)
    legs = (Leg(6, 0), *BLOCK, Leg(90, 15))
    result = run(town(legs=legs, vehicle=glider, roughness=0.02, slope=0.0, tunnels=((85, 99),)))
    assert not standing(result, 10, 999).any()
    assert result.drift(85, 160) < 15


@pytest.mark.parametrize("gnss", [{}, {"gnss": None}])
def test_parked_for_an_hour(gnss):
    scenario = Scenario(legs=(Leg(3600, 0),), imu=ImuModel(rate=50), **gnss)
    result = run(drive_of.__wrapped__(scenario), frequency=5.0)
    assert np.ptp(result.poses.odom_position, axis=0).max() < 0.05
    assert np.degrees(np.ptp(yaw_of(result.poses.odom_orientation))) < 0.1


@pytest.mark.parametrize("seed", range(4))
def test_a_parked_start_with_large_biases_and_some_rocking_goes_nowhere(seed):
    imu = ImuModel(gyro_bias=0.015, accel_bias=0.3, gyro_noise=2e-3)
    result = run(town(seed=seed, legs=(Leg(20, 0),), imu=imu, gnss=None), use_speednet=False)
    assert np.ptp(result.poses.odom_position, axis=0).max() < 1


def test_a_step_in_the_gyros_bias_is_followed():
    drive = town(legs=(Leg(6, 0), *BLOCK * 5), tunnels=((280, 99),))
    step = (drive.truth.time > 150)[:, None] * (0.0, 0.0, 3e-3)
    result = run(replace(drive, imu=replace(drive.imu, gyro=drive.imu.gyro + step)))
    assert result.drift(280, 335) < 1.5


def without(drive, start, length):
    time = drive.truth.time
    return replace(drive, imu=drive.imu[(time < start) | (time > start + length)])


@pytest.mark.parametrize("length", [0.1, 0.5, 2.0])
def test_a_short_gap_is_bridged_with_an_honest_covariance(length):
    result = run(without(town(tunnels=((150, 60),)), 163, length))
    row = np.flatnonzero(result.between(0, 209.9))[-1]
    miss = result.misses()[row]
    assert miss @ np.linalg.solve(result.poses.geodetic_covariance[row, :2, :2], miss) < 9
    assert result.drift(150, 210) < 2 + 10 * length
    assert not result.counts["realigned"]
    yaw = result.poses.map_covariance[result.between(162, 164 + length), 5, 5]
    assert length < 2 or np.sqrt(yaw[-1] - yaw[0]) > 0.03  # It may have swerved meanwhile.


@pytest.mark.parametrize("length", [5, 20])
def test_a_long_gap_is_not_integrated_and_the_calibration_is_kept(length):
    result = run(without(town(tunnels=((190, 25),)), 140, length))
    assert result.counts["realigned"] == 1
    assert (
        np.ptp(result.poses.odom_position[result.between(139.9, 140.1 + length)], axis=0).max() < 4
    )
    assert result.error(147 + length, 190) < 3
    assert result.drift(190, 215) < 2
    assert result.navigator.status().trust["echo"] > 0


def test_a_skid_is_not_fused():
    legs = (Leg(6, 0), *BLOCK * 2, Leg(50, 12))
    drive = town(legs=legs, tunnels=((140, 99),))
    phase = np.clip(drive.truth.time - 150, 0, 1) * 2 * np.pi
    accel = drive.imu.accel + np.outer(6 * np.sin(phase), (0, 1, 0))
    assert run(with_imu(drive, accel=accel)).drift(140, 185) < 5


def test_with_nothing_learned_the_speed_stays_a_vehicles():
    imu = ImuModel(rate=50, gyro_bias=0.01, gyro_noise=2e-3)
    drive = town(legs=(Leg(300, 10),), vehicle=replace(CAR, weave=0.0), imu=imu, gnss=None)
    result = run(drive, use_speednet=False)
    assert abs(result.navigator.fusion.filter.speed) < 20


def test_shaking_more_than_at_idle_counts_against_a_stop():
    glider = replace(CAR, weave=0.0, rattle=0.05, wheel_runout=0.0, idle=0.0)
    drive = town(legs=(Leg(10, 0), Leg(40, 3)), vehicle=glider, roughness=0.0, slope=0.0, gnss=None)
    assert run(drive, use_speednet=False).navigator.fusion.aid(Stops).probability < 0.8
