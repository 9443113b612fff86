"""Which of a bag's topics feed the pipeline."""

from collections.abc import Collection
from itertools import islice

from gyro_denoise_ros.inputs import FIX, IMU, INPUTS, TF, TOPIC_KEYWORDS, TWISTS, Input
from gyro_denoise_ros.recordings.formats.conversions import VECTOR
from gyro_denoise_ros.recordings.storage import Bag
from gyro_denoise_ros.settings import Settings

__all__ = ["FIX", "IMU", "TF", "TWIST", "input_topics", "named_topic", "switched_on"]
TWIST = TWISTS[0]


def input_topics(bag: Bag, *chosen: str | None, aids: bool = True) -> dict[str, str]:
    """The bag's topic for each input that it has, by the input's standard name.

    `chosen` is in the order of `TOPIC_KEYWORDS`.
    """
    asked = dict(zip(TOPIC_KEYWORDS, chosen, strict=False))
    imu = _imu_topic(bag, asked)
    found: dict[str, str | None] = {"imu/data_raw": imu}
    if aids:
        found |= {each.topic: _aid_topic(bag, each, asked, imu) for each in INPUTS}
        found["tf_static"] = _standard("tf_static", _of_type(bag, [TF]), imu)
    return {name: topic for name, topic in found.items() if topic}


def switched_on(topics: dict[str, str], settings: Settings) -> dict[str, str]:
    """`input_topics`, less those that the settings turn off."""
    off = {each.topic for each in INPUTS if not each.is_on(settings)}
    return {name: topic for name, topic in topics.items() if name not in off}


def named_topic(bag: Bag, name: str, types: Collection[str]) -> str:
    """The topic that the user asked for, with or without its leading slash."""
    for topic in _of_type(bag, types, derived=True):
        if topic.lstrip("/") == name.lstrip("/"):
            return topic
    kinds = " or ".join(msgtype.split("/")[-1] for msgtype in types)
    raise bag.refusal(f"there are no {kinds} messages on {name}")


def _imu_topic(bag: Bag, asked: dict[str, str | None]) -> str:
    """Imu messages that an aid takes, as `heading` does, count only if there are no others."""
    if name := asked.get("imu_topic"):
        if "+" in name:
            return bag.join_imu(*[named_topic(bag, n, [IMU, VECTOR]) for n in name.split("+", 1)])
        return named_topic(bag, name, [IMU])
    names = [*filter(None, asked.values()), *[each.topic for each in INPUTS]]
    endings = tuple(f"/{name.lstrip('/')}" for name in names)
    every = _of_type(bag, [IMU])
    if not every:
        raise bag.refusal("there are no Imu messages")
    free = [topic for topic in every if not f"/{topic}".endswith(endings)]
    found = _standard("imu/data_raw", every) or _joined_halves(bag, free)
    return found or _one_of(bag, free or every, "imu/data_raw", "imu")


def _joined_halves(bag: Bag, topics: list[str]) -> str | None:
    """Two Imu topics as one, if one has only a gyro and the other only acceleration."""
    if len(topics) != 2:
        return None

    def has(topic: str, field: str) -> bool:
        sent = (bag.deserialize(topic, cdr) for *_, cdr in islice(bag.messages([topic]), 20))
        return any(
            getattr(message, f"{field}_covariance")[0] != -1
            and any(getattr(getattr(message, field), axis) for axis in "xyz")
            for message in filter(None, sent)
        )

    gyro, accel = sorted(topics, key=lambda topic: has(topic, "linear_acceleration"))
    whole = has(gyro, "linear_acceleration") or has(accel, "angular_velocity")
    return None if whole else bag.join_imu(gyro, accel)


def _aid_topic(bag: Bag, aid: Input, asked: dict[str, str | None], imu: str) -> str | None:
    """A twist can be a command and a pose the ground truth, so most are taken only by name."""
    if name := asked.get(f"{aid.option}_topic"):
        types = [kind for each in INPUTS if each.option == aid.option for kind in each.types]
        topic = named_topic(bag, name, types)
        return topic if bag.topics[topic].msgtype in aid.types else None
    candidates = _of_type(bag, aid.types)
    if aid.found_by_type and candidates:
        return _one_of(bag, candidates, aid.topic, aid.option)
    # One word is too common a name to be taken from any namespace, as from /ground_truth/pose.
    return _standard(aid.topic, candidates, imu, anywhere="/" in aid.topic)


def _one_of(bag: Bag, candidates: list[str], standard: str, option: str) -> str:
    if topic := candidates[0] if len(candidates) == 1 else _standard(standard, candidates):
        return topic
    raise bag.refusal(f"choose one of {' and '.join(candidates)} with --{option}-topic")


def _of_type(bag: Bag, types: Collection[str], *, derived: bool = False) -> list[str]:
    """Drivers often publish the standard type beside their own, which then counts only by name."""
    found = [topic for topic in bag.topics.values() if topic.msgtype in types and topic.count]
    plain = [topic for topic in found if derived or not topic.derived]
    return [topic.name for topic in plain or found]


def _standard(
    name: str, candidates: list[str], beside: str = "", *, anywhere: bool = True
) -> str | None:
    """The topic of that name: in the namespace of the IMU `beside`, at the root, or in only one."""
    spaces = {
        f"/{topic.lstrip('/')}".removesuffix(f"/{name}"): topic
        for topic in candidates
        if f"/{topic}".endswith(f"/{name}")
    }
    near = [space for space in spaces if f"/{beside.lstrip('/')}".startswith(f"{space}/")]
    if near:
        return spaces[max(near, key=len)]
    return next(iter(spaces.values())) if anywhere and len(spaces) == 1 else None
