"""Follows what becomes of the fixes: whether the filter is aided, and whether it is in trouble."""

import math
from collections import deque
from dataclasses import dataclass

from gyro_denoise_ros.navigation.filter.steps import Outcome, Sighting
from gyro_denoise_ros.navigation.filter.view import View


@dataclass(frozen=True)
class Tuning:
    fresh: float = 1.5
    """Seconds beyond one and a half of the usual waits for a fix, after which it is an outage."""
    longest_wait: float = 15.0
    """Seconds. A longer wait is an outage, however often it happens."""
    trouble_memory: float = 75.0
    """Seconds for which a reset or a strain counts."""


TUNING = Tuning()


class Monitor:
    def __init__(self) -> None:
        self.source = ""
        """Of the newest fix. Empty: there has been none."""
        self.seconds = self.metres = 0.0
        """Since the last fix that was fused."""
        self.resets: deque[float] = deque(maxlen=20)
        """When fixes overruled the filter, other than after an outage."""
        self.strains: deque[float] = deque(maxlen=20)
        self.misses: deque[tuple[float, float]] = deque(maxlen=300)
        """The time of each recent fix, and the log of its squared miss and variance."""
        self.vouched_until = -math.inf
        self._wait = 1.0
        self._rejecting = self._returning = False

    @property
    def hearing(self) -> bool:
        """Whether fixes are being fused."""
        fresh = self.seconds < TUNING.fresh + 1.5 * self._wait
        return fresh and bool(self.source) and not self._rejecting

    @property
    def lost(self) -> bool:
        """Whether fixes have stopped coming, rather than being rejected."""
        return not self.hearing and not (self._rejecting and self.seconds < TUNING.longest_wait)

    def pass_time(self, view: View) -> None:
        self.seconds += view.tick.duration
        self.metres += abs(view.speed) * view.tick.duration
        for times in self.resets, self.strains:
            if (
                times
                and (times is self.strains or not self.lost)
                and abs(view.time - times[0]) > TUNING.trouble_memory
            ):
                times.popleft()

    def note(self, view: View, sighting: Sighting) -> None:
        position, outcome, miss = sighting
        known, self.source = self.source == position.source, position.source
        if not self._rejecting:
            self._returning = not known or self.seconds > TUNING.longest_wait
        self.misses.append((view.time, math.log(miss**2 + position.sigma**2 / 10)))
        self._rejecting = outcome is Outcome.REJECTED
        if outcome is Outcome.RESET and not self._returning:
            self.resets.append(view.time)
        elif outcome is Outcome.FUSED and self.seconds < TUNING.longest_wait:
            self._wait = max(self.seconds, 0.9 * self._wait)
        if not self._rejecting:
            self.seconds = self.metres = 0.0

    def trouble_began(self) -> float | None:
        """When the first recent reset or strain was, if there has been more than one."""
        times = [*self.resets, *self.strains]
        return min(times) if len(times) > 1 else None

    def misfit(self, since: float) -> float:
        """How badly the fixes since then were foretold. A factor of e in the miss adds two."""
        misses = [miss for time, miss in self.misses if time >= since]
        return sum(misses) / len(misses) if misses else math.inf
