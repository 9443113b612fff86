"""A recording as the messages that its drivers would have sent: the reverse of `bag`."""

import heapq
import math
from collections.abc import Iterator
from operator import itemgetter
from typing import Any

import numpy as np

from gyro_denoise_ros.inputs import FIX, HEADINGS, IMU, INPUTS, POSES, TF, TWISTS
from gyro_denoise_ros.messages.decode import IMU_COLUMNS, imu_record
from gyro_denoise_ros.recordings.bag import Recording
from gyro_denoise_ros.recordings.storage import typestore
from gyro_denoise_ros.samples import (
    Fix,
    GnssVelocity,
    Heading,
    Message,
    Mounting,
    PoseFix,
    RawImu,
    WheelSpeed,
)

Sent = tuple[str, str, int, bytes]
"""The relative topic, its type, the arrival time and the CDR bytes."""

_ANTENNA_FRAME = "gps_link"
_FIXED_FRAME = "map"
_ABSENT = np.diag([-1.0, 0, 0]).ravel()
_AT_A_TIME = 4096
_NO_TURN = (0.0, 0.0, 0.0, 1.0)


def input_messages(recording: Recording, base_frame: str = "base_link") -> Iterator[Sent]:
    """In order of arrival, with an aid ahead of a sample that arrived at the same instant."""
    aids = (_aid(aid, recording.imu_frame, base_frame) for aid in recording.aids)
    return heapq.merge(aids, _imus(recording.imu, recording.imu_frame), key=itemgetter(2))


def _imus(imu: RawImu, frame: str) -> Iterator[Sent]:
    """rosbags lays out one blank message, and NumPy fills in copies of it."""
    zero, unknown = _vector((0, 0, 0)), np.zeros(9)
    absent = _make("geometry_msgs/msg/Quaternion", *_NO_TURN), _ABSENT
    message = _make(IMU, _header(0, frame), *absent, zero, unknown, zero, unknown)
    blank = bytes(typestore().serialize_cdr(message, IMU, little_endian=True))
    for start in range(0, len(imu), _AT_A_TIME):
        rows = imu[start : start + _AT_A_TIME]
        table: Any = np.frombuffer(bytearray(blank * len(rows)), imu_record(blank))
        table["sec"], table["nanosec"] = np.divmod(rows.stamp_ns, 1_000_000_000)
        columns = rows.gyro, rows.accel, rows.gyro_variance, rows.accel_variance
        table["doubles"][:, IMU_COLUMNS[:, 0]] = np.stack(columns, axis=1)
        payloads = table.view(f"V{len(blank)}").tolist()
        for arrival, payload in zip(rows.arrival_ns.tolist(), payloads, strict=True):
            yield "imu/data_raw", IMU, arrival, payload


def _aid(aid: Message, imu_frame: str, base_frame: str) -> Sent:
    if isinstance(aid, Mounting):
        topic, message = "tf_static", _transforms(aid, imu_frame, base_frame)
    else:
        row = next(each for each in INPUTS if each.encoder and isinstance(aid, each.message_class))
        topic, message = row.topic, row.encode(aid, base_frame)
    payload = bytes(typestore().serialize_cdr(message, message.__msgtype__))
    return topic, message.__msgtype__, aid.arrival_ns, payload


def encode_fix(fix: Fix, base_frame: str) -> Any:
    diagonal_known, unknown, gps = 2, 0, 1
    return _make(
        FIX,
        _header(fix.stamp_ns, _ANTENNA_FRAME),
        _make("sensor_msgs/msg/NavSatStatus", fix.status, gps),
        fix.latitude,
        fix.longitude,
        fix.altitude,
        np.diag(np.array(fix.variance, float)).ravel(),
        diagonal_known if any(fix.variance) else unknown,
    )


def encode_gnss_velocity(aid: GnssVelocity, base_frame: str) -> Any:
    return _twist(aid.stamp_ns, _ANTENNA_FRAME, aid.velocity)


def encode_wheel_speed(aid: WheelSpeed, base_frame: str) -> Any:
    return _twist(aid.stamp_ns, base_frame, (aid.speed, 0, 0))


def encode_pose(aid: PoseFix, base_frame: str) -> Any:
    point = _make("geometry_msgs/msg/Point", *aid.position)
    turn = _make("geometry_msgs/msg/Quaternion", *aid.orientation)
    covariance = np.diag([*aid.variance[:3], 0.0, 0.0, aid.variance[3]]).ravel()
    pose = _make("geometry_msgs/msg/Pose", point, turn)
    with_covariance = _make("geometry_msgs/msg/PoseWithCovariance", pose, covariance)
    return _make(POSES[0], _header(aid.stamp_ns, _FIXED_FRAME), with_covariance)


def encode_heading(aid: Heading, base_frame: str) -> Any:
    half = aid.yaw / 2
    turn = _make("geometry_msgs/msg/Quaternion", 0.0, 0.0, math.sin(half), math.cos(half))
    covariance = np.diag([0.0, 0.0, aid.variance]).ravel()
    absent = _vector((0, 0, 0)), _ABSENT
    return _make(HEADINGS[0], _header(aid.stamp_ns, base_frame), turn, covariance, *absent, *absent)


def _twist(stamp_ns: int, frame: str, linear: tuple[float, float, float]) -> Any:
    twist = _make("geometry_msgs/msg/Twist", _vector(linear), _vector((0, 0, 0)))
    return _make(TWISTS[0], _header(stamp_ns, frame), twist)


def _transforms(mounting: Mounting, imu_frame: str, base_frame: str) -> Any:
    poses = {}
    if mounting.imu_orientation:
        poses[imu_frame] = mounting.imu_position or (0, 0, 0), mounting.imu_orientation
    if mounting.antenna_position:
        poses[_ANTENNA_FRAME] = mounting.antenna_position, _NO_TURN
    header = _header(mounting.stamp_ns, base_frame)
    links = []
    for child, (shift, turn) in poses.items():
        rotation = _make("geometry_msgs/msg/Quaternion", *turn)
        transform = _make("geometry_msgs/msg/Transform", _vector(shift), rotation)
        links.append(_make("geometry_msgs/msg/TransformStamped", header, child, transform))
    return _make(TF, links)


def _header(stamp_ns: int, frame: str) -> Any:
    stamp = _make("builtin_interfaces/msg/Time", *divmod(stamp_ns, 1_000_000_000))
    return _make("std_msgs/msg/Header", stamp, frame)


def _vector(values: Any) -> Any:
    return _make("geometry_msgs/msg/Vector3", *values)


def _make(msgtype: str, *fields: Any) -> Any:
    return typestore().types[msgtype](*fields)
