"""Sensor subscriptions, which take the type and the reliability of their publishers."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter
from typing import Any

from rclpy.node import Node
from rclpy.qos import ReliabilityPolicy

from gyro_denoise_ros.nodes.common import qos
from gyro_denoise_ros.nodes.common.process import message_type, queued
from gyro_denoise_ros.nodes.common.receipt import QUEUED_NS, Info, Receipts, with_info

MATCH_PERIOD = 0.5
"""Seconds between checks of the publishers."""
SETTLING = 2
"""Checks for which a new reliable subscription is given to find its publishers."""
PASSES = 5
"""Over the queues, since one that was emptied early may fill while a later one is read."""

Take = Callable[[Any, int], object]
"""Given a message, and when it was received."""
Delivery = tuple[int, Take, Any]


class Inbox:
    """All the sensor subscriptions of a process."""

    def __init__(self) -> None:
        self.subscribers: list[Subscriber] = []
        self.longest_wait_ns = math.inf
        """A message that has waited longer starts a `catch_up`."""

    def keep_order(self, *, simulated: bool) -> None:
        """For an executor that serves the topics by turns, so that a slow one overtakes the IMU.

        Simulated time may run so fast that even the shortest wait matters.
        """
        self.longest_wait_ns = -math.inf if simulated else QUEUED_NS

    def match_publishers(self) -> None:
        for subscriber in self.subscribers:
            subscriber.match_publishers()

    def catch_up(self, first: Delivery) -> None:
        """Deliver this message and all that are queued, in the order of their arrival."""
        deliveries = [first]
        for _ in range(PASSES):
            if not (more := [item for each in self.subscribers for item in each.deliveries()]):
                break
            deliveries += more
        for received, take, message in sorted(deliveries, key=itemgetter(0)):
            take(message, received)


class Subscriber:
    """Best effort connects to any publisher, but loses messages while the computer is busy.

    So it turns reliable while all publishers are. The best-effort subscription serves until the
    reliable one is in step with it, so that the change neither loses nor repeats a message.
    """

    def __init__(
        self,
        node: Node,
        inbox: Inbox,
        topic: str,
        types: Sequence[str],
        take: Take,
        *,
        raw: bool = False,
    ) -> None:
        self._node, self._inbox, self._topic = node, inbox, topic
        self._types, self._take, self._raw = types, take, raw
        self.kind = types[0]
        self.wrong_type = ""
        """Why the topic is of no use, or nothing."""
        self._receipts = Receipts()
        self._fixed = "reliability" in qos.overrides(node, topic, "subscription")
        self._reliable = self._overlapping = False
        self._seen: set[int] = set()
        """When the messages were sent that came best effort during the overlap."""
        self._newest_reliable = self._matches = 0
        self._subscriptions: dict[bool, Any] = {}
        """By whether it is reliable."""
        inbox.subscribers.append(self)
        self.match_publishers()

    def match_publishers(self) -> None:
        offers = self._node.get_publishers_info_by_topic(self._topic)
        if not self._match_type([offer.topic_type for offer in offers]):
            return
        policies = {
            offer.qos_profile.reliability for offer in offers if offer.topic_type == self.kind
        }
        if policies and not self._fixed:
            reliable = policies == {ReliabilityPolicy.RELIABLE}
            if reliable != self._reliable:
                self._overlapping = reliable and bool(self._subscriptions)
                self._reliable, self._seen, self._matches = reliable, set(), 0
        self._matches += 1
        if self._matches > SETTLING and not self._seen:
            self._overlapping = False
        if self._reliable not in self._subscriptions:
            self._subscribe(self._reliable)
        if not self._overlapping:
            self._unsubscribe(not self._reliable)

    def deliveries(self) -> Iterator[Delivery]:
        """Takes what is queued."""
        for reliable, subscription in self._subscriptions.items():
            for message, info in queued(subscription):
                if self._is_new(reliable, info):
                    yield self._receipts.received_ns(info), self._take, message

    def _match_type(self, offered: list[str]) -> bool:
        """False while the subscription must wait to be made again in another type."""
        usable = [kind for kind in offered if kind in self._types]
        self.wrong_type = ""
        if offered and not usable:
            given, *wanted = (kind.rpartition("/")[2] for kind in (offered[0], *self._types))
            self.wrong_type = (
                f"{self._node.resolve_topic_name(self._topic)} is a {given}, "
                f"but must be a {' or '.join(wanted)}: remap it"
            )
        elif usable and self.kind not in usable:
            self.kind = usable[0]
            if self._subscriptions:
                # Fast DDS refuses the new type until the executor lets go: by the next check.
                for reliable in (False, True):
                    self._unsubscribe(reliable)
                self._overlapping = False
                return False
        return True

    def _subscribe(self, reliable: bool) -> None:
        kind = self.kind

        def on_message(message: Any, info: Info) -> None:
            if kind != self.kind or not self._is_new(reliable, info):
                return
            received = self._receipts.received_ns(info)
            if time.time_ns() - received > self._inbox.longest_wait_ns:
                self._inbox.catch_up((received, self._take, message))
            else:
                self._take(message, received)

        profile = qos.RELIABLE_INPUT if reliable else qos.INPUT
        self._subscriptions[reliable] = qos.subscribe(
            self._node, message_type(kind), self._topic, with_info(on_message), profile, self._raw
        )

    def _unsubscribe(self, reliable: bool) -> None:
        if subscription := self._subscriptions.pop(reliable, None):
            self._node.destroy_subscription(subscription)

    def _is_new(self, reliable: bool, info: Info) -> bool:
        sent = info["source_timestamp"]
        if not self._overlapping:
            return reliable == self._reliable and sent not in self._seen
        if reliable:
            self._newest_reliable = sent
        else:
            self._seen.add(sent)
        self._overlapping = self._matches <= SETTLING or self._newest_reliable not in self._seen
        return not reliable
