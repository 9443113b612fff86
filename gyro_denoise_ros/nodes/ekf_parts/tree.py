"""Checks that the ekf node's transforms leave TF one tree."""

from collections.abc import Iterable

from rclpy.serialization import deserialize_message
from tf2_msgs.msg import TFMessage

from gyro_denoise_ros.health import Health
from gyro_denoise_ros.messages.frames import StaticFrames
from gyro_denoise_ros.nodes.common.rivals import Tap
from gyro_denoise_ros.nodes.common.stage import StageNode

_SECOND_ROBOT = "if it is another robot's, give each a frame_prefix"


def check_tree(node: StageNode, frames: StaticFrames, now: Health) -> None:
    """Report any other parent of the frames that the node attaches."""
    settings = node.settings
    if frames.lacks_prefix():
        now.warnings["frame_prefix"] = (
            f"/tf_static has no {settings.base_link_frame}, only frames without the prefix: "
            "give robot_state_publisher the same frame_prefix"
        )
    if not settings.publish_tf:
        return
    remedy = f"turn its transform off, or set publish_tf to false; {_SECOND_ROBOT}"
    remedies = dict.fromkeys((frames.root()[0], settings.base_link_frame), remedy)
    if settings.publish_map_tf:
        remedies[settings.odom_frame] = f"set publish_map_tf to false; {_SECOND_ROBOT}"
    rivals = _rivals(tap, remedies) if (tap := node.taps.get("/tf")) else {}
    for child in (frames.root()[0], settings.odom_frame):
        if parent := frames.parent(child):
            rivals[child] = "/tf_static", parent
    for child, remedy in remedies.items():
        if child in rivals:
            sender, parent = rivals[child]
            node.rivals.add("tf", f"{sender} also publishes {parent} to {child}: {remedy}")
            return


def _rivals(tap: Tap, children: Iterable[str]) -> dict[str, tuple[str, str]]:
    """The sender and the parent, for each of these frames that another node attaches."""
    found = {}
    wanted = {child: child.encode() + b"\0" for child in children}
    for payload, info in tap.foreign():
        if not any(name in payload for name in wanted.values()):
            continue
        for link in deserialize_message(payload, TFMessage).transforms:
            if wanted.pop(child := link.child_frame_id.lstrip("/"), None):
                found[child] = tap.sender(info), link.header.frame_id
    return found
