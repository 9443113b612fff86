"""Flaws of real sensors that the simulator's default ones do not have."""

from dataclasses import replace

import numpy as np
from navigation.driving import BLOCK, mapped, run, seconds, town, with_changed, with_imu

from gyro_denoise_ros.recordings.simulator import (
    Gnss,
    HeadingSource,
    Leg,
    Wheels,
)
from gyro_denoise_ros.samples import Fix, Heading, WheelSpeed


def test_a_bias_that_drifts_steadily_is_carried_on_through_an_outage():
    drive = town(legs=(Leg(6, 0), *BLOCK * 7, Leg(200, 14)), tunnels=((468, 999),))
    ramp = np.outer(drive.truth.time, (0.0, 0.0, 2e-6))
    assert run(with_imu(drive, gyro=drive.imu.gyro + ramp)).drift(468, 665) < 0.8


def test_a_speedometer_with_no_sign_takes_the_filters():
    legs = (Leg(6, 0), *BLOCK, Leg(14, 0), Leg(12, -2.0, 0.1), Leg(8, 0))
    drive = town(legs=legs, wheels=Wheels(sigma=0.0), tunnels=((70, 99),))
    result = run(with_changed(drive, WheelSpeed, mapped("speed", abs)))
    assert not result.counts["wheel_rejected"]
    assert result.speed_error(70) < 0.3


def test_headings_with_late_stamps_are_not_rejected_in_turns():
    drive = town(headings=HeadingSource(sigma=0.001))
    result = run(with_changed(drive, Heading, mapped("stamp_ns", lambda ns: ns + 80_000_000)))
    assert not result.counts["heading_rejected"]


def test_an_altitude_that_jumps_for_good_is_followed():
    drive = with_changed(town(), Fix, mapped("altitude", lambda metres: metres + 60), 100)
    result = run(drive)
    heights = (result.poses.map_position - result.truth.position)[:, 2]
    assert abs(heights[result.between(120)] - 60).max() < 3


def test_fixes_that_wander_within_their_stated_sigma_are_not_rejected():
    drive = town(gnss=Gnss(rate=1.0, sigma=0.05))

    def vague(fix):
        north = 4e-5 * (150 < seconds(drive, fix) < 153)
        return replace(fix, latitude=fix.latitude + north, variance=(4.0,) * 3)

    assert not run(with_changed(drive, Fix, vague)).counts["fix_rejected"]


def test_wheels_that_stick_are_not_believed_when_the_speed_passes_their_reading():
    drive = town(wheels=Wheels(), tunnels=((150, 99),))
    result = run(with_changed(drive, WheelSpeed, mapped("speed", lambda _: 9.0), 160))
    assert result.speed_error(150) < 0.13


def test_a_creeping_wheel_scale_is_followed():
    drive = town(wheels=Wheels())

    def creep(wheel):
        return replace(wheel, speed=wheel.speed * (1 + 0.001 * (seconds(drive, wheel) - 100)))

    assert run(with_changed(drive, WheelSpeed, creep, 100)).mean_speed_error(150) < 0.45


def test_repeats_of_a_slow_receivers_fix_change_nothing():
    drive = town(gnss=Gnss(rate=1.0))
    repeats = [
        replace(fix, stamp_ns=fix.stamp_ns + late, arrival_ns=fix.arrival_ns + late)
        for fix in drive.aids
        if isinstance(fix, Fix)
        for late in (400_000_000, 800_000_000)
    ]
    aids = sorted([*drive.aids, *repeats], key=lambda aid: aid.arrival_ns)
    once, repeated = (run(each).poses.map_position for each in (drive, replace(drive, aids=aids)))
    np.testing.assert_array_equal(repeated, once)
