"""Training examples: short clips, each seen from a cold start, as the node's own features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from tqdm import trange

from gyro_denoise_ros.denoise.blocks import BLOCK_STATE, MEAN, describe
from gyro_denoise_ros.samples import TICK
from gyro_denoise_ros.training.denoiser import synthetic
from gyro_denoise_ros.training.denoiser.labels import Labelled

BLOCKS = 150
SECONDS = BLOCKS * TICK


@dataclass(frozen=True)
class Clips:
    """Each is (BLOCKS, clips, ...)."""

    features: Tensor
    turn: Tensor
    """The gyro's mean in each block, less its bias."""
    rest: Tensor

    def __len__(self) -> int:
        return self.rest.shape[1]

    def pick(self, clips: Tensor | slice, blocks: int = BLOCKS) -> "Clips":
        return Clips(*[tensor[:blocks, clips] for tensor in vars(self).values()])

    def to(self, device: torch.device) -> "Clips":
        return Clips(*[tensor.to(device) for tensor in vars(self).values()])


def tiled(recordings: Sequence[Labelled]) -> Clips:
    """The recordings as they are, end to end."""
    clips = []
    for each in recordings:
        length = int(SECONDS * each.rate)
        starts = range(0, len(each.rest) - int(each.rate), length)
        clips += [each[start : start + length] for start in starts]
    return _stack([_example(clip) for clip in clips])


def augmented(recordings: Sequence[Labelled], count: int, rng: Generator) -> Clips:
    """Random clips: half from the recordings and half simulated, most through other sensors."""
    vehicles = [synthetic.on_a_vehicle(rng) for _ in range(count // 80 + 1)]
    examples = []
    for _ in trange(count, desc="making clips", disable=None, leave=False):
        source = rng.random()
        if source < 0.5:
            clip = _varied(_excerpt(recordings[int(rng.integers(len(recordings)))], rng), rng)
        elif source < 0.65:
            clip = _excerpt(vehicles[rng.integers(len(vehicles))], rng)
        else:
            clip = synthetic.on_a_bench(rng, SECONDS)
        if rng.random() < (0.4 if source < 0.5 else 0.96):
            clip = synthetic.through_another_sensor(clip, rng)
        examples.append(_example(clip))
    return _stack(examples)


def _excerpt(recording: Labelled, rng: Generator) -> Labelled:
    """Stops are rare, so of a few places the first that is at rest is often preferred."""
    length = int(SECONDS * recording.rate)
    places = rng.integers(len(recording.rest), size=20 if rng.random() < 0.4 else 1)
    place = places[np.argmax(recording.rest[places] == 1)] - rng.integers(length)
    start = max(min(place, len(recording.rest) - length), 0)
    return recording[start : start + length]


def _varied(clip: Labelled, rng: Generator) -> Labelled:
    """A gentler or rougher ride, and a slower sensor that averages or merely skips samples."""
    if rng.random() < 0.5:
        size, gravity = synthetic.between(rng, 0.25, 1.5), clip.accel.mean(axis=0)
        clip = replace(clip, gyro=size * clip.gyro, accel=gravity + size * (clip.accel - gravity))
    if rng.random() < 0.6:
        return clip
    stride = round(synthetic.between(rng, 1, max(clip.rate / 10, 1)))
    count, kept = len(clip.rest) // stride, stride if rng.random() < 0.6 else 1
    gyro, accel = (
        values[: count * stride].reshape(count, stride, 3)[:, :kept].mean(axis=1)
        for values in (clip.gyro, clip.accel)
    )
    return Labelled(clip.rate / stride, gyro, accel, clip.rest[: count * stride : stride])


def _example(clip: Labelled) -> list[Tensor]:
    step = np.full(len(clip.rest), 1 / clip.rate)
    gyro, accel = np.ascontiguousarray(clip.gyro), np.ascontiguousarray(clip.accel)
    ends, features, statistics = describe(np.zeros(1, BLOCK_STATE), gyro, accel, step)
    rows = np.minimum(np.arange(BLOCKS), len(features) - 1)
    rest = np.where(rows == np.arange(BLOCKS), clip.rest[ends][rows], np.nan)
    columns = features[rows], statistics[rows, MEAN], rest
    return [torch.tensor(column, dtype=torch.float32) for column in columns]


def _stack(examples: Sequence[list[Tensor]]) -> Clips:
    return Clips(*[torch.stack(column, dim=1) for column in zip(*examples, strict=True)])
