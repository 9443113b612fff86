"""The search, with a judge that needs no training: the share of choices unlike a target's."""

import numpy as np
import pytest

from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.training.denoiser.ledger import METHODS, open_ledger
from gyro_denoise_ros.training.denoiser.search import explore
from gyro_denoise_ros.training.denoiser.tree import PUBLISHED


def unlikeness(tree):
    return float(np.mean(np.not_equal(tree.choices[:8], PUBLISHED.choices[:8])))


def explored(path, rounds, seed=0, seconds=np.inf):
    ledger = open_ledger(path, "subject")
    explore(unlikeness, ledger, seed, rounds, seconds)
    return ledger


def trees(ledger):
    return [trial.tree for each in ledger.rounds for trial in each.values()]


def test_the_controller_learns_and_random_search_does_not(tmp_path):
    last = explored(tmp_path / "state", 70).rounds[-15:]
    controller, random = (np.mean([each[method].loss for each in last]) for method in METHODS)
    assert controller < 0.6 * random


def test_a_resumed_search_equals_an_unbroken_one_of_the_same_seed(tmp_path):
    whole = trees(explored(tmp_path / "whole", 12))
    explored(tmp_path / "broken", 7)
    assert trees(explored(tmp_path / "broken", 12)) == whole
    assert trees(explored(tmp_path / "other", 2, seed=1)) != whole[:4]


def test_the_time_budget_counts_earlier_runs(tmp_path):
    for _ in range(2):
        assert len(explored(tmp_path / "state", 100, seconds=1e-9).rounds) == 1


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"subject": "subject"', '"subject": "other"', "other bags or another seed"),
        ('"format_version": 1', '"format_version": 2', "format version 2"),
        ('"tree": "', '"tree": "z', "corrupt"),
        ('"loss"', '"gain"', "corrupt"),
        ("{", "", "corrupt"),
    ],
)
def test_a_wrong_state_file_is_refused(tmp_path, old, new, cause):
    path = explored(tmp_path / "state", 1).path
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=cause):
        open_ledger(path, "subject")
