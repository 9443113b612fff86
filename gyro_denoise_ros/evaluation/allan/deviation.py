"""Overlapping Allan variance, and the five noise terms of IEEE Std 952 fitted to it."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np

from gyro_denoise_ros.samples import Floats, Ints

TERMS = {
    "quantisation": (3.0, -2),
    "white": (1.0, -1),
    "instability": (2 * math.log(2) / math.pi, 0),
    "walk": (1 / 3, 1),
    "ramp": (1 / 2, 2),
}
"""A term of size s adds factor * s^2 * tau^power to the Allan variance."""
FEWEST_CLUSTERS = 9
"""With fewer, the deviation is uncertain by over a quarter."""
MODEL_ERROR = 0.05
FILTERED_BELOW = 0.1
"""Seconds. A sensor's low-pass filter bends the curve down before this, as no term does."""


@dataclass(frozen=True)
class Term:
    """A term's size in SI units; or, if it never dominates the curve, the most that it can be."""

    size: float
    resolved: bool


@dataclass(frozen=True)
class Curve:
    """`variance` is (taus, 3), and `terms` has a term for each axis."""

    tau: Floats
    variance: Floats
    terms: dict[str, list[Term]]


def allan_variance(values: Floats, sizes: Ints) -> Floats:
    """(sizes, axes) for evenly spaced `values` (n, axes) and clusters of these many samples."""
    sums = np.zeros((values.shape[1], len(values) + 1))
    np.cumsum((values - values.mean(axis=0)).T, axis=1, out=sums[:, 1:])
    variance = np.empty((len(sizes), len(sums)))
    for (row, size), (axis, total) in product(enumerate(sizes), enumerate(sums)):
        clusters = total[size:] - total[:-size]
        change = clusters[size:] - clusters[:-size]
        variance[row, axis] = change @ change / (2 * len(change) * float(size) ** 2)
    return variance


def analyse(values: Floats, rate: float) -> Curve:
    """The curve at two points an octave, and its terms."""
    octaves = math.log2(len(values) / FEWEST_CLUSTERS)
    sizes = np.unique(np.round(2 ** np.arange(0, octaves, 0.5)).astype(np.int64))
    tau, variance = sizes / rate, allan_variance(values, sizes)
    fits = [_fit(tau, column, len(values) / sizes) for column in variance.T]
    return Curve(tau, variance, {name: [fit[k] for fit in fits] for k, name in enumerate(TERMS)})


def _fit(tau: Floats, variance: Floats, clusters: Floats) -> list[Term]:
    if not variance.all():
        return [Term(0.0, resolved=False)] * len(TERMS)
    if variance[1] * tau[1] > 1.05 * variance[0] * tau[0]:
        kept = tau >= min(FILTERED_BELOW, tau[-len(TERMS) :][0])
        tau, variance, clusters = tau[kept], variance[kept], clusters[kept]
    basis = np.stack([factor * tau**power for factor, power in TERMS.values()], axis=1)
    uncertainty = np.sqrt(2 / (clusters - 1) + MODEL_ERROR**2)
    expected = variance
    for _ in range(3):  # Weighting by the fit, not the data, keeps low points from winning.
        weight = 1 / (expected * uncertainty)
        squares = _non_negative(basis * weight[:, None], variance * weight)
        expected = basis @ squares
    resolved = (basis * squares / expected[:, None]).max(axis=0) > 0.5
    bounds = ((expected * (1 + uncertainty))[:, None] / basis).min(axis=0)
    sizes = np.sqrt(np.where(resolved, squares, bounds))
    flat = list(TERMS).index("instability")
    if not resolved[flat] and resolved[:flat].any() and resolved[flat:].any():
        # The curve falls and rises again: read its floor, as data sheets do.
        sizes[flat], resolved[flat] = np.sqrt(expected.min() / basis[0, flat]), True
    return [Term(float(size), bool(seen)) for size, seen in zip(sizes, resolved, strict=True)]


def _non_negative(design: Floats, target: Floats) -> Floats:
    """The best subset of terms: each must be positive, and earn its place by Akaike's rule."""
    scale = np.linalg.norm(design, axis=0)
    best, least = np.zeros(len(scale)), math.inf
    for used in map(np.array, product((True, False), repeat=len(scale))):
        trial = np.zeros(len(scale))
        trial[used] = (
            np.linalg.lstsq((design / scale)[:, used], target, rcond=None)[0] / scale[used]
        )
        cost = np.sum((design @ trial - target) ** 2) + 2 * used.sum()
        if used.any() and (trial >= 0).all() and cost < least:
            best, least = trial, cost
    return best
