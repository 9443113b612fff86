"""Turns the network's probability of rest into a gain and a bias, and guards against its errors.

    denoised = gain * (raw - bias)

In motion the gain is exactly one. The gate closes only when the network sees rest *and* the gyro
reads its known bias, since a perfectly smooth turn looks like rest to the network. It opens on the
very sample that leaves the noise. The bias is a Kalman estimate from blocks at rest.
"""

import math

import numpy as np
from numpy.typing import NDArray

from gyro_denoise_ros.compiling import kernel
from gyro_denoise_ros.denoise.blocks import JITTER, MEAN, ROUNDING, VARIANCE
from gyro_denoise_ros.samples import TICK, Flags, Floats

CLOSING_PROBABILITY, OPENING_PROBABILITY = 0.8, 0.4
SMOOTHING = 0.2
"""At rest the probability is smoothed, so that one odd block does not cost a second of noise."""
CLOSING_SIGMAS, OPENING_SIGMAS, SAMPLE_SIGMAS = 2.5, 4.3, 5.5
RESTING_GAIN = 0.02
LONGEST_STEP = 0.35
"""Seconds. Anything may have happened in a longer one."""

# Durations, in blocks.
WINDOWS = (1, 3, 10, 40)
HISTORY = max(WINDOWS)
SETTLING = 10
PENDING = 20
"""The newest blocks may hold the start of a turn, and are forgotten if the gate opens."""
NOISE_MEMORY = 200
BIAS_MEMORY = 250
RESET_AFTER = 900

LARGEST_BIAS = math.radians(5.0)
TYPICAL_BIAS = math.radians(0.5)
FLICKER, FLICKER_SHARE = math.radians(0.008), 0.1
"""How far a bias strays from its estimate at rest: a constant, and a share of a block's noise."""
STEADY_WALK, MOVING_WALK = 2e-5, 6e-5
"""rad/s/sqrt(s): the random walk of the bias while the gate is open."""

GATE_STATE = np.dtype(
    [
        ("blocks", np.int64),
        ("count", np.int64),
        ("steady", np.int64),  # blocks for which the network has seen rest
        ("closed", np.int64),  # blocks of rest since the gate last opened, or zero
        ("inconsistent", np.int64),  # steady blocks in which the gyro read under half its bias
        ("rested", np.bool_),
        ("probability", np.float64),
        ("gain", np.float64),
        ("means", np.float64, (HISTORY, 3)),
        ("block_noise", np.float64, 3),
        ("sample_noise", np.float64, 3),
        ("jitter", np.float64, 3),
        ("sensor_noise", np.float64, 3),
        ("bias", np.float64, 3),  # from the blocks that are no longer pending
        ("bias_variance", np.float64, 3),
        ("removed", np.float64, 3),  # with the pending ones too
        ("removed_variance", np.float64, 3),
    ]
)


def open_gate() -> NDArray[np.void]:
    """The state before the first sample."""
    states = np.zeros(1, GATE_STATE)
    states["gain"] = 1.0
    states["bias_variance"] = states["removed_variance"] = LARGEST_BIAS**2
    return states


@kernel
def apply_gate(
    states: NDArray[np.void],
    gyro: Floats,
    stated_variance: Floats,
    step: Floats,
    restart: Flags,
    ends: Flags,
    statistics: Floats,
    probabilities: NDArray[np.float32],
) -> tuple[Floats, Floats, Floats]:
    """The denoised rate, its variance and the bias removed, each (n, 3)."""
    state = states[0]
    denoised, variance, removed = np.empty_like(gyro), np.empty_like(gyro), np.empty_like(gyro)
    block = 0
    for i in range(len(gyro)):
        if restart[i] or step[i] > LONGEST_STEP:
            _open(state)
            state["steady"] = 0
            state["bias_variance"][:] += MOVING_WALK**2 * (3600.0 if restart[i] else step[i])
        for axis in range(3):
            limit = SAMPLE_SIGMAS**2 * state["sample_noise"][axis]
            if (gyro[i, axis] - state["removed"][axis]) ** 2 > limit:
                state["gain"] = 1.0
        for axis in range(3):
            noise = state["sensor_noise"][axis]
            if not state["rested"] and 0 < stated_variance[i, axis] < math.inf:
                noise = stated_variance[i, axis]
            bias_variance = min(state["removed_variance"][axis], TYPICAL_BIAS**2)
            removed[i, axis] = state["removed"][axis]
            denoised[i, axis] = state["gain"] * (gyro[i, axis] - removed[i, axis])
            variance[i, axis] = state["gain"] ** 2 * (noise + bias_variance)
        state["count"] += 1
        if ends[i]:
            _end_block(state, statistics[block], probabilities[block])
            block += 1
    return denoised, variance, removed


@kernel
def _end_block(state: np.void, statistics: Floats, probability: float) -> None:
    for axis in range(3):
        state["means"][state["blocks"] % HISTORY, axis] = statistics[MEAN, axis]
    state["blocks"] += 1
    state["probability"] += (SMOOTHING if state["closed"] else 1.0) * (
        probability - state["probability"]
    )
    needed = OPENING_PROBABILITY if state["steady"] >= SETTLING else CLOSING_PROBABILITY
    state["steady"] = state["steady"] + 1 if state["probability"] > needed else 0
    _measure_noise(state, statistics)
    sigmas = OPENING_SIGMAS if state["closed"] else CLOSING_SIGMAS
    if state["steady"] >= SETTLING and _reads_bias(state, sigmas):
        state["closed"] = state["closed"] + 1 if state["closed"] else SETTLING
        state["gain"], state["inconsistent"] = RESTING_GAIN, 0
        _learn(state)
    else:
        state["bias_variance"][:] += (STEADY_WALK if state["steady"] else MOVING_WALK) ** 2 * TICK
        inconsistent = state["steady"] > 0 and _level(state) < _norm(state["bias"]) / 2
        state["inconsistent"] = state["inconsistent"] + 1 if inconsistent else 0
        if state["inconsistent"] >= RESET_AFTER:  # What was learned was a turn, now over.
            state["bias_variance"][:] = LARGEST_BIAS**2
        _open(state)
    state["count"] = 0


@kernel
def _open(state: np.void) -> None:
    state["closed"], state["gain"] = 0, 1.0
    for axis in range(3):
        state["removed"][axis] = state["bias"][axis]
        state["removed_variance"][axis] = state["bias_variance"][axis]


@kernel
def _measure_noise(state: np.void, statistics: Floats) -> None:
    """The noise of this steady spell; and, until there has been a rest, a bound on the sensor's."""
    for axis in range(3):
        rounding = statistics[ROUNDING, axis]
        if state["steady"]:
            weight = 1 / min(state["steady"], NOISE_MEMORY)
            change = 2 * (_mean(state, axis, 1) - _mean(state, axis, 2))
            block = max(change**2 / 2, rounding / state["count"])
            sample = max(statistics[VARIANCE, axis] + block, rounding)
            state["block_noise"][axis] += weight * (block - state["block_noise"][axis])
            state["sample_noise"][axis] += weight * (sample - state["sample_noise"][axis])
        if not state["rested"]:
            jitter = max(statistics[JITTER, axis], rounding)
            state["jitter"][axis] += (jitter - state["jitter"][axis]) / min(state["blocks"], 10)
            if state["blocks"] <= 10 or state["jitter"][axis] < state["sensor_noise"][axis]:
                state["sensor_noise"][axis] = state["jitter"][axis]


@kernel
def _reads_bias(state: np.void, sigmas: float) -> bool:
    for axis in range(3):
        noise = state["block_noise"][axis]
        slack = state["bias_variance"][axis] + FLICKER**2 + FLICKER_SHARE**2 * noise
        for window in WINDOWS:
            blocks = min(window, state["steady"])
            offset = _mean(state, axis, blocks) - state["bias"][axis]
            if offset**2 > sigmas**2 * (noise / blocks + slack):
                return False
    return _level(state) < LARGEST_BIAS


@kernel
def _learn(state: np.void) -> None:
    """Update the bias with the block that is no longer pending, then lend weight to the rest."""
    recent = min(state["closed"], PENDING)
    for axis in range(3):
        noise, variance = state["block_noise"][axis], state["bias_variance"][axis]
        if state["closed"] > PENDING:
            passed = state["means"][(state["blocks"] - 1 - PENDING) % HISTORY, axis]
            variance += noise / BIAS_MEMORY**2
            state["bias"][axis] += variance / (variance + noise) * (passed - state["bias"][axis])
            variance = state["bias_variance"][axis] = variance * noise / (variance + noise)
        weight = variance / (variance + noise / recent)
        bias = state["bias"][axis]
        state["removed"][axis] = bias + weight * (_mean(state, axis, recent) - bias)
        state["removed_variance"][axis] = variance * (1 - weight)
        # An idling engine is not the sensor's noise, so a much louder rest counts for little.
        known, now = state["sensor_noise"][axis], state["sample_noise"][axis]
        gain = 1.0 if not state["rested"] else 0.1 if now < 2 * known else 1e-3
        state["sensor_noise"][axis] += gain * (now - known)
    state["rested"] = True


@kernel
def _mean(state: np.void, axis: int, blocks: int) -> float:
    """The gyro's mean over the newest blocks."""
    blocks = min(blocks, state["blocks"])
    total = 0.0
    for age in range(blocks):
        total += state["means"][(state["blocks"] - 1 - age) % HISTORY, axis]
    return total / blocks


@kernel
def _level(state: np.void) -> float:
    return _norm((_mean(state, 0, SETTLING), _mean(state, 1, SETTLING), _mean(state, 2, SETTLING)))


@kernel
def _norm(vector: Floats | tuple[float, float, float]) -> float:
    return math.sqrt(vector[0] ** 2 + vector[1] ** 2 + vector[2] ** 2)
