"""`gyro-denoise train speednet`"""

from argparse import ArgumentParser, Namespace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from gyro_denoise_ros.cli import options
from gyro_denoise_ros.cli.training import add_training, check_training
from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.settings import Settings

if TYPE_CHECKING:
    from gyro_denoise_ros.training.speednet.examples import Split

MOST_SIMULATED_DRIVES = 1000
ALIASED_RATES = (10.0, 20.0)
ALIASED_EVERY = 4
"""Of the copies' windows one in this many is kept, so that the bag itself still counts most."""


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the options."""
    add_training(parser, steps=2000)
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="FILE", help="the ONNX model to write")
    add("--from-scratch", action="store_true", help="default: go on from the model in use")
    add(
        "--labels",
        choices=("auto", "gnss"),
        default="auto",
        help="auto: wheels, or else poses or GNSS",
    )
    add("--hold-out", type=float, default=0.2, metavar="SHARE", help="of each bag (default: 0.2)")
    add("--simulated", type=int, default=20, metavar="N", help="drives to mix in (default: 20)")
    add("--aliased", action="store_true", help="also train on copies sampled at 10 and 20 Hz")
    add(
        "--unseen",
        type=Path,
        nargs="+",
        default=[],
        metavar="BAG",
        help="other vehicles' bags, to fit the variance for a new vehicle",
    )


def run(args: Namespace) -> int:
    """Train, then compare the model in use with the new one on the end of each bag."""
    from gyro_denoise_ros.speed.speednet import model_path, open_speednet
    from gyro_denoise_ros.training.speednet.scores import comparison

    settings = options.settings_from(args)
    in_use = model_path(settings)
    options.check_outputs([args.out], [*args.bags, *args.unseen, args.params, in_use])
    _check(args)
    before = open_speednet(in_use)
    others = {bag.resolve() for bag in args.unseen}
    bags = [bag for bag in args.bags if bag.resolve() not in others]
    if not bags:
        raise InputError("--unseen names every bag: at least one must be left to train on first")
    seen, unseen = _read(bags, args, settings), _read(args.unseen, args, settings)

    from gyro_denoise_ros.training.speednet.train import Recipe, train

    recipe = Recipe(None if args.from_scratch else in_use, args.steps, args.simulated, args.seed)
    train(recipe, list(chain(*seen.values())), list(chain(*unseen.values())), args.out)
    names = [bag.name for bag in seen | unseen]
    held_out = [splits[0][1] for splits in (seen | unseen).values()]
    lines, worse = comparison(before, open_speednet(args.out), names, held_out)
    print("\n".join(lines))
    if worse:
        print(f"Wrote {args.out}, but it is WORSE than {in_use} on held-out data: keep that one.")
    else:
        print(f"Wrote {args.out}. To use it, set speednet_model: {args.out.resolve()}")
    return 0


def _read(bags: list[Path], args: Namespace, settings: Settings) -> "dict[Path, list[Split]]":
    """Each bag as it is, then its aliased copies. One with too few labels is skipped."""
    from gyro_denoise_ros.training.speednet.examples import (
        TooFewLabelsError,
        read_examples,
        split_by_time,
    )

    topics, wheels = options.topics_from(args), args.labels == "auto"
    rates = ALIASED_RATES if args.aliased else ()
    splits, short = {}, []
    for bag in bags:
        try:
            found, source, warnings = read_examples(bag, topics, settings, wheels, rates)
        except TooFewLabelsError as error:
            short.append(error)
            continue
        options.warn(warnings)
        (start, end), *copies = [split_by_time(examples, args.hold_out) for examples in found]
        print(f"{bag}: {len(start)} windows to train on, {len(end)} held out, labels from {source}")
        thinned = [(a[::ALIASED_EVERY], b[::ALIASED_EVERY]) for a, b in copies]
        splits[bag] = [(start, end), *thinned]
    if short and not splits:
        raise short[0]
    options.warn([f"skipped {error}" for error in short])
    return splits


def _check(args: Namespace) -> None:
    check_training(args)
    if not 0.05 <= args.hold_out <= 0.5:
        raise InputError("--hold-out must be from 0.05 to 0.5")
    if not 0 <= args.simulated <= MOST_SIMULATED_DRIVES:
        raise InputError(f"--simulated must be from 0 to {MOST_SIMULATED_DRIVES}")
