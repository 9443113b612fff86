"""Which of a bag's topics feed the pipeline."""

from collections.abc import Collection

from gyro_denoise_ros.recordings.storage import Bag

IMU = "sensor_msgs/msg/Imu"
FIX = "sensor_msgs/msg/NavSatFix"
TWIST = "geometry_msgs/msg/TwistStamped"
ODOMETRY = "nav_msgs/msg/Odometry"
TF = "tf2_msgs/msg/TFMessage"
_TWISTS = (TWIST, "geometry_msgs/msg/TwistWithCovarianceStamped")

_BY_NAME_ONLY = {
    "gps/vel": _TWISTS,
    "wheel/twist": _TWISTS,
    "wheel/odom": (ODOMETRY,),
    "tf_static": (TF,),
}


def input_topics(
    bag: Bag,
    imu_topic: str | None = None,
    fix_topic: str | None = None,
    vel_topic: str | None = None,
    wheel_topic: str | None = None,
    *,
    aids: bool = True,
) -> dict[str, str]:
    """The bag's topic for each input that it has, by the input's standard name.

    A twist can be a command or either speed, so one is taken only if it is named as such.
    """
    imu = _choose(bag, "imu/data_raw", IMU, imu_topic, "--imu-topic")
    if imu is None:
        raise bag.refusal("there are no Imu messages")
    chosen: dict[str, str | None] = {"imu/data_raw": imu}
    if aids:
        chosen["gps/fix"] = _choose(bag, "gps/fix", FIX, fix_topic, "--fix-topic")
        for name, types in _BY_NAME_ONLY.items():
            chosen[name] = _standard(name, _of_type(bag, types), beside=imu)
        if vel_topic:
            chosen["gps/vel"] = named_topic(bag, vel_topic, _TWISTS)
        if wheel_topic:
            chosen["wheel/twist"] = chosen["wheel/odom"] = None
            topic = named_topic(bag, wheel_topic, (*_TWISTS, ODOMETRY))
            chosen["wheel/odom" if bag.topics[topic].msgtype == ODOMETRY else "wheel/twist"] = topic
    return {name: topic for name, topic in chosen.items() if topic}


def named_topic(bag: Bag, name: str, types: Collection[str]) -> str:
    """The topic that the user asked for, with or without its leading slash."""
    for topic in _of_type(bag, types):
        if topic.lstrip("/") == name.lstrip("/"):
            return topic
    kinds = " or ".join(msgtype.split("/")[-1] for msgtype in types)
    raise bag.refusal(f"there are no {kinds} messages on {name}")


def _choose(bag: Bag, standard: str, msgtype: str, asked: str | None, option: str) -> str | None:
    if asked:
        return named_topic(bag, asked, [msgtype])
    candidates = _of_type(bag, [msgtype])
    if len(candidates) < 2:
        return next(iter(candidates), None)
    if topic := _standard(standard, candidates):
        return topic
    raise bag.refusal(f"choose one of {' and '.join(candidates)} with {option}")


def _of_type(bag: Bag, types: Collection[str]) -> list[str]:
    return [topic.name for topic in bag.topics.values() if topic.msgtype in types and topic.count]


def _standard(name: str, candidates: list[str], beside: str = "") -> str | None:
    """The topic of that name: in the namespace of the IMU `beside`, at the root, or in only one."""
    spaces = {
        f"/{topic.lstrip('/')}".removesuffix(f"/{name}"): topic
        for topic in candidates
        if f"/{topic}".endswith(f"/{name}")
    }
    near = [space for space in spaces if f"/{beside.lstrip('/')}".startswith(f"{space}/")]
    if near:
        return spaces[max(near, key=len)]
    return next(iter(spaces.values())) if len(spaces) == 1 else None
