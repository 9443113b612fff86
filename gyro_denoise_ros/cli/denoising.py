"""The option that chooses a denoiser."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace

from gyro_denoise_ros.cli import options
from gyro_denoise_ros.settings import Settings


def add_model(parser: ArgumentParser, purpose: str = "the denoiser") -> None:
    """`--model`, for `settings_with_model`."""
    parser.add_argument(
        "--model", metavar="sru|lstm|nas|FILE", help=f"{purpose} (default: the model setting)"
    )


def settings_with_model(args: Namespace) -> Settings:
    """The settings, with `--model` over the one in `--params`."""
    settings = options.settings_from(args)
    return settings if args.model is None else replace(settings, model=args.model)
