"""Teaches the echo while the speed is known, and takes the speed from it while it is not."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gyro_denoise_ros.navigation.aid import Aid, Context, Report, Role
from gyro_denoise_ros.navigation.aids.common.speed import speed_measurement
from gyro_denoise_ros.navigation.aids.echo.template import REACH, SLOWEST, Template, band_of
from gyro_denoise_ros.navigation.aids.echo.trust import Trust, posterior
from gyro_denoise_ros.navigation.aids.echo.vibration import (
    BINS,
    EAR,
    PAIRS,
    STEP,
    Singles,
    correlate,
    listen,
)
from gyro_denoise_ros.navigation.aids.echo.whitener import Whitener
from gyro_denoise_ros.navigation.filter.layout import Block
from gyro_denoise_ros.navigation.filter.steps import SKIP, Measurement, Smoothed, Step
from gyro_denoise_ros.navigation.filter.view import View
from gyro_denoise_ros.samples import Floats


@dataclass(frozen=True)
class Tuning:
    worst_teacher: float = 0.06
    """The largest relative sigma of a speed to learn from."""
    longest_period: float = 0.06
    """Seconds between samples. A slower sensor cannot hear a wheelbase."""
    least_sigma: float = 0.004
    """Of the speed: about one bin."""


TUNING = Tuning()
ERROR = Block("echo_error", (0.005,), memory=30.0)
"""The echo's lasting error, as a share of the speed."""
EPOCH_TICKS, EXAM_REACH = 10, 20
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
    last_tick: int = 0


class Echo(Aid):
    """Needs no wheelbase: whatever repeats with distance on this vehicle is used."""

    name, order, role, switch, blocks = "echo", 70, Role.PUPIL, "use_echo", (ERROR,)

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._speed = math.nan
        self._trust = Trust()
        self._ear = np.zeros(1, EAR)
        self._ear["stride"] = 1
        self._whitener, self._template = Whitener(), Template()
        self._period = np.zeros(1)
        self._lessons = np.zeros((_LESSON_ROWS, self._whitener.matrix.shape[1]))
        self._epoch = _Epoch()
        self._waiting: deque[_Epoch] = deque()
        self.interrupt()

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._ear = self._ear.view(EAR)

    def parts(self) -> dict[str, Any]:
        learners = self._whitener, self._template, self._trust
        parts = {name: part for each in learners for name, part in each.parts().items()}
        return parts | {"period": self._period}

    def interrupt(self) -> None:
        self._ear["unbroken"], self._ear["whitener"] = 0, self._whitener.matrix
        self._epoch = _Epoch()

    def loaded(self) -> None:
        self.interrupt()

    def measure(self, view: View) -> Iterator[Step]:
        ear, epoch, tick = self._ear, self._epoch, view.tick
        change = math.copysign(1.0, view.speed) * (view.gained[-1] - view.gained[-2])
        speed = epoch.last_speed + change if epoch.ticks else view.speed
        fresh = listen(ear, tick.samples, speed, change, self._lessons, epoch.samples)
        if tick.gap:
            self.interrupt()
        elif speed < SLOWEST:
            self._speed = math.nan
            if epoch.ticks:
                self._epoch = _Epoch()
        else:
            correlate(ear, fresh, epoch.sums, epoch.counts)
            epoch.ticks, epoch.samples = epoch.ticks + 1, epoch.samples + fresh
            epoch.last_speed, epoch.last_tick = speed, view.ticks
            epoch.mean_speed += (speed - epoch.mean_speed) / epoch.ticks
            if epoch.ticks == EPOCH_TICKS:
                self._epoch = _Epoch()
                yield from self._close(view, epoch, ear["period"].item())

    def _close(self, view: View, epoch: _Epoch, period: float) -> Iterator[Step]:
        if period > TUNING.longest_period:
            return
        if abs(period / (self._period[0] or period) - 1) > 0.2:
            self._whitener, self._template, self._trust = Whitener(), Template(), Trust()
        self._period[0] = period
        band = band_of(epoch.mean_speed)
        self._speed = math.nan
        if self._trust.share(band) > 0:
            yield self._match(view, epoch, band, period)
        if view.taught:
            if self._whitener.ready:
                if epoch.scores is None:
                    epoch.scores = self._template.score(
                        band, period, epoch.sums, epoch.counts, EXAM_REACH
                    )
                self._waiting.append(epoch)
            self._whitener.learn(self._lessons[: epoch.samples])
            self._ear["whitener"] = self._whitener.matrix

    def learn(self, smoothed: Smoothed) -> None:
        """By now, the fixes that came after each epoch have sharpened its speed."""
        while self._waiting:
            epoch = self._waiting.popleft()
            if (row := epoch.last_tick - smoothed.first_tick) < 0 or epoch.scores is None:
                continue
            error = (smoothed.speed[row] - epoch.last_speed) / epoch.mean_speed
            sigma = math.sqrt(smoothed.variance[row]) / epoch.mean_speed
            if sigma < TUNING.worst_teacher and abs(error) < 0.8 * EXAM_REACH * STEP:
                band, shift = band_of(epoch.mean_speed), math.log1p(error) / STEP
                self._trust.examine(
                    band, epoch.scores, shift, max(sigma, TUNING.least_sigma) / STEP
                )
                self._template.learn(band, epoch.sums, epoch.counts, round(shift))

    def _match(self, view: View, epoch: _Epoch, band: int, period: float) -> Measurement:
        """Weigh each speed by the filter's belief and the echo's, and match the moments."""
        state, mean_speed = self.context.layout[ERROR], epoch.mean_speed
        measurement = speed_measurement(view, "echo", 0.0, {state: mean_speed}, SKIP)
        unaided, own_variance = view.unaided(measurement.jacobian[0])
        expected = view.speed + unaided - measurement.residual[0]
        prior = own_variance + (TUNING.least_sigma * mean_speed) ** 2
        needed = (4 * math.sqrt(prior) + abs(expected - epoch.last_speed)) / mean_speed
        reach = min(max(math.ceil(needed / STEP), EXAM_REACH), REACH)
        scores = self._template.score(band, period, epoch.sums, epoch.counts, reach)
        epoch.scores = scores[reach - EXAM_REACH : reach + EXAM_REACH + 1]
        likelihood = self._trust.likelihood(band, scores)
        mean, variance = posterior(likelihood, epoch.last_speed - expected, mean_speed, prior)
        shrink = min(max(1 - variance / prior, -0.5), 0.9)
        shrink = math.copysign(max(abs(shrink), 1e-3), shrink)
        self._speed = expected + mean
        return measurement._replace(
            residual=(unaided + mean / shrink, 0.0, 0.0),
            variance=(prior / shrink - own_variance, SKIP, SKIP),
            robust=False,
        )

    def report(self, view: View) -> Report:
        return Report(self._trust.newest, {"echo": self._speed})
