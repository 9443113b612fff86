"""SpeedNet's outputs as they have been fitted to one vehicle.

The navigator learns the fit. It is a flat array, so that it can be sent to the speednet node.
"""

import math

import numpy as np

from gyro_denoise_ros.compiling import kernel
from gyro_denoise_ros.samples import FEATURES, Floats, Speeds

TERMS = FEATURES + 2
"""A fit starts with the weights of the features, of the network's speed and of a constant."""
SHARE, FIXED_SIGMA, SIGMA_SHARE, CHANGE, STOP_ODDS, STOP_WEIGHT, SIZE = range(TERMS, TERMS + 7)
"""Then: how far the fitted speed replaces the network's; its sigma, in m/s and per m/s; the
mean square by which it has differed from the network's; and the log odds of a stop, from the
navigator and per unit of the network's."""
FAMILIAR = 4.0
"""Of that mean square. A larger difference shows driving unlike any that the fit has seen."""


def unfitted() -> Floats:
    """The fit that changes nothing."""
    fit = np.zeros(SIZE)
    fit[FEATURES] = fit[STOP_WEIGHT] = 1.0
    return fit


def adapt(fit: Floats, speeds: Speeds) -> Speeds:
    """These rows with one fit applied. One of another size, from another release, is ignored."""
    result = speeds[np.arange(len(speeds))]
    if fit.shape == (SIZE,):
        for row in range(len(result)):
            adapt_row(fit, result, row)
    return result


def adapt_row(fit: Floats, speeds: Speeds, row: int) -> tuple[float, float]:
    """Apply a fit to one row in place. Gives its speed and variance."""
    columns = speeds.speed, speeds.speed_variance, speeds.stop_probability, speeds.features
    return _adapt_row(fit, *columns, row)


@kernel
def log_odds(probability: float) -> float:
    return math.log((probability + 0.01) / (1.01 - probability))


@kernel
def fitted_speed(fit: Floats, speed: float, features: Floats) -> float:
    total = fit[FEATURES] * speed + fit[FEATURES + 1]
    for i in range(FEATURES):
        total += fit[i] * features[i]
    return max(total, 0.0)


@kernel
def _adapt_row(
    fit: Floats, speed: Floats, variance: Floats, stop: Floats, features: Floats, row: int
) -> tuple[float, float]:
    fitted = fitted_speed(fit, speed[row], features[row])
    sigma = fit[FIXED_SIGMA] + fit[SIGMA_SHARE] * fitted
    strange = max((fitted - speed[row]) ** 2 - FAMILIAR * fit[CHANGE], 0.0)
    speed[row] += fit[SHARE] * (fitted - speed[row])
    variance[row] += fit[SHARE] * (sigma**2 + strange - variance[row])
    odds = fit[STOP_ODDS] + fit[STOP_WEIGHT] * log_odds(stop[row])
    stop[row] = (1 + math.tanh(odds / 2)) / 2
    return speed[row], variance[row]
