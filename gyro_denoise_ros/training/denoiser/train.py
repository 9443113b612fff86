"""From labelled recordings to a trained network."""

from dataclasses import dataclass

import torch
from numpy.random import default_rng

from gyro_denoise_ros.training.denoiser.clips import Clips, augmented, tiled
from gyro_denoise_ros.training.denoiser.corpus import Corpus
from gyro_denoise_ros.training.denoiser.fitting import BATCH, Score, fit, score
from gyro_denoise_ros.training.denoiser.network import RestNet

MOST_CLIPS = 8000
RATE_FROM_SCRATCH, RATE_FROM_WEIGHTS = 0.02, 0.0005


@dataclass(frozen=True)
class Material:
    """Clips to train on, and the held-out ones: as recorded, and varied like the first."""

    training: Clips
    recorded: Clips
    varied: Clips

    def scores(self, net: RestNet) -> tuple[Score, Score]:
        """On `recorded` and on `varied`."""
        return score(net, self.recorded), score(net, self.varied)


def prepare(corpus: Corpus, steps: int, seed: int) -> Material:
    """Enough clips for this many steps."""
    count = min(steps * BATCH // 8 + BATCH, MOST_CLIPS)
    return Material(
        augmented(corpus.training, count, default_rng([seed, 0])),
        tiled(corpus.held_out),
        augmented(corpus.held_out, count // 5, default_rng([seed, 1])),
    )


def from_scratch(cell: str, layers: int, clips: Clips, steps: int, seed: int) -> RestNet:
    """A new network. `cell` is a name that `make_cell` takes."""
    torch.manual_seed(seed)
    net = RestNet(cell, layers)
    fit(net, clips, steps, RATE_FROM_SCRATCH)
    return net


def further(net: RestNet, clips: Clips, steps: int, seed: int) -> RestNet:
    """The same network, trained on."""
    torch.manual_seed(seed)
    fit(net, clips, steps, RATE_FROM_WEIGHTS)
    return net
