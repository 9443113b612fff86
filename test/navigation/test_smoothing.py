"""The smoothed track of simulated drives, against the truth."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from navigation.driving import Run, drive_of, run, shifted, town, with_changed, yaw_of

from gyro_denoise_ros.evaluation.smoothing import SmoothedReplay
from gyro_denoise_ros.recordings.bag import Recording
from gyro_denoise_ros.recordings.simulator import ROBOT, Gnss, PoseSource, Scenario, Wheels
from gyro_denoise_ros.samples import MODES, Fix, Poses
from gyro_denoise_ros.settings import Settings

TUNNEL = ((100, 80),)


def smooth(drive, pieces=1, **settings):
    replay = SmoothedReplay(Settings(**settings))
    rows = np.array_split(np.arange(len(drive.imu)), pieces)
    parts = [Recording(drive.imu[each], [] if i else drive.aids) for i, each in enumerate(rows)]
    poses = Poses.join([output.poses for _, output in replay.run(Path("drive"), parts)])
    result = Run(drive, replay.pipeline, poses)
    result.lines = replay.health_log.lines()
    result.assert_smooth()
    return result


def squares(result, start=0.0, end=np.inf):
    """Normalised squared errors, whose mean should be 2."""
    rows = result.between(start, end)
    misses, covariance = result.misses()[rows], result.poses.geodetic_covariance[rows, :2, :2]
    return np.einsum("ni,nij,nj->n", misses, np.linalg.inv(covariance), misses)


def fastest_slip(result):
    """In m/s: the most by which the track in the map outruns the true motion."""
    moves = [np.diff(p, axis=0) for p in (result.poses.map_position, result.truth.position)]
    intervals = np.diff(result.time)
    return (np.linalg.norm(moves[0] - moves[1], axis=1) / intervals)[intervals < 1].max()


def test_a_tunnel_is_bridged_without_a_jump():
    drive = town(tunnels=TUNNEL)
    forward, smoothed = run(drive), smooth(drive)
    assert smoothed.error(100, 180) < min(forward.error(100, 180) / 2, 3)
    assert fastest_slip(smoothed) < 1 < 10 < fastest_slip(forward)
    modes = np.array(MODES)[smoothed.poses.mode]
    assert set(modes[smoothed.between(104, 179)]) == {"dead reckoning"}
    assert set(modes[smoothed.between(20, 99) | smoothed.between(182)]) == {"aided"}
    sigma = np.sqrt(smoothed.poses.geodetic_covariance[:, 0, 0])
    assert 115 < smoothed.time[np.argmax(sigma * (smoothed.time > 20))] < 165


def test_the_covariance_holds_the_errors():
    inside, aided = [], []
    for seed in range(6):
        result = smooth(drive_of(Scenario(seed=seed, duration=220, tunnels=TUNNEL)), frequency=2.0)
        inside.append(squares(result, 100, 180))
        aided.append(squares(result, 0, 100))
    for each in map(np.concatenate, (inside, aided)):
        assert 0.4 < each.mean() < 3
        assert (each < 5.99).mean() > 0.9


@pytest.mark.parametrize("first_fix", [40, 130])
def test_it_reaches_back_before_the_first_fix(first_fix):
    result = smooth(town(tunnels=((0, first_fix),), tf=False))
    driven = result.truth.distance[result.between(0, first_fix)][-1]
    assert result.time[0] < 1.5
    assert result.error(0, first_fix) < 0.03 * driven
    assert squares(result, 0, first_fix).max() < 9
    assert abs(yaw_of(result.poses.map_orientation)[0] - result.truth.yaw[0]) < 0.05
    assert fastest_slip(result) < 1.5


def test_an_overconfident_outage_is_corrected_throughout():
    """The gyro turns by 2° too much, which nothing shows until the fixes return."""
    drive = town(tunnels=TUNNEL)
    gyro = drive.imu.gyro.copy()
    gyro[10_500:11_500, 2] += 0.004
    drive = replace(drive, imu=replace(drive.imu, gyro=gyro))
    forward, smoothed = run(drive), smooth(drive)
    assert forward.counts["position_reset"]
    assert smoothed.error(100, 190) < forward.error(100, 180) / 4
    assert fastest_slip(smoothed) < 2
    assert (squares(smoothed, 100, 190) < 5.99).mean() > 0.8


def test_fixes_that_jump_for_good_do_not_bend_the_past():
    result = smooth(with_changed(town(), Fix, shifted(60), 120, 999))
    assert result.error(0, 110) < 2
    assert result.error(130) == pytest.approx(60, abs=3)
    assert fastest_slip(result) < 20


@pytest.mark.parametrize("tunnels", [(), TUNNEL])
def test_it_goes_on_after_a_gap_in_the_samples(tunnels):
    drive = town(tunnels=tunnels)
    time = drive.truth.time
    result = smooth(replace(drive, imu=drive.imu[(time < 130) | (time > 150)]))
    assert result.counts["realigned"]
    assert max(result.error(0, 130), result.error(150)) < (6 if tunnels else 2.5)
    assert (squares(result) < 9).mean() > 0.95
    assert fastest_slip(result) < 1.5


def test_pieces_change_nothing():
    drive = town(tunnels=TUNNEL)
    drive = replace(drive, imu=drive.imu[:6000])
    whole, cut = smooth(drive).poses, smooth(drive, pieces=7).poses
    for name, column in vars(whole).items():
        np.testing.assert_allclose(getattr(cut, name), column, atol=1e-6, err_msg=name)


def test_a_robot_with_poses_in_two_d_mode():
    scenario = Scenario(
        seed=2, duration=120, vehicle=ROBOT, gnss=None, wheels=Wheels(), poses=PoseSource(),
        tf=True, tunnels=((50, 40),),
    )  # fmt: skip
    result = smooth(drive_of(scenario), two_d_mode=True)
    poses = result.poses
    assert np.abs(poses.map_position - result.truth.position)[:, :2].max() < 0.3
    assert np.isnan(poses.geodetic).all()
    assert not poses.map_position[:, 2].any()
    assert not poses.map_orientation[:, :2].any()


def test_without_fixes_it_says_so():
    result = smooth(drive_of(Scenario(seed=2, duration=30, gnss=None)))
    assert any("nothing was smoothed" in line for line in result.lines)
    np.testing.assert_array_equal(result.poses.map_position, result.poses.odom_position)


def test_the_antenna_is_on_the_imus_clock():
    result = smooth(town(gnss=Gnss(sigma=0.05, clock_offset=0.4, antenna=(1.0, 0.0, 1.0))))
    assert result.error(0) < 0.5
