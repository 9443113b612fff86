"""From labelled drives to a model file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from tqdm import trange

from gyro_denoise_ros.speed.uncertainty import TERMS, Uncertainty
from gyro_denoise_ros.training.speednet import weights
from gyro_denoise_ros.training.speednet.examples import Examples, Split
from gyro_denoise_ros.training.speednet.fit import Mixture, fit, fit_inflation, fit_uncertainty
from gyro_denoise_ros.training.speednet.fleet import simulated_examples
from gyro_denoise_ros.training.speednet.network import SpeedNetV2

RATE_FROM_SCRATCH = 3e-3
RATE_FROM_WEIGHTS = 1e-3


@dataclass(frozen=True)
class Recipe:
    """How to train. `start` is the model to go on from, or None to start from scratch."""

    start: Path | None
    steps: int
    simulated_drives: int
    seed: int = 0


def train(recipe: Recipe, seen: Sequence[Split], unseen: Sequence[Split], out: Path) -> None:
    """Write the model to `out`. Held-out ends set its variance, and have no say in its weights.

    `unseen` are other vehicles. They are kept out of the first half of the steps, to measure how
    much larger the errors are on a new vehicle, and the variance is inflated by that.
    """
    torch.manual_seed(recipe.seed)
    torch.set_num_threads(1)  # The layers are too small to share out.
    network = weights.load(recipe.start) if recipe.start else SpeedNetV2()
    count = recipe.simulated_drives
    drives = trange(count + count // 4, desc="simulating", unit="drive", disable=None)
    simulated = [simulated_examples(recipe.seed * 100_000 + drive) for drive in drives]
    rate = RATE_FROM_WEIGHTS if recipe.start else RATE_FROM_SCRATCH

    def learn(splits: Sequence[Split], steps: int) -> Uncertainty:
        mixture = Mixture(
            [start for start, _ in splits], simulated[:count], recipe.seed + len(splits)
        )
        torch.set_flush_denormal(True)
        try:
            fit(network, mixture, steps, rate)
        finally:
            torch.set_flush_denormal(False)
        held_out = Mixture([end for _, end in splits], simulated[count:], recipe.seed)
        return fit_uncertainty(network, mixture, held_out)

    inflation, first = np.zeros(TERMS), recipe.steps // 2 if unseen else 0
    if first:
        others = Mixture([Examples.join(split) for split in unseen], [], recipe.seed)
        inflation = fit_inflation(network, learn(seen, first), others)
    uncertainty = learn([*seen, *unseen], recipe.steps - first)
    weights.export(network, replace(uncertainty, log_sigma=uncertainty.log_sigma + inflation), out)
