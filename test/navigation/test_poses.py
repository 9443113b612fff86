"""Poses from SLAM or odometry, as the teacher and beside GNSS."""

import cmath
from dataclasses import replace

import numpy as np
import pytest
from navigation.driving import drive_of, run, seconds, town, with_changed, yaw_of
from transforms3d.euler import euler2quat

from gyro_denoise_ros import quaternions
from gyro_denoise_ros.recordings.simulator import Gnss, Leg, PoseSource, Scenario
from gyro_denoise_ros.recordings.simulator.scenario import ROBOT
from gyro_denoise_ros.samples import Fix, PoseFix

SLAM = PoseSource(frame_position=(30.0, -12.0, 0.0), frame_yaw=2.0)
LAP = Leg(9, 1.2), Leg(4, 0.6, 0.4), Leg(8, 1.4), Leg(3, 0), Leg(4, 0, -0.5), Leg(7, 0.9, 0.1)
INDOORS = Scenario(
    seed=2, legs=(Leg(5, 0), *LAP * 4), vehicle=ROBOT, gnss=None, poses=SLAM, slope=0.0, tf=True
)
"""145 s."""


def indoors(**changes):
    return drive_of(replace(INDOORS, **changes))


def moved(shift=0j, turn=0.0):
    """Into a frame that is turned and shifted, and on to its plane."""

    def change(pose):
        place = complex(*pose.position[:2]) * cmath.rect(1, turn) + shift
        orientation = np.roll(euler2quat(0, 0, quaternions.yaw_of(pose.orientation) + turn), -1)
        return replace(pose, position=(place.real, place.imag, 0.0), orientation=(*orientation,))

    return change


def map_error(result, start, end=np.inf, shift=0j, turn=0.0):
    """The worst distance and angle from the truth, in the poses' frame."""
    truth = result.truth.position[:, :2] @ [1, 1j] * cmath.rect(1, SLAM.frame_yaw)
    truth = (truth + complex(*SLAM.frame_position[:2])) * cmath.rect(1, turn) + shift
    angles = yaw_of(result.poses.map_orientation) - result.truth.yaw - SLAM.frame_yaw - turn
    rows = result.between(start, end)
    misses = np.abs(result.poses.map_position[:, :2] @ [1, 1j] - truth)
    return misses[rows].max(), np.abs(np.angle(np.exp(1j * angles)))[rows].max()


def assert_follows(result, start, end=np.inf, **frame):
    distance, angle = map_error(result, start, end, **frame)
    assert distance < 0.3
    assert angle < 0.1


def assert_normal(result):
    status = result.navigator.status()
    assert (status.mode, status.verdict.level, result.warnings) == ("aided", "ok", {})


SOURCES = {
    "plain": indoors,
    "late": lambda: indoors(poses=replace(SLAM, latency=2.0)),
    "sparse": lambda: indoors(poses=replace(SLAM, rate=0.5)),
    "planar on slopes": lambda: with_changed(indoors(slope=0.05), PoseFix, moved()),
    "no covariance": lambda: with_changed(
        indoors(), PoseFix, lambda p: replace(p, variance=(0.0,) * 4)
    ),
    "as wide as AMCL's": lambda: with_changed(
        indoors(), PoseFix, lambda p: replace(p, variance=(0.25,) * 4)
    ),
    "no orientation": lambda: with_changed(
        indoors(), PoseFix, lambda p: replace(p, orientation=(0, 0, 0, 1), variance=(0.0,) * 4)
    ),
    "IMU off centre": lambda: indoors(imu=replace(INDOORS.imu, position=(0.9, -0.4, 0.6))),
    "no TF": lambda: indoors(tf=False, imu=replace(INDOORS.imu, mounting=(3.14, 0.0, 2.0))),
}


@pytest.mark.parametrize("source", SOURCES)
def test_map_follows_the_poses_and_that_is_a_normal_state(source):
    result = run(SOURCES[source]())
    assert_follows(result, 3 if source == "plain" else 25)
    assert_normal(result)
    assert np.isnan(result.poses.geodetic).all()


def test_poses_teach_the_vehicle_for_when_they_drop_out():
    result = run(indoors(tunnels=((110, 25),)))
    untaught = run(indoors(tunnels=((0, 150),)))
    assert result.odom_error(110, 135) < min(2.0, untaught.odom_error(110, 135))
    sigma = np.sqrt(result.poses.map_covariance[result.between(134, 135), :2, :2][-1].trace())
    assert map_error(result, 134, 135)[0] < 3 * sigma
    assert_follows(result, 137)
    assert result.navigator.calibration().parts


@pytest.mark.parametrize(("shift", "turn"), [(0.6j, 0.0), (1.0, 0.1), (40 - 25j, 2.5)])
def test_a_loop_closure_or_relocalisation_moves_map_and_not_odom(shift, turn):
    result = run(with_changed(indoors(), PoseFix, moved(shift, turn), 80))
    assert_follows(result, 82.5, shift=shift, turn=turn)
    assert result.odom_error(78, 90) < 0.3
    assert result.speed_error(78) < 0.25
    assert_normal(result)


def test_loop_closures_in_a_row_are_no_fault():
    drive = indoors()
    for start in range(70, 140, 8):
        drive = with_changed(drive, PoseFix, moved(0.8), start)
    result = run(drive)
    assert_follows(result, 137, shift=9 * 0.8)
    assert result.odom_error(70, 140) < 1.5
    assert result.counts["pose_jump"] >= 8
    assert_normal(result)


def test_one_wild_pose_and_those_of_a_lost_tracker_are_left_out():
    drive = with_changed(indoors(), PoseFix, moved(5.0, 1.0), 80, 80.4)
    drive = with_changed(
        drive, PoseFix, lambda p: replace(p, position=(0, 0, 0), variance=(9999,) * 4), 90, 93
    )
    drive = with_changed(drive, PoseFix, lambda p: replace(p, position=(np.nan,) * 3), 100, 101)
    result = run(drive)
    assert_follows(result, 3)
    assert result.counts["pose_rejected"]
    assert result.counts["pose_unusable"]


def test_without_tf_their_yaw_tells_the_nose_from_the_tail():
    legs = Leg(5, 0), *[replace(leg, speed=-leg.speed) for leg in LAP * 2]
    result = run(indoors(legs=legs, tf=False, imu=replace(INDOORS.imu, mounting=(0.0, 0.0, 2.5))))
    assert map_error(result, 3)[0] < 1
    assert_follows(result, 25)
    assert result.speed_error(25) < 0.25


def test_without_tf_a_car_stays_near_its_poses_until_the_forward_axis_is_found():
    imu = replace(INDOORS.imu, mounting=(0.0, 0.0, 2.5))
    result = run(drive_of(Scenario(seed=1, duration=120, gnss=None, poses=SLAM, imu=imu)))
    assert map_error(result, 3)[0] < 8


def test_planar_poses_keep_map_to_their_plane_and_leave_the_slopes_to_the_imu():
    result = run(with_changed(town(gnss=None, poses=SLAM, slope=0.06), PoseFix, moved()))
    assert np.abs(result.poses.map_position[result.between(3), 2]).max() < 1
    assert result.odom_error(100, 160) < 3
    climb = result.poses.odom_position[:, 2] - result.truth.position[:, 2]
    assert np.ptp(climb[result.between(100)]) < 0.3 * np.ptp(result.truth.position[:, 2])


def test_turning_on_the_spot_shows_that_stamps_are_late():
    drive = indoors(legs=(Leg(5, 0), *[Leg(4, 0, 0.6), Leg(4, 0, -0.6)] * 4))
    result = run(
        with_changed(drive, PoseFix, lambda p: replace(p, stamp_ns=p.stamp_ns + 300_000_000))
    )
    assert result.navigator.status().time_offset == pytest.approx(-0.3, abs=0.04)
    assert_follows(result, 20)


def test_poses_that_are_noise_are_a_fault():
    rng = np.random.default_rng(0)
    noisy = with_changed(
        indoors(), PoseFix, lambda pose: moved(complex(*rng.normal(0, 5, 2)))(pose), 80
    )
    assert run(noisy).navigator.status().verdict.level == "fault"


def test_stamps_that_are_late_are_put_right():
    result = run(
        with_changed(indoors(), PoseFix, lambda p: replace(p, stamp_ns=p.stamp_ns + 400_000_000))
    )
    assert result.navigator.status().time_offset == pytest.approx(-0.4, abs=0.03)
    assert_follows(result, 25)


def test_a_source_that_is_silent_at_standstill_is_normal():
    drive = with_changed(indoors(legs=(Leg(5, 0), *LAP, Leg(60, 0))), PoseFix, lambda _: None, 43)
    result = run(drive)
    assert_follows(result, 3)
    assert (result.navigator.status().verdict.level, result.warnings) == ("ok", {})


def test_poses_of_a_sensor_that_faces_sideways_still_teach():
    def sideways(pose):
        return replace(pose, orientation=moved(turn=np.pi / 2)(pose).orientation)

    result = run(with_changed(indoors(), PoseFix, sideways))
    assert_follows(result, 50)
    assert result.speed_error(50) < 0.25


def test_a_robot_wakes_where_the_poses_left_it_until_they_say_otherwise():
    before = run(indoors(legs=(Leg(5, 0), *LAP, Leg(8, 0))))
    last = before.navigator.last_pose(before.poses)
    after = run(indoors(legs=(Leg(10, 0), *LAP), tunnels=((0, 6),)), None, last)
    assert after.poses.map_position[100] == pytest.approx(last.map[:3], abs=0.05)
    assert_follows(after, 8)


def test_with_pose_differential_only_the_increments_count():
    result = run(with_changed(indoors(), PoseFix, moved(40.0, 1.0), 80), pose_differential=True)
    assert (result.poses.map_position == result.poses.odom_position).all()
    assert result.odom_error(10) < 0.02 * result.truth.distance[-1]
    assert result.speed_error(20) < 0.25
    assert result.navigator.status().verdict.level == "ok"


def test_beside_gnss_the_increments_carry_on_through_an_outage():
    drive = with_changed(town(poses=SLAM), PoseFix, moved(40.0, 1.0), 170)
    aids = [a for a in drive.aids if not (isinstance(a, Fix) and seconds(drive, a) > 150)]
    result = run(replace(drive, aids=aids))
    assert result.error(20, 150) < 2
    assert result.drift(150, 210) < 0.7


def test_fixes_that_come_later_take_map_over_from_the_poses():
    drive = indoors(gnss=Gnss(sigma=0.05, antenna=(-0.7, 0.3, 0.5), clock_offset=0.25))
    aids = [a for a in drive.aids if not (isinstance(a, Fix) and seconds(drive, a) < 60)]
    result = run(replace(drive, aids=aids))
    assert_follows(result, 3, 59.5)
    assert np.isnan(result.poses.geodetic[result.between(0, 59.5)]).all()
    assert result.error(62) < 2
    assert result.error(70) < 0.15
    assert result.odom_error(55, 85) < 0.5
    assert_normal(result)


def test_a_datum_gives_the_poses_a_latitude_only_without_gnss():
    drive = indoors(legs=(Leg(5, 0), *LAP), poses=PoseSource())
    assert run(drive, datum=(48.0, 11.0, 0.0), use_gnss=False).error(2) < 0.3
    assert np.isnan(run(drive, datum=(48.0, 11.0, 0.0)).poses.geodetic).all()
