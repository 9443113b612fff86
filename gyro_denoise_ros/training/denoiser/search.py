"""Architecture search: the controller and random search take turns, so their budgets are equal."""

import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import default_rng
from tqdm import tqdm

from gyro_denoise_ros.training.denoiser.clips import augmented
from gyro_denoise_ros.training.denoiser.controller import Controller
from gyro_denoise_ros.training.denoiser.corpus import Corpus
from gyro_denoise_ros.training.denoiser.fitting import Score, fit, score
from gyro_denoise_ros.training.denoiser.ledger import METHODS, Ledger, Trial
from gyro_denoise_ros.training.denoiser.network import RestNet
from gyro_denoise_ros.training.denoiser.train import RATE_FROM_SCRATCH, from_scratch, prepare
from gyro_denoise_ros.training.denoiser.tree import OPTIONS, PUBLISHED, Tree

TRIAL_STEPS, TRIAL_BLOCKS = 60, 40
TRIAL_CLIPS, VALIDATION_CLIPS = 2000, 400
DIVERGED = 100.0

Judge = Callable[[Tree], float]


@dataclass(frozen=True)
class Finalist:
    """A cell trained in earnest, and scored on held-out clips that no trial saw."""

    source: str
    tree: Tree
    net: RestNet
    score: Score


def subject_of(corpus: Corpus, seed: int) -> str:
    """Differs between searches whose trials cannot be compared."""
    digest = hashlib.sha256(repr((seed, TRIAL_STEPS, TRIAL_BLOCKS)).encode())
    for recording in corpus.training:
        digest.update(recording.accel.tobytes())
    return digest.hexdigest()


def brief_training(corpus: Corpus, seed: int) -> Judge:
    """Gives a cell's validation loss. All cells get the same first weights and the same batches."""
    training = augmented(corpus.training, TRIAL_CLIPS, default_rng([seed, 2]))
    validation = augmented(corpus.held_out, VALIDATION_CLIPS, default_rng([seed, 3]))

    def judge(tree: Tree) -> float:
        torch.manual_seed(seed)
        net = RestNet(tree.name)
        fit(net, training, TRIAL_STEPS, RATE_FROM_SCRATCH, blocks=TRIAL_BLOCKS, progress=False)
        return float(np.fmin(score(net, validation).loss, DIVERGED))

    return judge


def explore(judge: Judge, ledger: Ledger, seed: int, rounds: int, seconds: float) -> None:
    """Add rounds until the ledger has `rounds` of them, or its trials have taken `seconds`."""
    controller = Controller(seed)
    for each in ledger.rounds:
        controller.learn(each["controller"].tree, each["controller"].loss)
    done = len(ledger.rounds)
    with tqdm(desc="searching", total=rounds, initial=done, disable=None, leave=False) as bar:
        while len(ledger.rounds) < rounds and ledger.seconds < seconds:
            rng = default_rng([seed, 4, len(ledger.rounds)])
            trees = controller.sample(rng), Tree(tuple(rng.integers(OPTIONS).tolist()))
            trials = [_timed(judge, tree) for tree in trees]
            ledger.add(dict(zip(METHODS, trials, strict=True)))
            controller.learn(trials[0].tree, trials[0].loss)
            bar.total = int(min(rounds, len(ledger.rounds) * seconds / ledger.seconds + 1))
            bar.set_postfix({method: f"{best(ledger, method).loss:.4f}" for method in METHODS})
            bar.update()


def best(ledger: Ledger, method: str) -> Trial:
    """A method's trial of least loss."""
    return min((each[method] for each in ledger.rounds), key=lambda trial: trial.loss)


def final(corpus: Corpus, ledger: Ledger, steps: int, seed: int) -> list[Finalist]:
    """Each method's best cell and the published one, the winner first."""
    material = prepare(corpus, steps, seed)
    trees = {method: best(ledger, method).tree for method in METHODS} | {"published": PUBLISHED}
    finalists = []
    for source, tree in trees.items():
        net = from_scratch(tree.name, 1, material.training, steps, seed)
        finalists.append(Finalist(source, tree, net, score(net, material.varied)))
    return sorted(finalists, key=lambda each: np.fmin(each.score.loss, DIVERGED))


def summary(ledger: Ledger, method: str) -> str:
    """Whether a method's cells got better as it went on."""
    losses = [each[method].loss for each in ledger.rounds]
    third = max(len(losses) // 3, 1)
    return (
        f"{method}: {len(losses)} cells, least loss {min(losses):.4f}, median "
        f"{np.median(losses[:third]):.4f} in the first third and "
        f"{np.median(losses[-third:]):.4f} in the last"
    )


def _timed(judge: Judge, tree: Tree) -> Trial:
    began = time.perf_counter()
    return Trial(tree, judge(tree), time.perf_counter() - began)
