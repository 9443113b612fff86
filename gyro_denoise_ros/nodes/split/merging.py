"""Puts what separate nodes publish back in step, and goes on without a node that falls silent."""

from collections import deque
from dataclasses import dataclass, field

import numpy as np

from gyro_denoise_ros.messages.decode import stamp_of
from gyro_denoise_ros.nodes.common.feed import Sample
from gyro_denoise_ros.samples import Imu, Speeds

KEPT_ROWS = 600


@dataclass
class Bypass:
    """Chooses the denoised sample or, while the denoiser is silent, the raw one: never both.

    Raw samples wait here until their denoised twins come, so none is lost at the change.
    """

    patience_ns: int
    in_use: bool = False
    _waiting: deque[tuple[int, Sample]] = field(default_factory=deque)
    _used: range = range(0)
    _newest_denoised: int | None = None

    def raw(self, sample: Sample) -> list[Sample]:
        """The raw samples to use now."""
        stamp = stamp_of(sample.payload)
        if not self.in_use and stamp == self._newest_denoised:  # Its twin overtook it.
            return []
        self._waiting.append((stamp, sample))
        self.in_use |= sample.received_ns - self._waiting[0][1].received_ns > self.patience_ns
        if not self.in_use:
            return []
        first = self._used.start if self._used else self._waiting[0][0]
        self._used = range(first, stamp + 1)
        due = [waiting for _, waiting in self._waiting]
        self._waiting.clear()
        return due

    def denoised(self, sample: Sample) -> Sample | None:
        """The sample with its raw twin's time of arrival, or None if the twin was used."""
        stamp = self._newest_denoised = stamp_of(sample.payload)
        if stamp in self._used:
            still_behind = self._used.stop - stamp > self.patience_ns // 2
            self.in_use = self.in_use and still_behind
            return None
        self.in_use, self._used = False, range(0)
        # Those ahead of the twin are samples that the denoiser dropped.
        has_twin = any(waiting == stamp for waiting, _ in self._waiting)
        while self._waiting and (has_twin or self._waiting[0][0] < stamp):
            twin_stamp, twin = self._waiting.popleft()
            if twin_stamp == stamp:
                return sample._replace(arrival_ns=twin.arrival_ns)
        return sample


@dataclass
class Hold:
    """Keeps a sample that closes a tick, and those behind it, until SpeedNet's row for it comes.

    After waiting in vain once, it does not wait again until SpeedNet is heard.
    """

    patience_ns: int
    waits: bool
    _waiting: Imu | None = None
    _rows: dict[int, Speeds] = field(default_factory=dict)
    _newest_row: int = -1
    _since_ns: int | None = None

    def add_samples(self, imu: Imu) -> None:
        self._waiting = Imu.join([self._waiting, imu]) if self._waiting else imu

    def add_row(self, row: Speeds) -> None:
        self.waits, self._newest_row = True, int(row.stamp_ns[0])
        self._rows[self._newest_row] = row
        if len(self._rows) > KEPT_ROWS:
            del self._rows[next(iter(self._rows))]

    def release(self, now_ns: int) -> tuple[Imu, Speeds | None] | None:
        """The samples that need wait no longer, with their rows."""
        imu = self._waiting
        if not imu:
            return None
        end, rows = len(imu), []
        for index in np.flatnonzero(imu.closes_tick).tolist():
            stamp = int(imu.stamp_ns[index])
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
        imu, self._waiting = (imu, None) if end == len(imu) else (imu[:end], imu[end:])
        return imu, Speeds.join(rows) if rows else None
