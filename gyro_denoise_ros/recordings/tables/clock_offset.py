"""The offset between an IMU's clock and a receiver's, from the motion that both recorded.

The turn rate about the vertical is correlated with the change of course, and the horizontal
acceleration with the change of speed, at every offset. Neither needs the IMU's mounting.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from pyproj import Geod

from gyro_denoise_ros.samples import Floats, Ints, RawImu

STEP = 0.1
"""Seconds, as are the next three."""
LEAST_WINDOW = 1.0
PEAK_WIDTH = 5.0
LONGEST_SPAN = 86_400
FULL_WEIGHT_SPEED = 5.0
SHARPEST_TURN = 1.5
"""Radians in a window. More is a reversal or a bad fix."""
USUAL_TURN = 0.05
"""Larger ones are compressed, so that one corner, which fits any other, does not decide."""
LEAST_WINDOWS = 10
LEAST_EVIDENCE, LEAST_LEAD = 35.0, 2.0
"""The best offset's log likelihood ratio, and its ratio to that of the best unrelated one."""

_Signal = NDArray[Any]


def find_offset(imu: RawImu, time_ns: Ints, places: Floats) -> float | None:
    """Seconds to add to the IMU's stamps. None unless one offset fits far better than any other.

    `places` has a latitude and a longitude for each of the fixes' times.
    """
    time_ns, rows = np.unique(time_ns, return_index=True)
    usual = np.abs(time_ns - np.median(time_ns)) < LONGEST_SPAN * 1e9 / 2
    time_ns, places = time_ns[usual], places[rows[usual]]
    if len(time_ns) < LEAST_WINDOWS or np.ptp(imu.stamp_ns) > LONGEST_SPAN * 1e9:
        return None
    time = (time_ns - time_ns[0]) * 1e-9
    width = round(max(LEAST_WINDOW, float(np.median(np.diff(time)))) / STEP)
    turn, turn_weight, speeding, seen = _from_fixes(time, places, width)
    rate, push, felt = _from_imu(imu, width)
    if min(len(seen), len(felt)) < LEAST_WINDOWS * width:
        return None
    turn, turned = np.tanh(turn / USUAL_TURN), np.tanh(rate * width * STEP / USUAL_TURN)
    evidence = _evidence(turn, turn_weight, turned, felt, width)
    # One start from rest fits any other, so speed counts only as far as the turns agree.
    evidence += np.minimum(_evidence(speeding, seen, push, felt, width), evidence)
    best = int(evidence.argmax())
    unrelated = np.abs(np.arange(len(evidence)) - best) * STEP > PEAK_WIDTH + width * STEP
    if not evidence[best] > max(LEAST_EVIDENCE, LEAST_LEAD * evidence[unrelated].max()):
        return None
    return int(time_ns[0] - imu.stamp_ns[0]) * 1e-9 + (best - len(felt) + 1) * STEP


def _from_fixes(time: Floats, places: Floats, width: int) -> tuple[Floats, Floats, Floats, Floats]:
    """The change of course and its weight, then the change of speed and its weight."""
    latitude, longitude = places.T
    bearing, _, length = Geod(ellps="WGS84").inv(
        longitude[:-1], latitude[:-1], longitude[1:], latitude[1:]
    )
    track = np.r_[0, np.cumsum(length * np.exp(-1j * np.radians(bearing)))]
    grid, window = np.arange(0, time[-1], STEP), width * STEP
    gaps = np.r_[0, np.cumsum(np.diff(time) > 2.5 * window)]
    first, middle, last = (np.interp(grid + side * window, time, track) for side in (-1, 0, 1))
    seen = np.interp(grid - window, time, gaps, left=-1) == np.interp(
        grid + window, time, gaps, right=-2
    )
    before, after = (middle - first) / window, (last - middle) / window
    turn, speed = np.angle(after * before.conj()), np.minimum(abs(before), abs(after))
    full = np.clip(np.percentile(speed, 90), 0.01, FULL_WEIGHT_SPEED)
    weight = np.minimum(speed / full, 1) ** 2 * seen * (abs(turn) < SHARPEST_TURN)
    speeding = abs(after) - abs(before)
    limit = np.percentile(abs(speeding), 98)
    return turn, weight, speeding.clip(-limit, limit), seen * 1.0


def _from_imu(imu: RawImu, width: int) -> tuple[Floats, _Signal, Floats]:
    """The turn rate, the horizontal acceleration as a complex number, and where both are known.

    They are smoothed just as differencing the fixes twice smooths the vehicle's motion.
    """
    up, across, along = np.linalg.svd(imu.accel.mean(axis=0, keepdims=True))[2]
    cells = np.round((imu.stamp_ns - imu.stamp_ns[0]) * 1e-9 / STEP).astype(np.int64)
    triangle = np.bartlett(2 * width + 1)

    def summed(values: Floats | None) -> Floats:
        return np.convolve(np.bincount(cells, values), triangle, "same")

    counts = summed(None)
    rate, x, y = (
        summed(values) / np.maximum(counts, 1e-9)
        for values in (imu.gyro @ up, imu.accel @ across, imu.accel @ along)
    )
    return rate, x + 1j * y, (counts > 0.75 * np.median(counts[counts > 0])).astype(float)


def _evidence(x: Floats, weight: Floats, y: _Signal, known: Floats, width: int) -> Floats:
    """At each offset, the log likelihood ratio for `y` following `x` where they overlap."""
    size = len(x) + len(y) - 1
    padded = 1 << size.bit_length()

    def sums(of_x: _Signal | float, of_y: _Signal | float) -> _Signal:
        spectrum = np.fft.fft(of_x * weight, padded) * np.fft.fft((of_y * known)[::-1], padded)
        return np.fft.ifft(spectrum)[:size]

    count = np.maximum(sums(1.0, 1.0).real, 1e-9)
    mean_x, mean_y = sums(x, 1.0).real / count, sums(1.0, y) / count
    variance_x = sums(x**2, 1.0).real / count - mean_x**2
    variance_y = sums(1.0, abs(y) ** 2).real / count - abs(mean_y) ** 2
    covariance = sums(x, y) / count - mean_x * mean_y
    explained = abs(covariance) ** 2 / np.maximum(variance_x * variance_y, 1e-14)
    windows = count / width
    return np.where(windows < LEAST_WINDOWS, 0, -windows / 2 * np.log1p(-explained.clip(0, 0.99)))
