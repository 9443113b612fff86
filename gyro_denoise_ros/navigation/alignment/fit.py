"""The most probable heading, forward axis, clock offset, accelerometer sign and gyro scale."""

import cmath
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gyro_denoise_ros.axes import axes_from
from gyro_denoise_ros.navigation.alignment import bank
from gyro_denoise_ros.navigation.alignment.chords import END, SPEED, START, cut_chords, scatter
from gyro_denoise_ros.navigation.alignment.window import ACCEL, DURATION, GYRO, MOVES, TIME
from gyro_denoise_ros.navigation.fusion import Sensor
from gyro_denoise_ros.samples import TICK, Floats


@dataclass(frozen=True)
class Tuning:
    """Costs are negative log probabilities."""

    offset_sigma: float = 0.5
    """Seconds, between clocks that are meant to agree."""
    widest_offset: float = 5.5
    """Seconds: what the filter's history can take."""
    fault_cost: float = 7.0
    """Of a larger offset, of a negated accelerometer, and of a wrong gyro scale or sign."""
    prior_cost: float = 4.0
    """Of TF being wrong about the forward axis; twice this for a calibration."""
    prior_sigma: float = 0.35
    """rad: TF is often given to the nearest axis."""
    tempering: float = 0.5
    """On the chords' costs, since their errors are not independent."""
    decisive: float = 6.0
    correlation: float = 0.75
    """Between implied and measured accelerations, below which their evidence is discounted."""
    widest_heading: float = 0.25
    """rad: a sigma at which the filter's linear model still holds."""


TUNING = Tuning()
OFFSETS = np.arange(-TUNING.widest_offset, TUNING.widest_offset + TICK / 2, TICK)
SCALES = np.array([sign * 1.2**k for sign in (1, -1) for k in range(-24, 25) if k])
"""From 1/80 to 80, which takes in degrees for radians, either way."""


class Fit(NamedTuple):
    sensor: Sensor
    forward_sigma: float
    offset: float
    """Seconds to add to the fixes' stamps."""
    time: float
    """Of the first chord, at which the next three hold."""
    heading: float
    heading_sigma: float
    speed: float
    newest_heading: float
    """At the end of the window."""
    decisive: bool
    """Whether the forward axis and the signs are all certain."""

    def facing(self, yaw: float) -> "Fit":
        """With nose and tail swapped, if this yaw at the end of the window shows that they are."""
        if not math.cos(yaw - self.newest_heading) < -0.5:
            return self
        return self._replace(
            sensor=self.sensor._replace(mount=self.sensor.mount * [[-1], [-1], [1]]),
            heading=self.heading + math.pi,
            speed=-self.speed,
            newest_heading=self.newest_heading + math.pi,
        )


def fit_alignment(
    table: Floats, fixes: Floats, prior: Sensor | None, offset: float, *, proved: bool
) -> Fit | None:
    """From the ticks' summaries and the fixes; None if they show no course yet.

    `prior` and `offset` are what TF says, or a calibration, which has been `proved`.
    """
    gains = np.array([prior.gyro_gain, prior.accel_gain] if prior else [1.0, 1.0])
    axes = axes_from(gains[1] * table[:, DURATION] @ table[:, ACCEL], np.zeros(3))
    zero = table[0, TIME] - table[0, DURATION]
    sums, yaw, bias_sigma = _running_sums(table, axes, gains)
    moved = np.interp(fixes[:, 0], table[:, TIME], np.cumsum(table[:, MOVES] * table[:, DURATION]))
    chords = cut_chords(fixes, moved, scatter(fixes))
    if (courses := np.count_nonzero(chords[:, SPEED])) < 2:
        return None
    chords[:, START : END + 1] -= zero
    hypotheses, results = _search(sums, chords, bias_sigma, offset)
    costs, directions = _costs(
        results, hypotheses[:, 1], _forward_priors(prior, axes), TUNING.prior_cost * (1 + proved)
    )
    costs += _offset_costs(hypotheses[:, 0], offset)
    if prior:  # With one sign of the accelerometer, it would be upside down as well.
        costs[int(prior.mount[2] @ axes[2] > 0)] += TUNING.prior_cost
    mirror, flip, row = best = np.unravel_index(costs.argmin(), costs.shape)
    result, direction = results[row], directions[best]
    if (
        result[bank.INLIERS] < max(2, 0.4 * courses)
        or result[bank.FIRST_SIGMA] > TUNING.widest_heading
    ):
        return None
    sign, turn = 1.0 - 2.0 * mirror, math.pi * flip
    nose = cmath.rect(1.0, cmath.phase(direction))
    forward = nose.real * axes[0] + sign * nose.imag * axes[1]
    speed, last_speed = (1.0 - 2.0 * flip) * result[[bank.FIRST_SPEED, bank.LAST_SPEED]]
    found_offset, scale = hypotheses[row].tolist()
    gain = scale if abs(scale) == 1 else result[bank.GAIN]
    seconds = table[-1, TIME] - zero
    # What the vehicle gathered of speed, and of turning at speed, was not gravity.
    along, across = last_speed - speed, (last_speed + speed) / 2 * gain * yaw
    up = sign * gains[1] * table[:, DURATION] @ table[:, ACCEL]
    up -= along * forward + across * np.cross(sign * axes[2], forward)
    known = bool(abs(direction) > TUNING.decisive)
    rivals = (
        costs[1 - mirror].min(),
        costs[:, 1 - flip].min() + TUNING.fault_cost,
        costs[..., abs(hypotheses[:, 1] / scale - 1) > 0.4].min(),
    )
    return Fit(
        Sensor(
            axes_from(up, forward), float(gains[0] * gain * sign), float(gains[1] * sign), known
        ),
        1 / math.sqrt(abs(direction) + 1e-9),
        found_offset,
        zero + result[bank.FIRST],
        result[bank.FIRST_HEADING] + turn,
        result[bank.FIRST_SIGMA],
        speed,
        result[bank.HEADING] + result[bank.GAIN] * yaw + result[bank.BIAS] * seconds + turn,
        known and min(rivals) - costs[best] > TUNING.decisive + TUNING.fault_cost * (scale == 1),
    )


def _search(
    sums: Floats, chords: Floats, bias_sigma: float, offset: float
) -> tuple[Floats, Floats]:
    """Rows of offset and gain, and their results: all offsets, then all scales at the best."""
    hypotheses = np.column_stack([np.repeat(OFFSETS, 2), np.tile([1.0, -1.0], len(OFFSETS))])
    results = bank.scan(sums, chords, hypotheses, bias_sigma)
    costs = TUNING.tempering * results[:, bank.COST] + _offset_costs(hypotheses[:, 0], offset)
    offsets = offset, hypotheses[costs.argmin(), 0]
    scaled = np.column_stack([np.repeat(offsets, len(SCALES)), np.tile(SCALES, 2)])
    more = bank.scan(sums, chords, scaled, bias_sigma)
    return np.vstack([hypotheses, scaled]), np.vstack([results, more])


def _offset_costs(offsets: Floats, expected: float) -> Floats:
    return np.minimum(((offsets - expected) / TUNING.offset_sigma) ** 2 / 2, TUNING.fault_cost)


def _running_sums(table: Floats, axes: Floats, gains: Floats) -> tuple[Floats, float, float]:
    """For `bank.scan`; the gyro's yaw at the end; and the sigma of the bias that is left in it."""
    steps, moves = table[:, DURATION], table[:, MOVES]
    rates = gains[0] * table[:, GYRO] @ axes[2]
    rested = (moves == 0).sum() > 1 / TICK
    if rested:
        rates -= np.median(rates[moves == 0])
    yaws, ages = np.cumsum(rates * steps), np.cumsum(steps)
    middle, weights = yaws - rates * steps / 2, moves + 0.01
    pushes = gains[1] * table[:, ACCEL] @ axes[:2].T * steps[:, None]
    columns = weights, weights * middle, weights * middle**2, weights * (ages - steps / 2)
    sums = np.cumsum(
        np.column_stack([*columns, np.cumsum(pushes, 0) - pushes / 2]) * steps[:, None], 0
    )
    grid = np.arange(0.0, ages[-1] + TICK / 100, TICK)
    even = [np.interp(grid, np.append(0.0, ages), np.append(0.0, column)) for column in sums.T]
    return np.column_stack(even), float(yaws[-1]), 0.003 if rested else 0.02


def _forward_priors(prior: Sensor | None, axes: Floats) -> list[complex]:
    """For either sign of the accelerometer: the forward axis, with its concentration as length."""
    if prior is None:
        return [0j, 0j]
    x, y, _ = (axes @ prior.mount[0]).tolist()
    forward = complex(x, y) * (math.hypot(x, y) > 0.5) / TUNING.prior_sigma**2
    return [forward, forward.conjugate()]


def _costs(
    results: Floats, scales: Floats, priors: list[complex], prior_cost: float
) -> tuple[Floats, np.ndarray]:
    """(mirrored, flipped, hypotheses): the costs, and the forward axis as in the priors."""
    alike = results[..., bank.ALIKE_X] + 1j * results[..., bank.ALIKE_Y]
    mirrored = results[..., bank.MIRRORED_X] + 1j * results[..., bank.MIRRORED_Y]
    left = results[..., bank.RESIDUAL] - 2 * np.maximum(abs(alike), abs(mirrored))
    # A sensor that shakes or rolls more than was assumed has that much less to say.
    pairs = results[..., bank.PAIRS]
    best = np.unravel_index((results[..., bank.COST] + left / 2).argmin(), left.shape)
    weight = TUNING.tempering / max(left[best] / (2 * pairs[best] + 1e-9), TUNING.tempering)
    common = TUNING.tempering * results[..., bank.COST] + weight * results[..., bank.RESIDUAL] / 2
    costs, directions = np.empty((2, 2, *alike.shape)), np.empty((2, 2, *alike.shape), complex)
    for mirror, (evidence, prior) in enumerate(zip((alike, mirrored), priors, strict=True)):
        inverted = (scales < 0) != bool(mirror)
        faults = TUNING.fault_cost * (0.6 * mirror + 1.0 * inverted + (abs(scales) != 1))
        for flip, column in enumerate((bank.REVERSING, bank.FLIPPED)):
            # A poor correlation is of something else: a two-wheeler feels no push in its turns.
            correlation = 2 * abs(evidence) / (results[..., bank.RESIDUAL] + 1e-9)
            discount = np.minimum(correlation / TUNING.correlation, 1.0) ** 2
            own = weight * evidence * (1 - 2 * flip) * discount
            agreeing = _log_bessel(abs(own + prior)) - _log_bessel(abs(prior))
            overruling = _log_bessel(abs(own)) - prior_cost
            costs[mirror, flip] = (
                common + faults + results[..., column] - np.maximum(agreeing, overruling)
            )
            directions[mirror, flip] = own + prior * (agreeing > overruling)
    return costs, directions


def _log_bessel(x: Any) -> Any:
    """Nearly log I0(x): the log of the mean of exp(x cos a) over all angles."""
    return np.sqrt(1 + np.square(x)) - 1 - np.log1p(np.square(x)) / 4
