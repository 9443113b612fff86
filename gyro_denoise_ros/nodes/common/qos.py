"""Quality of service, for every topic, and the user's `qos_overrides` of it."""

from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSPolicyKind, QoSProfile, ReliabilityPolicy
from rclpy.qos_overriding_options import QoSOverridingOptions

from gyro_denoise_ros.errors import InputError

DEPTH = 4000
"""Outlasts a stall of four seconds at 1000 Hz."""
INPUT = QoSProfile(depth=DEPTH, reliability=ReliabilityPolicy.BEST_EFFORT)
RELIABLE_INPUT = QoSProfile(depth=DEPTH)
OUTPUT = QoSProfile(depth=DEPTH)
COMMAND = QoSProfile(depth=10)
LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
NEWEST = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)

_POLICIES = (
    "depth",
    "history",
    "reliability",
    "durability",
    "deadline",
    "lifespan",
    "liveliness",
    "liveliness_lease_duration",
)


def publisher(node: Node, kind: Any, topic: str, profile: QoSProfile) -> Any:
    return _create(node, partial(node.create_publisher, kind, topic), topic, "publisher", profile)


def subscribe(
    node: Node,
    kind: Any,
    topic: str,
    callback: Callable[..., None],
    profile: QoSProfile,
    raw: bool = False,
) -> Any:
    create = partial(node.create_subscription, kind, topic, callback, raw=raw)
    return _create(node, create, topic, "subscription", profile)


def overrides(node: Node, topic: str, end: str) -> dict[str, object]:
    """The user's values by policy, for the `end` "publisher" or "subscription"."""
    given = node.get_parameters_by_prefix(f"qos_overrides.{node.resolve_topic_name(topic)}.{end}")
    return {policy: parameter.value for policy, parameter in given.items()}


def check_override_names(node: Node) -> None:
    """A name of another form would be ignored. The topic may be another node's."""
    for name in node.get_parameters_by_prefix("qos_overrides"):
        topic, end, policy = f"..{name}".split(".")[-3:]
        if topic[:1] != "/" or end not in ("publisher", "subscription") or policy not in _POLICIES:
            raise InputError(
                f"qos_overrides.{name} must be qos_overrides./FULL/TOPIC.publisher.POLICY or "
                f".subscription.POLICY, where POLICY is {', '.join(_POLICIES)}"
            )


def _create(
    node: Node, create: Callable[..., Any], topic: str, end: str, profile: QoSProfile
) -> Any:
    if not (given := overrides(node, topic, end)):
        return create(profile)
    options = QoSOverridingOptions([QoSPolicyKind[policy.upper()] for policy in given])
    try:
        return create(copy(profile), qos_overriding_options=options)  # rclpy changes the profile.
    except (AssertionError, AttributeError, RuntimeError, TypeError, ValueError) as error:
        name = node.resolve_topic_name(topic)
        raise InputError(f"the qos_overrides of {name} are not valid: {given}") from error
