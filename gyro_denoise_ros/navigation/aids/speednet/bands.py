"""The power of each channel in each octave, at the IMU's full rate."""

import math

import numpy as np

from gyro_denoise_ros.compiling import kernel
from gyro_denoise_ros.navigation.filter.state import STEP
from gyro_denoise_ros.samples import Floats

CHANNELS, OCTAVES = 6, 8
BANDS = CHANNELS * OCTAVES
LOWEST = 0.42
"""Hz: the middle of the lowest octave."""
MEMORY = 0.6
"""Seconds over which the power is averaged."""
_FLOORS = 1e-9, 1e-7
"""Of the gyro's power and the accelerometer's: below any real sensor's noise."""


def new_bank() -> Floats:
    """Two integrators and the power, for each octave and channel."""
    return np.zeros((OCTAVES, CHANNELS, 3))


@kernel(fastmath=True, error_model="numpy")
def follow_bands(bank: Floats, samples: Floats, period: float, powers: Floats) -> None:
    """Filter a tick's samples with state-variable filters, and write the log powers.

    An octave that reaches beyond the Nyquist frequency is a high pass; those above it stay zero.
    """
    share, damping = period / (period + MEMORY), math.sqrt(0.5)
    for octave in range(OCTAVES):
        cycles = LOWEST * 2**octave * period
        if cycles * damping > 0.4:
            powers[octave * CHANNELS : (octave + 1) * CHANNELS] = 0.0
            continue
        top = cycles / damping > 0.4 or octave == OCTAVES - 1
        g = math.tan(math.pi * cycles * (damping if top else 1.0))
        k = 1 / damping if top else damping
        norm = 1 / (1 + g * (g + k))
        for c in range(CHANNELS):
            first, second, power = bank[octave, c]
            if power == 0:
                second = samples[0, c]
            for i in range(len(samples)):
                if samples[i, STEP] > 3 * period:
                    first, second = 0.0, samples[i, c]  # The step over a gap is no vibration.
                high = (samples[i, c] - (k + g) * first - second) * norm
                band = g * high + first
                first, second = band + g * high, second + 2 * g * band
                power += share * ((high if top else band) ** 2 + _FLOORS[c // 3] - power)
            bank[octave, c, 0], bank[octave, c, 1], bank[octave, c, 2] = first, second, power
            powers[octave * CHANNELS + c] = math.log(power)
