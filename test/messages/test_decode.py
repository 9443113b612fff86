"""Decoding is checked against what rosbags serialises."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gyro_denoise_ros.messages import decode
from gyro_denoise_ros.recordings.storage import typestore

IMU = "sensor_msgs/msg/Imu"


def blank(msgtype):
    return typestore().deserialize_cdr(BLANKS[msgtype], msgtype)


BLANKS = {
    msgtype: b"\0\1\0\0" + bytes(8) + body
    for msgtype, body in {
        IMU: b"\1\0\0\0" + bytes(4 + 296),
        "sensor_msgs/msg/NavSatFix": b"\1\0\0\0" + bytes(4 + 97),
        "nav_msgs/msg/Odometry": b"\1\0\0\0\0\0\0\0\1\0\0\0" + bytes(4 + 680),
    }.items()
}


def imu_bytes(index, frame, little_endian=True):
    message = blank(IMU)
    message.header.stamp.sec, message.header.stamp.nanosec = 2_000_000_000, index
    message.header.frame_id = frame
    message.angular_velocity.y, message.linear_acceleration.z = index + 0.5, -9.0
    message.angular_velocity_covariance = np.arange(9.0)
    message.linear_acceleration_covariance = 10 + np.arange(9.0)
    return bytes(typestore().serialize_cdr(message, IMU, little_endian=little_endian))


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.text("abé/_", max_size=20), max_size=6), st.booleans(), st.integers(0, 3))
def test_any_frames_byte_order_and_padding(frames, little_endian, padding):
    payloads = [imu_bytes(i, f, little_endian) + bytes(padding) for i, f in enumerate(frames)]
    imu = decode.decode_imus(payloads, range(len(frames)))
    assert imu.gyro.shape == (len(frames), 3)
    for index, payload in enumerate(payloads):
        assert decode.decode_frame(payload) == frames[index]
        for row in (imu[index : index + 1], decode.decode_imu(payload, index)):
            assert row.stamp_ns.tolist() == [2_000_000_000_000_000_000 + index]
            assert row.arrival_ns.tolist() == [index]
            assert row.gyro.tolist() == [[0, index + 0.5, 0]]
            assert row.accel.tolist() == [[0, 0, -9]]
            assert row.gyro_variance.tolist() == [[0, 4, 8]]
            assert row.accel_variance.tolist() == [[10, 14, 18]]
            columns = vars(row).values()
            assert all(
                c.flags.c_contiguous and c.flags.writeable and c.dtype.isnative for c in columns
            )


@pytest.mark.parametrize("size", [0, 10, 330])
def test_a_short_message_is_an_error(size):
    with pytest.raises(ValueError, match="bytes"):
        decode.decode_imus([imu_bytes(0, "a_frame_with_a_long_name")[:size]], [0])


def test_a_covariance_of_unknown_type_is_not_believed():
    message = blank("sensor_msgs/msg/NavSatFix")
    message.position_covariance = np.arange(1.0, 10.0)
    assert decode.decode_fix(message, 0).variance == (0, 0, 0)
    message.position_covariance_type = 2
    assert decode.decode_fix(message, 0).variance == (1, 5, 9)


def test_wheel_speed_from_odometry():
    message = blank("nav_msgs/msg/Odometry")
    message.twist.twist.linear.x = -1.5
    assert decode.decode_wheel_speed(message, 7).speed == -1.5
