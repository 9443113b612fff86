"""How well a model does on labelled windows."""

from collections.abc import Sequence

import numpy as np

from gyro_denoise_ros.messages.encode import STOP_PROBABILITY
from gyro_denoise_ros.networks import Network
from gyro_denoise_ros.speed.speednet import infer
from gyro_denoise_ros.training.speednet.examples import Examples

STOP_LOGIT = float(np.log(STOP_PROBABILITY / (1 - STOP_PROBABILITY)))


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
