"""`gyro-denoise replay`."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from gyro_denoise_ros.cli import options
from gyro_denoise_ros.file_kinds import Kind
from gyro_denoise_ros.files import user_path

LEAST_CSV_RATE = 10.0


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the options."""
    options.add_bag(parser)
    options.add_aid_topics(parser)
    parser.add_argument(
        "--out",
        type=Path,
        required=True,
        help="a .csv, .tum, .gpx or .geojson file; any other name gives a bag of all output topics",
    )
    parser.add_argument(
        "--smooth",
        action="store_true",
        help="use the whole recording for every pose: the best track, but not what the nodes give",
    )
    options.add_outages(parser)
    parser.add_argument(
        "--frame", choices=("map", "odom"), default="map", help="of a .tum file (default: map)"
    )
    options.add_settings(parser)
    options.add_calibration(parser)
    parser.add_argument(
        "--save-calibration",
        type=Path,
        metavar="FILE",
        help="write what was learned about the vehicle (default: the calibration_file setting)",
    )


def run(args: Namespace) -> int:
    """Replay the bag into the output."""
    from gyro_denoise_ros.compiling import announcing
    from gyro_denoise_ros.evaluation.outages import Outage
    from gyro_denoise_ros.evaluation.replay import Replay, calibration_source
    from gyro_denoise_ros.navigation.calibration import (
        NOTHING_PROVED,
        keep_calibration,
        load_calibration,
    )
    from gyro_denoise_ros.recordings.bag import stream_recording
    from gyro_denoise_ros.recordings.exports import export, track_kind
    from gyro_denoise_ros.resume_file import ResumeFile

    settings = options.settings_from(args)
    if args.out.suffix.lower() == ".csv":
        settings = replace(settings, frequency=max(settings.frequency, LEAST_CSV_RATE))
    outages = [Outage.parse(text) for text in args.outage]
    kept = user_path(settings.calibration_file) if settings.calibration_file else None
    learned = args.save_calibration or kept
    resume = ResumeFile(settings) if settings.resume_file else None
    inputs = [
        args.bag,
        args.params,
        resume.path if resume else None,
        *options.model_files(settings),
    ]
    options.check_outputs([args.out], [args.calibration, kept], bags=True)
    outputs = [(args.out, track_kind(args.out)), (learned, Kind.CALIBRATION)]
    options.check_outputs(outputs, inputs, bags=True)

    warm = calibration_source(args.calibration, settings)
    known = load_calibration(warm) if warm else None
    topics = options.topics_from(args)
    pieces = stream_recording(args.bag, *topics, settings=settings)
    kind = Replay
    if args.smooth:
        from gyro_denoise_ros.evaluation.smoothing import SmoothedReplay

        kind = SmoothedReplay
    with announcing(options.notify):
        replay = kind(settings, known)
        export(args.out, replay.run(args.bag, pieces, outages), settings, args.frame)
    options.warn(replay.health_log.lines())
    start = f", starting from {warm}" if warm else ""
    print(f"{options.wrote(args.out)}: {replay.poses} poses{start}.")
    if resume:
        if resume.last:
            print(f"At the start, {resume.last.summary(settings.datum)} in {resume.path}.")
        resume.write(replay.last_pose)
        resume.flush()
        options.warn([resume.failure] if resume.failure else [])
    if learned and keep_calibration(learned, replay.pipeline.navigator.calibration()):
        print(f"Wrote {learned}.")
    elif learned:
        options.warn([f"{learned}: {NOTHING_PROVED}"])
    return 0
