"""A heading from two antennas or an attitude unit."""

import numpy as np
import pytest
from navigation.driving import BLOCK, mapped, run, town, with_changed, yaw_of

from gyro_denoise_ros.recordings.simulator import HeadingSource, Leg
from gyro_denoise_ros.samples import Heading

SHORT = Leg(10, 0), *BLOCK[:3]


def yaw_error(result, start, end=np.inf, map_yaw=0.0):
    angles = yaw_of(result.poses.map_orientation) + map_yaw - result.truth.yaw
    return np.abs(np.angle(np.exp(1j * angles)))[result.between(start, end)].max()


@pytest.mark.parametrize("map_yaw", [0.0, 1.0])
def test_it_aligns_the_filter_at_standstill(map_yaw):
    drive = town(legs=(Leg(10, 0),), heading=2.5, headings=HeadingSource(latency=0.3))
    result = run(drive, datum=(48.0, 11.0, map_yaw))
    assert yaw_error(result, 2, map_yaw=map_yaw) < 0.04
    status = result.navigator.status()
    assert (status.mode, status.verdict.level) == ("aided", "ok")


def test_it_gives_a_course_to_a_vehicle_that_loses_gnss_before_it_moves():
    result = run(town(legs=SHORT, heading=2.5, headings=HeadingSource(), tunnels=((9, 99),)))
    assert yaw_error(result, 2) < 0.1
    sigma = np.sqrt(result.poses.map_covariance[-1, :2, :2].trace())
    assert result.error(2) < min(3 * sigma, 0.3 * result.truth.distance[-1])


@pytest.mark.parametrize("offset", [0.06, np.pi / 2, np.pi])
def test_its_offset_is_learned_in_motion_and_kept_for_the_next_start(offset):
    source = HeadingSource(offset=offset)
    result = run(town(headings=source))
    assert result.error(20) < 3
    assert yaw_error(result, 30) < 0.04
    assert result.navigator.status().trust["heading"] > 0.8
    assert not result.warnings
    parked = town(legs=(Leg(10, 0),), heading=-2.0, headings=source)
    assert yaw_error(run(parked, result.navigator.calibration()), 3) < 0.025


@pytest.mark.parametrize(
    "wrong", [lambda _: 2.0, lambda yaw: np.pi / 2 - yaw], ids=["stuck", "compass"]
)
def test_one_that_the_driving_contradicts_is_rejected_and_named(wrong):
    result = run(
        with_changed(
            town(headings=HeadingSource(), tunnels=((170, 99),)), Heading, mapped("yaw", wrong)
        )
    )
    assert yaw_error(result, 30) < 0.05
    assert result.error(25, 170) < 3
    assert "does not follow the driving" in result.warnings["heading"]
    parked = with_changed(
        town(legs=(Leg(10, 0),), headings=HeadingSource()), Heading, mapped("yaw", wrong)
    )
    assert run(parked, result.navigator.calibration()).navigator.status().mode == "aligning"


def test_a_spell_of_wrong_headings_is_rejected_and_good_ones_are_taken_again():
    result = run(
        with_changed(
            town(headings=HeadingSource()), Heading, mapped("yaw", lambda yaw: yaw + 0.8), 100, 112
        )
    )
    assert yaw_error(result, 30) < 0.03
    assert result.counts["heading_rejected"] >= 10
    assert result.navigator.status().trust["heading"] > 0.8


def test_a_first_heading_that_was_wrong_gives_way_at_standstill():
    drive = town(legs=(Leg(15, 0),), headings=HeadingSource())
    drive = with_changed(
        with_changed(drive, Heading, mapped("yaw", lambda yaw: yaw + 2), 0, 2),
        Heading,
        mapped("yaw", lambda _: np.nan),
        2,
        3,
    )
    result = run(drive)
    assert yaw_error(result, 11) < 0.04
    assert result.counts["heading_unusable"]
