"""When a message reached this process, whichever middleware and executor bring it."""

import math
import time
from collections.abc import Callable, Mapping
from functools import update_wrapper
from typing import Any

from rclpy.utilities import get_rmw_implementation_identifier

Info = Mapping[str, Any]
"""What rclpy tells of a message."""

QUEUED_NS = 3_000_000
"""A message that has waited this long probably has others behind it."""
WINDOW_NS = 10_000_000_000


def with_info(take: Callable[[Any, Info], object]) -> Callable[..., None]:
    """A subscription's callback that is given the message and its info."""

    def callback(*given: Any) -> None:
        # Some executors pass the two as one pair.
        take(*(given if len(given) == 2 else given[0]))

    vars(callback)["wants_info"] = True
    # rclpy gives the info to a callback whose signature has two arguments.
    return update_wrapper(callback, take)


def middleware_times_receipt() -> bool:
    """Cyclone DDS gives the time at which a message left the queue, or zero."""
    return "cyclonedds" not in get_rmw_implementation_identifier()


class Receipts:
    """The times at which one topic's messages arrived, on the system clock.

    Where the middleware does not tell, it is the time of sending plus the shortest recent delay,
    which includes the offset of the sender's clock.
    """

    def __init__(self) -> None:
        self._told = middleware_times_receipt()
        self._shortest: float = math.inf
        self._shortest_before: float = math.inf
        self._window_end = 0

    def received_ns(self, info: Info) -> int:
        if self._told and (received := info["received_timestamp"]):
            return received
        return self.estimate(info["source_timestamp"], time.time_ns())

    def estimate(self, sent: int, now: int) -> int:
        if now > self._window_end:
            self._shortest_before, self._shortest = self._shortest, math.inf
            self._window_end = now + WINDOW_NS
        self._shortest = min(self._shortest, now - sent)
        return sent + int(min(self._shortest, self._shortest_before))
