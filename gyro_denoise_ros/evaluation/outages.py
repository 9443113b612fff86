"""Stretches in which position aids are withheld, timed in seconds from the first IMU stamp."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.inputs import INPUTS
from gyro_denoise_ros.recordings.bag import Recording
from gyro_denoise_ros.samples import Floats, Ints, RawImu

LONGEST = 2.0**32
LEAP_NS = 5_000_000_000


@dataclass(frozen=True, order=True)
class Outage:
    """The inputs marked `withheld` are lost if stamped from `start` to `end`, both included."""

    start: float
    duration: float

    def __post_init__(self) -> None:
        if not (0 <= self.start < LONGEST and 0 < self.duration < LONGEST):
            raise InputError(
                f"outage {self.start:g}:{self.duration:g} needs a positive duration and a start "
                "in seconds from the first IMU stamp"
            )

    @property
    def end(self) -> float:
        """Rounded to the nanosecond, as stamps are."""
        return round(self.start + self.duration, 9)

    @property
    def middle(self) -> float:
        """Likewise."""
        return round(self.start + self.duration / 2, 9)

    @classmethod
    def parse(cls, text: str) -> "Outage":
        """From `START:DURATION`."""
        try:
            start, duration = map(float, text.split(":"))
        except ValueError:
            raise InputError(f"outage {text!r} is not START:DURATION in seconds") from None
        return cls(start, duration)


class Timeline:
    """Places a recording's position aids in time, piece by piece."""

    def __init__(self) -> None:
        self.zero_ns = 0
        """The first IMU stamp, once there has been one."""
        self.length = -math.inf
        """Seconds to the latest IMU stamp so far."""
        self.turned_back_ns: int | None = None
        """The arrival of the first sample whose stamp leapt back, as when a bag loops."""
        self._lag_ns = 0

    def withheld_times(self, piece: Recording) -> Floats:
        """For each aid, its stamp in seconds; NaN if outages leave it alone.

        A message stamped on another epoch than the IMU's is placed by when it arrived.
        """
        imu = piece.imu
        stamps = steady_stamps(imu)
        lags = imu.arrival_ns - stamps
        if len(imu):
            if self.length < 0:
                self.zero_ns, self._lag_ns = int(stamps[0]), int(lags[0])
            times = (stamps - self.zero_ns) / 1e9
            reached = np.maximum(np.maximum.accumulate(times), self.length)
            self.length = float(reached[-1])
            if self.turned_back_ns is None and (back := reached - times > LEAP_NS / 1e9).any():
                self.turned_back_ns = int(imu.arrival_ns[back.argmax()])
        lags = np.append(self._lag_ns, lags)
        self._lag_ns = int(lags[-1])
        stamped = np.array([aid.stamp_ns for aid in piece.aids], np.int64)
        arrived = np.array([aid.arrival_ns for aid in piece.aids], np.int64)
        heard = arrived - lags[np.searchsorted(imu.arrival_ns, arrived, "right")]
        times = np.where(np.abs(stamped - heard) < LEAP_NS, stamped, heard) - self.zero_ns
        kinds = tuple(each.message_class for each in INPUTS if each.withheld)
        withheld = [self.length >= 0 and isinstance(aid, kinds) for aid in piece.aids]
        return np.where(withheld, times / 1e9, np.nan)


def steady_stamps(imu: RawImu) -> Ints:
    """With the arrival time for a stamp of zero, and a neighbour's for a single wild one."""
    stamps = np.where(imu.stamp_ns == 0, imu.arrival_ns, imu.stamp_ns)
    middle = np.sort([stamps[:-2], stamps[1:-1], stamps[2:]], axis=0)[1]
    stamps[1:-1] = np.where(np.abs(stamps[1:-1] - middle) > LEAP_NS, middle, stamps[1:-1])
    return stamps


def withhold(pieces: Iterable[Recording], outages: Sequence[Outage]) -> Iterator[Recording]:
    """The pieces of a recording, or a list of one whole one, less what the outages withhold."""
    timeline = Timeline()
    for piece in pieces:
        times = timeline.withheld_times(piece)
        lost = np.zeros(len(times), bool)
        for outage in outages:
            lost |= (outage.start <= times) & (times <= outage.end)
        aids = [aid for aid, gone in zip(piece.aids, lost.tolist(), strict=True) if not gone]
        yield replace(piece, aids=aids)
    for outage in outages:
        if outage.start > timeline.length:
            raise InputError(
                f"an outage starts {outage.start:.10g} s after the first IMU stamp, "
                f"but the recording ends after {timeline.length:.0f} s"
            )
