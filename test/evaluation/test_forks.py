"""Forking gives exactly what a replay without those fixes gives, and uses nothing from later."""

from dataclasses import replace

import numpy as np
import pytest
from support import bag_of, first_seconds, shared_path

from gyro_denoise_ros import api
from gyro_denoise_ros.api import Outage
from gyro_denoise_ros.pipeline import Pipeline
from gyro_denoise_ros.recordings import bag as reading
from gyro_denoise_ros.recordings.bag import Recording, read_recording
from gyro_denoise_ros.samples import Fix, GnssVelocity, WheelSpeed

OUTAGES = [Outage(60, 15), Outage(60, 45), Outage(70.5, 30), Outage(95, 15)]
SECONDS = 110
EVERY_SAMPLE = api.Settings(frequency=1000.0)


def without_gnss(drive, outage):
    def lost(aid):
        time = (aid.stamp_ns - int(drive.imu.stamp_ns[0])) / 1e9
        return isinstance(aid, Fix | GnssVelocity) and outage.start <= time <= outage.end

    return [aid for aid in drive.aids if not lost(aid)]


def estimates(bag, outages):
    scores = api.evaluate(bag, outages=outages).outages
    assert all(score.latitude for score in scores)
    return [(score.latitude, score.longitude, score.covariance) for score in scores]


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    return bag_of(first_seconds(SECONDS), tmp_path_factory.mktemp("forks") / "whole")


@pytest.fixture(scope="module")
def together(bag):
    return dict(zip(OUTAGES, estimates(bag, OUTAGES), strict=True))


def assert_equals_replay(estimate, cut, stamp):
    poses, _ = api.replay(cut, settings=EVERY_SAMPLE)
    (row,) = np.flatnonzero(poses.stamp_ns == stamp)
    recording, pipeline = read_recording(cut), Pipeline(EVERY_SAMPLE)
    for aid in recording.aids:
        pipeline.add(aid)
    pipeline.process(recording.imu[recording.imu.stamp_ns <= stamp])
    as_a_fix = pipeline.navigator.pose_at(stamp)  # On the receiver's clock, as `evaluate` has it.
    assert estimate[:2] == pytest.approx(as_a_fix.geodetic[0, :2], abs=1e-11)
    assert as_a_fix.map_position[0] == pytest.approx(poses.map_position[row], abs=1e-6)
    np.testing.assert_allclose(estimate[2], poses.geodetic_covariance[row, :2, :2], rtol=1e-3)
    return poses


@pytest.mark.parametrize("outage", OUTAGES, ids=str)
def test_equals_a_replay_with_the_fixes_physically_removed(tmp_path, bag, together, outage):
    drive = first_seconds(SECONDS)
    cut = bag_of(drive, tmp_path / "cut", without_gnss(drive, outage))
    poses = assert_equals_replay(
        together[outage], cut, drive.imu.stamp_ns[0] + round(outage.end * 1e9)
    )
    withheld, _ = api.replay(bag, outages=[outage], settings=EVERY_SAMPLE)
    np.testing.assert_equal(vars(withheld), vars(poses))


def test_the_same_holds_on_a_real_drive(tmp_path):
    real = shared_path("data/bench/colorado")
    whole = read_recording(real)
    drive = Recording(whole.imu[:15_100], whole.aids[:1300])
    stamp = int(drive.imu.stamp_ns[15_000])
    outage = Outage(90, (stamp - int(drive.imu.stamp_ns[0])) / 1e9 - 90)
    cut = bag_of(drive, tmp_path / "cut", without_gnss(drive, outage))
    assert_equals_replay(estimates(real, [outage])[0], cut, stamp)


def test_nothing_withheld_or_later_reaches_the_estimate(tmp_path, together):
    drive, outage = first_seconds(SECONDS), OUTAGES[0]
    end = drive.imu.stamp_ns[0] + round(outage.end * 1e9)
    allowed = {aid for aid in without_gnss(drive, outage) if aid.arrival_ns <= end}

    def spoiled(aid):
        if isinstance(aid, Fix):
            return replace(aid, latitude=aid.latitude + 1e-5)
        return replace(aid, speed=0.0) if isinstance(aid, WheelSpeed) else aid

    gyro = drive.imu.gyro + 0.5 * (drive.imu.stamp_ns > end)[:, None]
    aids = [aid if aid in allowed else spoiled(aid) for aid in drive.aids]
    bag = bag_of(Recording(replace(drive.imu, gyro=gyro), aids), tmp_path / "spoiled")
    assert estimates(bag, [outage]) == [together[outage]]


def test_the_size_of_the_pieces_changes_nothing(bag, together, monkeypatch):
    monkeypatch.setattr(reading, "PIECE", 131)
    assert estimates(bag, OUTAGES) == list(together.values())
