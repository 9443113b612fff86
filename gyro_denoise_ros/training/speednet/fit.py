"""The training loop, and the fit of the variance that follows it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, smooth_l1_loss
from tqdm import trange

from gyro_denoise_ros.samples import FEATURES, Floats, Ints
from gyro_denoise_ros.speed.uncertainty import LEVELS, Uncertainty, levels, terms
from gyro_denoise_ros.training.speednet.augment import augment
from gyro_denoise_ros.training.speednet.examples import Examples
from gyro_denoise_ros.training.speednet.network import SpeedNetV2

BATCH = 128
REAL_SHARE = 0.55
CALIBRATION_WINDOWS = 20_000
FAMILIAR = 0.999
FALSE_STOP_COST = 2.0
"""Over that of a missed one."""


class Mixture:
    """Draws augmented windows. A long recording is drawn more often, but not in proportion."""

    def __init__(self, real: Sequence[Examples], simulated: Sequence[Examples], seed: int) -> None:
        drives = [*real, *simulated]
        self.drives = len(drives)
        self._rng = np.random.default_rng(seed)
        self._examples = Examples.join(drives)
        self._sizes = np.array([len(drive) for drive in drives])
        self._starts = np.cumsum(self._sizes) - self._sizes
        weights: Floats = self._sizes**0.75
        for part, share in (slice(len(real)), REAL_SHARE), (slice(len(real), None), 1 - REAL_SHARE):
            weights[part] /= weights[part].sum() / share
        self._chances = weights / weights.sum()

    def draw(self, count: int) -> tuple[Examples, Ints]:
        """Examples, and the drive that each is from."""
        drive = self._rng.choice(self.drives, count, p=self._chances)
        rows = self._starts[drive] + self._rng.integers(self._sizes[drive])
        return augment(self._examples[rows], self._rng), drive


def fit(network: SpeedNetV2, mixture: Mixture, steps: int, rate: float) -> None:
    """Train in place, on a GPU if there is one.

    Beside the four heads, each drive gets a linear correction of its own, which is thrown away.
    It keeps in the features what the navigator needs to learn a new vehicle in the same way.
    """
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network.to(device).train()
    corrections = nn.Parameter(torch.zeros(mixture.drives, FEATURES, device=device))
    groups: list[dict[str, Any]] = [
        {"params": network.parameters()},
        {"params": [corrections], "weight_decay": 0.3},
    ]
    optimiser = torch.optim.AdamW(groups, rate, weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min(step / 50 + 0.02, (1 + np.cos(np.pi * step / steps)) / 2)
    )
    for _ in trange(steps, desc="training", unit="step", disable=None):
        batch, drive = mixture.draw(BATCH)
        columns = batch.windows, batch.speed, batch.yaw_rate, batch.stopped, batch.delta_v
        windows, speed, yaw_rate, stopped, delta_v = (
            torch.as_tensor(column, dtype=torch.float32, device=device) for column in columns
        )
        v_fwd, w_yaw, logit_stat, change, features = network.estimate(windows)
        adapted = v_fwd + (features * corrections[drive]).sum(dim=1)
        cost = FALSE_STOP_COST + (1 - FALSE_STOP_COST) * stopped
        loss = (
            _speed_loss(v_fwd, speed)
            + 0.5 * _speed_loss(adapted, speed)
            + 0.5 * smooth_l1_loss(w_yaw, yaw_rate, beta=0.02) * 4
            + 0.2 * smooth_l1_loss(change, delta_v, beta=0.2) * 4
            + 0.5 * binary_cross_entropy_with_logits(logit_stat, stopped, cost) * 4
        )
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(network.parameters(), 5.0)
        optimiser.step()
        schedule.step()
    network.cpu().eval()


def _speed_loss(estimate: Tensor, speed: Tensor) -> Tensor:
    """An error counts for more when slow. Below zero the ReLU's gradient is let through."""
    estimate = torch.where(speed > 0.05, estimate, torch.relu(estimate))
    error = smooth_l1_loss(estimate, speed, beta=0.1, reduction="none")
    return (error * (0.6 + 1.5 / (0.4 + torch.relu(estimate.detach())))).mean()


def fit_uncertainty(network: SpeedNetV2, trained_on: Mixture, held_out: Mixture) -> Uncertainty:
    """Learn what input is familiar from the one, and how large errors are from the other."""
    seen = levels(trained_on.draw(CALIBRATION_WINDOWS)[0].windows)
    centre = seen.mean(axis=0)
    whitening = np.linalg.cholesky(np.linalg.inv(np.cov(seen.T) + 0.01 * np.eye(LEVELS)))
    whitening /= np.quantile(np.linalg.norm((seen - centre) @ whitening, axis=1), FAMILIAR)

    ridge = np.append(np.full(FEATURES, 0.02), (0.0, 0.0))
    return Uncertainty(_log_sigma(*_errors(network, held_out), ridge), centre, whitening)


def fit_inflation(network: SpeedNetV2, uncertainty: Uncertainty, unseen: Mixture) -> Floats:
    """What to add to `log_sigma` for it to hold on vehicles that the network has never seen.

    It depends on the speed alone, so it still applies when more training has moved the features.
    """
    rows, errors = _errors(network, unseen)
    ratios = errors / np.exp(rows @ uncertainty.log_sigma)
    return np.append(np.zeros(FEATURES), _log_sigma(rows[:, FEATURES:], ratios, np.zeros(2)))


def _errors(network: SpeedNetV2, mixture: Mixture) -> tuple[Floats, Floats]:
    """`terms`, and the size of the speed's error, for windows drawn at random."""
    batch, _ = mixture.draw(CALIBRATION_WINDOWS)
    with torch.no_grad():
        parts = [network(windows) for windows in torch.split(torch.as_tensor(batch.windows), 512)]
    speed, features = (torch.cat([part[i] for part in parts]).double().numpy() for i in (0, 4))
    return terms(speed, features), np.abs(speed - batch.speed) + 0.02


def _log_sigma(rows: Floats, errors: Floats, penalty: Floats) -> Floats:
    """A Laplace fit by Fisher scoring, inflated until two sigma hold 95 % of the errors."""
    ridge = len(rows) * np.diag(penalty + 1e-8)
    information = rows.T @ rows + ridge
    weights = np.linalg.solve(information, rows.T @ np.log(errors)).astype(np.float64)
    for _ in range(30):
        score = np.minimum(errors / np.exp(rows @ weights), 30) - 1
        weights += 0.5 * np.linalg.solve(information, rows.T @ score - ridge @ weights)
    weights[-1] += np.log(np.quantile(errors / np.exp(rows @ weights), 0.95) / 2)
    return weights
