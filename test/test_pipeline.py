import itertools

import numpy as np
import pytest
from navigation.driving import drive_of, run, town

from gyro_denoise_ros.pipeline import Pipeline
from gyro_denoise_ros.recordings.simulator import Gnss, ImuModel, Leg, Scenario, Wheels
from gyro_denoise_ros.samples import Poses, Speeds
from gyro_denoise_ros.settings import Settings


def in_chunks(drive, sizes):
    """Each aid is given only once it has arrived, as it is to a node."""
    pipeline, aids, outputs, start = Pipeline(Settings()), list(drive.aids), [], 0
    while start < len(drive.imu):
        chunk = drive.imu[start : start + next(sizes)]
        while len(chunk) and aids and aids[0].arrival_ns <= chunk.arrival_ns[-1]:
            pipeline.add(aids.pop(0))
        outputs.append(pipeline.process(chunk))
        start += len(chunk)
    return Poses.join([o.poses for o in outputs]), Speeds.join([o.speeds for o in outputs])


@pytest.mark.parametrize("sizes", [(1,), (0, 7, 1, 450, 13, 3)])
def test_cutting_the_stream_changes_nothing(sizes):
    gnss = Gnss(latency=0.23, velocity_sigma=0.1)
    drive = town(gnss=gnss, wheels=Wheels(), tunnels=((0, 2), (100, 30)), tf=False)
    drive = type(drive)(drive.imu[:14000], [a for a in drive.aids if _kept(drive, a)], drive.truth)
    whole = in_chunks(drive, itertools.repeat(len(drive.imu)))
    for ours, theirs in zip(in_chunks(drive, itertools.cycle(sizes)), whole, strict=True):
        for name, column in vars(ours).items():
            np.testing.assert_array_equal(column, getattr(theirs, name), name)


def _kept(drive, aid):
    """The wheels fall silent half-way, so that every other aid has its turn."""
    return not hasattr(aid, "speed") or aid.stamp_ns < drive.imu.stamp_ns[6000]


def test_a_fork_goes_its_own_way():
    drive = town()
    pipeline = run(type(drive)(drive.imu[:15000], drive.aids, drive.truth)).pipeline
    fork, rest = pipeline.navigator.fork(), pipeline.sense(drive.imu[15000:])
    first, second = (each.process(*rest)[0] for each in (fork, pipeline.navigator))
    np.testing.assert_array_equal(first.map_position, second.map_position)


@pytest.mark.parametrize(("rate", "frequency"), [(100, 50.0), (100, 30.0), (40, 50.0), (10, 50.0)])
def test_poses_come_at_the_frequency_but_never_above_the_imus(rate, frequency):
    result = run(town(legs=(Leg(21, 0),), imu=ImuModel(rate=rate)), frequency=frequency)
    assert result.time[0] < 2
    assert (result.time > 11).sum() == pytest.approx(10 * min(rate, frequency), abs=1.5)


def test_two_d_mode_flattens_the_poses_and_changes_nothing_else():
    flat, full = run(town(), two_d_mode=True).poses, run(town()).poses
    assert np.ptp(full.map_position[:, 2]) > 1
    assert not flat.map_position[:, 2].any()
    assert not flat.odom_orientation[:, :2].any()
    assert (flat.odom_position[:, :2] == full.odom_position[:, :2]).all()


def test_the_covariances_match_the_errors():
    """The normalised error squared per degree of freedom, as a mean over seeded drives."""
    squares = {"map": [], "odom": [], "speed": []}
    for seed in range(12):
        scenario = Scenario(seed=seed, duration=260, tunnels=((200, 999),), tf=True)
        result = run(drive_of.__wrapped__(scenario))
        poses = result.poses
        squares["map"] += [result.sigmas(time) ** 2 / 2 for time in (140, 195, 230, 260)]
        variance = poses.odom_covariance[-1, :2, :2].trace()
        squares["odom"].append(result.odom_error(0) ** 2 / variance)
        misses = (poses.twist[:, 0] - result.truth.speed) ** 2 / poses.twist_covariance[:, 0, 0]
        squares["speed"].append(misses[result.between(30) & (result.truth.speed != 0)].mean())
        assert np.linalg.eigvalsh(poses.map_covariance[::500]).min() > 0
    means = {name: np.mean(values) for name, values in squares.items()}
    assert 0.5 < np.mean(list(means.values())) < 1.5
    assert 0.5 < means["map"] < 1.5
    assert 0.5 < means["speed"] < 1.5
    assert 0.25 < means["odom"] < 1.5  # One value a drive, so this mean is the noisiest.
