"""How well a model does on labelled windows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gyro_denoise_ros.messages.encode import STOP_PROBABILITY
from gyro_denoise_ros.networks import Network
from gyro_denoise_ros.samples import Flags, Floats
from gyro_denoise_ros.speed.front_end import WINDOW, Windows
from gyro_denoise_ros.speed.speednet import infer
from gyro_denoise_ros.speed.uncertainty import Uncertainty
from gyro_denoise_ros.training.speednet.examples import STOP_SPEED, STOP_YAW_RATE, Examples

STOP_LOGIT = float(np.log(STOP_PROBABILITY / (1 - STOP_PROBABILITY)))
ADAPTATION_WINDOWS = 3000
RIDGE = 0.1
"""The penalty, as a share of a feature's mean sum of squares."""


@dataclass(frozen=True)
class Transfer:
    """What the navigator gets from a model on one vehicle. A share of no windows is NaN."""

    error: float
    """The speed's mean error in m/s."""
    adapted_error: float
    """That of the rest, after a ridge fit of the features to the first half, or five minutes."""
    sigma: float
    """The mean of the published one."""
    within_two_sigma: float
    stops_found: float
    stops_while_driving: float
    stops_while_spinning: float
    """Of the windows in which it turns on the spot."""


def transfer(network: Network, examples: Examples) -> Transfer:
    """Score the outputs as they are published."""
    speed, _, logit, _, features = infer(network, examples.windows)
    windows = Windows(examples.stamp_ns, examples.windows, np.ones(len(examples)))
    variance, stop, _ = Uncertainty.of(network).judge(windows, speed, logit, features)
    errors, driving = examples.speed - speed, examples.speed >= STOP_SPEED
    spinning = ~driving & (np.abs(examples.yaw_rate) > 2 * STOP_YAW_RATE)

    def declared(rows: Flags) -> float:
        return float(np.mean(stop[rows] > STOP_PROBABILITY)) if rows.any() else np.nan

    return Transfer(
        float(np.abs(errors).mean()),
        _adapted_error(speed, features, examples.speed),
        float(np.sqrt(variance).mean()),
        float(np.mean(errors**2 < 4 * variance)),
        *map(declared, (examples.stopped, driving, spinning)),
    )


def _adapted_error(speed: Floats, features: Floats, truth: Floats) -> float:
    count = min(len(speed) // 2, ADAPTATION_WINDOWS)
    rows = np.column_stack((features, np.ones(len(speed))))
    penalty = RIDGE * count * np.mean(rows**2) * np.eye(rows.shape[1])
    information = rows[:count].T @ rows[:count] + penalty
    weights = np.linalg.solve(information, rows[:count].T @ (truth - speed)[:count])
    return float(np.abs(np.maximum(speed + rows @ weights, 0) - truth)[count + WINDOW :].mean())


def comparison(
    before: Network, after: Network, names: Sequence[str], held_out: Sequence[Examples]
) -> tuple[list[str], bool]:
    """A table of both models on each drive and on all, and whether the speed has got worse."""
    tallies = np.array([[_tally(model, part) for model in (before, after)] for part in held_out])
    total = tallies.sum(axis=0)
    width = max(8, *map(len, names))
    titles = "speed error, m/s", "stop precision", "stop recall"
    lines = [f"{'held out':{width}}" + "".join(f"{title:>18}" for title in titles)]
    for name, tally in zip([*names, "all"], [*tallies, total], strict=True):
        error, count, found, said, stopped = tally.T
        cells = [
            " -> ".join(f"{a / b:.2f}" if b else "none" for a, b in zip(*ratio, strict=True))
            for ratio in ((error, count), (found, said), (found, stopped))
        ]
        lines.append(f"{name:{width}}" + "".join(f"{cell:>18}" for cell in cells))
    return lines, bool(total[1, 0] > total[0, 0])


def _tally(network: Network, examples: Examples) -> list[float]:
    """Summed speed error; then counts of windows, and of stops found, declared and made."""
    speed, _, logit, *_ = infer(network, examples.windows)
    said, stopped = logit > STOP_LOGIT, examples.stopped
    error = np.abs(speed - examples.speed).sum()
    return [error, len(examples), *np.sum([said & stopped, said, stopped], axis=1)]
