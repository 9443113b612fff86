"""How much the echo's scores are worth, from how they did while the speed was known."""

import math

import numpy as np

from gyro_denoise_ros.compiling import kernel
from gyro_denoise_ros.navigation.aids.echo.template import BANDS
from gyro_denoise_ros.navigation.aids.echo.vibration import STEP
from gyro_denoise_ros.samples import Floats

SHARES = np.array([0.0, 0.03, 0.06, 0.1, 0.15, 0.22, 0.3, 0.4, 0.55, 0.75, 1.0])
"""The powers to which the likelihood might be raised."""
OUTLIERS = 0.05
MEMORY = 300
NEIGHBOUR = 0.5
PROOF = 7.0
"""The log evidence that full trust would have to show, beyond that of none."""
CAUTION = 0.7


class Trust:
    """Keeps, for each band of speed and each share, how well it would have foretold the truth."""

    def __init__(self) -> None:
        self._evidence = np.zeros((BANDS, len(SHARES)))
        self.newest = 0.0

    def parts(self) -> dict[str, Floats]:
        """What has been learned, as arrays that may be overwritten."""
        return {"evidence": self._evidence}

    def examine(self, band: int, scores: Floats, shift: float, sigma: float) -> None:
        """Take scores that were given before their true `shift`, good to `sigma`, was learned."""
        _examine(self._evidence[band], scores, shift, sigma)
        self.share(band)

    def share(self, band: int) -> float:
        """From 0, where the echo has shown nothing, to 1."""
        self.newest = _best_share(self._evidence, band)
        return self.newest

    def likelihood(self, band: int, scores: Floats) -> Floats:
        """Of each shift, with a mean of one."""
        return _likelihood(CAUTION * self.share(band), scores)


@kernel(error_model="numpy")
def posterior(likelihood: Floats, centre: float, speed: float, prior: float) -> tuple[float, float]:
    """The mean and variance of a speed's error, which was zero with the variance `prior`.

    `likelihood` is of shifts of `speed`, and its middle stands for an error of `centre`.
    """
    believed = extra = first = second = 0.0
    for k in range(len(likelihood)):
        growth = math.expm1((k - len(likelihood) // 2) * STEP)
        error = centre + speed * growth
        belief = math.exp(error**2 / (-2 * prior)) * speed * (1 + growth) * STEP
        gained = belief * (likelihood[k] - 1)
        believed, extra = believed + belief, extra + gained
        first, second = first + gained * error, second + gained * error**2
    whole = max(math.sqrt(2 * math.pi * prior), believed)
    mean = first / (whole + extra)
    return mean, (prior * whole + second) / (whole + extra) - mean**2


@kernel(error_model="numpy")
def _examine(evidence: Floats, scores: Floats, shift: float, sigma: float) -> None:
    truth, whole = np.empty(len(scores)), 0.0
    for k in range(len(scores)):
        truth[k] = math.exp(-0.5 * ((k - len(scores) // 2 - shift) / sigma) ** 2)
        whole += truth[k]
    for i in range(len(SHARES)):
        likelihood, foretold = _likelihood(SHARES[i], scores), 0.0
        for k in range(len(scores)):
            foretold += likelihood[k] * truth[k]
        evidence[i] = evidence[i] * (1 - 1 / MEMORY) + math.log(foretold / whole)


@kernel
def _best_share(evidence: Floats, band: int) -> float:
    best, most = 0.0, -math.inf
    for i in range(len(SHARES)):
        total = -PROOF * math.sqrt(SHARES[i])
        for other in range(BANDS):
            total += NEIGHBOUR ** abs(other - band) * evidence[other, i]
        if total > most:
            best, most = SHARES[i], total
    return best


@kernel(error_model="numpy")
def _likelihood(share: float, scores: Floats) -> Floats:
    odds, highest, total = np.empty(len(scores)), -math.inf, 0.0
    for score in scores:
        highest = max(highest, score)
    for k in range(len(scores)):
        odds[k] = math.exp(share * (scores[k] - highest))
        total += odds[k]
    for k in range(len(scores)):
        odds[k] = OUTLIERS + odds[k] * ((1 - OUTLIERS) * len(scores) / total)
    return odds
