"""From labelled drives to a model file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from tqdm import trange

from gyro_denoise_ros.training.speednet import weights
from gyro_denoise_ros.training.speednet.examples import Examples
from gyro_denoise_ros.training.speednet.fit import Mixture, fit, fit_doubt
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


def train(
    recipe: Recipe, training: Sequence[Examples], held_out: Sequence[Examples], out: Path
) -> None:
    """Write the model to `out`. `held_out` sets its variance, and has no say in its weights."""
    torch.manual_seed(recipe.seed)
    torch.set_num_threads(1)  # The layers are too small to share out.
    network = weights.load(recipe.start) if recipe.start else SpeedNetV2()
    seen = recipe.simulated_drives
    drives = trange(seen + seen // 4, desc="simulating", unit="drive", disable=None)
    simulated = [simulated_examples(recipe.seed * 100_000 + drive) for drive in drives]
    mixture = Mixture(training, simulated[:seen], recipe.seed)
    torch.set_flush_denormal(True)
    try:
        fit(
            network, mixture, recipe.steps, RATE_FROM_WEIGHTS if recipe.start else RATE_FROM_SCRATCH
        )
    finally:
        torch.set_flush_denormal(False)
    doubt = fit_doubt(network, mixture, Mixture(held_out, simulated[seen:], recipe.seed))
    weights.export(network, doubt, out)
