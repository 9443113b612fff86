"""Whitens the IMU's vibration, and correlates it with itself against the distance driven."""

import math

import numpy as np
from numpy.typing import NDArray

from gyro_denoise_ros.compiling import kernel
from gyro_denoise_ros.samples import TICK, Floats

Singles = NDArray[np.float32]

CHANNELS, PAIRS = 6, 36
ORDER = 10
"""Past samples from which each is predicted. What cannot be predicted came from the road."""
LAGS = 256
NEAREST, STEP, BINS = 0.5, 0.005, 832
"""Bin b stands for NEAREST * exp(b * STEP) metres, so an error in speed is a shift."""
HIGHEST_RATE = 140.0
"""Faster sensors are averaged down."""
DRIFT_MEMORY, LEVEL_MEMORY = 0.3, 0.25
LOUDEST = 3.5
PAST_TICKS = 80

_RING = 2 * LAGS
_SPAN = CHANNELS * (ORDER + 1)

EAR = np.dtype(
    [
        ("count", np.int64),  # samples after averaging
        ("unbroken", np.int64),
        ("steps", np.float64),
        ("step", np.float64),  # the sensor's mean
        ("period", np.float64),  # after averaging
        ("stride", np.int64),
        ("summed", np.int64),
        ("sum", np.float64, CHANNELS),
        ("drift", np.float64, CHANNELS),
        ("level", np.float64),
        ("recent", np.float64, _SPAN),  # newest first
        ("whitener", np.float64, (CHANNELS, _SPAN)),
        ("white", np.float32, 2 * _RING * CHANNELS),  # newest first, and written twice
        ("products", np.float32, (CHANNELS, LAGS * CHANNELS)),
        ("speeds", np.float64, PAST_TICKS),  # newest first
    ],
    align=True,
)


@kernel(fastmath=True, error_model="numpy")
def listen(
    ears: NDArray[np.void],
    samples: Floats,
    speed: float,
    change: float,
    lessons: Floats,
    filled: int,
) -> int:
    """Whiten the new samples. Each is also written to the next free row of `lessons`, if any.

    `speed` is this tick's, and `change` is what the IMU alone saw of that. Gives the number of
    whitened samples.
    """
    ear = ears[0]
    _follow(ear["speeds"], speed, change)
    fresh = 0
    for sample in samples:
        if ear["steps"] < 20 or sample[CHANNELS] < 3 * ear["step"]:
            ear["steps"] = min(ear["steps"] + 1, 5000.0)
            ear["step"] += (sample[CHANNELS] - ear["step"]) / ear["steps"]
        if not 0.45 * HIGHEST_RATE < 1 / (ear["step"] * ear["stride"]) < 1.08 * HIGHEST_RATE:
            ear["stride"] = math.ceil(1 / (ear["step"] * HIGHEST_RATE))
        ear["period"] = ear["step"] * ear["stride"]
        for c in range(CHANNELS):
            ear["sum"][c] += sample[c]
        ear["summed"] += 1
        if ear["summed"] < ear["stride"]:
            continue
        loudness = _whiten(ear)
        if filled + fresh < len(lessons):
            for k in range(_SPAN):
                lessons[filled + fresh, k] = ear["recent"][k] / loudness
        fresh += 1
    return fresh


@kernel(fastmath=True, error_model="numpy")
def _whiten(ear: np.void) -> float:
    recent, white = ear["recent"], ear["white"]
    for k in range(_SPAN - 1, CHANNELS - 1, -1):
        recent[k] = recent[k - CHANNELS]
    ear["count"] += 1
    ear["unbroken"] += 1
    share = max(ear["period"] / (ear["period"] + DRIFT_MEMORY), 1 / ear["unbroken"])
    for c in range(CHANNELS):
        value = ear["sum"][c] / ear["summed"]
        ear["drift"][c] += share * (value - ear["drift"][c])
        recent[c], ear["sum"][c] = value - ear["drift"][c], 0.0
    ear["summed"] = 0

    start, power = (-ear["count"] % _RING) * CHANNELS, 0.0
    for c in range(CHANNELS):
        total = 0.0
        for k in range(_SPAN):
            total += ear["whitener"][c, k] * recent[k]
        white[start + c] = total
        power += total * total / CHANNELS
    ear["level"] += ear["period"] / (ear["period"] + LEVEL_MEMORY) * (power - ear["level"])
    loudness = math.sqrt(ear["level"]) + 1e-9
    for c in range(CHANNELS):
        value = min(max(white[start + c] / loudness, -LOUDEST), LOUDEST)
        white[start + c] = white[start + c + _RING * CHANNELS] = value
    return loudness


@kernel
def _follow(speeds: Floats, speed: float, change: float) -> None:
    correction = speed - change - speeds[0]
    for k in range(PAST_TICKS - 1, 0, -1):
        speeds[k] = speeds[k - 1] + correction
    speeds[0] = speed


@kernel(fastmath=True, error_model="numpy")
def correlate(ears: NDArray[np.void], fresh: int, sums: Singles, counts: Singles) -> None:
    """Add the newest samples' products with earlier ones to the bins of the distance between."""
    ear = ears[0]
    fresh = min(fresh, _RING - LAGS - 1)
    speeds, period = ear["speeds"], ear["period"]
    bins, distance, lags = np.empty(LAGS, np.int64), 0.0, 0
    while lags < min(LAGS, ear["unbroken"] - fresh - ORDER):
        back = (lags + 0.5) * period / TICK
        whole = int(back)
        if whole > PAST_TICKS - 2 or speeds[whole] < speeds[0] / 2:
            break
        distance += period * (speeds[whole] + (back - whole) * (speeds[whole + 1] - speeds[whole]))
        bins[lags] = math.floor(math.log(max(distance, 1e-3) / NEAREST) / STEP + 0.5)
        if bins[lags] >= BINS:
            break
        lags += 1
    products, width = ear["products"], lags * CHANNELS
    for c in range(CHANNELS):
        mine = products[c]
        for k in range(width):
            mine[k] = 0.0
        for age in range(fresh):
            start = ((age - ear["count"]) % _RING) * CHANNELS
            value, earlier = ear["white"][start + c], ear["white"][start + CHANNELS :]
            for k in range(width):
                mine[k] += value * earlier[k]
    for lag in range(lags):
        if bins[lag] >= 0:
            counts[bins[lag]] += fresh
            into = sums[bins[lag]]
            for c in range(CHANNELS):
                source = products[c, lag * CHANNELS :]
                for j in range(CHANNELS):
                    into[c * CHANNELS + j] += source[j]
