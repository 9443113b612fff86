"""The stages' outputs as serialised ROS messages, for the nodes to publish and bags to store.

A message object costs more to fill than a sample costs to filter, so the CDR is laid out here.
"""

import math
import struct
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache

from gyro_denoise_ros.messages.frames import Root
from gyro_denoise_ros.samples import Imu, Poses, Speeds
from gyro_denoise_ros.settings import Settings

IMU_TYPES = {"imu/data_denoised": "sensor_msgs/msg/Imu"}
SPEED_TYPES = {
    "speednet/speed": "std_msgs/msg/Float32",
    "speednet/yaw_rate": "std_msgs/msg/Float32",
    "speednet/stationary": "std_msgs/msg/Bool",
    "speednet/twist": "geometry_msgs/msg/TwistWithCovarianceStamped",
}
POSE_TYPES = {
    "odom": "nav_msgs/msg/Odometry",
    "odometry/global": "nav_msgs/msg/Odometry",
    "gps/filtered": "sensor_msgs/msg/NavSatFix",
    "imu/filtered": "sensor_msgs/msg/Imu",
    "/tf": "tf2_msgs/msg/TFMessage",
}
TYPES = IMU_TYPES | SPEED_TYPES | POSE_TYPES

STOP_PROBABILITY = 0.7
LEAST_YAW_RATE_VARIANCE = 0.01**2
SWING_TICKS = 10
UNMEASURED_VARIANCE = 1e6

Encoded = tuple[str, int, bytes]
"""Topic, stamp in nanoseconds, CDR."""

_LITTLE_ENDIAN = b"\0\1\0\0"
_VECTOR_AND_DIAGONAL = struct.Struct("<4d24xd24xd")
_ORIENTATION = struct.Struct("<13d")
_FILTERED = struct.Struct("<5d24xd24xd" + "4d24xd24xd" * 2)
_NO_ORIENTATION = _ORIENTATION.pack(0, 0, 0, 1, -1, *[0] * 8)
_IMU_BODY = 37 * 8
_TWIST = struct.Struct("<d32xd" + "d48x" * 5 + "d")
_STATUS_FIX, _COVARIANCE_KNOWN = 0, 3


class Encoder:
    """Writes the messages of the `wanted` topics, with the frames that the settings name."""

    def __init__(
        self,
        settings: Settings,
        imu_frame: str = "",
        wanted: Callable[[str], bool] = TYPES.__contains__,
    ) -> None:
        self.imu_frame = imu_frame
        self.antenna_frame = settings.base_link_frame
        self.root: Root = settings.base_link_frame, None
        """The frame that `/tf` attaches to odom."""
        self._settings, self._wanted = settings, wanted
        self._yaw_rate = self._swing = 0.0

    def imu(self, imu: Imu, originals: Mapping[int, bytes] | None = None) -> Iterator[Encoded]:
        """`originals` are the driver's messages by arrival time: their orientation is passed on."""
        frames = _strings(8, self.imu_frame)
        columns = (imu.gyro, imu.gyro_variance, imu.accel, imu.accel_variance)
        for stamp, arrival, gyro, gyro_variance, accel, accel_variance in zip(
            *[column.tolist() for column in (imu.stamp_ns, imu.arrival_ns, *columns)], strict=True
        ):
            orientation = _orientation(originals.get(arrival) if originals else None)
            body = _measured(gyro, gyro_variance) + _measured(accel, accel_variance)
            yield "imu/data_denoised", stamp, _start(stamp) + frames + orientation + body

    def speeds(self, speeds: Speeds) -> Iterator[Encoded]:
        """The twist gives signed speed and yaw rate; its other axes are marked as unmeasured.

        The yaw rate is off by about as much as it has lately been changing from tick to tick.
        """
        frames = _strings(8, self._settings.base_link_frame)
        columns = (speeds.speed, speeds.speed_variance, speeds.yaw_rate, speeds.stop_probability)
        for stamp, speed, variance, yaw_rate, stop in zip(
            speeds.stamp_ns.tolist(), *[column.tolist() for column in columns], strict=True
        ):
            if not math.isfinite(speed + variance + yaw_rate):
                continue
            self._swing += ((yaw_rate - self._yaw_rate) ** 2 - self._swing) / SWING_TICKS
            self._yaw_rate, yaw_variance = yaw_rate, LEAST_YAW_RATE_VARIANCE + self._swing
            twist = _TWIST.pack(speed, yaw_rate, variance, *[UNMEASURED_VARIANCE] * 4, yaw_variance)
            for topic, data in (
                ("speednet/twist", _start(stamp) + frames + twist),
                ("speednet/speed", struct.pack("<4sf", _LITTLE_ENDIAN, abs(speed))),
                ("speednet/yaw_rate", struct.pack("<4sf", _LITTLE_ENDIAN, yaw_rate)),
                (
                    "speednet/stationary",
                    struct.pack("<4s?3x", _LITTLE_ENDIAN, stop > STOP_PROBABILITY),
                ),
            ):
                if self._wanted(topic):
                    yield topic, stamp, data

    def poses(self, poses: Poses) -> Iterator[Encoded]:
        """`gps/filtered` is left out until the track is georeferenced. Its altitude may be NaN."""
        settings, wanted = self._settings, self._wanted
        odom_frames = _strings(8, settings.odom_frame, settings.base_link_frame)
        map_frames = _strings(8, settings.map_frame, settings.base_link_frame)
        for row, stamp in enumerate(poses.stamp_ns.tolist()):
            odom = poses.odom_position[row].tolist() + poses.odom_orientation[row].tolist()
            world = poses.map_position[row].tolist() + poses.map_orientation[row].tolist()
            if not math.isfinite(sum(odom) + sum(world)):
                continue
            start = _start(stamp)
            twist = poses.twist[row].tobytes() + poses.twist_covariance[row].tobytes()
            if wanted("odom"):
                local = struct.pack("<7d", *odom) + poses.odom_covariance[row].tobytes()
                yield "odom", stamp, start + odom_frames + local + twist
            if settings.publish_tf and wanted("/tf"):
                yield "/tf", stamp, self._transforms(stamp, odom, world)
            if wanted("odometry/global"):
                pose = struct.pack("<7d", *world) + poses.map_covariance[row].tobytes()
                yield "odometry/global", stamp, start + map_frames + pose + twist
            if wanted("imu/filtered"):
                imu, variance = poses.imu[row].tolist(), poses.imu_variance[row].tolist()
                body = _FILTERED.pack(
                    *imu[:4], *variance[:3], *imu[4:7], *variance[3:6], *imu[7:], *variance[6:]
                )
                yield "imu/filtered", stamp, start + _strings(8, self.imu_frame) + body
            if wanted("gps/filtered") and math.isfinite(sum(poses.geodetic[row, :2].tolist())):
                fix = poses.geodetic[row].tobytes() + poses.geodetic_covariance[row].tobytes()
                known = struct.pack("<B3x", _COVARIANCE_KNOWN)
                yield "gps/filtered", stamp, start + _fix_head(self.antenna_frame) + fix + known

    def _transforms(self, stamp: int, odom: list[float], world: list[float]) -> bytes:
        """odom to the robot's root, and the map to odom that carries it onto the pose in map."""
        settings, (root, base_in_root) = self._settings, self.root
        data = (
            _LITTLE_ENDIAN
            + struct.pack("<I", 1 + settings.publish_map_tf)
            + _start(stamp)[4:]
            + _strings(12, settings.odom_frame, root)
            + struct.pack("<7d", *(_parent_pose(odom, base_in_root) if base_in_root else odom))
        )
        if not settings.publish_map_tf:
            return data
        return (
            data
            + _start(stamp + round(settings.transform_time_offset * 1e9))[4:]
            + _strings(8, settings.map_frame, settings.odom_frame)
            + struct.pack("<7d", *_parent_pose(world, odom))
        )


def _parent_pose(pose: list[float], local: list[float]) -> list[float]:
    """The pose of a frame in which a body at `pose` has the pose `local`."""
    turn = _times_inverse(pose[3:], local[3:])
    x, y, z, _ = _times_inverse(_times_inverse(turn, [-local[0], -local[1], -local[2], 0.0]), turn)
    return [pose[0] - x, pose[1] - y, pose[2] - z, *turn]


def _times_inverse(left: list[float], right: list[float]) -> list[float]:
    """A quaternion times another's conjugate. For one pose, NumPy is several times slower."""
    (ax, ay, az, aw), (bx, by, bz, bw) = left, right
    return [
        ax * bw - aw * bx - ay * bz + az * by,
        ay * bw - aw * by - az * bx + ax * bz,
        az * bw - aw * bz - ax * by + ay * bx,
        aw * bw + ax * bx + ay * by + az * bz,
    ]


def _start(stamp_ns: int) -> bytes:
    return struct.pack("<4siI", _LITTLE_ENDIAN, *divmod(stamp_ns, 1_000_000_000))


def _orientation(message: bytes | None) -> bytes:
    """The quaternion and covariance of a serialised Imu, if they are finite."""
    if message and message.startswith(_LITTLE_ENDIAN[:2]):
        start = 4 + (len(message) - 4) // 8 * 8 - _IMU_BODY
        if math.isfinite(sum(_ORIENTATION.unpack_from(message, start))):
            return message[start : start + _ORIENTATION.size]
    return _NO_ORIENTATION


def _measured(vector: list[float], variance: list[float]) -> bytes:
    """A vector and its covariance matrix, where all zeros stand for an unknown one."""
    if not math.isfinite(sum(variance)):
        variance = [0.0, 0.0, 0.0]
    return _VECTOR_AND_DIAGONAL.pack(*vector, *variance)


@lru_cache(maxsize=32)
def _strings(offset: int, *texts: str) -> bytes:
    """Strings that start `offset` bytes into a message, padded for the double that follows."""
    data = b"".join(_string(text, 4) for text in texts)
    return data + bytes(-(offset + len(data)) % 8)


@lru_cache(maxsize=4)
def _fix_head(frame: str) -> bytes:
    """A NavSatFix from its frame to its latitude."""
    data = _string(frame, 1) + struct.pack("<b", _STATUS_FIX)
    data += bytes(len(data) % 2) + struct.pack("<H", 0)
    return data + bytes(-len(data) % 8)


def _string(text: str, alignment: int) -> bytes:
    data = text.encode() + b"\0"
    return struct.pack("<I", len(data)) + data + bytes(-len(data) % alignment)
