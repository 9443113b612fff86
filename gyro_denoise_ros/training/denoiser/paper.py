"""The two papers' experiments: at rest, the last few samples of one axis predict the next.

Jiang et al., Sensors 18(12):4471, 2018 (SRU); Zhu et al., Math. Probl. Eng. 2019:5491243 (NAS).
Every method is also given a turn, which the papers did not do.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor, nn
from tqdm import tqdm

from gyro_denoise_ros.denoise.denoiser import Denoiser
from gyro_denoise_ros.denoise.model import SHIPPED
from gyro_denoise_ros.evaluation.allan.comparison import ATTITUDE_SPAN, bounded, figures
from gyro_denoise_ros.evaluation.allan.stillness import Still
from gyro_denoise_ros.samples import Floats, Imu
from gyro_denoise_ros.settings import Settings
from gyro_denoise_ros.training.denoiser.cells import make_cell
from gyro_denoise_ros.training.denoiser.fitting import at_work

RATE, BATCH = 0.01, 128
SRU_WINDOW, SRU_EPOCHS = 10, 100
SRU_LENGTHS = (200, 500, 1000, 3000, 10_000)
NAS_WINDOW, NAS_STEPS, NAS_WIDTH = 15, 100, 8
TURN, TURN_SECONDS = math.radians(1.0), 10.0

Method = Callable[[Imu], Floats]


class Predictor(nn.Module):
    """One recurrent layer over a window, read out at its last sample."""

    def __init__(self, cell: str, width: int) -> None:
        super().__init__()
        self.entry = nn.Linear(1, width) if width > 1 else nn.Identity()
        self.cell = make_cell(cell, width)
        self.head = nn.Linear(width, 1)

    def forward(self, windows: Tensor) -> Tensor:
        state = windows.new_zeros(len(windows), self.cell.state_size)
        return self.head(self.cell(self.entry(windows.T[..., None]), state)[0][-1])[:, 0]


def experiments(name: Path, still: Still, seed: int) -> str:
    """A Markdown table of each method's change in each figure, on the samples after training's."""
    rate = still.rate
    first = min(max(SRU_LENGTHS), len(still.imu) // 2)
    imu = still.imu[: first + round(ATTITUDE_SPAN * rate)]
    imu = replace(imu, gyro=imu.gyro - imu.gyro[:first].mean(axis=0))
    turning = imu[: first + round(TURN_SECONDS * rate)]
    turning = replace(turning, gyro=turning.gyro.copy())
    turning.gyro[first:] += TURN
    raw = figures(imu.gyro[first:], rate)
    bounds = bounded(imu.gyro[first:], rate)
    titles = [f"{title} (upper bound)" if title in bounds else title for title in raw]
    rows = [["method", *titles, "share of a 1 deg/s turn passed"], ["---"] * (len(raw) + 2)]
    methods = _methods(imu.gyro[:first], seed)
    for title, method in tqdm(methods, desc="methods", disable=None, leave=False):
        with np.errstate(divide="ignore", invalid="ignore"):
            changes = [v / raw[k] - 1 for k, v in figures(method(imu)[first:], rate).items()]
        passed = method(turning)[first:].mean(axis=0) / TURN
        rows.append([title, *[_percent(each, "+") for each in changes], _percent(passed, "")])
    return (
        f"{name}: change in % on x, y, z over {(len(imu) - first) / rate:.0f} s, after {first} "
        "samples for training whose mean is taken off the raw signal too\n\n"
    ) + "".join(f"| {' | '.join(row)} |\n" for row in rows)


def predicting(
    cell: str, width: int, window: int, training: Floats, steps: int, seed: int
) -> Method:
    """A predictor for each axis, trained on `training` (n, 3) in units of its deviation."""
    centre, scale = training.mean(axis=0), np.maximum(training.std(axis=0), 1e-9)
    torch.manual_seed(seed)
    nets = [Predictor(cell, width) for _ in range(3)]
    for net, series in zip(nets, ((training - centre) / scale).T, strict=True):
        _fit(net, torch.tensor(series).float().unfold(0, window + 1, 1), steps)

    def predict(imu: Imu) -> Floats:
        windows = torch.tensor(_past((imu.gyro - centre) / scale, window), dtype=torch.float32)
        with torch.no_grad():
            axes = [
                torch.cat([net(part) for part in torch.split(windows[:, axis], 1024)])
                for axis, net in enumerate(nets)
            ]
        return centre + scale * torch.stack(axes, dim=1).numpy()

    return predict


def _methods(training: Floats, seed: int) -> Iterator[tuple[str, Method]]:
    for length in (length for length in SRU_LENGTHS if length <= len(training)):
        steps = SRU_EPOCHS * math.ceil((length - SRU_WINDOW) / BATCH)
        yield (
            f"SRU, {length} samples",
            predicting("sru", 1, SRU_WINDOW, training[-length:], steps, seed),
        )
    for cell in ("nas", "lstm"):
        yield cell.upper(), predicting(cell, NAS_WIDTH, NAS_WINDOW, training, NAS_STEPS, seed)
    for window in (SRU_WINDOW, NAS_WINDOW):
        yield f"mean of {window}", _averaging(window)
    for model in SHIPPED:
        yield f"shipped {model}", _denoising(model)


def _averaging(window: int) -> Method:
    return lambda imu: _past(imu.gyro, window).mean(axis=2)


def _denoising(model: str) -> Method:
    return lambda imu: Denoiser(Settings(model=model)).process(imu).gyro


def _past(values: Floats, window: int) -> Floats:
    """(n, 3, window): the samples before each one."""
    return sliding_window_view(np.pad(values[:-1], ((window, 0), (0, 0))), window, axis=0)


def _fit(net: Predictor, examples: Tensor, steps: int) -> None:
    """Each example is a window and the sample that follows it."""
    with at_work(net) as device:
        optimiser = torch.optim.Adam(net.parameters(), RATE, fused=True)
        batches: list[Tensor] = []
        for _ in range(steps):
            batches = batches or list(torch.split(examples[torch.randperm(len(examples))], BATCH))
            batch = batches.pop().to(device)
            optimiser.zero_grad()
            (net(batch[:, :-1]) - batch[:, -1]).square().mean().backward()
            optimiser.step()


def _percent(shares: Floats, sign: str) -> str:
    return ", ".join(f"{100 * s:{sign}.0f}" if math.isfinite(s) else "n/a" for s in shares)
