"""The path of the fixes as the vehicle saw it, which needs no heading."""

import cmath
import math
from collections import deque
from itertools import pairwise
from typing import NamedTuple

SHORTEST, LONGEST = 0.9, 30.0
"""Seconds in a chord."""
LONGEST_PAUSE = 3.0
HARDEST_PUSH = 5.0
STANDING, STANDING_SPAN = 0.05, 1.9
"""m/s, and the seconds over which fixes must show it."""
SIGN_EVIDENCE = 1.0
"""rad² of turning on which the gyro's sign is judged."""


class Chord(NamedTuple):
    """A stretch long enough for the receiver's error not to matter."""

    direction: float
    """The course, less the yaw by the gyro alone."""
    sigma: float
    speed: float
    own_speed: float
    """The filter's signed speed over the same time."""
    time: float
    """Of its middle."""
    bearing: float
    """The course itself."""


class Course:
    """Sums the steps between fixes, each turned back by the gyro's yaw."""

    def __init__(self) -> None:
        self._chords: deque[Chord] = deque(maxlen=4)
        self._last: tuple[float, complex, float] | None = None
        self._start = self._own = self._weighted_yaw = 0.0
        self._sum = self._plain_sum = 0j
        self._bearing: tuple[float, float] | None = None
        self._agreement = self._turning = 0.0
        self._spot, self._stood = (0j, math.inf), -math.inf

    @property
    def chord(self) -> Chord | None:
        """The newest one."""
        return self._chords[-1] if self._chords else None

    @property
    def gyro_is_mirrored(self) -> bool:
        """Whether the fixes turn left when the gyro turns right."""
        return self._turning > SIGN_EVIDENCE / 2 and self._agreement < -0.5 * self._turning

    @property
    def is_steady(self) -> bool:
        """Whether the last two chords agree, as they would not across a leap in the fixes."""
        if len(self._chords) < 2:
            return False
        before, after = self._chords[-2], self._chords[-1]
        turn = abs(cmath.phase(cmath.rect(1.0, after.direction - before.direction)))
        possible = abs(after.speed - before.speed) < HARDEST_PUSH * (after.time - before.time)
        return possible and turn < 2 * (before.sigma + after.sigma)

    def recent_speed(self, time: float) -> float:
        """That of the newest chord if it is steady and fresh; else zero."""
        fresh = self.is_steady and abs(time - self._chords[-1].time) < LONGEST_PAUSE
        return self._chords[-1].speed if fresh else 0.0

    def stands(self, time: float) -> bool:
        """Whether the receiver itself has just said that the vehicle stands."""
        return abs(time - self._stood) < 1.1

    def add_speed(self, time: float, speed: float) -> None:
        """Take the size of a velocity."""
        if speed < STANDING:
            self._stood = time

    def interrupt(self) -> None:
        self._last = self._bearing = None
        self._chords.clear()

    def speed_at(self, time: float) -> tuple[float, float]:
        """The speed and its slope, if the time falls between two recent chords; else NaN and 0."""
        for before, after in pairwise(self._chords):
            if before.time <= time < after.time < before.time + LONGEST_PAUSE:
                slope = (after.speed - before.speed) / (after.time - before.time)
                return before.speed + slope * (time - before.time), slope
        return math.nan, 0.0

    def add(
        self, time: float, place: complex, sigma: float, turned: float, own_speed: float
    ) -> Chord | None:
        """Take a fix, with the gyro's yaw and the filter's speed at its time."""
        if abs(place - self._spot[0]) > STANDING * STANDING_SPAN:
            self._spot = place, time
        elif time - self._spot[1] > STANDING_SPAN:
            self._stood = time
        last, self._last = self._last, (time, place, turned)
        if last is None or not 0 < time - last[0] < LONGEST_PAUSE or time - self._start > LONGEST:
            self._bearing = None
            self._chords.clear()
            self._begin(time)
            return None
        step, yaw = place - last[1], (turned + last[2]) / 2
        self._sum += step * cmath.rect(1.0, -yaw)
        self._plain_sum += step
        self._own += own_speed * (time - last[0])
        self._weighted_yaw += yaw * (time - last[0])
        span, length = time - self._start, abs(self._sum)
        if span < SHORTEST or length < 0.5 + 4 * sigma:
            return None
        direction, middle = cmath.phase(self._sum), time - span / 2
        bearing, doubt = cmath.phase(self._plain_sum), 0.05 + sigma / length
        chord = Chord(direction, doubt, length / span, self._own / span, middle, bearing)
        self._compare_turns(bearing, self._weighted_yaw / span)
        self._begin(time)
        self._chords.append(chord)
        return chord

    def _begin(self, time: float) -> None:
        self._start, self._own, self._weighted_yaw = time, 0.0, 0.0
        self._sum = self._plain_sum = 0j

    def _compare_turns(self, bearing: float, yaw: float) -> None:
        if self._bearing:
            seen = cmath.phase(cmath.rect(1.0, bearing - self._bearing[0]))
            felt = yaw - self._bearing[1]
            if max(abs(seen), abs(felt)) < 1.2:
                keep = 1 - min(felt * felt / (2 * SIGN_EVIDENCE), 1.0)
                self._agreement = keep * self._agreement + seen * felt
                self._turning = keep * self._turning + felt * felt
        self._bearing = bearing, yaw
