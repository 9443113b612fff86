"""The smoothed track inside outages. Those that are far enough apart share a run."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from gyro_denoise_ros.evaluation.forks import MOST_PROBES
from gyro_denoise_ros.evaluation.outages import Outage, Timeline
from gyro_denoise_ros.evaluation.smoothing import SmoothedReplay
from gyro_denoise_ros.evaluation.track import GEODETIC, LONGITUDE, POSITION, YAW, Track, columns_of
from gyro_denoise_ros.recordings.bag import Recording
from gyro_denoise_ros.samples import Floats

APART = 60.0
"""Seconds with fixes between the outages of one run."""
LEAD_OUT = 10.0
"""Seconds of the recording that must follow an outage that is chosen automatically."""
RATE = 10.0
"""Of the poses between which the track is interpolated."""
LONGEST_GAP = 1.0
"""Seconds between them, beyond which it is not."""


def groups(outages: Iterable[Outage]) -> list[list[Outage]]:
    """Each outage in the first group that has room for it."""
    found: list[list[Outage]] = []
    for outage in sorted(set(outages)):
        if room := [group for group in found if group[-1].end + APART <= outage.start]:
            room[0].append(outage)
        else:
            found.append([outage])
    return found


def thinned(outages: Sequence[Outage], length: float) -> list[Outage]:
    """Of each duration, as many as fit into one run."""
    durations = {outage.duration for outage in outages}
    followed = [outage for outage in outages if outage.end + LEAD_OUT <= length]
    alike = [groups(o for o in followed if o.duration == duration) for duration in durations]
    return sorted(outage for each in alike if each for outage in each[0])


def probe_times(outage: Outage) -> Floats:
    """About a second apart, with its start, its middle and its end."""
    half = min(int(np.ceil(outage.duration / 2)), MOST_PROBES // 2)
    inner = np.linspace(outage.start, outage.end, 2 * half + 1)
    inner[half] = outage.middle
    return inner


class SmoothedRun:
    """A whole smoothed drive, which can be asked for its track at any times."""

    def __init__(
        self, replay: SmoothedReplay, bag: Path, pieces: Iterable[Recording], outages: list[Outage]
    ) -> None:
        self._timeline = Timeline()
        stamps, delays, rows = [], [], []
        for _, output in replay.run(bag, self._timed(pieces), outages):
            stamps.append(output.poses.stamp_ns)
            delays.append(output.fix_delay)
            rows.append(columns_of(output.poses))
        time = (np.concatenate(stamps) - self._timeline.zero_ns) / 1e9
        rising = np.diff(np.maximum.accumulate(time), prepend=-np.inf) > 0
        self._time, self._delay = time[rising], np.concatenate(delays)[rising]
        self._rows, self._datum = np.concatenate(rows)[rising], replay.datum
        of_poses = replay.pipeline.navigator.fusion.context.frame.of_poses
        self._located = POSITION if of_poses else GEODETIC
        """The columns that the fixes or poses give."""

    def track(self, time: Floats) -> Track:
        """As a fix or pose of each stamp has it. Times with no estimate are left out."""
        time = time[np.isfinite(self._at(time)[:, -1])]
        rows = self._at(time)
        delayed = self._at(time + np.interp(time, self._time, self._delay))
        rows[:, self._located] = delayed[:, self._located]
        return Track.of(time, rows, self._datum)

    def _at(self, time: Floats) -> Floats:
        after = np.clip(np.searchsorted(self._time, time), 1, len(self._time) - 1)
        start, end = self._time[after - 1], self._time[after]
        change = self._rows[after] - self._rows[after - 1]
        for column, turn in (LONGITUDE, 360.0), (YAW, 2 * np.pi):
            change[:, column] -= turn * np.round(change[:, column] / turn)
        rows = self._rows[after - 1] + change * ((time - start) / (end - start))[:, None]
        rows[np.maximum(time - start, end - time) > LONGEST_GAP] = np.nan
        return np.asarray(rows)

    def _timed(self, pieces: Iterable[Recording]) -> Iterator[Recording]:
        for piece in pieces:
            self._timeline.withheld_times(piece)
            yield piece
