"""Messages in. Imu is read straight from its CDR bytes; the rest from rclpy or rosbags objects."""

import math
import struct
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np

from gyro_denoise_ros.quaternions import yaw_of
from gyro_denoise_ros.samples import Fix, GnssVelocity, Heading, Ints, PoseFix, RawImu, WheelSpeed

_HEADERS = {">": struct.Struct(">4xiII"), "<": struct.Struct("<4xiII")}
_FRAME_START = 16
_IMU_DOUBLES = 37
IMU_COLUMNS = np.array([[[13, 14, 15]], [[25, 26, 27]], [[16, 20, 24]], [[28, 32, 36]]])
"""Where gyro, accel and the diagonals of their covariances lie among an Imu's doubles."""


def decode_imu(payload: bytes, arrival_ns: int) -> RawImu:
    """One serialised Imu as a batch of one."""
    order, stamp, body = _layout(payload)
    doubles = np.frombuffer(payload, order + "f8", _IMU_DOUBLES, body)
    columns = doubles[IMU_COLUMNS].astype(np.float64, copy=False)
    return RawImu(
        np.array([stamp]), np.array([arrival_ns]), columns[0], columns[1], columns[2], columns[3]
    )


def decode_imus(payloads: Sequence[bytes], arrival_ns: Sequence[int] | Ints) -> RawImu:
    """Any number of serialised Imu messages. Raises ValueError if one is cut short."""
    stamps, columns = np.empty(len(payloads), np.int64), np.empty((4, len(payloads), 3))
    start = 0
    for size, group in groupby(payloads, len):
        alike = list(group)
        if size < _FRAME_START + 8 * _IMU_DOUBLES:
            raise ValueError(f"an Imu message of only {size} bytes")
        table: Any = np.frombuffer(b"".join(alike), imu_record(alike[0]))
        rows = slice(start, start := start + len(alike))
        stamps[rows] = table["sec"].astype(np.int64) * 1_000_000_000 + table["nanosec"]
        columns[:, rows] = table["doubles"][:, IMU_COLUMNS[:, 0]].swapaxes(0, 1)
    return RawImu(stamps, np.array(arrival_ns, np.int64), *columns)


def imu_record(payload: bytes) -> np.dtype[Any]:
    """The layout of Imu messages of this one's length: `sec`, `nanosec` and `doubles`."""
    order, _, body = _layout(payload)
    fields: Any = {
        "names": ["sec", "nanosec", "doubles"],
        "formats": [order + "i4", order + "u4", (order + "f8", _IMU_DOUBLES)],
        "offsets": [4, 8, body],
        "itemsize": len(payload),
    }
    return np.dtype(fields)


def decode_frame(payload: bytes) -> str:
    """The frame_id, as it was sent, of any serialised message that starts with a header."""
    length = _HEADERS["<" if payload[1] & 1 else ">"].unpack_from(payload)[2]
    return bytes(payload[_FRAME_START : _FRAME_START + length - 1]).decode(errors="replace")


def stamp_ns(message: Any) -> int:
    """The time in a message's header."""
    stamp = message.header.stamp
    return int(stamp.sec * 1_000_000_000 + stamp.nanosec)


def stamp_of(payload: bytes) -> int:
    """The time at the start of a serialised message: its header's, or a Clock's."""
    sec, nanosec = struct.unpack_from("<iI" if payload[1] & 1 else ">iI", payload, 4)
    return int(sec * 1_000_000_000 + nanosec)


def decode_fix(message: Any, arrival_ns: int) -> Fix:
    """From a NavSatFix. A covariance whose type is UNKNOWN means nothing, so it becomes zero."""
    known = message.position_covariance_type != 0
    east, north, up = message.position_covariance[::4].tolist() if known else (0.0, 0.0, 0.0)
    return Fix(
        stamp_ns(message),
        arrival_ns,
        message.latitude,
        message.longitude,
        message.altitude,
        (east, north, up),
        message.status.status,
    )


def decode_gnss_velocity(message: Any, arrival_ns: int) -> GnssVelocity:
    """From a TwistStamped or TwistWithCovarianceStamped in east, north, up."""
    linear = _linear(message)
    return GnssVelocity(stamp_ns(message), arrival_ns, (linear.x, linear.y, linear.z))


def decode_wheel_speed(message: Any, arrival_ns: int) -> WheelSpeed:
    """From a TwistStamped, TwistWithCovarianceStamped or Odometry."""
    return WheelSpeed(stamp_ns(message), arrival_ns, _linear(message).x)


def decode_pose(message: Any, arrival_ns: int) -> PoseFix:
    """From a PoseStamped, PoseWithCovarianceStamped or Odometry."""
    pose = getattr(message.pose, "pose", message.pose)
    covariance = getattr(message.pose, "covariance", np.zeros(36))
    x, y, z, yaw = covariance[[0, 7, 14, 35]].tolist()
    point, turn = pose.position, pose.orientation
    place, orientation = (point.x, point.y, point.z), (turn.x, turn.y, turn.z, turn.w)
    return PoseFix(stamp_ns(message), arrival_ns, place, orientation, (x, y, z, yaw))


def decode_heading(message: Any, arrival_ns: int) -> Heading:
    """From a QuaternionStamped or an Imu. The yaw is NaN if the message has no orientation."""
    turn = getattr(message, "quaternion", None) or message.orientation
    covariance = getattr(message, "orientation_covariance", np.zeros(9))
    x, y, z, w = turn.x, turn.y, turn.z, turn.w
    given = covariance[0] != -1 and abs(math.hypot(x, y, z, w) - 1) < 0.1
    yaw = float(yaw_of((x, y, z, w))) if given else math.nan
    return Heading(stamp_ns(message), arrival_ns, yaw, float(covariance[8]))


def _linear(message: Any) -> Any:
    return getattr(message.twist, "twist", message.twist).linear


def _layout(payload: bytes) -> tuple[str, int, int]:
    """The byte order, the stamp, and the offset of the first double after the header."""
    order = "<" if payload[1] & 1 else ">"
    sec, nanosec, length = _HEADERS[order].unpack_from(payload)
    return order, sec * 1_000_000_000 + nanosec, 4 + (_FRAME_START - 4 + length + 7) // 8 * 8
