"""Turns IMU samples at any rate into SpeedNet's input: 4 s at 10 Hz in the vehicle's axes."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gyro_denoise_ros.axes import AxesFinder, found_rotation, observe_axes
from gyro_denoise_ros.compiling import kernel
from gyro_denoise_ros.samples import GRAVITY, TICK, Batch, Flags, Floats, Imu, Ints

Singles = NDArray[np.float32]

WINDOW = 40
CHANNELS = 6
CUTOFF = 3.8
"""Hz, of the sixth-order Butterworth filter that keeps vibration from aliasing."""
DELAY = 3.86 / (2 * math.pi * CUTOFF)
"""That filter's delay in seconds."""
LONGEST_STEP = 0.35
GRAVITY_MEMORY = 30.0
BIAS_MEMORY = 60.0
REST_BIAS_MEMORY = 3.0
LARGEST_BIAS = 0.07
FIRM_TURN = 0.1
PULLING_AWAY = 4.0
REST_GYRO, REST_ACCEL = 0.004, 0.06
FIRST_TILT, TILT_IN_A_GAP, TILT_WALK, SCALE_ERROR = 0.3, 0.04, 3e-3, 0.04
FIRST_BIAS, REST_BIAS, BIAS_WALK = 0.03, 4e-4, 3e-5
PUSH, PUSH_AT_REST, PUSH_PER_TURN = 0.06, 0.005, 0.75
"""The vehicle's acceleration as a noise on the tilt that the accelerometer reads, in rad √s."""

_ALL_POLES = 2 * np.pi * CUTOFF * np.exp(1j * np.pi * (7 + 2 * np.arange(6)) / 12)
_POLES = _ALL_POLES[:3].copy()
_SHARES = np.array([2 * np.prod([q / (q - p) for q in _ALL_POLES if q != p]) for p in _POLES])
"""The filter as a sum of first-order lags, which are exact for a step of any length."""

_GRAVITY, _MEAN, _BIAS, _RECENT = 0, 3, 6, 9
_GYRO_STIR, _ACCEL_STIR, _AGE, _SINCE_TICK, _FILLED, _RESTED, _PULLING_AWAY = range(15, 22)
_TILT_DOUBT, _SHARED_DOUBT, _BIAS_DOUBT = range(22, 25)


@dataclass
class Windows(Batch):
    """One network input per closed tick."""

    values: Singles
    """(n, WINDOW, CHANNELS), oldest first: acceleration without gravity, then turn rate."""
    filled: Floats
    """The share of the window that was measured since the last break. The rest repeats it."""


class FrontEnd:
    """Needs neither TF nor the filter. Until the driving shows it, forward is a guess."""

    def __init__(self) -> None:
        self.axes = AxesFinder()
        self._lags = np.zeros((len(_POLES), CHANNELS), np.complex128)
        self._state = np.zeros(25)
        self._history = np.zeros((WINDOW, CHANNELS))

    def process(self, imu: Imu) -> Windows:
        """The windows that end at the ticks which these samples close."""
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
            state[_TILT_DOUBT] += TILT_IN_A_GAP**2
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
    """Write `reading` less gravity and biases to `motion`, still in the sensor's axes."""
    duration, state[_SINCE_TICK] = state[_SINCE_TICK], 0.0
    if state[_AGE] == 0:
        for c in range(3):
            state[_GRAVITY + c] = reading[c]
        state[_TILT_DOUBT], state[_BIAS_DOUBT] = FIRST_TILT**2, FIRST_BIAS**2
    state[_AGE] += duration
    resting = _learn_bias_at_rest(state, reading, duration)
    for c in range(3):
        motion[3 + c] = reading[3 + c] - state[_BIAS + c]
    _follow_gravity(state, reading, motion[3:], duration, resting)
    for c in range(3):
        motion[c] = reading[c] - state[_GRAVITY + c]
    _show_axes(state, axes, reading, motion, duration)


@kernel
def _follow_gravity(
    state: Floats, accel: Floats, rate: Floats, duration: float, resting: bool
) -> None:
    """Turn gravity by the gyro, so that a slope is not taken for acceleration, and correct it.

    A Kalman filter for tilt and gyro bias, alike about both level axes. Its noise is the vehicle's
    own acceleration: least at rest, and most in a turn.
    """
    before = state[_GRAVITY], state[_GRAVITY + 1], state[_GRAVITY + 2]
    for c in range(3):
        j, k = (c + 1) % 3, (c + 2) % 3
        state[_GRAVITY + c] += duration * (before[j] * rate[k] - before[k] * rate[j])
    weight = _length(before[0], before[1], before[2])
    shrink = weight / _length(state[_GRAVITY], state[_GRAVITY + 1], state[_GRAVITY + 2])
    turn = _length(rate[0], rate[1], rate[2])

    shared = (state[_SHARED_DOUBT] + duration * state[_BIAS_DOUBT]) / (1 + duration * turn)
    tilt = state[_TILT_DOUBT] + duration * (2 * shared + TILT_WALK**2 + (SCALE_ERROR * turn) ** 2)
    push = PUSH_AT_REST if resting else PUSH + min(PUSH_PER_TURN * turn, 2 * PUSH)
    total = tilt + push**2 / duration
    state[_TILT_DOUBT], state[_SHARED_DOUBT] = (
        tilt * (1 - tilt / total),
        shared * (1 - tilt / total),
    )
    state[_BIAS_DOUBT] += duration * BIAS_WALK**2 - shared**2 / total

    up = (state[_GRAVITY] / weight, state[_GRAVITY + 1] / weight, state[_GRAVITY + 2] / weight)
    excess = up[0] * accel[0] + up[1] * accel[1] + up[2] * accel[2] - weight
    for c in range(3):
        j, k = (c + 1) % 3, (c + 2) % 3
        state[_BIAS + c] += shared / total * (up[j] * accel[k] - up[k] * accel[j]) / GRAVITY
        level = accel[c] - (weight + excess) * up[c]
        upward = duration / min(state[_AGE], GRAVITY_MEMORY) * excess * up[c]
        state[_GRAVITY + c] = shrink * state[_GRAVITY + c] + tilt / total * level + upward


@kernel
def _show_axes(
    state: Floats, axes: Floats, reading: Floats, motion: Floats, duration: float
) -> None:
    """With no speed to go by, only turns and pulling away tell where forward is.

    Other acceleration is hidden from the finder, which would count it as evidence against.
    """
    gain = duration / min(state[_AGE], GRAVITY_MEMORY)
    turning = 0.0
    for c in range(3):
        state[_MEAN + c] += gain * (reading[c] - state[_MEAN + c])
        turning += motion[3 + c] * state[_GRAVITY + c] / GRAVITY
    shown, speed_rate = min(abs(turning) / FIRM_TURN, 1.0), 0.0
    state[_PULLING_AWAY] = max(state[_PULLING_AWAY] - duration, 0.0)
    if state[_PULLING_AWAY] > 0:
        shown, speed_rate = 1.0, min(_length(motion[0], motion[1], motion[2]), 1.5)
    for c in range(3):
        reading[c] = state[_MEAN + c] + shown * motion[c]
    observe_axes(axes, reading[:3], motion[3:], duration, math.nan, speed_rate)


@kernel
def _learn_bias_at_rest(state: Floats, reading: Floats, duration: float) -> bool:
    """Whether the vehicle rests. Until it first does, gentle turns are slowly taken for bias."""
    gain = duration / min(state[_AGE], 1.0 + duration)
    accel_stir = gyro_stir = 0.0
    for c in range(3):
        state[_RECENT + c] += gain * (reading[c] - state[_RECENT + c])
        state[_RECENT + 3 + c] += gain * (reading[3 + c] - state[_RECENT + 3 + c])
        accel_stir += (reading[c] - state[_RECENT + c]) ** 2
        gyro_stir += (reading[3 + c] - state[_RECENT + 3 + c]) ** 2
    state[_ACCEL_STIR] += gain * (accel_stir - state[_ACCEL_STIR])
    state[_GYRO_STIR] += gain * (gyro_stir - state[_GYRO_STIR])
    quiet = state[_ACCEL_STIR] < REST_ACCEL**2 and state[_GYRO_STIR] < REST_GYRO**2

    weight = _length(state[0], state[1], state[2])
    turning = 0.0
    for c in range(3):
        turning += (reading[3 + c] - state[_BIAS + c]) * state[_GRAVITY + c] / weight
    if abs(turning) >= LARGEST_BIAS:
        return False
    if quiet and state[_AGE] > 1.0:
        state[_RESTED] += duration
        state[_PULLING_AWAY] = PULLING_AWAY
        gain = duration / min(state[_RESTED], REST_BIAS_MEMORY)
        for c in range(3):
            state[_BIAS + c] += gain * (reading[3 + c] - state[_BIAS + c])
        state[_BIAS_DOUBT] += gain * (REST_BIAS**2 - state[_BIAS_DOUBT])
        state[_SHARED_DOUBT] = 0.0
        return True
    if state[_RESTED] == 0:
        for c in range(3):
            state[_BIAS + c] += duration / BIAS_MEMORY * turning * state[_GRAVITY + c] / weight
    return False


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
