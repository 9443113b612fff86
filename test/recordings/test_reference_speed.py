"""Speeds for training, from poses."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from gyro_denoise_ros.recordings.reference_speed import is_good, reference_speed
from gyro_denoise_ros.recordings.simulator import SKID_STEER, Leg, PoseSource, Scenario, simulate
from gyro_denoise_ros.samples import Fix, PoseFix


@cache
def robot():
    legs = Leg(5, 0), Leg(20, 0.8), Leg(5, 0), Leg(20, -0.5)
    return simulate(Scenario(vehicle=SKID_STEER, legs=legs, poses=PoseSource(frame_yaw=2.0)))


def errors(change=lambda pose: pose, signed=True):
    drive = robot()
    aids = [change(aid) if isinstance(aid, PoseFix) else aid for aid in drive.aids]
    reference, truth = reference_speed(drive.imu, aids), drive.truth[100:-100]
    assert reference.source == "poses"
    true_speed = truth.speed if signed else np.abs(truth.speed)
    return np.abs(reference.at(truth.time, signed=signed) - true_speed)


def test_at_walking_pace_poses_are_preferred_to_fixes_and_give_the_sign():
    assert robot().truth.speed.min() < -0.4
    assert np.percentile(errors(), 95) < 0.1


@pytest.mark.parametrize(
    "turn", [lambda q: (0, 0, 0, 1), lambda q: (0, 0, q[2] + q[3], q[3] - q[2])]
)
def test_an_absent_or_sideways_orientation_gives_no_sign(turn):
    def change(pose):
        return replace(pose, orientation=turn(pose.orientation))

    assert np.isnan(errors(change)).all()
    assert np.percentile(errors(change, signed=False), 95) < 0.1


def test_a_loop_closure_is_not_speed():
    def change(pose):
        x, y, z = pose.position
        return replace(
            pose, position=(x + 0.8 * (pose.stamp_ns > robot().imu.stamp_ns[2750]), y, z)
        )

    assert errors(change).max() < 0.25


def test_poses_are_left_out_when_gnss_is_asked_for():
    assert reference_speed(robot().imu, robot().aids, wheels=False).source == "fixes"


def test_a_fix_whose_status_was_never_set_is_a_reference():
    assert [is_good(Fix(0, 0, 1.0, 2.0, 3.0, (1.0,) * 3, status)) for status in (-2, -1, 0)] == [
        True,
        False,
        True,
    ]
