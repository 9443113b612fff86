"""A recording as the messages that its drivers would have sent: the reverse of `bag`."""

import heapq
from collections.abc import Iterator
from operator import itemgetter
from typing import Any

import numpy as np

from gyro_denoise_ros.recordings.bag import Recording
from gyro_denoise_ros.recordings.storage import typestore
from gyro_denoise_ros.recordings.topics import FIX, IMU, TF, TWIST
from gyro_denoise_ros.samples import Aid, Fix, GnssVelocity, Mounting, RawImu, WheelSpeed

Sent = tuple[str, str, int, bytes]
"""The relative topic, its type, the arrival time and the CDR bytes."""

_BASE_FRAME, _ANTENNA_FRAME = "base_link", "gps_link"
_NO_TURN = (0.0, 0.0, 0.0, 1.0)


def input_messages(recording: Recording) -> Iterator[Sent]:
    """In order of arrival, with an aid ahead of a sample that arrived at the same instant."""
    aids = (_aid(aid, recording.imu_frame) for aid in recording.aids)
    return heapq.merge(aids, _imus(recording.imu, recording.imu_frame), key=itemgetter(2))


def _imus(imu: RawImu, frame: str) -> Iterator[Sent]:
    for row, stamp in enumerate(imu.stamp_ns.tolist()):
        message = _make(
            IMU,
            _header(stamp, frame),
            _make("geometry_msgs/msg/Quaternion", *_NO_TURN),
            np.diag([-1.0, 0, 0]).ravel(),
            _vector(imu.gyro[row]),
            np.diag(imu.gyro_variance[row]).ravel(),
            _vector(imu.accel[row]),
            np.diag(imu.accel_variance[row]).ravel(),
        )
        payload = bytes(typestore().serialize_cdr(message, IMU))
        yield "imu/data_raw", IMU, int(imu.arrival_ns[row]), payload


def _aid(aid: Aid, imu_frame: str) -> Sent:
    match aid:
        case Fix():
            topic, message = "gps/fix", _fix(aid)
        case GnssVelocity():
            topic, message = "gps/vel", _twist(aid.stamp_ns, _ANTENNA_FRAME, aid.velocity)
        case WheelSpeed():
            topic, message = "wheel/twist", _twist(aid.stamp_ns, _BASE_FRAME, (aid.speed, 0, 0))
        case Mounting():
            topic, message = "tf_static", _transforms(aid, imu_frame)
    payload = bytes(typestore().serialize_cdr(message, message.__msgtype__))
    return topic, message.__msgtype__, aid.arrival_ns, payload


def _fix(fix: Fix) -> Any:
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


def _twist(stamp_ns: int, frame: str, linear: tuple[float, float, float]) -> Any:
    twist = _make("geometry_msgs/msg/Twist", _vector(linear), _vector((0, 0, 0)))
    return _make(TWIST, _header(stamp_ns, frame), twist)


def _transforms(mounting: Mounting, imu_frame: str) -> Any:
    poses = {}
    if mounting.imu_orientation:
        poses[imu_frame] = mounting.imu_position or (0, 0, 0), mounting.imu_orientation
    if mounting.antenna_position:
        poses[_ANTENNA_FRAME] = mounting.antenna_position, _NO_TURN
    header = _header(mounting.stamp_ns, _BASE_FRAME)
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
