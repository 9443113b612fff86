"""What receivers really send."""

from dataclasses import replace

import numpy as np
import pytest
from navigation.driving import BLOCK, run, seconds, shifted, town, with_changed

from gyro_denoise_ros.recordings.simulator import ROBOT, Gnss, ImuModel, Leg
from gyro_denoise_ros.samples import Fix, Mounting

NAN = float("nan")


@pytest.mark.parametrize(
    "fault",
    [
        {"status": -1, "latitude": 10.0},
        {"latitude": NAN},
        {"longitude": float("inf")},
        {"latitude": 0.0, "longitude": 0.0},
    ],
)
def test_what_is_no_fix_is_ignored_and_is_never_the_datum(fault):
    drive = with_changed(town(), Fix, lambda fix: replace(fix, **fault), 0, 3)
    result = run(with_changed(drive, Fix, lambda fix: replace(fix, **fault), 100, 103))
    assert result.counts["fix_invalid"] >= 25
    assert np.isnan(result.poses.geodetic[result.between(0, 2.9)]).all()
    assert np.abs(result.poses.map_position[result.between(0, 5)]).max() < 3
    assert result.error(30) < 2.5


@pytest.mark.parametrize(
    "change", [{"altitude": NAN}, {"variance": (0.0,) * 3}, {"variance": (NAN,) * 3}]
)
def test_a_fix_without_altitude_or_covariance_is_fused(change):
    assert run(with_changed(town(), Fix, lambda fix: replace(fix, **change))).error(30) < 3


def test_late_fixes_are_applied_at_their_own_time():
    result = run(town(gnss=Gnss(latency=1.0, velocity_sigma=0.1)))
    assert result.error(40) < 2.5
    assert abs(result.navigator.status().time_offset) < 0.05


@pytest.mark.parametrize("offset", [-0.7, 0.7])
def test_the_clock_offset_is_learned(offset):
    result = run(town(gnss=Gnss(clock_offset=offset)))
    assert result.navigator.status().time_offset == pytest.approx(offset, abs=0.05)
    assert result.speed_error(120) < 0.3


@pytest.mark.parametrize("offset", [-0.8, 0.8])
def test_a_large_offset_is_found_on_a_weaving_robot_with_a_wrong_tf(offset):
    legs = (Leg(3, 0.8, 0.7), Leg(3, 0.9, -0.7)) * 30
    gnss = Gnss(rate=10, sigma=0.02, clock_offset=offset)
    drive = town(legs=legs, vehicle=ROBOT, gnss=gnss, imu=ImuModel(mounting=(0, 0, 1.6)), tf=False)
    result = run(replace(drive, aids=[Mounting(0, 0, (0, 0, 0, 1)), *drive.aids]))
    assert result.navigator.status().time_offset == pytest.approx(offset, abs=0.1)
    assert result.speed_error(120) < 0.1


def test_a_fix_that_is_repeated_until_the_next_counts_at_its_first_stamp():
    drive = town(gnss=Gnss(rate=1.0))
    repeats = [
        replace(fix, stamp_ns=fix.stamp_ns + later, arrival_ns=fix.arrival_ns + later)
        for fix in drive.aids[1:]
        for later in range(0, 10**9, 10**8)
    ]
    assert run(replace(drive, aids=[drive.aids[0], *repeats])).error(60) < 2.5


def test_a_frozen_fix_is_rejected_while_driving():
    drive = town()
    last = next(aid for aid in drive.aids if isinstance(aid, Fix) and seconds(drive, aid) >= 150)
    freeze = lambda fix: replace(fix, latitude=last.latitude, longitude=last.longitude)  # noqa: E731
    result = run(with_changed(drive, Fix, freeze, 150, 170))
    assert result.counts["fix_frozen"] > 45
    assert result.error(140) < 5


def test_fixes_on_another_epoch_are_named_and_used_by_their_arrival():
    later = lambda fix: replace(fix, stamp_ns=fix.stamp_ns + 18 * 10**9)  # noqa: E731
    result = run(with_changed(town(), Fix, later))
    assert "fix messages are stamped on another clock" in result.warnings["fix clock"]
    assert result.error(30) < 2.5


@pytest.mark.parametrize("time", [3, 120])
def test_a_spike_is_rejected(time):
    result = run(with_changed(town(), Fix, shifted(15), time, time + 0.3))
    assert result.counts["fix_rejected"] == 1
    assert result.error(time - 1, time + 2) < 2.5


def test_multipath_at_both_mouths_of_a_tunnel():
    clean = town(tunnels=((150, 40),))
    drive = with_changed(
        with_changed(clean, Fix, shifted(20), 148, 150), Fix, shifted(-25), 190, 192
    )
    result = run(drive)
    assert result.drift(150, 190) < run(clean).drift(150, 190) + 0.3
    assert result.error(197) < 3


def test_good_fixes_are_taken_back_within_5_s_of_a_long_drift():
    drive = town(tunnels=((40, 150),))
    imu = drive.imu[np.arange(len(drive.imu))]
    imu.gyro[(drive.truth.time > 100) & (drive.truth.time < 103), 2] += 0.1
    result = run(replace(drive, imu=imu))
    assert result.error(189, 189.9) > 50
    assert result.error(195) < 3


def test_it_ends_on_the_good_fixes_after_20_s_of_bad_ones():
    result = run(with_changed(town(tunnels=((100, 60),)), Fix, shifted(700), 160, 180))
    assert result.error(185) < 3
    assert result.speed_error(160) < 1


def test_starting_while_moving():
    result = run(town(legs=BLOCK * 2))
    assert result.time[0] < 2
    assert result.error(15) < 3
    assert result.speed_error(15) < 0.7


def test_starting_without_gnss():
    result = run(town(tunnels=((0, 60),)))
    assert result.time[0] < 2
    assert np.isnan(result.poses.geodetic[result.between(0, 59.9)]).all()
    assert result.odom_error(0, 60) < 0.1 * result.truth.distance[result.between(0, 60)][-1]
    assert result.error(66) < 3


def test_never_any_gnss():
    result = run(town(gnss=None))
    assert np.isnan(result.poses.geodetic).all()
    assert result.odom_error(0) < 0.03 * result.truth.distance[-1]
    assert result.navigator.status().mode == "dead reckoning"


def test_a_mirrored_gyro_is_named():
    drive = town()
    result = run(replace(drive, imu=replace(drive.imu, gyro=drive.imu.gyro * [1, 1, -1])))
    assert "opposite way to the GNSS course" in result.navigator.status().verdict.summary
    assert result.navigator.status().mode == "fault"
    assert not run(drive).warnings
