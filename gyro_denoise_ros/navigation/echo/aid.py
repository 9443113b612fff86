"""Teaches the echo while the speed is known, and takes the speed from it while it is not."""

import math
from collections import deque
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gyro_denoise_ros.navigation.echo.template import REACH, SLOWEST, Template, band_of
from gyro_denoise_ros.navigation.echo.trust import Trust
from gyro_denoise_ros.navigation.echo.vibration import (
    BINS,
    EAR,
    PAIRS,
    STEP,
    Singles,
    correlate,
    follow,
    listen,
)
from gyro_denoise_ros.navigation.echo.whitener import Whitener
from gyro_denoise_ros.navigation.filter import Filter, Tick
from gyro_denoise_ros.navigation.state import ECHO_ERROR, PAST_SPEED, PAST_SPEEDS
from gyro_denoise_ros.samples import Floats

EPOCH_TICKS = 10
EXAM_REACH = 20
WORST_TEACHER = 0.06
"""The largest relative sigma of a speed to learn from."""
LONGEST_PERIOD = 0.06
LEAST_SIGMA = 0.004
_LESSON_ROWS = 160


@dataclass
class _Epoch:
    """A second of correlations, with distances from a speed that no correction has touched."""

    sums: Singles = field(default_factory=lambda: np.zeros((BINS, PAIRS), np.float32))
    counts: Singles = field(default_factory=lambda: np.zeros(BINS, np.float32))
    ticks: int = 0
    samples: int = 0
    last_speed: float = 0.0
    mean_speed: float = 0.0
    scores: Floats | None = None
    state: int = PAST_SPEED
    """Where the filter keeps its speed at the end of this epoch."""


class Echo:
    """Needs no wheelbase: whatever repeats with distance on this vehicle is used."""

    def __init__(self) -> None:
        self.speed = math.nan
        self.trust = Trust()
        self._ear = np.zeros(1, EAR)
        self._ear["stride"] = 1
        self._whitener, self._template = Whitener(), Template()
        self._period = np.zeros(1)
        self._lessons = np.zeros((_LESSON_ROWS, self._whitener.matrix.shape[1]))
        self._epoch = _Epoch()
        self._waiting: deque[_Epoch] = deque()
        self._epochs = 0
        self.interrupt()

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._ear = self._ear.view(EAR)

    def parts(self) -> dict[str, Any]:
        """What has been learned, as arrays that may be overwritten."""
        learners = self._whitener, self._template, self.trust
        parts = {name: part for each in learners for name, part in each.parts().items()}
        return parts | {"period": self._period}

    def interrupt(self) -> None:
        """The samples so far do not lead up to the next."""
        self._ear["unbroken"], self._ear["whitener"] = 0, self._whitener.matrix
        self._epoch = _Epoch()
        self._waiting.clear()

    def take(self, ekf: Filter, tick: Tick, *, aided: bool) -> None:
        """Follow a tick. The filter must have had a `look` since its last correction."""
        ear, epoch = self._ear, self._epoch
        fresh = listen(ear, ekf.samples, ekf.core["taken"], self._lessons, epoch.samples)
        change = math.copysign(1.0, ekf.speed) * (ekf.gained[-1] - ekf.gained[-2])
        speed = epoch.last_speed + change if epoch.ticks else ekf.speed
        follow(ear, speed, change)
        if tick.gap:
            self.interrupt()
        elif speed < SLOWEST:
            self.speed = math.nan
            if epoch.ticks:
                self._epoch = _Epoch()
        else:
            correlate(ear, fresh, epoch.sums, epoch.counts)
            epoch.ticks, epoch.samples = epoch.ticks + 1, epoch.samples + fresh
            epoch.last_speed = speed
            epoch.mean_speed += (speed - epoch.mean_speed) / epoch.ticks
            if epoch.ticks == EPOCH_TICKS:
                self._epoch = _Epoch()
                self._close(ekf, epoch, ear["period"].item(), aided=aided)

    def _close(self, ekf: Filter, epoch: _Epoch, period: float, *, aided: bool) -> None:
        if period > LONGEST_PERIOD:
            return
        if abs(period / (self._period[0] or period) - 1) > 0.2:
            self._whitener, self._template, self.trust = Whitener(), Template(), Trust()
        self._period[0] = period
        band = band_of(epoch.mean_speed)
        if not aided:
            self._waiting.clear()
            if self.trust.share(band) > 0:
                self._measure(ekf, epoch, band, period)
            return
        if len(self._waiting) == PAST_SPEEDS:
            self._learn(ekf, self._waiting.popleft())
        if self._whitener.ready:
            epoch.scores = self._template.score(band, period, epoch.sums, epoch.counts, EXAM_REACH)
            best = int(epoch.scores.argmax()) - EXAM_REACH
            self.speed = epoch.last_speed + epoch.mean_speed * math.expm1(best * STEP)
            self._epochs += 1
            epoch.state = PAST_SPEED + self._epochs % PAST_SPEEDS
            ekf.remember(epoch.state, ekf.speed)
            self._waiting.append(epoch)
        self._whitener.learn(self._lessons[: epoch.samples])
        self._ear["whitener"] = self._whitener.matrix

    def _learn(self, ekf: Filter, epoch: _Epoch) -> None:
        """By now, the fixes that came after the epoch have sharpened its speed."""
        error = (ekf.x[epoch.state] - epoch.last_speed) / epoch.mean_speed
        sigma = math.sqrt(ekf.covariance[epoch.state, epoch.state]) / epoch.mean_speed
        if sigma < WORST_TEACHER and abs(error) < 0.8 * EXAM_REACH * STEP:
            band, shift = band_of(epoch.mean_speed), math.log1p(error) / STEP
            if epoch.scores is not None:
                self.trust.examine(band, epoch.scores, shift, max(sigma, LEAST_SIGMA) / STEP)
            self._template.learn(band, epoch.sums, epoch.counts, round(shift))

    def _measure(self, ekf: Filter, epoch: _Epoch, band: int, period: float) -> None:
        """Weigh each speed by the filter's belief and the echo's, and match the moments."""
        ekf.rows[0, ECHO_ERROR] = epoch.mean_speed
        expected = ekf.speed + epoch.mean_speed * float(ekf.x[ECHO_ERROR])
        spread = ekf.spread()
        prior = spread + (LEAST_SIGMA * epoch.mean_speed) ** 2
        needed = (4 * math.sqrt(prior) + abs(expected - epoch.last_speed)) / epoch.mean_speed
        reach = min(max(math.ceil(needed / STEP), EXAM_REACH), REACH)
        scores = self._template.score(band, period, epoch.sums, epoch.counts, reach)
        offsets = (
            epoch.last_speed - expected + epoch.mean_speed * _GROWTH[REACH - reach :][: len(scores)]
        )
        belief = np.exp(offsets**2 / (-2 * prior))
        belief *= (offsets + expected - epoch.last_speed + epoch.mean_speed) * STEP
        belief /= max(math.sqrt(2 * math.pi * prior), float(belief.sum()))
        extra = belief * (self.trust.likelihood(band, scores) - 1)
        total = 1 + float(extra.sum())
        mean = float(extra @ offsets) / total
        variance = (prior + float(extra @ offsets**2)) / total - mean**2
        shrink = min(max(1 - variance / prior, -0.5), 0.9)
        shrink = math.copysign(max(abs(shrink), 1e-3), shrink)
        ekf.correct_one(mean / shrink, prior / shrink - spread)
        ekf.look()
        self.speed = expected + mean


_GROWTH = np.expm1(np.arange(-REACH, REACH + 1) * STEP)
