"""`gyro-denoise train denoiser`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from gyro_denoise_ros.cli import denoising, options, training
from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.file_kinds import Kind
from gyro_denoise_ros.files import replacing
from gyro_denoise_ros.settings import Settings


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the options."""
    training.add_training(parser, steps=1500)
    denoising.add_model(parser, "the model to go on from and to compare with")
    add = parser.add_argument
    add("--out", type=Path, metavar="FILE", help="the ONNX model to write; for paper, the table")
    add("--from-scratch", action="store_true", help="start from random weights")
    add("--cell", help="sru, lstm, nas (the published cell) or a name from `search`; from scratch")
    add("--layers", type=int, help="recurrent layers; from scratch (default: as in the model)")
    add(
        "--recipe",
        choices=("motion", "paper"),
        default="motion",
        help="paper: repeat the papers' experiments on bags at rest, and write no model",
    )


def run(args: Namespace) -> int:
    """Follow the recipe."""
    settings = denoising.settings_with_model(args)
    kind = Kind.PAPER_TABLE if args.recipe == "paper" else Kind.DENOISER
    inputs = [*args.bags, args.params, *options.model_files(settings)]
    options.check_outputs([(args.out, kind)], inputs)
    training.check_training(args)
    anew = args.from_scratch or args.cell is not None or args.layers is not None
    if args.recipe == "paper":
        if args.cell is not None or args.layers is not None:
            raise InputError("--recipe paper trains the papers' cells: drop --cell and --layers")
        _reproduce(args, settings)
    elif args.out is None:
        raise InputError("give --out FILE, the model to write")
    else:
        _train(args, settings, anew=anew)
    return 0


def _train(args: Namespace, settings: Settings, *, anew: bool) -> None:
    from gyro_denoise_ros.denoise.model import model_path
    from gyro_denoise_ros.training.denoiser.network import RestNet, export, restore
    from gyro_denoise_ros.training.denoiser.train import from_scratch, further, prepare

    net = restore(settings.model)
    cell = net.cell if args.cell is None else args.cell
    layers = len(net.layers) if args.layers is None else args.layers
    try:
        RestNet(cell, layers)
    except ValueError as error:
        raise InputError(f"cannot make {layers} layers of {cell!r}: {error}") from error
    if not anew:
        options.check_outputs([args.out], [model_path(settings.model)])

    material = prepare(training.read_corpus(args, settings), args.steps, args.seed)
    before = material.scores(net)
    if anew:
        net = from_scratch(cell, layers, material.training, args.steps, args.seed)
    else:
        net = further(net, material.training, args.steps, args.seed)
    after = material.scores(net)
    export(net, args.out)
    titles = "as recorded", "through other sensors, with simulated motion"
    for title, old, new in zip(titles, before, after, strict=True):
        print(f"Held out (the last fifth of each bag), {title}:\n  before: {old}\n  after:  {new}")
    if after[0].loss <= before[0].loss:
        print(training.how_to_use(args.out))
    else:
        print(
            f"Wrote {args.out}, but it is WORSE than {settings.model} on the held-out recordings."
        )


def _reproduce(args: Namespace, settings: Settings) -> None:
    from gyro_denoise_ros.evaluation.allan.stillness import read_still
    from gyro_denoise_ros.training.denoiser.paper import experiments

    tables = []
    for bag in args.bags:
        still = read_still(bag, args.imu_topic, settings)
        options.warn(still.warnings)
        tables.append(experiments(bag, still, args.seed))
        print(tables[-1], flush=True)
    print("Only the shipped models are safe on a moving robot: see the last column.")
    if args.out:
        with replacing(args.out, Kind.PAPER_TABLE) as scratch:
            scratch.write_text("\n".join(tables), encoding="utf-8")
