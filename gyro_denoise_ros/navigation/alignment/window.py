"""The recent past, kept so that it can be fitted as a batch and run again."""

import struct
from collections import deque
from dataclasses import dataclass, field

import numpy as np

from gyro_denoise_ros.navigation.filter.steps import Sighting
from gyro_denoise_ros.samples import Floats, Message

TICKS = 900
TIME, DURATION, GYRO, ACCEL, MOVES = 0, 1, slice(2, 5), slice(5, 8), 8
"""Columns of a tick's summary. The readings are means, as the driver gave them."""
LEAD, REST = 20, 150
"""Ticks that are run again: before the speed is known, and at most of a stop."""
PULLING_AWAY = 0.5
"""m/s: more than a tilt of the body adds up to in a few seconds."""
_ROW = struct.Struct(f"{MOVES + 1}d")


@dataclass(slots=True)
class Interval:
    """All that came in one tick."""

    summary: tuple[float, ...]
    samples: Floats
    messages: list[tuple[Message, float]]
    sightings: list[Sighting]
    row: bytes = field(init=False)
    """The summary, packed: a table is made of these ten times faster."""

    def __post_init__(self) -> None:
        self.row = _ROW.pack(*self.summary)

    def __deepcopy__(self, _: object) -> "Interval":
        return self


def new_window() -> deque[Interval]:
    return deque(maxlen=TICKS)


def summaries(intervals: list[Interval]) -> Floats:
    return np.frombuffer(bytearray().join([each.row for each in intervals])).reshape(-1, MOVES + 1)


def known_speed_from(table: Floats, time: float) -> int:
    """The row at which a filter can start, if the fixes first show the speed at `time`.

    That is in the last stop before then, or else just before then.
    """
    row = int(np.searchsorted(table[:, TIME], time))
    stood = np.flatnonzero(table[:row, MOVES] == 0)
    if not len(stood):
        return max(row - LEAD, 0)
    return max(int(stood[stood > stood[-1] - REST].min()) - LEAD // 2, 0)


def first_push(table: Floats) -> Floats | None:
    """The velocity gathered since a stop, in the sensor's axes, once it shows a direction."""
    stood = np.flatnonzero(table[:, MOVES] == 0)
    if len(stood) < 3:
        return None
    after = table[max(stood[-1] - 3, 0) :]
    push = after[:, DURATION] @ (after[:, ACCEL] - np.median(table[stood, ACCEL], axis=0))
    return push if np.linalg.norm(push) > PULLING_AWAY else None
