"""A search's trials on disk. They are its whole state: the controller is relearned from them."""

import json
import math
from dataclasses import dataclass, field
from pathlib import Path

from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.file_kinds import Kind
from gyro_denoise_ros.files import replacing
from gyro_denoise_ros.training.denoiser.tree import Tree

FORMAT_VERSION = 1
METHODS = ("controller", "random")


@dataclass(frozen=True)
class Trial:
    """A cell, its validation loss after brief training, and the time that took."""

    tree: Tree
    loss: float
    seconds: float


@dataclass
class Ledger:
    """Each round has one trial for each of `METHODS`. `subject` identifies the seed and data."""

    path: Path
    subject: str
    rounds: list[dict[str, Trial]] = field(default_factory=list)

    @property
    def seconds(self) -> float:
        return sum(trial.seconds for each in self.rounds for trial in each.values())

    def add(self, trials: dict[str, Trial]) -> None:
        """Append a round and save."""
        self.rounds.append(trials)
        rounds = [
            {method: vars(trial) | {"tree": trial.tree.name} for method, trial in each.items()}
            for each in self.rounds
        ]
        saved = {"format_version": FORMAT_VERSION, "subject": self.subject, "rounds": rounds}
        with replacing(self.path, Kind.LEDGER) as scratch:
            scratch.write_text(json.dumps(saved, indent=1))


def open_ledger(path: Path, subject: str) -> Ledger:
    """The ledger at `path`, or an empty one if there is no such file."""
    if not path.exists():
        return Ledger(path, subject)
    try:
        saved = json.loads(path.read_bytes())
        if saved["format_version"] != FORMAT_VERSION:
            raise InputError(
                f"{path} has format version {saved['format_version']!r}; "
                f"this release reads version {FORMAT_VERSION}"
            )
        if saved["subject"] != subject:
            raise InputError(f"{path} is a search with other bags or another seed: change --state")
        rounds = [
            {method: _trial(**each[method]) for method in METHODS} for each in saved["rounds"]
        ]
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path} is corrupt or is not a saved search: change --state") from error
    return Ledger(path, subject, rounds)


def _trial(tree: str, loss: float, seconds: float) -> Trial:
    if not math.isfinite(loss + seconds):
        raise ValueError
    return Trial(Tree.parse(tree), loss, seconds)
