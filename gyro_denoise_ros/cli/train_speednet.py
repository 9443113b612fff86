"""`gyro-denoise train speednet`"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from gyro_denoise_ros.cli import options
from gyro_denoise_ros.cli.training import add_training, check_training
from gyro_denoise_ros.errors import InputError

MOST_SIMULATED_DRIVES = 1000


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the options."""
    add_training(parser, steps=2000)
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="FILE", help="the ONNX model to write")
    add("--from-scratch", action="store_true", help="default: go on from the model in use")
    add("--labels", choices=("auto", "gnss"), default="auto", help="auto: wheels, or else GNSS")
    add("--hold-out", type=float, default=0.2, metavar="SHARE", help="of each bag (default: 0.2)")
    add("--simulated", type=int, default=20, metavar="N", help="drives to mix in (default: 20)")


def run(args: Namespace) -> int:
    """Train, then compare the model in use with the new one on the end of each bag."""
    from gyro_denoise_ros.speed.speednet import model_path, open_speednet
    from gyro_denoise_ros.training.speednet.examples import read_examples, split_by_time
    from gyro_denoise_ros.training.speednet.scores import comparison

    settings = options.settings_from(args)
    in_use = model_path(settings)
    options.check_outputs([args.out], [*args.bags, args.params, in_use])
    _check(args)
    before = open_speednet(in_use)
    topics, training, held_out = options.topics_from(args), [], []
    for bag in args.bags:
        examples, source, warnings = read_examples(bag, topics, settings, args.labels == "auto")
        options.warn(warnings)
        start, end = split_by_time(examples, args.hold_out)
        print(f"{bag}: {len(start)} windows to train on, {len(end)} held out, labels from {source}")
        training.append(start)
        held_out.append(end)

    from gyro_denoise_ros.training.speednet.train import Recipe, train

    recipe = Recipe(None if args.from_scratch else in_use, args.steps, args.simulated, args.seed)
    train(recipe, training, held_out, args.out)
    names = [bag.name for bag in args.bags]
    lines, worse = comparison(before, open_speednet(args.out), names, held_out)
    print("\n".join(lines))
    if worse:
        print(f"Wrote {args.out}, but it is WORSE than {in_use} on held-out data: keep that one.")
    else:
        print(f"Wrote {args.out}. To use it, set speednet_model: {args.out.resolve()}")
    return 0


def _check(args: Namespace) -> None:
    check_training(args)
    if not 0.05 <= args.hold_out <= 0.5:
        raise InputError("--hold-out must be from 0.05 to 0.5")
    if not 0 <= args.simulated <= MOST_SIMULATED_DRIVES:
        raise InputError(f"--simulated must be from 0 to {MOST_SIMULATED_DRIVES}")
