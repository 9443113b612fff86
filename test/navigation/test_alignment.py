"""Alignment from any fixes that show motion, whatever the clocks, signs and scales."""

from dataclasses import replace

import numpy as np
import pytest
from navigation.driving import BLOCK, run, seconds, town, with_changed, with_imu
from transforms3d.euler import euler2mat

from gyro_denoise_ros.recordings.simulator import ROBOT, Gnss, ImuModel, Leg
from gyro_denoise_ros.samples import Fix

TUNNEL = ((165, 99),)


def assert_works(result, drift=2.0):
    assert result.drift(165, 215) < drift
    assert result.sigmas(215) < 3.5
    assert result.verdict.level == "ok"


def test_fixes_lost_before_moving_leave_the_heading_unknown_and_say_so():
    result = run(town(tunnels=((5, 999),)))
    assert result.error(215) > 100
    assert result.sigmas(215) < 2.5
    assert "heading is not known" in result.verdict.summary
    assert not result.verdict.usable


@pytest.mark.parametrize("period", [3, 10])
def test_sparse_fixes(period):
    assert_works(run(town(gnss=Gnss(rate=1 / period), tunnels=TUNNEL)), drift=3)


def test_fixes_in_bursts():
    drive = town(tunnels=TUNNEL)
    aids = [a for a in drive.aids if not isinstance(a, Fix) or seconds(drive, a) % 12 > 10]
    assert_works(run(replace(drive, aids=aids)))


@pytest.mark.parametrize("shift", [2.0, -3.0, 4.5, 40.0])
def test_stamps_on_another_clock_are_placed_by_their_arrival(shift):
    def later(fix):
        return replace(fix, stamp_ns=fix.stamp_ns + round(shift * 1e9))

    result = run(with_changed(town(tunnels=TUNNEL), Fix, later))
    assert result.navigator.status().time_offset == pytest.approx(-shift, abs=0.1)
    assert_works(result)


@pytest.mark.parametrize("shift", [2.0, -3.5])
def test_an_offset_that_the_arrivals_share_is_found_from_the_motion(shift):
    def later(fix):
        stamp = fix.stamp_ns + round(shift * 1e9)
        return replace(fix, stamp_ns=stamp, arrival_ns=stamp)

    drive = with_changed(town(tunnels=TUNNEL), Fix, later)
    result = run(replace(drive, aids=sorted(drive.aids, key=lambda aid: aid.arrival_ns)))
    assert result.navigator.status().time_offset == pytest.approx(-shift, abs=0.1)
    assert_works(result)


def test_stamps_in_whole_seconds():
    def floored(fix):
        return replace(fix, stamp_ns=fix.stamp_ns // 10**9 * 10**9)

    result = run(with_changed(town(tunnels=TUNNEL), Fix, floored))
    assert not result.counts["fix_rejected"]
    assert_works(result)


def test_the_antenna_is_given_at_the_stamp_and_not_on_the_receivers_clock():
    assert run(town(gnss=Gnss(clock_offset=0.7))).error(120) < 2.5


def test_a_status_that_was_never_set_is_no_denial():
    assert_works(run(with_changed(town(tunnels=TUNNEL), Fix, lambda f: replace(f, status=-2))))


@pytest.mark.parametrize("tf", [True, False])
def test_a_negated_accelerometer_is_corrected(tf):
    drive = town(tunnels=TUNNEL, tf=tf)
    result = run(with_imu(drive, accel=-drive.imu.accel))
    assert "accelerometer's sign" in result.warnings["gains"]
    assert "tf" not in result.warnings
    assert_works(result)


@pytest.mark.parametrize("scale", [0.5, 1.5, 16 / 900])
def test_a_gyro_at_the_wrong_scale_is_corrected(scale):
    drive = town(tunnels=TUNNEL)
    result = run(with_imu(drive, gyro=scale * drive.imu.gyro))
    assert "gyro's scale" in result.warnings["gains"]
    assert result.navigator.fusion.filter.gains[0] * scale == pytest.approx(1, abs=0.05)
    assert_works(result, drift=4)


def test_a_start_in_reverse_without_tf():
    legs = (Leg(8, -4.0), Leg(8, 0), *BLOCK * 3)
    assert_works(run(town(legs=(*legs, Leg(9, 9)), tf=False, tunnels=TUNNEL)))


def test_a_sensor_that_is_handled_at_the_start_raises_no_alarm():
    drive = town(tunnels=TUNNEL)
    angles = 1.2 * np.clip(1 - drive.truth.time / 2, 0, 1)
    gyro, accel = drive.imu.gyro.copy(), drive.imu.accel.copy()
    for row in np.flatnonzero(angles):
        gyro[row, 0] -= 0.6
        accel[row] = accel[row] @ euler2mat(angles[row], 0, 0)
    result = run(with_imu(drive, gyro=gyro, accel=accel))
    assert not result.warnings
    assert_works(result)


def test_a_wrong_first_guess_leaves_no_scar():
    """TF is 50 degrees out, which the filter's linear model cannot take up in one run."""
    legs = (Leg(3, 0.8, 0.7), Leg(3, 0.9, -0.7)) * 25
    gnss, imu = Gnss(rate=10, sigma=0.02, clock_offset=0.5), ImuModel(mounting=(0, 0, 0.9))
    drive = town(legs=legs, vehicle=ROBOT, gnss=gnss, imu=imu, tunnels=((90, 99),))
    tf = replace(drive.aids[0], imu_orientation=(0.0, 0.0, 0.0, 1.0))
    assert run(replace(drive, aids=[tf, *drive.aids[1:]])).drift(90, 149) < 3


def test_at_a_steady_speed_tf_tells_an_inverted_gyro_from_a_negated_accelerometer():
    drive = town(legs=(Leg(8, 8, 0.2), Leg(8, 8, -0.2)) * 5)
    result = run(with_imu(drive, gyro=drive.imu.gyro * [1, 1, -1]))
    assert "opposite way" in result.verdict.summary


def test_an_inverted_yaw_gyro_is_named_after_a_start_on_the_move_without_tf():
    legs = Leg(8, 10), *(Leg(5, 6, 0.3), Leg(5, 12, -0.2)) * 3
    drive = town(seed=0, legs=legs, tf=False)
    assert "opposite way" in run(with_imu(drive, gyro=drive.imu.gyro * [1, 1, -1])).verdict.summary


def test_the_push_of_a_bend_is_not_taken_for_gravity():
    legs = (Leg(4, 8, 0.25), Leg(4, 12, 0.2), Leg(4, 9, 0.25))
    fusion = run(town(legs=legs, slope=0.0)).navigator.fusion
    assert np.arccos(fusion.beginning[0][2, 2]) < 0.06
