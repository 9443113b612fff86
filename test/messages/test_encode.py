"""The hand-laid CDR, read back by an independent decoder."""

from dataclasses import replace

import numpy as np
import pytest
from rosbags.typesys import Stores, get_typestore
from scipy.spatial.transform import Rotation

from gyro_denoise_ros.messages.encode import TYPES, Encoder
from gyro_denoise_ros.samples import FEATURES, Imu, Poses, Speeds
from gyro_denoise_ros.settings import Settings

STORE = get_typestore(Stores.ROS2_JAZZY)
STAMP = np.array([1_700_000_000_123_456_789])


def decoded(encoded):
    return {topic: STORE.deserialize_cdr(data, TYPES[topic]) for topic, _, data in encoded}


def xyz(vector):
    return [vector.x, vector.y, vector.z]


def xyzw(quaternion):
    return [*xyz(quaternion), quaternion.w]


def random_poses():
    rng = np.random.default_rng(0)
    turns = Rotation.from_rotvec(rng.normal(size=(2, 3))).as_quat()
    shapes = [(3,), (4,), (6, 6), (6,), (6, 6), (3,), (4,), (6, 6), (3,), (3, 3), (10,), (9,), ()]
    poses = Poses(STAMP, *[rng.normal(size=(1, *shape)) for shape in shapes])
    return replace(poses, odom_orientation=turns[:1], map_orientation=turns[1:])


@pytest.mark.parametrize("length", range(1, 10))
def test_poses_survive_every_alignment_of_the_frame_names(length):
    settings = Settings(
        map_frame="m" * length, odom_frame="ö" * length, base_link_frame="b" * length
    )
    poses = random_poses()
    out = decoded(Encoder(settings).poses(poses))

    odom, world, fix = out["odom"], out["odometry/global"], out["gps/filtered"]
    assert (odom.header.stamp.sec, odom.header.stamp.nanosec) == (1_700_000_000, 123_456_789)
    assert (odom.header.frame_id, odom.child_frame_id) == ("ö" * length, "b" * length)
    assert world.header.frame_id == "m" * length
    assert xyz(odom.pose.pose.position) == list(poses.odom_position[0])
    assert xyzw(world.pose.pose.orientation) == list(poses.map_orientation[0])
    assert list(world.pose.covariance) == list(poses.map_covariance.flat)
    assert xyz(odom.twist.twist.angular) == list(poses.twist[0, 3:])
    assert list(odom.twist.covariance) == list(poses.twist_covariance.flat)
    assert [fix.latitude, fix.longitude, fix.altitude] == list(poses.geodetic[0])
    assert list(fix.position_covariance) == list(poses.geodetic_covariance.flat)
    assert (fix.status.status, fix.position_covariance_type) == (0, 3)

    local, correction = out["/tf"].transforms
    assert (correction.header.frame_id, correction.child_frame_id) == ("m" * length, "ö" * length)
    turn = Rotation.from_quat(xyzw(correction.transform.rotation))
    position = turn.apply(xyz(local.transform.translation)) + xyz(correction.transform.translation)
    attitude = turn * Rotation.from_quat(xyzw(local.transform.rotation))
    np.testing.assert_allclose(position, poses.map_position[0])
    assert attitude.approx_equal(Rotation.from_quat(poses.map_orientation[0]))


def test_tf_attaches_the_root_so_that_the_base_is_where_odom_says():
    poses, mount = random_poses(), Rotation.from_rotvec([0.1, 0.2, 0.3])
    encoder = Encoder(Settings(publish_map_tf=False))
    encoder.root = "floor", [1.0, 2.0, 3.0, *mount.as_quat()]
    (local,) = decoded(encoder.poses(poses))["/tf"].transforms
    assert (local.header.frame_id, local.child_frame_id) == ("odom", "floor")
    turn = Rotation.from_quat(xyzw(local.transform.rotation))
    position = turn.apply([1, 2, 3]) + xyz(local.transform.translation)
    np.testing.assert_allclose(position, poses.odom_position[0])
    assert (turn * mount).approx_equal(Rotation.from_quat(poses.odom_orientation[0]))


def test_nothing_unknown_is_published():
    poses = random_poses()
    poses.geodetic[:] = np.nan
    assert set(decoded(Encoder(Settings(publish_tf=False)).poses(poses))) == {
        "odom",
        "odometry/global",
        "imu/filtered",
    }
    poses.odom_position[0, 0] = np.nan
    assert not decoded(Encoder(Settings()).poses(poses))


def test_a_fix_without_an_altitude_is_published():
    poses = random_poses()
    poses.geodetic[0, 2] = np.nan
    fix = decoded(Encoder(Settings()).poses(poses))["gps/filtered"]
    assert fix.latitude == poses.geodetic[0, 0]
    assert np.isnan(fix.altitude)


def test_imu_keeps_its_frame_and_marks_what_it_lacks():
    gyro, accel, variance = np.arange(1.0, 10).reshape(3, 1, 3)
    one, no = np.ones(1), np.zeros(1, bool)
    imu = Imu(STAMP, STAMP, gyro, accel, variance, variance * np.nan, one, one, no, no, gyro, gyro)
    (message,) = decoded(Encoder(Settings(), "imu_link").imu(imu)).values()
    assert message.header.frame_id == "imu_link"
    assert xyz(message.angular_velocity) + xyz(message.linear_acceleration) == [1, 2, 3, 4, 5, 6]
    assert list(message.angular_velocity_covariance) == [7, 0, 0, 0, 8, 0, 0, 0, 9]
    assert not message.linear_acceleration_covariance.any()
    assert message.orientation_covariance[0] == -1


def test_speeds():
    columns = np.array([[-12.5], [0.25], [-0.5], [0.9], [0.0]])
    out = decoded(Encoder(Settings()).speeds(Speeds(STAMP, *columns, np.zeros((1, FEATURES)))))
    assert (out["speednet/speed"].data, out["speednet/yaw_rate"].data) == (12.5, -0.5)
    assert out["speednet/stationary"].data
    twist = out["speednet/twist"].twist
    assert xyz(twist.twist.linear) + xyz(twist.twist.angular) == [-12.5, 0, 0, 0, 0, -0.5]
    covariance = twist.covariance.reshape(6, 6)
    assert covariance[0, 0] == 0.25
    assert np.count_nonzero(covariance) == np.count_nonzero(np.diag(covariance)) == 6


def test_a_yaw_rate_that_swings_has_more_variance_than_a_steady_one():
    def sigma(yaw_rates):
        ones, features = np.ones(100), np.zeros((100, FEATURES))
        speeds = Speeds(STAMP + np.arange(100), ones, ones, yaw_rates, ones, ones, features)
        twist = decoded(Encoder(Settings()).speeds(speeds))["speednet/twist"].twist
        return twist.covariance[-1] ** 0.5

    assert sigma(np.full(100, 0.5)) == pytest.approx(0.01, rel=0.05)
    assert sigma(0.3 * (np.arange(100) % 2)) == pytest.approx(0.3, rel=0.05)
