"""Random signals and linear filters on evenly spaced samples."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from gyro_denoise_ros.samples import Floats

Response = Callable[[Floats], Floats | NDArray[np.complex128]]


def filtered(signal: Floats, spacing: float, response: Response) -> Floats:
    """`signal` through a frequency response, settled on its first value."""
    count = len(signal)
    spare = min(count, 8192)
    size = 4096 * -(-(count + spare) // 4096)
    padded = np.zeros(size)
    padded[:count] = signal - signal[0]
    padded[count : count + spare] = padded[count - 1] * np.clip(np.linspace(2, -1, spare), 0, 1)
    gain = response(np.fft.rfftfreq(size, spacing).astype(np.float64))
    return np.fft.irfft(np.fft.rfft(padded) * gain, size)[:count] + signal[0] * gain[0].real


def wander(rng: np.random.Generator, where: Floats, scale: float) -> Floats:
    """A smooth random function of `where`, of unit variance, that changes over about `scale`."""
    position = (where - where.min()) / scale + rng.random()
    knot = position.astype(np.int64)
    values = rng.standard_normal(knot.max() + 4) / np.sqrt(0.479)
    u = position - knot
    a, b, c, d = values[:-3], values[1:-2], values[2:-1], values[3:]
    cubic_spline = ((d - a) / 6 + (b - c) / 2, (a + c) / 2 - b, (c - a) / 2, (a + 4 * b + c) / 6)
    result = np.zeros(len(where))
    for coefficient in cubic_spline:
        result = result * u + coefficient[knot]
    return result


def integral(rate: Floats, spacing: float) -> Floats:
    """The running trapezoid integral along the first axis, from zero."""
    return (np.cumsum(rate, axis=0) - (rate + rate[0]) / 2) * spacing
