"""Poses, a heading and the resume file, through the real nodes."""

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus

from gyro_denoise_ros.recordings.bag import Recording
from gyro_denoise_ros.recordings.simulator import HeadingSource, Leg, PoseSource, Scenario, simulate
from gyro_denoise_ros.recordings.simulator.scenario import ROBOT


def recording(scenario):
    drive = simulate(scenario)
    return Recording(drive.imu, drive.aids), drive.truth


def test_a_robot_with_poses_and_no_gnss_is_in_a_normal_state(rig):
    legs = Leg(4, 0), Leg(8, 1.0), Leg(6, 0.8, 0.3), Leg(5, 0)
    source = PoseSource(frame_position=(30.0, -12.0, 0.0))
    inputs, truth = recording(Scenario(legs=legs, vehicle=ROBOT, gnss=None, poses=source, tf=True))
    rig.start("deadreckon")
    rig.drive(inputs, rate=10)
    rig.until(lambda: rig.status("ekf").level == DiagnosticStatus.OK)
    assert rig.values("ekf")["mode"] == "aided"
    place = rig.track("odometry/global")[1][-1]
    assert place == pytest.approx(truth.position[-1] + source.frame_position, abs=0.3)


def test_a_heading_found_at_standstill_outlasts_a_night_in_the_garage(rig, tmp_path):
    given, parked = {"resume_file": str(tmp_path / "pose")}, {"legs": (Leg(8, 0),), "tf": True}
    (first,) = rig.start("deadreckon", **given)
    rig.drive(recording(Scenario(heading=2.0, headings=HeadingSource(), **parked))[0], rate=5)
    first.terminate()
    first.wait()
    evening, heard = rig.newest("gps/filtered"), len(rig.heard.payloads["gps/filtered"])

    rig.start("deadreckon", **given)
    start_ns = Scenario.start_ns + 50_000 * 10**9
    rig.drive(recording(Scenario(gnss=None, start_ns=start_ns, **parked))[0], rate=5)
    assert len(rig.heard.payloads["gps/filtered"]) > heard + 300
    morning, turn = rig.newest("gps/filtered"), rig.newest("odometry/global").pose.pose.orientation
    assert morning.latitude == pytest.approx(evening.latitude, abs=1e-6)
    assert morning.position_covariance[0] < 2
    assert 2 * np.arctan2(turn.z, turn.w) == pytest.approx(2.0, abs=0.04)
