"""Turns IMU samples at any rate into SpeedNet's input: 4 s at 10 Hz in the vehicle's axes."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from transforms3d.quaternions import quat2mat

from gyro_denoise_ros.axes import AxesFinder, found_rotation, observe_axes
from gyro_denoise_ros.compiling import kernel
from gyro_denoise_ros.samples import TICK, Batch, Flags, Floats, Imu, Ints, Mounting

Singles = NDArray[np.float32]

WINDOW = 40
CHANNELS = 6
CUTOFF = 3.8
"""Hz, of the sixth-order Butterworth filter that keeps vibration from aliasing."""
DELAY = 3.86 / (2 * math.pi * CUTOFF)
"""That filter's delay in seconds."""
LONGEST_STEP = 0.35
GRAVITY_MEMORY = 10.0
"""Seconds. A shorter one takes more of a push for tilt, and a longer one drifts with the gyro."""
MEAN_MEMORY = 30.0
"""Seconds over which a vehicle is level on average."""
FIRM_TURN = 0.1
"""rad/s from which the push of a turn stands out among the others."""

_ALL_POLES = 2 * np.pi * CUTOFF * np.exp(1j * np.pi * (7 + 2 * np.arange(6)) / 12)
_POLES = _ALL_POLES[:3].copy()
_SHARES = np.array([2 * np.prod([q / (q - p) for q in _ALL_POLES if q != p]) for p in _POLES])
"""The filter as a sum of first-order lags, which are exact for a step of any length."""

_GRAVITY, _MEAN_ACCEL, _MEAN_RATE = 0, 3, 6
_AGE, _SINCE_TICK, _FILLED, _SIZE = range(9, 13)


@dataclass
class Windows(Batch):
    """One network input per closed tick."""

    values: Singles
    """(n, WINDOW, CHANNELS), oldest first: acceleration without gravity, then turn rate."""
    filled: Floats
    """The share of the window that was measured since the last break. The rest repeats it."""


class FrontEnd:
    """Needs neither TF nor the filter, and leaves stops and the gyro's bias to other stages."""

    def __init__(self) -> None:
        self.axes = AxesFinder()
        self._lags = np.zeros((len(_POLES), CHANNELS), np.complex128)
        self._state = np.zeros(_SIZE)
        self._history = np.zeros((WINDOW, CHANNELS))
        self._seeds: deque[tuple[int, Floats]] = deque()

    def add(self, mounting: Mounting) -> None:
        """Take its forward as a prior, from the first sample that did not arrive ahead of it."""
        if mounting.imu_orientation and np.isfinite(mounting.imu_orientation).all():
            forward = quat2mat(np.roll(mounting.imu_orientation, 1))[0]
            self._seeds.append((mounting.arrival_ns, forward))

    def process(self, imu: Imu) -> Windows:
        """The windows that end at the ticks which these samples close."""
        parts = []
        while self._seeds and (later := imu.arrival_ns >= self._seeds[0][0]).any():
            first = int(later.argmax())
            parts.append(self._windows(imu[:first]))
            self.axes.seed(self._seeds.popleft()[1])
            imu = imu[first:]
        return Windows.join([*parts, self._windows(imu)]) if parts else self._windows(imu)

    def _windows(self, imu: Imu) -> Windows:
        memory = self._lags, self._state, self._history, self.axes.state
        samples = imu.stamp_ns, imu.accel, imu.gyro, imu.step, imu.closes_tick, imu.restart
        return Windows(*_reduce(*memory, *samples))


@kernel
def _reduce(
    lags: NDArray[np.complex128],
    state: Floats,
    history: Floats,
    axes: Floats,
    stamp_ns: Ints,
    accel: Floats,
    gyro: Floats,
    step: Floats,
    closes_tick: Flags,
    restart: Flags,
) -> tuple[Ints, Singles, Floats]:
    count = 0
    for closes in closes_tick:
        count += closes
    stamps, filled = np.empty(count, np.int64), np.empty(count)
    windows = np.empty((count, WINDOW, CHANNELS), np.float32)
    reading = np.empty(CHANNELS)
    row = 0
    for i in range(len(step)):
        broken = restart[i] or step[i] > LONGEST_STEP
        if broken:
            state[_FILLED] = 0
        state[_SINCE_TICK] += TICK if broken else step[i]
        for c in range(3):
            reading[c], reading[3 + c] = accel[i, c], gyro[i, c]
        for p in range(len(_POLES)):
            decay = 0j if broken else np.exp(_POLES[p] * step[i])
            for c in range(CHANNELS):
                lags[p, c] = reading[c] + decay * (lags[p, c] - reading[c])
        if not closes_tick[i]:
            continue
        for c in range(CHANNELS):
            reading[c] = 0.0
            for p in range(len(_POLES)):
                reading[c] += (_SHARES[p] * lags[p, c]).real
        _take_tick(state, axes, reading, history[int(state[_FILLED]) % WINDOW])
        state[_FILLED] += 1
        _fill_window(history, int(state[_FILLED]), found_rotation(axes), windows[row])
        stamps[row], filled[row] = stamp_ns[i], min(state[_FILLED] / WINDOW, 1.0)
        row += 1
    return stamps, windows, filled


@kernel
def _take_tick(state: Floats, axes: Floats, reading: Floats, motion: Floats) -> None:
    """Write `reading` less gravity to `motion`, still in the sensor's axes."""
    duration, state[_SINCE_TICK] = state[_SINCE_TICK], 0.0
    state[_AGE] += duration
    turning = _high_pass(state, reading, motion[3:], duration / min(state[_AGE], MEAN_MEMORY))
    _follow_gravity(state, reading, motion[3:], duration)
    # With no speed to go by, only turns show forward. Other pushes would count against them.
    shown = min(abs(turning) / FIRM_TURN, 1.0)
    for c in range(3):
        motion[c] = reading[c] - state[_GRAVITY + c]
        reading[c] = state[_MEAN_ACCEL + c] + shown * motion[c]
    observe_axes(axes, reading[:3], motion[3:], duration, math.nan, 0.0)


@kernel
def _high_pass(state: Floats, reading: Floats, rate: Floats, gain: float) -> float:
    """Write the turn rate less its mean roll and pitch, and give the yaw rate.

    No vehicle rolls or pitches for ever, and a bias that the denoiser has left would tilt gravity.
    """
    for c in range(3):
        state[_MEAN_ACCEL + c] += gain * (reading[c] - state[_MEAN_ACCEL + c])
    # About the present vertical: one that leans into its turns has a mean rate about its own y.
    up = state[_GRAVITY : _GRAVITY + 3] if gain < 1 else reading[:3]
    length = _length(up[0], up[1], up[2])
    turning = float(up[0] * reading[3] + up[1] * reading[4] + up[2] * reading[5]) / length
    for c in range(3):
        level = reading[3 + c] - turning * up[c] / length
        state[_MEAN_RATE + c] += gain * (level - state[_MEAN_RATE + c])
        rate[c] = reading[3 + c] - state[_MEAN_RATE + c]
    return turning


@kernel
def _follow_gravity(state: Floats, accel: Floats, rate: Floats, duration: float) -> None:
    """The accelerometer's mean, turned by the gyro so that a slope is not taken for a push."""
    gravity = state[_GRAVITY : _GRAVITY + 3]
    before = gravity[0], gravity[1], gravity[2]
    for c in range(3):
        j, k = (c + 1) % 3, (c + 2) % 3
        gravity[c] += duration * (before[j] * rate[k] - before[k] * rate[j])
    shrink = _length(*before) / _length(gravity[0], gravity[1], gravity[2])
    gain = duration / min(state[_AGE], GRAVITY_MEMORY)
    for c in range(3):
        gravity[c] = (1 - gain) * shrink * gravity[c] + gain * accel[c]


@kernel
def _fill_window(history: Floats, ticks: int, rotation: Floats, window: Singles) -> None:
    """The whole window is turned by the newest axes, so finding forward leaves no seam in it."""
    for age in range(WINDOW):
        past = history[(ticks - 1 - age % ticks) % WINDOW]
        for c in range(CHANNELS):
            axis, first = rotation[c % 3], c - c % 3
            window[WINDOW - 1 - age, c] = (
                axis[0] * past[first] + axis[1] * past[first + 1] + axis[2] * past[first + 2]
            )


@kernel
def _length(x: float, y: float, z: float) -> float:
    return max(math.sqrt(x * x + y * y + z * z), 1e-9)
