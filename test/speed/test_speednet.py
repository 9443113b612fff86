from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from support import town_drive

from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.files import shipped
from gyro_denoise_ros.intake import Intake
from gyro_denoise_ros.recordings.simulator import (
    CAR,
    MOTORWAY_CAR,
    ROBOT,
    SKID_STEER,
    SLOW_ROBOT,
    TWO_WHEELER,
    ImuModel,
    Leg,
    Scenario,
    simulate,
)
from gyro_denoise_ros.samples import Speeds
from gyro_denoise_ros.settings import Settings
from gyro_denoise_ros.speed.speednet import SpeedNet


def admitted(raw):
    return Intake(Settings()).process(raw)


@pytest.mark.parametrize(
    ("vehicle", "error"), [(CAR, 2.0), (MOTORWAY_CAR, 5.0), (ROBOT, 0.5), (SLOW_ROBOT, 0.3)]
)
def test_simulated_speeds_and_stops_are_read_with_an_honest_variance(vehicle, error):
    drive = simulate(Scenario(seed=900_001, duration=240, vehicle=vehicle, gnss=None))
    speeds = SpeedNet(Settings()).process(admitted(drive.imu))[40:]
    truth = drive.truth[np.searchsorted(drive.truth.stamp_ns, speeds.stamp_ns)]
    errors = np.abs(speeds.speed - np.abs(truth.speed))
    assert errors.mean() < error
    assert np.mean(errors**2 < 4 * speeds.speed_variance) > 0.85
    assert np.abs(speeds.yaw_rate - truth.yaw_rate).mean() < 0.02
    stopped = speeds.stop_probability > 0.7
    assert stopped.any()
    assert np.mean(np.abs(truth.speed[stopped]) < 0.2) > 0.9


@pytest.mark.parametrize(("vehicle", "rate"), [(SKID_STEER, 20.0), (TWO_WHEELER, 10.0)])
def test_aliased_vibration_is_seldom_taken_for_speed_and_the_variance_covers_it(vehicle, rate):
    imu = ImuModel(rate=rate, aliased=True)
    drive = simulate(Scenario(seed=900_001, duration=240, vehicle=vehicle, imu=imu, gnss=None))
    speeds = SpeedNet(Settings()).process(admitted(drive.imu))[40:]
    truth = drive.truth[np.searchsorted(drive.truth.stamp_ns, speeds.stamp_ns)]
    errors = np.abs(speeds.speed - np.abs(truth.speed))
    assert np.median(errors) < vehicle.top_speed / 3
    assert np.mean(errors**2 < 4 * speeds.speed_variance) > 0.9


@pytest.mark.parametrize(
    ("vehicle", "leg"),
    [(SLOW_ROBOT, Leg(20, 0.1)), (SLOW_ROBOT, Leg(20, 0, 0.15)), (CAR, Leg(20, 12))],
    ids=["creeping", "turning on the spot", "cruising"],
)
def test_steady_motion_on_a_smooth_surface_is_not_a_stop(vehicle, leg):
    legs = [Leg(10, 0), leg, Leg(25, 0)]
    drive = simulate(Scenario(legs=legs, vehicle=vehicle, gnss=None, roughness=0.5))
    stopped = SpeedNet(Settings()).process(admitted(drive.imu)).stop_probability > 0.7
    assert stopped[120:300].mean() < 0.02
    assert stopped[-80:].mean() > 0.9


def test_a_model_of_format_1_still_reads_speeds():
    drive, model = town_drive(), Path(__file__).with_name("format_1.onnx")
    speeds = SpeedNet(Settings(speednet_model=str(model))).process(admitted(drive.imu))
    truth = drive.truth[np.searchsorted(drive.truth.stamp_ns, speeds.stamp_ns)]
    assert np.abs(speeds.speed - np.abs(truth.speed)).mean() < 2.0


def test_cutting_the_stream_changes_nothing():
    imu = admitted(town_drive().imu[:9000])
    cuts = [0, *np.sort(np.random.default_rng(0).integers(len(imu), size=600)), len(imu)]
    network = SpeedNet(Settings())
    pieces = Speeds.join([network.process(imu[a:b]) for a, b in pairwise(cuts)])
    np.testing.assert_equal(vars(pieces), vars(SpeedNet(Settings()).process(imu)))


def test_motion_unlike_a_vehicle_is_said_to_be_unknown():
    imu = admitted(town_drive().imu[:3000])
    tumbling = imu.gyro + np.outer(np.sin(5 * imu.clock), [0, 3, 0])
    network = SpeedNet(Settings())
    speeds = network.process(replace(imu, gyro=tumbling))
    assert speeds.speed_variance.min() > 100
    assert speeds.stop_probability.max() < 0.1
    assert "train speednet" in network.health.warnings["unfamiliar"]


def test_a_window_that_is_not_yet_full_counts_for_little():
    speeds = SpeedNet(Settings()).process(admitted(town_drive().imu[:500]))
    assert speeds.speed_variance[:10].min() > 100
    assert speeds.speed_variance[-1] < 1


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: data[:1000], "corrupt"),
        (lambda data: data.replace(b"whitening", b"blackened"), "no variance"),
        (lambda _: shipped("models/sru.onnx").read_bytes(), "not a speednet model"),
    ],
)
def test_a_bad_model_is_refused_by_name(tmp_path, spoil, cause):
    path = tmp_path / "mine.onnx"
    path.write_bytes(spoil(shipped("models/speednet.onnx").read_bytes()))
    with pytest.raises(InputError, match=f"mine.onnx.*{cause}"):
        SpeedNet(Settings(speednet_model=str(path)))
