"""Runs a drive once, and forks the navigator where each outage starts."""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from gyro_denoise_ros.evaluation.outages import Outage, Timeline, steady_stamps
from gyro_denoise_ros.evaluation.track import Track, TrackLog
from gyro_denoise_ros.navigation.navigator import Navigator
from gyro_denoise_ros.navigation.status import Status
from gyro_denoise_ros.pipeline import Pipeline
from gyro_denoise_ros.recordings.bag import Recording
from gyro_denoise_ros.samples import Imu, Speeds

MOST_PROBES = 1000
LONGEST_EXTRAPOLATION = 5.0
"""Seconds after the newest IMU sample beyond which there is no estimate."""

OnProbe = Callable[[float | None, float, Status], None]
"""Takes the fork's start, or None for the aided run; the time; and the status then."""


class _Stretch:
    """A sensed piece of the drive, indexed so that any navigator can be fed any rows of it."""

    def __init__(
        self, piece: Recording, imu: Imu, speeds: Speeds | None, timeline: Timeline
    ) -> None:
        self.imu, self.speeds, self.aids = imu, speeds, piece.aids
        self.withheld_times = timeline.withheld_times(piece)
        self.zero_ns = timeline.zero_ns
        self.reached = np.maximum.accumulate(steady_stamps(imu) - self.zero_ns) / 1e9
        self.ticks_before = np.append(0, np.cumsum(imu.closes_tick))
        self.aid_rows = np.searchsorted(imu.arrival_ns, [aid.arrival_ns for aid in piece.aids])
        """For each aid, how many samples arrived before it."""

    def rows_until(self, time: float) -> int:
        return int(np.searchsorted(self.reached, time, "right"))

    def fork_row(self, start: float) -> int | None:
        """The last row at which nothing from `start` on has been used, if it is in this stretch."""
        lost = self.aid_rows[self.withheld_times >= start]
        row = self.rows_until(start)
        return min([row, *lost[:1].tolist()]) if len(lost) or row < len(self.imu) else None


@dataclass
class _Branch:
    """A navigator on its way through the drive, which is asked for its pose at given times."""

    navigator: Navigator
    probes: deque[float]
    withheld_from: float = np.inf
    newest: float = -np.inf
    log: TrackLog = field(default_factory=TrackLog)
    on_probe: OnProbe | None = None
    row: int = 0
    aid: int = 0

    def run(self, stretch: _Stretch, row: int) -> None:
        """Go on to `row`, answering the probes on the way."""
        while self.probes and (due := stretch.rows_until(self.probes[0])) < row:
            self._feed(stretch, due)
            self.probe(stretch.zero_ns)
        if self.probes or self.withheld_from == np.inf:
            self._feed(stretch, row)

    def finish(self, stretch: _Stretch) -> None:
        """Go on to the end of the stretch, ready for the next one."""
        self.run(stretch, len(stretch.imu))
        if self.probes or self.withheld_from == np.inf:
            self._queue(stretch, len(stretch.aids))
        self.row = self.aid = 0

    def probe(self, zero_ns: int) -> None:
        time = self.probes.popleft()
        if time - self.newest <= LONGEST_EXTRAPOLATION:
            self.log.add(time, self.navigator.pose_at(zero_ns + round(time * 1e9)))
            if self.on_probe:
                start = None if self.withheld_from == np.inf else self.withheld_from
                self.on_probe(start, time, self.navigator.status())

    def fork(self, start: float, probes: Iterable[float]) -> "_Branch":
        navigator = self.navigator.fork()
        log = TrackLog(navigator.datum())
        return replace(
            self, navigator=navigator, probes=deque(probes), withheld_from=start, log=log
        )

    def _feed(self, stretch: _Stretch, row: int) -> None:
        if row > self.row:
            self._queue(stretch, int(np.searchsorted(stretch.aid_rows, row)))
            ticks = slice(stretch.ticks_before[self.row], stretch.ticks_before[row])
            speeds = None if stretch.speeds is None else stretch.speeds[ticks]
            self.navigator.advance(stretch.imu[self.row : row], speeds)
            self.row, self.newest = row, stretch.reached[row - 1]

    def _queue(self, stretch: _Stretch, stop: int) -> None:
        lost = (stretch.withheld_times[self.aid : stop] >= self.withheld_from).tolist()
        for aid, withheld in zip(stretch.aids[self.aid : stop], lost, strict=True):
            if not withheld:
                self.navigator.add(aid)
        self.aid = stop


class ForkedRun:
    """The aided drive and its outages, a piece at a time. Outages with one start share a fork.

    A fork is asked for its pose at each outage's end, and with `every` also at that interval:
    or at a multiple of it, in an outage too long for `MOST_PROBES`.
    """

    def __init__(
        self,
        pipeline: Pipeline,
        outages: Sequence[Outage],
        every: float | None = None,
        aided_probes: Iterable[float] = (),
        on_probe: OnProbe | None = None,
    ) -> None:
        self._pipeline, self._timeline, self._every = pipeline, Timeline(), every
        self._aided = _Branch(pipeline.navigator, deque(aided_probes), on_probe=on_probe)
        self._ends: dict[float, set[float]] = defaultdict(set)
        for outage in outages:
            self._ends[outage.start].add(outage.end)
        self._starts = deque(sorted(self._ends))
        self._forks: list[_Branch] = []
        self._logs: dict[float, TrackLog] = defaultdict(TrackLog)
        self.statuses: list[Status] = []
        """Of the aided run, where each fork began."""
        self.breaks: list[float] = []
        """When the IMU's stream went on after a gap too long to bridge, or a leap."""

    def take(self, piece: Recording) -> Imu:
        """Run the next piece. Returns its denoised samples."""
        imu, speeds = self._pipeline.sense(piece.imu, piece.aids)
        stretch = _Stretch(piece, imu, speeds, self._timeline)
        self.breaks += stretch.reached[imu.restart].tolist()
        for fork in self._forks:
            fork.finish(stretch)
        self._forks = [fork for fork in self._forks if fork.probes]
        while self._starts and (row := stretch.fork_row(self._starts[0])) is not None:
            start = self._starts.popleft()
            self._aided.run(stretch, row)
            self.statuses.append(self._aided.navigator.status())
            fork = self._aided.fork(start, self._probes(start))
            self._logs[start] = fork.log
            fork.finish(stretch)
            if fork.probes:
                self._forks.append(fork)
        if self._starts or self._aided.probes:
            self._aided.finish(stretch)
        return imu

    @property
    def done(self) -> bool:
        """Whether the rest of the drive could change nothing."""
        return not (self._starts or self._forks or self._aided.probes)

    def tracks(self) -> tuple[Track, dict[float, Track]]:
        """After the last piece: the aided track, and the track of each fork by its start."""
        for fork in self._forks:
            while fork.probes:
                fork.probe(self._timeline.zero_ns)
        return self._aided.log.track(), {start: self._logs[start].track() for start in self._ends}

    def _probes(self, start: float) -> list[float]:
        ends = self._ends[start]
        if self._every is None:
            return sorted(ends)
        step = self._every * math.ceil((max(ends) - start) / self._every / MOST_PROBES)
        return sorted(ends.union(np.arange(start, max(ends), step).round(9).tolist()))
