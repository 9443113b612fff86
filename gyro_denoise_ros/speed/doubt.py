"""How far to trust SpeedNet's speed: its usual error, and whether it knows such input at all."""

import json
import math
from dataclasses import dataclass

import numpy as np
from numba import njit

from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.networks import Network
from gyro_denoise_ros.samples import FEATURES, Floats
from gyro_denoise_ros.speed.front_end import CHANNELS, WINDOW, Singles

SCALE = (0.5, 0.5, 0.2, 0.015, 0.015, 0.06)
"""Typical sizes of the six channels on a road, which standardise them. Their means are zero."""
QUIET = 0.05
"""In units of `SCALE`: sensors that are quieter than this are all alike."""
LEVELS = 2 * CHANNELS
TERMS = FEATURES + 2


@dataclass(frozen=True)
class Doubt:
    """Fitted after training, and kept in the model's metadata."""

    log_sigma: Floats
    """(TERMS,) weights on `terms`."""
    centre: Floats
    """(LEVELS,) the mean of `levels` in training."""
    whitening: Floats
    """(LEVELS, LEVELS) takes nearly all training input to within 1 of `centre`."""

    @classmethod
    def of(cls, network: Network) -> "Doubt":
        """What a model file carries."""
        shapes = {"log_sigma": TERMS, "centre": LEVELS, "whitening": (LEVELS, LEVELS)}
        try:
            lists = [json.loads(network.metadata[name]) for name in shapes]
            arrays = [np.asarray_chkfinite(values, np.float64) for values in lists]
            return cls(*map(np.reshape, arrays, shapes.values()))
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"model {network.path} is corrupt: it has no variance") from error

    def metadata(self) -> dict[str, str]:
        """The form that `of` reads."""
        return {name: json.dumps(array.tolist()) for name, array in vars(self).items()}

    def judge(self, windows: Singles, speed: Floats, features: Floats) -> tuple[Floats, Floats]:
        """The speed's sigma on familiar input, and the novelty: above 1, it is not familiar."""
        return _judge(self.log_sigma, self.centre, self.whitening, windows, speed, features)


@njit(cache=True)
def terms(speed: Floats, features: Floats) -> Floats:
    """What the log of the speed's sigma is linear in."""
    result = np.ones((len(speed), TERMS))
    for row in range(len(speed)):
        for i in range(FEATURES):
            result[row, i] = features[row, i]
        result[row, FEATURES] = math.log(abs(speed[row]) + 0.3)
    return result


@njit(cache=True)
def levels(windows: Singles) -> Floats:
    """The log power of each channel and of its differences. Unlike features, they never saturate."""
    result = np.empty((len(windows), LEVELS))
    for row, window in enumerate(windows):
        for c in range(CHANNELS):
            power = change = 0.0
            for i in range(1, WINDOW):
                power += window[i, c] ** 2
                change += (window[i, c] - window[i - 1, c]) ** 2
            result[row, c] = math.log(power / WINDOW / SCALE[c] ** 2 + QUIET**2)
            result[row, CHANNELS + c] = math.log(change / WINDOW / SCALE[c] ** 2 + QUIET**2)
    return result


@njit(cache=True)
def _judge(
    log_sigma: Floats,
    centre: Floats,
    whitening: Floats,
    windows: Singles,
    speed: Floats,
    features: Floats,
) -> tuple[Floats, Floats]:
    """In plain loops, whose sums do not depend on how many rows come at once."""
    sigma, novelty = np.empty(len(speed)), np.zeros(len(speed))
    all_terms, all_levels = terms(speed, features), levels(windows)
    for row in range(len(speed)):
        total = 0.0
        for i in range(TERMS):
            total += log_sigma[i] * all_terms[row, i]
        sigma[row] = math.exp(min(max(total, -3.0), 3.0))
        for j in range(LEVELS):
            total = 0.0
            for i in range(LEVELS):
                total += (all_levels[row, i] - centre[i]) * whitening[i, j]
            novelty[row] += total**2
        novelty[row] = math.sqrt(novelty[row])
    return sigma, novelty
