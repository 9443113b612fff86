"""Follows a navigator, and keeps what it takes to smooth its track."""

import math
from collections.abc import Callable

from gyro_denoise_ros.navigation.calibration import Calibration
from gyro_denoise_ros.navigation.filter.state import Cores
from gyro_denoise_ros.navigation.filter.steps import Outcome
from gyro_denoise_ros.navigation.fusion import Fusion
from gyro_denoise_ros.navigation.navigator import Navigator, step
from gyro_denoise_ros.navigation.smoothing import links
from gyro_denoise_ros.navigation.smoothing.knots import (
    VELOCITY,
    Knot,
    Published,
    Stretch,
    pose_row,
)
from gyro_denoise_ros.navigation.smoothing.links import Link
from gyro_denoise_ros.navigation.smoothing.sweep import Shelved, smooth
from gyro_denoise_ros.navigation.smoothing.track import SmoothedTrack
from gyro_denoise_ros.navigation.supervisor import Messages
from gyro_denoise_ros.samples import TICK, Floats
from gyro_denoise_ros.settings import Settings

KNOT_SPACING = 1.0
"""Seconds."""
KINK = 0.2
"""m/s. A larger correction of the velocity puts a kink in odom, which takes a knot to undo."""
STRETCH_KNOTS = 20
"""More take less room and more time."""
SIGMA_GROWTH = 1.1
"""For each fix, so that a few vague ones at a tunnel's mouth count for little."""

Shelve = Callable[[Stretch], Shelved]


class _Tape:
    """The stretches of one fusion, from now on."""

    def __init__(self, fusion: Fusion, shelve: Shelve) -> None:
        self._shelve = shelve
        self._open: Stretch | None = None
        self.fusion, ekf = fusion, fusion.filter
        self.stretches: list[Shelved] = []
        self._size, self._read = ekf.layout.size, int(ekf.cores["logged"][0])
        self._link, self._seam = Link.empty(self._size), False
        self._fix_sigma = math.inf
        ekf.log_reader = self._take_log

    def follow(self, published: Published | None) -> None:
        """After each tick. With what was published, it is a knot."""
        fusion = self.fusion
        for position, outcome, _ in fusion.sightings:
            self._seam |= outcome is Outcome.RESET
            self._fix_sigma = min(position.sigma, SIGMA_GROWTH * self._fix_sigma)
        if published is None:
            return
        self._extend(fusion.filter.cores)
        knot = Knot.of(fusion, published, self._fix_sigma)
        if stretch := self._open:
            last = stretch.knots[-1]
            changed = knot.anchored != last.anchored
            stretch.seam = last.anchored and (self._seam or changed or knot.aided > last.aided)
            if stretch.seam or changed or len(stretch.knots) == STRETCH_KNOTS:
                self.stretches[-1], stretch = self._shelve(stretch), None
        if not stretch:
            stretch = opened = self._open = Stretch(self._size)
            self.stretches.append(lambda: opened)
        stretch.add(knot, self._link, fusion)
        self._link, self._seam = Link.empty(self._size), False

    def _extend(self, cores: Cores) -> None:
        link = self._link
        self._read = links.extend(cores, self._read, link.transition, link.r, link.n)

    def _take_log(self, cores: Cores, transition: Floats) -> None:
        self._extend(cores)
        self._read = 0
        self._link.transition = transition[: self._size, : self._size] @ self._link.transition


class Recorder:
    """Feed its `navigator` as any other, but call `finish` before each sample that is a restart."""

    def __init__(self, settings: Settings, calibration: Calibration | None, shelve: Shelve) -> None:
        self._shelve = shelve
        self.navigator = Navigator(settings, calibration, self._step)
        self._flat = settings.two_d_mode
        self._tapes: list[list[Shelved]] = []
        """Of each fusion that has been published."""
        self._tape: _Tape | None = None
        self._rival: _Tape | None = None
        self._published: dict[float, Published] = {}
        """By each knot's time. A rival has its knots at the same times."""
        self._newest = -math.inf

    def finish(self) -> SmoothedTrack:
        """The track since the last call."""
        if self._rival and self._rival.fusion is self.navigator.fusion:
            self._tapes.append(self._rival.stretches)
        tapes, self._tapes, self._published, self._newest = self._tapes, [], {}, -math.inf
        self._tape = self._rival = None
        return SmoothedTrack(smooth(tapes), flat=self._flat)

    def _step(self, fusion: Fusion, time: float, messages: Messages) -> None:
        if not fusion.running:
            step(fusion, time, messages)
            return
        tape, arriving = self._tape_of(fusion), pose_row(fusion)[VELOCITY]
        step(fusion, time, messages)
        if tape is not self._rival:
            row, due = pose_row(fusion), time > self._newest + KNOT_SPACING - TICK / 2
            if due or math.dist(row[VELOCITY], arriving) > KINK:
                self._newest, self._published[time] = time, Published(row, arriving.copy())
        tape.follow(self._published.get(time))

    def _tape_of(self, fusion: Fusion) -> _Tape:
        if self._tape and self._tape.fusion is fusion:
            return self._tape
        tape = (
            self._rival
            if self._rival and self._rival.fusion is fusion
            else _Tape(fusion, self._shelve)
        )
        if fusion is self.navigator.fusion:
            self._tapes.append(tape.stretches)
            self._tape, self._rival = tape, None
        else:
            self._rival = tape
        return tape
