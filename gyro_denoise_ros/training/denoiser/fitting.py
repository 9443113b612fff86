"""The loss, and the loop that lowers it."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm import trange

from gyro_denoise_ros.denoise.gate import SETTLING
from gyro_denoise_ros.samples import TICK
from gyro_denoise_ros.training.denoiser.clips import BLOCKS, Clips
from gyro_denoise_ros.training.denoiser.network import RestNet

BATCH = 64
ANGLE_BLOCKS = 10
ANGLE_UNIT = math.radians(0.05)
FALSE_REST_COST = 2.0


@dataclass(frozen=True)
class Score:
    """How a network does on some clips. A share is NaN if they hold nothing of its kind."""

    loss: float
    rest_found: float
    motion_taken_for_rest: float

    def __str__(self) -> str:
        return (
            f"loss {self.loss:.4f}, rest found {self.rest_found:.1%}, "
            f"motion taken for rest {self.motion_taken_for_rest:.2%}"
        ).replace("nan%", "n/a")


def loss_of(logits: Tensor, clips: Clips) -> Tensor:
    """Error in the angle integrated over each second, plus cross-entropy on rest.

    At rest the angle's error is the noise let through; in motion, the rotation held back.
    """
    known, rest = _judged(clips), clips.rest.nan_to_num()
    error = (known * (rest - torch.sigmoid(logits)))[..., None] * clips.turn * TICK
    angle = torch.unflatten(error, 0, (-1, ANGLE_BLOCKS)).sum(dim=1) / ANGLE_UNIT
    weight = known * (FALSE_REST_COST + rest * (1 - FALSE_REST_COST))
    entropy = functional.binary_cross_entropy_with_logits(logits, rest, weight)
    return torch.log1p(angle.square().sum(dim=-1)).mean() + entropy


def score(net: RestNet, clips: Clips) -> Score:
    with torch.no_grad():
        parts = torch.split(clips.features, 4 * BATCH, dim=1)
        logits = torch.cat([net(features)[0] for features in parts], dim=1)
    says_rest, known = (logits > 0).float(), _judged(clips)
    shares = [float(says_rest[known & (clips.rest == kind)].mean()) for kind in (1, 0)]
    return Score(float(loss_of(logits, clips)), *shares)


def fit(
    net: RestNet,
    clips: Clips,
    steps: int,
    rate: float,
    *,
    blocks: int = BLOCKS,
    progress: bool = True,
) -> None:
    """Adam on a one-cycle schedule. Batches are drawn from torch's global generator."""
    with at_work(net) as device:
        optimiser = torch.optim.AdamW(net.parameters(), rate, weight_decay=0.01)
        for step in trange(steps, desc="training", disable=None if progress else True, leave=False):
            cycle = min((step + 1) / (0.1 * steps), 1.0) * math.cos(math.pi / 2 * step / steps) ** 2
            optimiser.param_groups[0]["lr"] = rate * cycle
            batch = clips.pick(torch.randint(len(clips), (BATCH,)), blocks).to(device)
            optimiser.zero_grad()
            loss_of(net(batch.features)[0], batch).backward()  # type: ignore[no-untyped-call]
            if torch.nn.utils.clip_grad_norm_(net.parameters(), 0.5).isfinite():
                optimiser.step()


@contextmanager
def at_work(net: nn.Module) -> Iterator[torch.device]:
    """Lend `net` to the GPU if there is one. Its layers are too small to share among threads."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    net.to(device)
    try:
        yield device
    finally:
        torch.set_flush_denormal(False)
        net.cpu()


def _judged(clips: Clips) -> Tensor:
    """Blocks with a label, but for the first half second: no one block shows rest."""
    known = ~clips.rest.isnan()
    known[: SETTLING // 2] = False
    return known
