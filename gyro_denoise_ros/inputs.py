"""The table of inputs. The nodes, bags, `play`, the command line and the API all read it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, get_type_hints

from gyro_denoise_ros.settings import Settings

if TYPE_CHECKING:
    from gyro_denoise_ros.samples import Message

IMU = "sensor_msgs/msg/Imu"
FIX = "sensor_msgs/msg/NavSatFix"
ODOMETRY = "nav_msgs/msg/Odometry"
TF = "tf2_msgs/msg/TFMessage"
TWISTS = ("geometry_msgs/msg/TwistStamped", "geometry_msgs/msg/TwistWithCovarianceStamped")
POSES = ("geometry_msgs/msg/PoseWithCovarianceStamped", "geometry_msgs/msg/PoseStamped", ODOMETRY)
HEADINGS = (IMU, "geometry_msgs/msg/QuaternionStamped")


@dataclass(frozen=True)
class Input:
    """One topic that feeds the filter. Functions are named, so that `--help` need not load them."""

    topic: str
    """The standard relative name."""
    types: tuple[str, ...]
    """The first is the one that is written and played."""
    option: str
    """`--OPTION-topic`, and the launch argument and API keyword `OPTION_topic`, choose it."""
    description: str
    decoder: str
    """`module:function` in this package, as is `encoder`."""
    encoder: str = ""
    """Empty if its messages are played on another row's topic."""
    switch: str = ""
    """The setting that turns it off, if there is one."""
    withheld: bool = False
    """Whether an outage takes it away."""
    found_by_type: bool = False
    """Whether a bag's only topic of this type is taken, whatever its name."""

    @cached_property
    def decode(self) -> Callable[[Any, int], "Message"]:
        """From a message object and its time of arrival."""
        return resolve_name(f"{__package__}.{self.decoder}")

    @cached_property
    def encode(self) -> Callable[[Any, str], Any]:
        """The reverse, given the name of `base_link`."""
        return resolve_name(f"{__package__}.{self.encoder}")

    @cached_property
    def message_class(self) -> type["Message"]:
        """What `decode` gives."""
        return get_type_hints(self.decode)["return"]

    def is_on(self, settings: Settings) -> bool:
        """Whether these settings let the filter have it."""
        return not self.switch or getattr(settings, self.switch)


INPUTS = (
    Input(
        "gps/fix",
        (FIX,),
        "fix",
        "GNSS fixes",
        "messages.decode:decode_fix",
        "recordings.inputs:encode_fix",
        switch="use_gnss",
        withheld=True,
        found_by_type=True,
    ),
    Input(
        "gps/vel",
        TWISTS,
        "vel",
        "GNSS velocity",
        "messages.decode:decode_gnss_velocity",
        "recordings.inputs:encode_gnss_velocity",
        switch="use_gnss",
        withheld=True,
    ),
    Input(
        "wheel/twist",
        TWISTS,
        "wheel",
        "wheel speed",
        "messages.decode:decode_wheel_speed",
        "recordings.inputs:encode_wheel_speed",
        switch="use_wheels",
    ),
    Input(
        "wheel/odom",
        (ODOMETRY,),
        "wheel",
        "wheel speed",
        "messages.decode:decode_wheel_speed",
        switch="use_wheels",
    ),
    Input(
        "pose",
        POSES,
        "pose",
        "poses from SLAM or odometry",
        "messages.decode:decode_pose",
        "recordings.inputs:encode_pose",
        withheld=True,
    ),
    Input(
        "heading",
        HEADINGS,
        "heading",
        "yaw from east",
        "messages.decode:decode_heading",
        "recordings.inputs:encode_heading",
        withheld=True,
    ),
)

TOPIC_KEYWORDS = ("imu_topic", *dict.fromkeys(f"{each.option}_topic" for each in INPUTS))
"""Wherever the user's choice of topics is a sequence, this is its order. None is the default."""


def topics_in_order(keywords: Mapping[str, str | None]) -> tuple[str | None, ...]:
    """From keyword arguments such as `pose_topic`."""
    if unknown := keywords.keys() - set(TOPIC_KEYWORDS):
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    return tuple(map(keywords.get, TOPIC_KEYWORDS))
