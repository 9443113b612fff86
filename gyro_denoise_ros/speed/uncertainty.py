"""How far to trust SpeedNet's speed: its usual error, and whether it knows such input at all."""

import json
import math
from dataclasses import dataclass

import numpy as np

from gyro_denoise_ros.compiling import kernel
from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.networks import Network
from gyro_denoise_ros.samples import FEATURES, Floats
from gyro_denoise_ros.speed.front_end import CHANNELS, WINDOW, Singles, Windows

SCALE = (0.5, 0.5, 0.2, 0.015, 0.015, 0.06)
"""Typical sizes of the six channels on a road, which standardise them. Their means are zero."""
QUIET = 0.05
"""In units of `SCALE`: sensors that are quieter than this are all alike."""
LEVELS = 2 * CHANNELS
TERMS = FEATURES + 2
FASTEST_TILT = 0.5
"""rad/s, root mean square, of roll and pitch. Vehicles stay under it, and hands go over."""
UNKNOWN_SIGMA = 15.0
"""m/s: the error of a speed that says nothing."""


@dataclass(frozen=True)
class Uncertainty:
    """Fitted after training, and kept in the model's metadata."""

    log_sigma: Floats
    """(TERMS,) weights on `terms`."""
    centre: Floats
    """(LEVELS,) the mean of `levels` in training."""
    whitening: Floats
    """(LEVELS, LEVELS) takes nearly all training input to within 1 of `centre`."""

    @classmethod
    def of(cls, network: Network) -> "Uncertainty":
        """What a model file carries."""
        shapes = {"log_sigma": (TERMS,), "centre": (LEVELS,), "whitening": (LEVELS, LEVELS)}
        try:
            lists = [json.loads(network.metadata[name]) for name in shapes]
            arrays = [np.asarray_chkfinite(values, np.float64) for values in lists]
            return cls(
                *[a.reshape(shape) for a, shape in zip(arrays, shapes.values(), strict=True)]
            )
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"model {network.path} is corrupt: it has no variance") from error

    def metadata(self) -> dict[str, str]:
        """The form that `of` reads."""
        return {name: json.dumps(array.tolist()) for name, array in vars(self).items()}

    def judge(
        self, windows: Windows, speed: Floats, logit: Floats, features: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """The speed's variance, the chance of a stop, and the novelty: above 1 is unfamiliar."""
        fitted = self.log_sigma, self.centre, self.whitening
        return _judge(*fitted, windows.values, windows.filled, speed, logit, features)


@kernel
def terms(speed: Floats, features: Floats) -> Floats:
    """What the log of the speed's sigma is linear in."""
    result = np.ones((len(speed), TERMS))
    for row in range(len(speed)):
        for i in range(FEATURES):
            result[row, i] = features[row, i]
        result[row, FEATURES] = math.log(abs(speed[row]) + 0.3)
    return result


@kernel
def levels(windows: Singles) -> Floats:
    """The log power of each channel and of its differences. Unlike features, it never saturates."""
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


@kernel
def _judge(
    log_sigma: Floats,
    centre: Floats,
    whitening: Floats,
    windows: Singles,
    filled: Floats,
    speed: Floats,
    logit: Floats,
    features: Floats,
) -> tuple[Floats, Floats, Floats]:
    """In plain loops, whose sums do not depend on how many rows come at once."""
    variance, stop, novelty = np.empty(len(speed)), np.empty(len(speed)), np.zeros(len(speed))
    all_terms, all_levels = terms(speed, features), levels(windows)
    for row in range(len(speed)):
        total = 0.0
        for i in range(TERMS):
            total += log_sigma[i] * all_terms[row, i]
        sigma = math.exp(min(max(total, -3.0), 3.0))
        for j in range(LEVELS):
            total = 0.0
            for i in range(LEVELS):
                total += (all_levels[row, i] - centre[i]) * whitening[i, j]
            novelty[row] += total**2
        tilt = SCALE[3] ** 2 * (math.exp(all_levels[row, 3]) + math.exp(all_levels[row, 4]))
        novelty[row] = math.sqrt(max(novelty[row], tilt / FASTEST_TILT**2))
        trust = filled[row] * min(max(3 - 2 * novelty[row], 0.0), 1.0)
        variance[row] = sigma**2 + ((1 - trust) * UNKNOWN_SIGMA) ** 2
        stop[row] = trust * (1 + math.tanh(logit[row] / 2)) / 2
    return variance, stop, novelty
