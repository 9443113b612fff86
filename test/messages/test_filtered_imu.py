"""`imu/filtered`, against the simulator's truth."""

from dataclasses import replace

import numpy as np
import pytest
from rosbags.typesys import Stores, get_typestore
from scipy.spatial.transform import Rotation

from gyro_denoise_ros.messages.encode import TYPES, Encoder
from gyro_denoise_ros.pipeline import Pipeline
from gyro_denoise_ros.recordings.simulator import PERFECT_IMU, ImuModel, Scenario, simulate
from gyro_denoise_ros.settings import Settings

STORE = get_typestore(Stores.ROS2_JAZZY)
MOUNTING = (3.0, 0.2, 1.57)
SCENARIO = Scenario(
    seed=2, duration=180, imu=ImuModel(mounting=MOUNTING, accel_bias=0.2), tunnels=[(140, 40)]
)


@pytest.fixture(scope="module")
def drive():
    return simulate(SCENARIO)


@pytest.fixture(scope="module")
def poses(drive):
    pipeline = Pipeline(Settings())
    for aid in drive.aids:
        pipeline.add(aid)
    return pipeline.process(drive.imu).poses


@pytest.fixture(scope="module")
def messages(poses):
    encoder = Encoder(Settings(), "imu_link", wanted="imu/filtered".__eq__)
    return [STORE.deserialize_cdr(data, TYPES[topic]) for topic, _, data in encoder.poses(poses)]


@pytest.fixture(scope="module")
def rows(drive, poses):
    return np.searchsorted(drive.truth.stamp_ns, poses.stamp_ns)


def column(messages, name):
    """The values of a field, and their sigmas."""
    axes = "xyzw" if name == "orientation" else "xyz"
    values = [[getattr(getattr(each, name), axis) for axis in axes] for each in messages]
    variances = [getattr(each, f"{name}_covariance")[::4] for each in messages]
    return np.array(values), np.sqrt(variances)


def test_only_the_wanted_topic_is_encoded_in_the_sensors_frame(messages, poses):
    assert len(messages) == len(poses)
    assert {each.header.frame_id for each in messages} == {"imu_link"}


def test_the_orientation_is_the_sensors_and_within_its_sigma(drive, poses, messages, rows):
    truth = drive.truth[rows]
    body = Rotation.from_euler("xyz", np.column_stack([truth.roll, truth.pitch, truth.yaw]))
    quaternions, sigma = column(messages, "orientation")
    sensor = body * Rotation.from_euler("xyz", MOUNTING)
    error = (Rotation.from_quat(quaternions) * sensor.inv()).as_rotvec()
    taught = truth.time > 100
    assert np.degrees(np.abs(error[taught]).max()) < 1
    assert np.degrees(sigma[taught].max()) < 2
    assert (np.mean(np.abs(error) < 3 * sigma, axis=0) > 0.95).all()

    parked = np.isfinite(poses.geodetic[:, 0]) & (truth.distance < 0.1)
    assert sigma[parked, 2].min() > 1
    assert poses.map_covariance[parked, 5, 5].min() > 1


@pytest.mark.parametrize(
    ("name", "sensor"), [("angular_velocity", "gyro"), ("linear_acceleration", "accel")]
)
def test_biases_are_removed_and_the_rest_is_within_its_sigma(drive, messages, rows, name, sensor):
    perfect = simulate(replace(SCENARIO, imu=replace(PERFECT_IMU, mounting=MOUNTING)))
    true, raw = getattr(perfect.imu, sensor)[rows], getattr(drive.imu, sensor)[rows]
    values, sigma = column(messages, name)
    taught = drive.truth.time[rows] > 100
    before, after = (np.linalg.norm((each - true)[taught].mean(axis=0)) for each in (raw, values))
    assert after < before / 5
    assert (np.mean(np.abs(values - true) < 3 * sigma, axis=0) > 0.95).all()
