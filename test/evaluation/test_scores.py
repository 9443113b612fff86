"""The figures, on tracks whose errors are known by construction."""

import math
from dataclasses import replace

import numpy as np
import pytest
from pyproj import Geod

from gyro_denoise_ros.evaluation.outages import Outage
from gyro_denoise_ros.evaluation.reference import FixReference, PoseReference
from gyro_denoise_ros.evaluation.scores import Score, relative_error, score, summarise
from gyro_denoise_ros.evaluation.survey import choose_outages
from gyro_denoise_ros.evaluation.track import Track

TIME = np.arange(101.0)
WHOLE = Outage(0, 100)


def moved(geodetic, azimuth, metres):
    latitude, longitude, azimuth, metres = np.broadcast_arrays(*geodetic.T, azimuth, metres)
    return np.column_stack(Geod(ellps="WGS84").fwd(longitude, latitude, azimuth, metres)[1::-1])


def track_of(geodetic=None, points=0 * TIME, yaw=0 * TIME, sigma=1.0):
    covariance = np.tile(sigma**2 * np.eye(2), (len(TIME), 1, 1))
    geodetic = np.full((len(TIME), 2), np.nan) if geodetic is None else geodetic
    position = np.column_stack([points.real, points.imag])
    return Track(TIME, geodetic, covariance, position, covariance, yaw)


def scored(track, reference, aided=None):
    return score("bag", WHOLE, track, reference.compare(track, aided or track), reference)


@pytest.mark.parametrize("origin", [(48.0, 11.0), (-0.001, 179.995)])
@pytest.mark.parametrize(("sigma", "inside"), [(2.0, False), (2.1, True)])
def test_against_fixes(origin, sigma, inside):
    eastward = moved(np.array([origin]), 90.0, 10 * TIME)
    estimate = moved(moved(eastward, 90.0, 3.0), 0.0, 4.0)
    found = scored(track_of(estimate, sigma=sigma), FixReference(TIME, eastward))
    figures = found.distance, found.error, found.drift, found.along, found.across
    assert figures == pytest.approx((1000, 5, 0.5, 3, 4), abs=0.01)
    assert (found.inside, found.heading_error) == (inside, None)


def test_a_gap_in_the_reference_is_not_interpolated():
    path, kept = moved(np.array([(48.0, 11.0)]), 0.0, 10 * TIME), TIME < 96
    found = scored(track_of(path), FixReference(np.append(TIME[kept], 105), path[:97]))
    assert (found.drift, found.error, found.latitude) == (None, None, path[-1, 0])


def test_no_estimate_ranks_worst():
    lost = scored(track_of(), FixReference(TIME, moved(np.array([(48.0, 11.0)]), 0.0, TIME)))
    good = [Score("bag", 0, 1, drift=drift, error=1.0, inside=True) for drift in (1.0, 2.0)]
    summary = summarise([lost, *good, Score("bag", 0, 1)])
    assert (summary.count, summary.without_estimate) == (3, 1)
    assert (summary.median_drift, summary.p90_drift) == (2.0, math.inf)


@pytest.mark.parametrize("attitude", [True, False])
def test_against_poses_in_another_frame(attitude):
    truth = (7 + 9j) + 10 * TIME * np.exp(2j)
    reference = PoseReference("poses", TIME, truth, 2 + 0 * TIME if attitude else None)
    track = track_of(points=10.2 * TIME + 0j, yaw=np.radians(0.03 * TIME))
    found = scored(track, reference, aided=track_of(points=10 * TIME + 0j))
    assert (found.drift, found.along, found.across) == pytest.approx((2, 20, 0), abs=1e-6)
    assert found.heading_error == (pytest.approx(3) if attitude else None)


@pytest.mark.parametrize(("scale", "turn"), [(1.05, 0.0), (1.0, 0.05), (-1.0, 0.0), (3, 0)])
def test_an_error_is_put_down_to_speed_or_heading_even_after_a_corner(scale, turn):
    def path(time):
        return 10 * np.minimum(time, 80) + 10j * np.maximum(time - 80, 0)

    def geodetic(points):
        return moved(np.array([(48.0, 11.0)]), 90 - np.angle(points, deg=True), np.abs(points))

    yaw = np.pi / 2 * (np.sign(TIME - 80.5) + 1) / 2 + turn - 1
    track = track_of(geodetic(scale * np.exp(1j * turn) * path(TIME)), yaw=yaw)
    track = replace(track, datum=(48.0, 11.0, 1.0, 0.0))
    found = scored(track, FixReference(TIME, geodetic(path(TIME))))
    cause, other = (found.from_speed, found.from_heading)[:: -1 if turn else 1]
    assert cause == pytest.approx(found.error, rel=0.1)
    assert other < 0.2 * cause


def test_relative_error():
    reference = PoseReference("poses", TIME, 10 * TIME + 0j, 0 * TIME)
    long, turning = track_of(points=10.2 * TIME + 0j), track_of(yaw=np.radians(0.03 * TIME))
    found = [relative_error([reference.compare(t, t)], reference) for t in (long, turning)]
    assert found[0].translation_percent == pytest.approx(2)
    assert found[0].lengths == list(range(100, 801, 100))
    assert found[1].rotation_deg_per_100m == pytest.approx(0.3)


def test_chosen_outages_move_are_covered_and_are_few():
    time = np.arange(36_000.0)
    driven = np.cumsum(10.0 * ((time > 500) & ((time < 9000) | (time > 20_000))))
    kept = (time < 25_000) | (time > 30_000)
    outages = choose_outages(PoseReference("poses", time[kept], driven[kept] + 0j, None), 35_000)
    assert 100 < len(outages) <= 300
    for outage in outages:
        assert 590 <= outage.start < outage.end <= 35_000
        assert driven[int(outage.end)] > driven[int(outage.start)]
        assert kept[int(outage.end)]
