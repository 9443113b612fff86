"""`gyro-denoise allan`."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from pathlib import Path

from gyro_denoise_ros.cli import denoising, options
from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.file_kinds import Kind
from gyro_denoise_ros.files import replacing

PICTURES = (".png", ".svg", ".pdf")


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the options."""
    options.add_bag(parser)
    parser.add_argument("--fix-topic", help=SUPPRESS)  # Unused, but scripts may give it.
    options.add_settings(parser, without=False)
    denoising.add_model(parser)
    for name, text in (
        ("plot", f"the curves as a picture ({', '.join(PICTURES)})"),
        ("csv", "the curves as numbers"),
        ("yaml", "the noise values as parameters, which are only floors under the filter's own"),
        ("kalibr", "the noise values as Kalibr's imu.yaml"),
    ):
        parser.add_argument(f"--{name}", type=Path, metavar="FILE", help=f"write {text}")


def run(args: Namespace) -> int:
    """Print the noise terms, and write the files that were asked for."""
    from gyro_denoise_ros.denoise.model import open_model
    from gyro_denoise_ros.evaluation.allan.report import Analysis
    from gyro_denoise_ros.evaluation.allan.stillness import read_still

    settings = denoising.settings_with_model(args)
    texts = [
        (args.csv, Kind.ALLAN_CSV, Analysis.csv),
        (args.yaml, Kind.ALLAN_PARAMETERS, Analysis.parameters),
        (args.kalibr, Kind.ALLAN_KALIBR, Analysis.kalibr),
    ]
    outputs = [(args.plot, Kind.ALLAN_PLOT), *[(path, kind) for path, kind, _ in texts]]
    options.check_outputs(outputs, [args.bag, args.params, *options.model_files(settings)])
    if args.plot and args.plot.suffix.lower() not in PICTURES:
        raise InputError(
            f"cannot plot to {args.plot}: its name must end in {' or '.join(PICTURES)}"
        )
    open_model(settings.model)

    still = read_still(args.bag, args.imu_topic, settings)
    analysis = Analysis.of(still, settings)
    print(analysis.table(args.bag), flush=True)
    options.warn([*still.warnings, *analysis.too_short()])
    for path, kind, text in texts:
        if path:
            with replacing(path, kind) as scratch:
                scratch.write_text(text(analysis), encoding="utf-8")
    if args.plot:
        from gyro_denoise_ros.evaluation.allan.plot import plot

        plot(analysis, args.bag.resolve().name, args.plot)
    for path, _ in outputs:
        if path:
            print(f"Wrote {path}.")
    return 0
