"""Scores one hypothesis after another, of clock offset and gyro gain, against the chords.

For each, a filter of three states (heading, gyro bias, error of the gain) follows the chords'
courses, modulo a half turn since the vehicle may reverse. The accelerations that the chords then
imply are correlated with the accelerometer's, which shows the forward axis and its sign.
"""

import math

import numpy as np

from gyro_denoise_ros.compiling import kernel
from gyro_denoise_ros.navigation.alignment.chords import COURSE, END, SIGMA, SPEED, START
from gyro_denoise_ros.samples import FASTEST_REVERSE, TICK, Floats

MOVED, TURN, TURN_SQUARED, AGE, PUSH_X, PUSH_Y, SUMS = range(7)
"""Columns of running integrals, a tick apart: of motion; of the gyro's yaw, its square and the
time, each weighted by motion; and of the level velocity that the accelerometer has gathered."""
COST, INLIERS, REVERSING, FLIPPED, RESIDUAL, PAIRS = range(6)
ALIKE_X, ALIKE_Y, MIRRORED_X, MIRRORED_Y = range(6, 10)
FIRST, FIRST_HEADING, FIRST_SIGMA, FIRST_SPEED, LAST_SPEED = range(10, 15)
HEADING, BIAS, GAIN, RESULTS = range(15, 19)
"""Columns of a result. `REVERSING` and `FLIPPED` are the costs of its directions and of their
opposites; `ALIKE` and `MIRRORED` the correlations, for an accelerometer of either sign. The heading
is `HEADING` plus `GAIN` times the yaw of the gyro plus `BIAS` times the time."""

SLIP = 0.04
"""rad between a vehicle's nose and its course."""
LEVER = 0.3
"""m: the sigma of the antenna's distance from the axle, which swings it in a turn."""
OUTLIER = 9.0
"""The normalised innovation squared at which a chord counts for nothing."""
PUSH_SIGMA = 0.35
"""m/s² over a second: slopes and lean, which the chords do not show."""
REVERSE_COST = 0.04
"""Per second in reverse, and half as much per metre."""


@kernel(error_model="numpy")
def scan(sums: Floats, chords: Floats, hypotheses: Floats, bias_sigma: float) -> Floats:
    """A result for each row of offset and gain. Times count from the first row of `sums`."""
    results = np.zeros((len(hypotheses), RESULTS))
    means, signs = np.empty((len(chords), SUMS)), np.empty(len(chords))
    for i in range(len(hypotheses)):
        offset, gain = hypotheses[i]
        if i == 0 or offset != hypotheses[i - 1, 0]:
            for j in range(len(chords)):
                _means(sums, chords[j, START] + offset, chords[j, END] + offset, means[j])
        _follow_course(chords, means, gain, bias_sigma, signs, results[i])
        _correlate(chords, means, signs, results[i])
    return results


@kernel(error_model="numpy")
def _means(sums: Floats, start: float, end: float, means: Floats) -> None:
    """Over a chord. `MOVED` is zero if the IMU's record does not cover it."""
    last = len(sums) - 1.000001
    early, late = min(max(start / TICK, 0.0), last), min(max(end / TICK, 0.0), last)
    a, b = int(early), int(late)
    for k in range(SUMS):
        means[k] = sums[b, k] + (late - b) * (sums[b + 1, k] - sums[b, k])
        means[k] -= sums[a, k] + (early - a) * (sums[a + 1, k] - sums[a, k])
    if (late - early) * TICK < 0.7 * (end - start):
        means[MOVED] = 0.0
        return
    for k in range(TURN, SUMS):
        means[k] /= means[MOVED] if k < PUSH_X else (late - early) * TICK
    means[TURN_SQUARED] = max(means[TURN_SQUARED] - means[TURN] ** 2, 0.0)


@kernel(error_model="numpy")
def _follow_course(
    chords: Floats, means: Floats, gain: float, bias_sigma: float, signs: Floats, result: Floats
) -> None:
    """Writes each chord's direction to `signs`: 1, -1, or 0 for an outlier."""
    x, p, h, shared = np.zeros(3), np.zeros((3, 3)), np.ones(3), np.zeros(3)
    first, before, misses, sign = -1, 0, 3, 1.0
    for j in range(len(chords)):
        chord, mean, signs[j] = chords[j], means[j], 0.0
        if mean[MOVED] == 0:
            result[COST] += OUTLIER / 6
            continue
        if chord[SPEED] == 0:
            signs[j] = 1.0
            continue
        swept = gain**2 * mean[TURN_SQUARED]
        span = chord[END] - chord[START]
        noise = chord[SIGMA] ** 2 + SLIP**2
        variance = noise + swept * (0.1 + 12 * (LEVER / (span * chord[SPEED])) ** 2)
        if misses >= 3:
            signs[: j * (first >= 0)] = 0.0
            result[COST] += OUTLIER * (first >= 0)
            first, before, misses, result[INLIERS] = j, j, 0, 0.0
            x[:], p[:], sign = 0.0, 0.0, 1.0
            x[0], p[0, 0], p[1, 1] = chord[COURSE], 1.0, bias_sigma**2
            p[2, 2] = (0.02 if abs(gain) == 1 else 0.1) ** 2
        h[1], h[2] = mean[AGE] - means[first, AGE], gain * (mean[TURN] - means[first, TURN])
        p[0, 0] += 1e-5 * span
        total, miss = variance, chord[COURSE] - h[2]
        for a in range(3):
            shared[a] = p[a, 0] * h[0] + p[a, 1] * h[1] + p[a, 2] * h[2]
            total, miss = total + h[a] * shared[a], miss - h[a] * x[a]
        half_turns = math.floor(miss / math.pi + 0.5)
        miss, direction = miss - half_turns * math.pi, 1.0 - 2.0 * (half_turns % 2)
        square = miss**2 / total
        if direction != sign:
            jolt = (chord[SPEED] + chords[before, SPEED]) / (mean[AGE] - means[before, AGE] + 1e-3)
            square += 1 + (jolt / 2) ** 2
        result[COST] += (min(square, OUTLIER) + math.log(min(total, 0.3) / noise)) / 2
        if square > OUTLIER:
            misses += 1
            continue
        for a in range(3):
            x[a] += shared[a] * miss / total
            for b in range(3):
                p[a, b] -= shared[a] * shared[b] / total
        signs[j] = sign = direction
        before, misses = j, 0
        result[INLIERS] += 1
    if first >= 0:
        result[FIRST], result[FIRST_HEADING], result[FIRST_SIGMA] = (
            means[first, AGE],
            x[0],
            math.sqrt(p[0, 0]),
        )
        result[FIRST_SPEED], result[LAST_SPEED] = chords[first, SPEED], sign * chords[before, SPEED]
        result[GAIN], result[BIAS] = gain * (1 + x[2]), x[1]
        result[HEADING] = x[0] - result[GAIN] * means[first, TURN] - x[1] * means[first, AGE]


@kernel(error_model="numpy")
def _correlate(chords: Floats, means: Floats, signs: Floats, result: Floats) -> None:
    """Weighted products of the implied and the measured accelerations, about their means."""
    weights = squares = 0.0
    implied_sum = measured_sum = alike = mirrored = 0j
    for j in range(len(chords)):
        span, speed = chords[j, END] - chords[j, START], chords[j, SPEED]
        if signs[j] and speed:
            cost = span * (REVERSE_COST * (1 + speed / 2) + max(speed - FASTEST_REVERSE, 0.0) ** 2)
            result[REVERSING if signs[j] < 0 else FLIPPED] += cost
        if j == 0 or signs[j] == 0 or signs[j - 1] == 0:
            continue
        apart = (chords[j, START] + chords[j, END] - chords[j - 1, START] - chords[j - 1, END]) / 2
        old, new = signs[j - 1] * chords[j - 1, SPEED], signs[j] * speed
        turn = result[GAIN] * (means[j, TURN] - means[j - 1, TURN]) + result[BIAS] * apart
        implied = complex(new - old, (new + old) / 2 * turn) / apart
        measured = (
            complex(
                means[j, PUSH_X] - means[j - 1, PUSH_X], means[j, PUSH_Y] - means[j - 1, PUSH_Y]
            )
            / apart
        )
        variance = PUSH_SIGMA**2 / min(apart, 3.0) + (chords[j, SIGMA] * speed / apart) ** 2
        weight = 1 / (variance + (0.3 * implied.real) ** 2)
        weights, squares = (
            weights + weight,
            squares + weight * (abs(implied) ** 2 + abs(measured) ** 2),
        )
        implied_sum, measured_sum = implied_sum + weight * implied, measured_sum + weight * measured
        alike += weight * measured * implied.conjugate()
        mirrored -= weight * (measured * implied).conjugate()
        result[PAIRS] += 1
    if weights:
        alike -= measured_sum * implied_sum.conjugate() / weights
        mirrored += (measured_sum * implied_sum).conjugate() / weights
        result[RESIDUAL] = squares - (abs(implied_sum) ** 2 + abs(measured_sum) ** 2) / weights
        result[ALIKE_X], result[ALIKE_Y] = alike.real, alike.imag
        result[MIRRORED_X], result[MIRRORED_Y] = mirrored.real, mirrored.imag
