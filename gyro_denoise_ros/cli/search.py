"""`gyro-denoise search`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from gyro_denoise_ros.cli import options, training
from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.file_kinds import Kind


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the options."""
    training.add_training(parser, steps=500)
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="FILE", help="the winner, as an ONNX model")
    add(
        "--minutes",
        type=float,
        default=10.0,
        help="time for trying cells, summed over resumed runs (default: 10); "
        "then three finalists are trained for --steps each",
    )
    add("--cells", type=int, default=1000, metavar="N", help="most cells a method (default: 1000)")
    add("--state", type=Path, metavar="FILE", help="trials to resume from (default: OUT.json)")


def run(args: Namespace) -> int:
    """Search, or go on searching; then train the finalists and export the winner."""
    settings = options.settings_from(args)
    state = args.state or Path(f"{args.out}.json")
    inputs = [*args.bags, args.params, *options.model_files(settings)]
    options.check_outputs([(args.out, Kind.DENOISER), (state, Kind.LEDGER)], inputs)
    training.check_training(args)
    if not (args.minutes > 0 and args.cells > 0):
        raise InputError("--minutes and --cells must be above 0")

    from gyro_denoise_ros.training.denoiser import search
    from gyro_denoise_ros.training.denoiser.ledger import METHODS, open_ledger
    from gyro_denoise_ros.training.denoiser.network import export

    corpus = training.read_corpus(args, settings)
    ledger = open_ledger(state, search.subject_of(corpus, args.seed))
    if ledger.rounds:
        print(f"Resuming {state} after {len(ledger.rounds)} cells a method.", flush=True)
    judge = search.brief_training(corpus, args.seed)
    search.explore(judge, ledger, args.seed, args.cells, 60 * args.minutes)
    print(f"Trials of {search.TRIAL_STEPS} steps, {ledger.seconds / 60:.1f} minutes in all:")
    for method in METHODS:
        print(f"  {search.summary(ledger, method)}", flush=True)

    finalists = search.final(corpus, ledger, args.steps, args.seed)
    print(f"Finalists after {args.steps} steps, on held-out clips that no trial saw:")
    for each in finalists:
        print(f"  {each.source:10} {each.tree.name}  {each.score}")
    winner = finalists[0]
    print(f"The winner is the {winner.source} cell (p = xW, q = mU, old memory c):")
    print("\n".join(f"  {line}" for line in winner.tree.equations()))
    export(winner.net, args.out)
    print(training.how_to_use(args.out))
    return 0
