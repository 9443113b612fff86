"""Joins gyro and acceleration that come in separate messages.

Each should mark the other field absent. Some drivers, such as RealSense's, only leave it zero.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from gyro_denoise_ros.compiling import kernel
from gyro_denoise_ros.samples import Floats, RawImu

LONGEST_WAIT_NS = 250_000_000
MOST_WAITING = 1000
"""For stamps that do not advance."""
ABSENT = -1.0
"""In the first place of a covariance."""
LEAST_UNMARKED = 3
"""After so many messages with only a gyro, a gyro of zeros is taken as absent too."""
_NO_FIELD = np.array([ABSENT, 0.0, 0.0])


class _Row(NamedTuple):
    stamp_ns: int
    arrival_ns: int
    gyro: Floats
    accel: Floats
    gyro_variance: Floats
    accel_variance: Floats

    @property
    def time_ns(self) -> int:
        return self.stamp_ns or self.arrival_ns


class Joiner:
    """Gives each gyro reading the acceleration at its stamp, once that has come.

    A faster accelerometer is averaged, and a slower one interpolated. A half that finds no other
    within `LONGEST_WAIT_NS` is passed on as it came, for the intake to count and report.
    """

    def __init__(self) -> None:
        self._gyros: deque[_Row] = deque()
        self._accels: deque[_Row] = deque()
        self._used: _Row | None = None
        """The last acceleration to have left the queue."""
        self._whole: RawImu | None = None
        """Stands for `_used` after a batch with no halves, which so costs almost nothing."""
        self._unmarked = 0
        """Messages with a gyro and zeros for acceleration, since the last that had both."""

    def process(self, raw: RawImu) -> RawImu:
        """The samples that `raw` completes, each with the stamp and arrival of its gyro."""
        waiting = self._gyros or self._unmarked
        if not (waiting or _has_halves(raw.accel, raw.gyro_variance, raw.accel_variance)):
            if size := len(raw.stamp_ns):
                self._whole = raw if size == 1 else raw[np.array([-1])]
            return raw
        if self._whole:
            self._used, self._whole = _rows(self._whole)[0], None
            self._accels.clear()
        with np.errstate(all="ignore"):  # The intake drops what is not finite.
            done = [sample for row in _rows(raw) for sample in self._take(row)]
        return RawImu(*map(np.array, zip(*done, strict=True))) if done else raw[:0]

    def _contents(self, row: _Row) -> tuple[bool, bool]:
        """Whether it has a gyro, and an acceleration. A gyro can truly read zero."""
        has_gyro, has_accel = row.gyro_variance[0] != ABSENT, row.accel_variance[0] != ABSENT
        if not (has_gyro and has_accel):
            return has_gyro, has_accel
        turns, has_accel = any(row.gyro.tolist()), any(row.accel.tolist())
        if turns:
            self._unmarked = 0 if has_accel else self._unmarked + 1
        return turns or not has_accel or self._unmarked < LEAST_UNMARKED, has_accel

    def _take(self, row: _Row) -> list[_Row]:
        has_gyro, has_accel = self._contents(row)
        expects_accel = self._accels or self._used or row.accel_variance[0] == ABSENT
        if not (has_accel or (has_gyro and expects_accel)):
            return [row]
        done = []
        for queue in self._gyros, self._accels:
            while queue and (len(queue) > MOST_WAITING or not _near(queue[0], row)):
                done.append(queue.popleft())
        if has_accel:
            self._accels.append(row if has_gyro else row._replace(gyro_variance=_NO_FIELD))
        else:
            self._gyros.append(row)
        while self._gyros and self._accels and self._gyros[0].time_ns <= self._accels[-1].time_ns:
            done.append(self._completed(self._gyros.popleft()))
        if has_gyro and has_accel:
            done += [*self._gyros, row]
            self._gyros.clear()
            self._accels.clear()
            self._used = row
        return done

    def _completed(self, gyro: _Row) -> _Row:
        passed = []
        while self._accels and self._accels[0].time_ns <= gyro.time_ns:
            self._used = self._accels.popleft()
            passed.append(self._used)
        before = self._used
        if len(passed) > 1 or (passed and passed[0].time_ns == gyro.time_ns):
            source, accel = passed[-1], sum(row.accel for row in passed) / np.float64(len(passed))
        else:
            source, accel = self._accels[0], self._accels[0].accel
            if before and before.time_ns <= gyro.time_ns:
                share = (gyro.time_ns - before.time_ns) / (source.time_ns - before.time_ns)
                accel = before.accel + share * (accel - before.accel)
        return gyro._replace(accel=accel, accel_variance=source.accel_variance)


def _near(one: _Row, other: _Row) -> bool:
    return abs(one.time_ns - other.time_ns) <= LONGEST_WAIT_NS


def _rows(raw: RawImu) -> list[_Row]:
    times = raw.stamp_ns.tolist(), raw.arrival_ns.tolist()
    return list(map(_Row, *times, raw.gyro, raw.accel, raw.gyro_variance, raw.accel_variance))


@kernel
def _has_halves(accel: Floats, gyro_variance: Floats, accel_variance: Floats) -> bool:
    found = False
    for i in range(len(gyro_variance)):
        found |= gyro_variance[i, 0] == ABSENT or accel_variance[i, 0] == ABSENT
        found |= accel[i, 0] == accel[i, 1] == accel[i, 2] == 0
    return found
