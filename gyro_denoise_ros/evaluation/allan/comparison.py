"""The figures that the denoising papers report, for any output of a sensor at rest."""

import numpy as np

from gyro_denoise_ros.evaluation.allan.deviation import analyse
from gyro_denoise_ros.samples import Floats

SETTLED = 10.0
"""Seconds that a denoiser is given to find the bias before it is judged."""
ATTITUDE_SPAN = 500.0

_TERMS = {
    "quantisation noise": "quantisation",
    "angle random walk": "white",
    "bias instability": "instability",
}


def figures(gyro: Floats, rate: float) -> dict[str, Floats]:
    """Each figure for x, y and z. An Allan term that the record does not resolve is its bound."""
    terms = analyse(gyro, rate).terms
    return {
        "standard deviation": gyro.std(axis=0),
        **{title: np.array([term.size for term in terms[name]]) for title, name in _TERMS.items()},
        "attitude error": np.abs(gyro[: round(ATTITUDE_SPAN * rate)].sum(axis=0)) / rate,
    }


def bounded(gyro: Floats, rate: float) -> list[str]:
    """Those of `figures` that are only upper bounds on some axis."""
    terms = analyse(gyro, rate).terms
    return [title for title, name in _TERMS.items() if not all(t.resolved for t in terms[name])]
