from dataclasses import replace

import numpy as np
import pytest
from navigation.driving import BLOCK, TOWN, drive_of, run, town, with_imu, yaw_of
from transforms3d.euler import euler2mat, euler2quat
from transforms3d.quaternions import quat2mat

from gyro_denoise_ros.recordings.simulator import CAR, TWO_WHEELER, Gnss, ImuModel, Leg, Scenario
from gyro_denoise_ros.samples import Mounting

MOUNTINGS = {
    "z down": (np.pi, 0.0, 0.0),
    "y up": (np.pi / 2, 0.0, 0.0),
    "backwards": (0.0, 0.0, np.pi),
    "x up": (0.0, -np.pi / 2, 0.4),
    "askew": (0.7, -0.5, 2.1),
}


def nose_error(result, angles):
    """Degrees between the learned forward and the true one."""
    learned = quat2mat(np.roll(result.navigator.status().mounting, 1))
    return np.degrees(np.arccos(min(learned[0] @ euler2mat(*angles)[0], 1)))


def verdict_of(result):
    return result.navigator.status().verdict.summary


def told(drive, angles, delay=0.0):
    when = int(drive.imu.stamp_ns[0] + delay * 1e9)
    tf = Mounting(when, when, tuple(np.roll(euler2quat(*angles), -1)), (0.0, 0.0, 0.0))
    return replace(drive, aids=sorted([tf, *drive.aids], key=lambda aid: aid.arrival_ns))


@pytest.mark.parametrize("tf", [True, False])
@pytest.mark.parametrize("name", MOUNTINGS)
def test_any_mounting_gives_the_same_track(name, tf):
    result = run(town(imu=ImuModel(mounting=MOUNTINGS[name]), tf=tf, tunnels=((150, 60),)))
    assert nose_error(result, MOUNTINGS[name]) < 1
    assert result.drift(150, 210) < 1.5
    assert result.odom_error(0, 60) < 25
    assert not result.warnings


@pytest.mark.parametrize("name", ["backwards", "askew"])
def test_forward_is_found_when_starting_on_the_move(name):
    result = run(town(legs=BLOCK * 3, imu=ImuModel(mounting=MOUNTINGS[name]), tf=False))
    assert nose_error(result, MOUNTINGS[name]) < 1.5
    assert result.speed_error(90) < 0.5


def test_reversing_out_first_does_not_leave_it_backwards():
    result = run(town(legs=(Leg(6, 0), Leg(6, -1.5), Leg(5, 0), *BLOCK, *BLOCK), tf=False))
    assert result.speed_error(70) < 0.5


@pytest.mark.parametrize(
    ("claim", "words"), [("z down", "contradicts gravity"), ("sideways", "direction of driving")]
)
def test_a_wrong_tf_is_named_and_overruled(claim, words):
    result = run(told(town(tf=False), MOUNTINGS.get(claim, (0.0, 0.0, np.pi / 2))))
    assert words in result.warnings["tf"]
    assert nose_error(result, (0, 0, 0)) < 1.5
    assert result.error(120) < 2.5


def test_a_late_tf_is_still_used():
    angles = MOUNTINGS["backwards"]
    drive = town(legs=(Leg(8, 0), Leg(10, -1.5)), imu=ImuModel(mounting=angles), tf=False)
    assert run(told(drive, angles, delay=3)).speed_error(4) < 0.3


def test_the_pose_is_that_of_base_link_and_not_of_a_sensor():
    imu, gnss = ImuModel(position=(2.0, 0.6, 1.0)), Gnss(sigma=0.05, antenna=(-1.0, -0.5, 1.5))
    result = run(town(imu=imu, gnss=gnss), datum=TOWN.origin[:2])
    rows = result.between(60)
    assert np.abs(result.poses.map_position - result.truth.position)[rows, :2].max() < 0.5
    assert np.abs(result.poses.twist[rows, 1]).max() < 0.2
    turns = yaw_of(result.poses.map_orientation) - result.truth.yaw
    assert np.abs(np.exp(1j * turns[rows]) - 1).max() < 0.02
    assert result.error(60) < 0.3


@pytest.mark.parametrize("angles", [(0.0, 0.1, 0.3), (1.6, 0.0, 1.0)])
def test_an_imu_that_is_knocked_while_driving_is_learned_again(angles):
    result = run(turned_at(town(legs=(Leg(6, 0), *BLOCK * 4), tf=False), 100, angles))
    assert result.counts["imu_moved"] + result.counts["mounting_reset"] > 0
    assert nose_error(result, angles) < 2
    assert result.speed_error(210) < 0.5


def test_a_start_on_a_straight_road_says_that_forward_is_unknown_until_a_turn():
    legs = (Leg(50, 20), Leg(10, 12, 0.15), Leg(10, 15, -0.1), Leg(30, 20))
    vehicle = replace(TOWN.vehicle, weave=0.0)
    drive = town(legs=legs, vehicle=vehicle, imu=ImuModel(mounting=(0, 0, 1.5)), tf=False)
    assert "which way the IMU faces" in verdict_of(run(replace(drive, imu=drive.imu[:4900])))
    result = run(drive)
    assert "which way" not in verdict_of(result)
    assert result.speed_error(90) < 0.5


def turned_at(drive, time, angles):
    """From then on the sensor lies another way."""
    rows, gyro, accel = drive.truth.time > time, drive.imu.gyro.copy(), drive.imu.accel.copy()
    for part in gyro, accel:
        part[rows] = part[rows] @ euler2mat(*angles)
    return with_imu(drive, gyro=gyro, accel=accel)


def test_a_sensor_that_falls_over_in_an_outage_is_levelled_again():
    result = run(turned_at(town(tunnels=((100, 999),)), 120, (1.6, 0, 0)))
    assert result.counts["realigned"]
    assert "fix it firmly" in result.warnings["motion"]


def test_an_outage_before_forward_is_known_has_a_wide_covariance():
    legs = (Leg(40, 12), Leg(10, 4), Leg(20, 14))
    imu = ImuModel(mounting=(0, 0, 2.0))
    drive = town(legs=legs, vehicle=replace(CAR, weave=0.0), imu=imu, tf=False, tunnels=((35, 99),))
    assert run(drive).sigmas(69) < 3


@pytest.mark.parametrize("seed", range(3))
def test_a_two_wheeler_feels_no_push_in_its_turns_and_keeps_its_tf(seed):
    scenario = Scenario(seed=seed, duration=120, vehicle=TWO_WHEELER, tf=True)
    result = run(drive_of(scenario))
    assert not result.warnings
    assert result.error(20) < 3
