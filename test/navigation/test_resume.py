"""Out of the garage, and on after a crash: one run goes on from the pose that another left."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from navigation.driving import BLOCK, GEOD, TOWN, drive_of, run, town, yaw_of

from gyro_denoise_ros.recordings.simulator import HeadingSource, Leg
from gyro_denoise_ros.samples import Mounting

NIGHT_NS = 50_000 * 10**9
EVENING = replace(TOWN, legs=(Leg(6, 0), *BLOCK, *BLOCK, Leg(16, 0)))


def left_by(before):
    return before.navigator.calibration(), before.navigator.last_pose(before.poses)


@cache
def evening():
    return run(drive_of(EVENING))


def morning(moved=0.0, turned=0.0, **changes):
    """The same vehicle, from where the evening's drive ended, or so far from there."""
    end = evening().truth
    longitude, latitude, _ = GEOD.fwd(end.longitude[-1], end.latitude[-1], 60, moved)
    start = {
        "origin": (latitude, longitude, 500 + end.position[-1, 2]),
        "heading": end.yaw[-1] + turned,
        "start_ns": TOWN.start_ns + NIGHT_NS,
        "legs": (Leg(6, 0), *BLOCK),
    }
    return town(**start | changes)


def sigma(poses):
    return np.sqrt(poses.map_covariance[:, 0, 0] + poses.map_covariance[:, 1, 1])


def assert_covered(after, start=0.0):
    rows = after.between(start)
    assert (np.hypot(*after.misses().T)[rows] < 3 * sigma(after.poses)[rows]).all()


def test_a_parked_vehicle_starts_with_its_position_heading_and_covariance():
    before = evening().poses
    after = run(morning(gnss=None), *left_by(evening()))
    row = np.argmax(sigma(after.poses) < 10)
    assert after.time[row] < 2
    assert after.poses.map_position[row] == pytest.approx(before.map_position[-1], abs=0.05)
    assert after.poses.odom_position[0] == pytest.approx(before.odom_position[-1], abs=0.05)
    kept = np.ix_((0, 1, 2, 5), (0, 1, 2, 5))
    assert after.poses.map_covariance[row][kept] == pytest.approx(
        before.map_covariance[-1][kept], rel=0.1, abs=2e-3
    )
    assert after.error(0, 6) < 2
    assert after.drift(0, after.time[-1]) < 3
    assert sigma(after.poses)[-1] < 0.1 * after.truth.distance[-1]
    assert_covered(after)


def test_without_a_calibration_or_tf_the_forward_axis_is_still_found():
    drive = morning(gnss=None, tf=False, imu=replace(TOWN.imu, mounting=(0.0, 0.0, 2.5)))
    after = run(drive, None, left_by(evening())[1])
    assert after.error(0) < 0.3 * after.truth.distance[-1]
    assert_covered(after, 20)


def test_restarts_in_the_garage_do_not_wear_the_pose_away():
    calibration, last = left_by(evening())
    first = last
    for _ in range(5):
        last = left_by(run(morning(gnss=None, legs=(Leg(15, 0),)), calibration, last))[1]
    assert last.map[:3] == pytest.approx(first.map[:3], abs=0.1)
    assert last.covariance[0, 0] < 1.5 * first.covariance[0, 0]
    assert last.datum == first.datum


@pytest.mark.parametrize(("moved", "turned", "good_from"), [(0, 0, 0), (900, 2, 0), (0, 3, 25)])
def test_the_first_fixes_win_if_it_was_moved(moved, turned, good_from):
    after = run(morning(moved, turned), *left_by(evening()))
    assert after.error(good_from) < 3
    heading = yaw_of(after.poses.map_orientation) - after.truth.yaw
    assert np.cos(heading[after.between(25 if turned else 2)]).min() > np.cos(0.05)
    assert after.navigator.status().verdict.level == "ok"


def test_fixes_that_come_late_win_too():
    after = run(morning(300, 1.5, tunnels=((0, 20),)), *left_by(evening()))
    assert after.error(25) < 3


def test_a_vehicle_that_is_already_under_way_claims_no_place():
    assert_covered(run(morning(400, 1, gnss=None, legs=BLOCK[:3]), *left_by(evening())))


def test_a_heading_input_does_not_keep_the_position_from_being_resumed():
    drive = morning(gnss=None, headings=HeadingSource(), legs=(Leg(6, 0), *BLOCK[:2]))
    assert run(drive, *left_by(evening())).error(0, 6) < 2


@pytest.mark.parametrize(("down", "worst"), [(2, 60), (20, np.inf)])
def test_after_a_crash_in_an_outage_the_covariance_covers_what_was_missed(down, worst):
    drive = town(tunnels=((150, 50),))
    before = run(replace(drive, imu=drive.imu[:16000]))
    imu = drive.imu[16000 + 100 * down :]
    aids = [a for a in drive.aids if isinstance(a, Mounting) or a.arrival_ns > imu.arrival_ns[0]]
    after = run(replace(drive, imu=imu, aids=aids), *left_by(before))
    assert after.poses.odom_position[0] == pytest.approx(before.poses.odom_position[-1], abs=0.5)
    assert after.error(160, 200) < worst
    assert_covered(after)
    assert after.error(205) < 3


def test_a_heading_that_was_never_found_is_not_resumed_as_known():
    before = run(town(legs=(Leg(8, 0),)))
    after = run(town(legs=(Leg(4, 0), Leg(20, 10)), gnss=None, heading=3.0), *left_by(before))
    assert after.error(0, 4) < 2
    assert_covered(after, 6)


def test_a_pose_in_another_map_gives_no_latitude():
    drive, datum = morning(gnss=None, legs=(Leg(4, 0),)), (48.1, 11.0, 0.0)
    never_placed = run(drive, datum=datum)
    for before in evening(), never_placed:
        after = run(drive, *left_by(before), datum=datum)
        assert np.isnan(after.poses.geodetic).all()
        assert after.poses.odom_position[0] == pytest.approx(
            before.poses.odom_position[-1], abs=0.05
        )
