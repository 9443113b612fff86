"""Puts what separate nodes publish back in step, and goes on without a node that falls silent."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from gyro_denoise_ros.samples import Batch, Flags, Imu, Speeds

KEPT_ROWS = 600

B = TypeVar("B", bound=Batch)


class Raw(NamedTuple):
    """One sample of `imu/data_raw` that has passed the intake."""

    stamp_ns: int
    received_ns: int
    imu: Imu


@dataclass
class Bypass:
    """Chooses the denoised sample or, while the denoiser is silent, the raw one: never both.

    Raw samples wait here until their denoised twins come, so none is lost at the change.
    """

    patience_ns: int
    in_use: bool = False
    _waiting: deque[Raw] = field(default_factory=deque)
    _used: range = range(0)
    _newest_denoised: int | None = None

    def raw(self, sample: Raw) -> list[Raw]:
        """The raw samples to use now."""
        if not self.in_use and sample.stamp_ns == self._newest_denoised:  # Its twin overtook it.
            return []
        self._waiting.append(sample)
        self.in_use |= sample.received_ns - self._waiting[0].received_ns > self.patience_ns
        if not self.in_use:
            return []
        first = self._used.start if self._used else self._waiting[0].stamp_ns
        self._used = range(first, sample.stamp_ns + 1)
        due = list(self._waiting)
        self._waiting.clear()
        return due

    def admits(self, stamp: int) -> bool:
        """Whether to use the denoised sample with this stamp: not if its raw twin was used."""
        self._newest_denoised = stamp
        if stamp in self._used:
            still_behind = self._used.stop - stamp > self.patience_ns // 2
            self.in_use = self.in_use and still_behind
            return False
        self.in_use, self._used = False, range(0)
        return True

    def pop_twin(self, stamp: int) -> Imu | None:
        """The raw twin of an admitted sample. Those ahead of it were dropped by the denoiser."""
        has_twin = any(waiting.stamp_ns == stamp for waiting in self._waiting)
        while self._waiting and (has_twin or self._waiting[0].stamp_ns < stamp):
            if (twin := self._waiting.popleft()).stamp_ns == stamp:
                return twin.imu
        return None


@dataclass
class RowWait(Generic[B]):
    """Delays each item that `expects_row`, and those behind it, until the row of its stamp comes.

    After waiting in vain once, it does not wait again until a row is heard.
    """

    expects_row: Callable[[B], Flags]
    patience_ns: int
    waits: bool = True
    _waiting: B | None = None
    _rows: dict[int, Speeds] = field(default_factory=dict)
    _newest_row: int = -1
    _since_ns: int | None = None

    def add(self, batch: B) -> None:
        self._waiting = batch.join([self._waiting, batch]) if self._waiting else batch

    def add_row(self, row: Speeds) -> None:
        self.waits, self._newest_row = True, int(row.stamp_ns[0])
        self._rows[self._newest_row] = row
        if len(self._rows) > KEPT_ROWS:
            del self._rows[next(iter(self._rows))]

    def release(self, now_ns: int) -> tuple[B, Speeds | None] | None:
        """The items that need wait no longer, with the rows that came for them."""
        batch = self._waiting
        if not batch:
            return None
        end, rows = len(batch), []
        for index in np.flatnonzero(self.expects_row(batch)).tolist():
            stamp = int(batch.stamp_ns[index])
            if stamp in self._rows:
                rows.append(self._rows.pop(stamp))
            elif self.waits and stamp > self._newest_row:
                self._since_ns = self._since_ns or now_ns
                if now_ns - self._since_ns < self.patience_ns:
                    end = index
                    break
                self.waits = False
            self._since_ns = None
        if end == 0:
            return None
        batch, self._waiting = (batch, None) if end == len(batch) else (batch[:end], batch[end:])
        return batch, Speeds.join(rows) if rows else None
