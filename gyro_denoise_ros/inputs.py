"""The table of inputs. The nodes, bags, `play`, the command line and the API all read it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from gyro_denoise_ros.messages import decode
from gyro_denoise_ros.samples import Message

IMU = "sensor_msgs/msg/Imu"
FIX = "sensor_msgs/msg/NavSatFix"
ODOMETRY = "nav_msgs/msg/Odometry"
TF = "tf2_msgs/msg/TFMessage"
TWISTS = ("geometry_msgs/msg/TwistStamped", "geometry_msgs/msg/TwistWithCovarianceStamped")
POSES = ("geometry_msgs/msg/PoseStamped", "geometry_msgs/msg/PoseWithCovarianceStamped", ODOMETRY)
HEADINGS = ("geometry_msgs/msg/QuaternionStamped", IMU)


@dataclass(frozen=True)
class Input:
    """One topic that feeds the filter."""

    topic: str
    """The standard relative name."""
    types: tuple[str, ...]
    """The usual one first."""
    decode: Callable[[Any, int], Message]
    """From a message object and its time of arrival."""
    option: str
    """`--OPTION-topic`, and the launch argument and API keyword `OPTION_topic`, choose it."""
    description: str
    switch: str = ""
    """The setting that turns it off, if there is one."""
    withheld: bool = False
    """Whether an outage takes it away."""
    found_by_type: bool = False
    """Whether a bag's only topic of this type is taken, whatever its name."""


INPUTS = (
    Input("gps/fix", (FIX,), decode.decode_fix, "fix", "GNSS fixes", "use_gnss", True, True),
    Input("gps/vel", TWISTS, decode.decode_gnss_velocity, "vel", "GNSS velocity", "use_gnss", True),
    Input("wheel/twist", TWISTS, decode.decode_wheel_speed, "wheel", "wheel speed", "use_wheels"),
    Input(
        "wheel/odom", (ODOMETRY,), decode.decode_wheel_speed, "wheel", "wheel speed", "use_wheels"
    ),
    Input("pose", POSES, decode.decode_pose, "pose", "poses from SLAM or odometry", withheld=True),
    Input("heading", HEADINGS, decode.decode_heading, "heading", "yaw from east", withheld=True),
)
