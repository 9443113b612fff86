"""How much the echo's scores are worth, from how they did while the speed was known."""

import numpy as np

from gyro_denoise_ros.navigation.aids.echo.template import BANDS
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
        truth = np.exp(-0.5 * ((np.arange(len(scores)) - len(scores) // 2 - shift) / sigma) ** 2)
        self._evidence[band] *= 1 - 1 / MEMORY
        self._evidence[band] += np.log(_likelihood(SHARES[:, None], scores) @ truth / truth.sum())
        self.share(band)

    def share(self, band: int) -> float:
        """From 0, where the echo has shown nothing, to 1."""
        evidence = NEIGHBOUR ** np.abs(np.arange(BANDS) - band) @ self._evidence
        self.newest = float(SHARES[np.argmax(evidence - PROOF * np.sqrt(SHARES))])
        return self.newest

    def likelihood(self, band: int, scores: Floats) -> Floats:
        """Of each shift, with a mean of one."""
        return _likelihood(CAUTION * self.share(band), scores)


def _likelihood(share: float | Floats, scores: Floats) -> Floats:
    odds = np.exp(share * (scores - scores.max()))
    return OUTLIERS + odds * ((1 - OUTLIERS) * len(scores) / odds.sum(axis=-1, keepdims=True))
