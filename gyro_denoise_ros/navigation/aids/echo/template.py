"""The correlation that this vehicle shows at each distance, learned for each band of speed."""

import math

import numpy as np

from gyro_denoise_ros.compiling import kernel
from gyro_denoise_ros.navigation.aids.echo.vibration import BINS, NEAREST, PAIRS, STEP, Singles
from gyro_denoise_ros.samples import Floats

SLOWEST, BAND_RATIO, BANDS = 1.0, 1.4, 12
NEIGHBOUR = 0.5
"""The weight of the next band."""
BLUR = 0.85
"""Of the distance between samples."""
SWAY = 0.15
"""Seconds. Whatever is smoother than this is driving, not echo."""
CONTEXT = 30
"""Bins over which the strength of the pattern is judged, beyond the blur."""
SCEPTICISM = 1.8
MEMORY = 600
"""Lessons in each band."""
REACH = 64
"""The largest shift that is scored."""


def band_of(speed: float) -> int:
    return min(max(round(math.log(speed / SLOWEST) / math.log(BAND_RATIO)), 0), BANDS - 1)


class Template:
    """Sums by band, and the denoised patterns that are made from them as they are needed."""

    def __init__(self) -> None:
        self._sums = np.zeros((BANDS, BINS, PAIRS), np.float32)
        self._counts = np.zeros((BANDS, BINS), np.float32)
        self._lessons = np.zeros(BANDS)
        self._taught = 0
        self._patterns: dict[int, tuple[int, Singles]] = {}

    def parts(self) -> dict[str, Singles | Floats]:
        """What has been learned, as arrays that may be overwritten."""
        return {"sums": self._sums, "counts": self._counts, "lessons": self._lessons}

    def learn(self, band: int, sums: Singles, counts: Singles, shift: int) -> None:
        """Take correlations whose distances were `shift` bins too short."""
        source = slice(max(-shift, 0), BINS - max(shift, 0))
        target = slice(max(shift, 0), BINS - max(-shift, 0))
        self._sums[band, target] += sums[source]
        self._counts[band, target] += counts[source]
        self._lessons[band] += 1
        self._taught += 1
        if self._lessons[band] > MEMORY:
            for part in self.parts().values():
                part[band] *= 0.9

    def score(self, band: int, period: float, sums: Singles, counts: Singles, reach: int) -> Floats:
        """The log likelihood of each shift from -`reach` to `reach`."""
        taught, pattern = self._patterns.get(band, (0, None))
        if pattern is None or self._taught - taught > min(taught / 8, 12):
            weights = NEIGHBOUR ** np.abs(np.arange(BANDS) - band) * (self._lessons > 0)
            speed = SLOWEST * BAND_RATIO**band
            widths = BLUR * speed * period, SWAY * speed
            pattern = _denoise(self._sums, self._counts, weights, *widths, CONTEXT, SCEPTICISM)
            self._patterns[band] = self._taught, pattern
        return _score(pattern, sums, counts, reach)


@kernel(fastmath=True, error_model="numpy")
def _denoise(
    sums: Singles,
    counts: Singles,
    weights: Floats,
    width: float,
    sway: float,
    context: int,
    scepticism: float,
) -> Singles:
    """Keep the detail between `width` and `sway` metres, shrunk as far as it looks like noise.

    Gives a row for each pair of channels and a last one of half the energy, padded by `REACH`.
    """
    twice = np.zeros((BINS + 2, PAIRS + 2))
    for band in range(BANDS):
        weight = weights[band]
        for b in range(BINS if weight > 0.01 else 0):
            into, source = twice[b + 2], sums[band, b]
            for pair in range(PAIRS):
                into[pair] += weight * source[pair]
            into[PAIRS] += weight * counts[band, b]
            into[PAIRS + 1] += weight * weight * counts[band, b]
    _add_up(twice)
    _add_up(twice)

    means, power = np.zeros((BINS, PAIRS + 2)), np.zeros((BINS + 1, PAIRS))
    halves, broad = np.empty(BINS, np.int64), np.empty(PAIRS + 2)
    for b in range(BINS):
        size = NEAREST * math.exp(b * STEP) * STEP
        mean, halves[b] = means[b], max(int(width / size + 0.5), 2)
        _blur(twice, b, halves[b], mean)
        _blur(twice, b, max(int(sway / size), 4 * halves[b]), broad)
        count = mean[PAIRS] + 10.0
        noise = (2 / 3 * mean[PAIRS + 1] + 10.0) / count**2
        for pair in range(PAIRS):
            mean[pair] = (mean[pair] - mean[PAIRS] * broad[pair] / (broad[PAIRS] + 1e-3)) / count
            power[b + 1, pair] = mean[pair] ** 2 / noise
    _add_up(power)

    pattern = np.zeros((PAIRS + 1, BINS + 2 * REACH), np.float32)
    for b in range(BINS):
        first, last = max(b - context - 2 * halves[b], 0), min(b + context + 2 * halves[b], BINS)
        energy, bar, taper = 0.0, scepticism * (last - first), min(b / REACH, 1.0)
        for pair in range(PAIRS):
            gain = taper * (1 - bar / max(power[last, pair] - power[first, pair], bar))
            pattern[pair, REACH + b] = gain * means[b, pair]
            energy += (gain * means[b, pair]) ** 2
        pattern[PAIRS, REACH + b] = energy / 2
    return pattern


@kernel(fastmath=True, error_model="numpy")
def _blur(twice: Floats, b: int, half: int, into: Floats) -> None:
    """The sums about bin `b` with triangular weights, from their second running sums."""
    beyond = max(b + half - BINS, 0)
    high, middle, low = twice[b + half - beyond + 1], twice[b + 1], twice[max(b + 1 - half, 0)]
    for k in range(len(into)):
        slope = twice[BINS + 1, k] - twice[BINS, k]
        into[k] = (high[k] + beyond * slope - 2 * middle[k] + low[k]) / half


@kernel(fastmath=True)
def _add_up(table: Floats) -> None:
    for i in range(1, len(table)):
        into, source = table[i], table[i - 1]
        for k in range(len(into)):
            into[k] += source[k]


@kernel(fastmath=True)
def _score(pattern: Singles, sums: Singles, counts: Singles, reach: int) -> Floats:
    scores = np.zeros(2 * reach + 1)
    mine = np.empty(BINS, np.float32)
    for pair in range(PAIRS + 1):
        for b in range(BINS):
            mine[b] = sums[b, pair] if pair < PAIRS else -counts[b]
        for shift in range(len(scores)):
            total, shifted = np.float32(0), pattern[pair, REACH - reach + shift :]
            for b in range(BINS):
                total += mine[b] * shifted[b]
            scores[shift] += total
    return scores
