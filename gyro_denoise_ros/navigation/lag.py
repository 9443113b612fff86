"""A rough offset between the clocks of GNSS and the IMU, which needs no filter and no mounting.

The filter refines the offset, but on a winding path it can settle on a wrong one if it starts far
from the truth.
"""

from collections import deque

import numpy as np

from gyro_denoise_ros.navigation.course import Chord
from gyro_denoise_ros.navigation.filter import Filter
from gyro_denoise_ros.samples import Floats

LONGEST_LAG = 1.5
LAGS = np.linspace(-LONGEST_LAG, LONGEST_LAG, 31)
LONGEST_WAIT = 4.5
WORST_MISS = 9.0
DECISIVE = 10.0
"""Squared sigmas."""
ENOUGH = 100
"""Chords, after which the filter has its own answer."""


class Lag:
    """Slides the gyro's turns along the turns of the fixes."""

    def __init__(self) -> None:
        self._waiting: deque[Chord] = deque()
        self._last: tuple[float, Floats] | None = None
        self._costs, self._chords = np.zeros(len(LAGS)), 0

    def best(self) -> float:
        """The seconds to add to a GNSS stamp: zero, unless another lag fits clearly better."""
        clear = np.interp(0.0, LAGS, self._costs) - self._costs.min() > DECISIVE
        return float(LAGS[self._costs.argmin()]) if clear else 0.0

    def add(self, ekf: Filter, chord: Chord) -> None:
        """A chord is compared once the gyro has been heard for long enough after it."""
        if self._chords == ENOUGH:
            return
        self._chords += 1
        self._waiting.append(chord)
        while self._waiting and (age := ekf.time - self._waiting[0].time) > LONGEST_LAG:
            chord = self._waiting.popleft()
            if age < LONGEST_WAIT:
                self._compare(chord, np.array([ekf.turned_before(age - lag) for lag in LAGS]))

    def _compare(self, chord: Chord, yaws: Floats) -> None:
        offsets = chord.bearing - yaws
        if self._last and 0 < chord.time - self._last[0] < LONGEST_WAIT:
            misses = np.angle(np.exp(1j * (offsets - self._last[1])))
            self._costs += np.minimum((misses / chord.sigma) ** 2 / 2, WORST_MISS)
        self._last = chord.time, offsets
