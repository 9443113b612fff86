"""What the ekf node's `set_pose`, `reset` and respawn ask of the navigator."""

from dataclasses import replace

import numpy as np
import pytest
from navigation.driving import run, town, yaw_of

from gyro_denoise_ros.pipeline import Pipeline
from gyro_denoise_ros.settings import Settings

QUARTER_TURN = np.array([0.0, 0.0, 0.5**0.5, 0.5**0.5])


def until_the_stop(drive):
    return run(replace(drive, imu=drive.imu[:8300]))


def test_set_pose_moves_the_map_and_not_odom():
    drive = town(gnss=None)
    before = until_the_stop(drive)
    before.navigator.set_pose(np.array([50.0, -20.0, 3.0]), QUARTER_TURN, np.eye(6) * 1e-4)
    poses = before.pipeline.process(drive.imu[8300:8400]).poses
    assert poses.map_position[-1] == pytest.approx((50, -20, 3), abs=0.1)
    assert yaw_of(poses.map_orientation)[-1] == pytest.approx(np.pi / 2, abs=0.01)
    assert poses.odom_position[-1] == pytest.approx(before.poses.odom_position[-1], abs=0.1)


def test_reset_starts_at_the_origin_and_keeps_the_vehicle():
    drive = town()
    before = until_the_stop(drive)
    before.navigator.reset()
    poses = before.pipeline.process(drive.imu[8300:8500]).poses
    assert np.abs(poses.odom_position).max() < 0.1
    assert np.abs(poses.map_position).max() < 3
    assert before.navigator.calibration().parts["filter/mount"].any()


def test_a_datum_that_is_passed_on_keeps_the_map():
    drive = town()
    whole = run(drive)
    pipeline = Pipeline(Settings(datum=whole.navigator.datum()))
    for aid in drive.aids:
        if aid.arrival_ns > drive.imu.arrival_ns[8200]:
            pipeline.add(aid)
    poses = pipeline.process(drive.imu[8200:]).poses
    assert poses.map_position[-1] == pytest.approx(whole.poses.map_position[-1], abs=1)


def test_set_pose_at_speed_gives_the_stated_sigma_and_with_a_datum_a_latitude():
    drive = town(gnss=None)
    before = run(replace(drive, imu=drive.imu[:1703]), datum=(48.0, 11.0, 0.0))
    assert np.isnan(before.poses.geodetic).all()
    assert before.truth.speed[-1] == pytest.approx(11, abs=0.1)
    before.navigator.set_pose(np.array([0.0, 111.2, 0.0]), QUARTER_TURN, np.eye(6) * 1e-4)
    poses = before.pipeline.process(drive.imu[1703:1707]).poses
    assert np.sqrt(poses.map_covariance[0].diagonal()[[0, 1, 2, 5]]) == pytest.approx(0.01, rel=0.1)
    assert poses.geodetic[0, :2] == pytest.approx((48.001, 11.0), abs=1e-5)
