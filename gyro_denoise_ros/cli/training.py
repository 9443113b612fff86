"""What the subcommands that train share."""

from argparse import ArgumentParser, Namespace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from gyro_denoise_ros.cli import options
from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.settings import Settings

if TYPE_CHECKING:
    from gyro_denoise_ros.training.denoiser.corpus import Corpus

_EXTRA = ("torch", "onnx", "scipy")


def add_training(parser: ArgumentParser, steps: int) -> None:
    """The bags and settings, and what `check_training` reads."""
    options.add_bag(parser, many=True)
    options.add_aid_topics(parser)
    options.add_settings(parser, without=False)
    parser.add_argument("--steps", type=int, default=steps, help=f"batches (default: {steps})")
    parser.add_argument("--seed", type=int, default=0)


def check_training(args: Namespace) -> None:
    """Refuse a bad `--steps` or `--seed`, or an install that cannot train."""
    if args.steps < 1 or not 0 <= args.seed < 2**32:
        raise InputError(f"--steps must be at least 1, and --seed from 0 to {2**32 - 1}")
    if missing := " ".join(name for name in _EXTRA if not find_spec(name)):
        raise InputError(f"training needs more packages: pip install {missing}")


def read_corpus(args: Namespace, settings: Settings) -> "Corpus":
    """The bags, labelled for the denoiser, with a line printed on each."""
    from gyro_denoise_ros.training.denoiser.corpus import Corpus

    corpus = Corpus()
    for bag in args.bags:
        corpus.add(bag, options.topics_from(args), settings)
    print("\n".join(corpus.notes), flush=True)
    options.warn(corpus.warnings)
    return corpus


def how_to_use(model: Path) -> str:
    """The last line after a denoiser is written."""
    return f"Wrote {model}. To use it, set model: {model.resolve()}"
