"""`gyro-denoise denoise`."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from pathlib import Path

from gyro_denoise_ros.cli import denoising, options


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the options."""
    options.add_bag(parser)
    parser.add_argument("--fix-topic", help=SUPPRESS)  # Unused, but scripts may give it.
    parser.add_argument(
        "--out",
        type=Path,
        required=True,
        help="a .csv file of stamp, wx, wy, wz; any other name gives a bag of imu/data_denoised",
    )
    options.add_settings(parser)
    denoising.add_model(parser)


def run(args: Namespace) -> int:
    """Write what the denoiser node would publish."""
    from gyro_denoise_ros.evaluation.denoised import denoised_kind, write_denoised

    settings = denoising.settings_with_model(args)
    inputs = [args.bag, args.params, *options.model_files(settings)]
    options.check_outputs([(args.out, denoised_kind(args.out))], inputs, bags=True)
    count, warnings = write_denoised(args.bag, args.imu_topic, settings, args.out)
    options.warn(warnings)
    print(f"{options.wrote(args.out)}: {count} samples.")
    return 0
