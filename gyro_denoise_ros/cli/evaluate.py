"""`gyro-denoise evaluate`."""

import math
import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from gyro_denoise_ros.cli import options
from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.file_kinds import Kind
from gyro_denoise_ros.files import user_path
from gyro_denoise_ros.inputs import TOPIC_KEYWORDS

DEFAULT_TOLERANCE = 10.0


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the options."""
    options.add_bag(parser, many=True)
    options.add_aid_topics(parser)
    parser.epilog = "A BAG may also be a folder of bags."
    parser.add_argument(
        "--outages",
        type=Path,
        metavar="CSV",
        help="with start and duration columns, in seconds from the first IMU stamp; or a folder "
        "with a NAME.outages.csv for each bag (default: chosen automatically)",
    )
    options.add_outages(parser)
    parser.add_argument(
        "--reference",
        metavar="TOPIC|FILE",
        help="score against an Odometry or PoseStamped topic or a TUM file, not the fixes",
    )
    options.add_settings(parser)
    options.add_calibration(parser)
    parser.add_argument("--ablate", action="store_true", help="also run with each part off in turn")
    parser.add_argument(
        "--smooth",
        action="store_true",
        help="score the track of `replay --smooth`, in the middle of each outage",
    )

    outputs = parser.add_argument_group("outputs")
    outputs.add_argument("--json", type=Path, metavar="FILE", help="every figure")
    outputs.add_argument("--report", type=Path, metavar="HTML", help="one page with pictures")
    outputs.add_argument("--junit", type=Path, metavar="XML", help="the bags and gates as tests")

    gates = parser.add_argument_group("gates, which give exit status 1 when any bag misses one")
    gates.add_argument("--max-drift", type=_percent, metavar="PERCENT", help="of the median")
    gates.add_argument(
        "--max-p90", type=_percent, metavar="PERCENT", help="of the drift's 90th percentile"
    )
    gates.add_argument(
        "--min-inside",
        type=_percent,
        metavar="PERCENT",
        help="of outages that end in the 95 %% ellipse",
    )
    gates.add_argument("--baseline", type=Path, metavar="JSON", help="an earlier run's --json")
    gates.add_argument(
        "--tolerance",
        type=_percent,
        metavar="PERCENT",
        help=f"of a bag's old median, by which it may grow (default: {DEFAULT_TOLERANCE:g})",
    )

    where = parser.add_argument_group("many bags").add_mutually_exclusive_group()
    where.add_argument("--jobs", type=int, metavar="N", help="processes (default: one a core)")
    where.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")


def run(args: Namespace) -> int:
    """Evaluate, write what was asked for, and judge. A bag with no score ends in status 2."""
    from gyro_denoise_ros import api
    from gyro_denoise_ros.compiling import announcing
    from gyro_denoise_ros.evaluation.tables import as_text
    from gyro_denoise_ros.evaluation.verdict import verdict_text

    if args.jobs is not None and args.jobs < 1:
        raise InputError("--jobs must be at least 1")
    if args.outage and args.outages:
        raise InputError("give either --outage or --outages")
    if args.tolerance is not None and not args.baseline:
        raise InputError("--tolerance needs --baseline")
    if (args.min_inside or 0) > 100:
        raise InputError("--min-inside must be at most 100")
    settings = options.settings_from(args)
    named = [user_path(name) for name in (args.reference, settings.calibration_file) if name]
    inputs = [*args.bags, args.outages, args.params, args.calibration, args.baseline, *named]
    outputs = [(args.json, Kind.RESULTS), (args.report, Kind.REPORT), (args.junit, Kind.JUNIT)]
    options.check_outputs(outputs, inputs + options.model_files(settings))
    baseline = api.read_baseline(args.baseline) if args.baseline else None
    if baseline:
        baseline.require(smooth=args.smooth)

    with announcing(options.notify):
        evaluation = api.evaluate(
            *args.bags,
            outages=[*map(api.Outage.parse, args.outage)] or args.outages,
            settings=settings,
            reference=args.reference,
            calibration=args.calibration,
            ablate=options.PARTS if args.ablate else (),
            smooth=args.smooth,
            pictures=bool(args.report),
            jobs=args.jobs or len(os.sched_getaffinity(0)),
            scheduler=args.scheduler,
            progress=True,
            **{keyword: getattr(args, keyword) for keyword in TOPIC_KEYWORDS},
        )
    limits = {
        api.check_max_drift: args.max_drift,
        api.check_max_p90: args.max_p90,
        api.check_min_inside: args.min_inside,
    }
    gates = [check(evaluation, limit) for check, limit in limits.items() if limit is not None]
    if baseline:
        tolerance = DEFAULT_TOLERANCE if args.tolerance is None else args.tolerance
        gates.append(api.check_baseline(evaluation, baseline, tolerance))

    options.warn(f"{drive.name}: {line}" for drive in evaluation.drives for line in drive.warnings)
    if evaluation.calibration:
        print(f"Starting warm, from {evaluation.calibration}.\n")
    if args.smooth:
        print("The smoothed track. All but the RMS error are taken in the middle of each outage.\n")
    verdicts = [verdict_text(d.name, d.verdict) for d in evaluation.drives if d.verdict]
    print(*map(as_text, evaluation.tables()), *verdicts, *gates, sep="\n\n", flush=True)
    if args.json:
        evaluation.write_json(args.json)
    if args.report:
        evaluation.write_report(args.report, gates)
    if args.junit:
        api.write_junit(args.junit, evaluation, gates)
    for path in filter(None, (args.json, args.report, args.junit)):
        print(f"Wrote {path}.")
    if evaluation.failures:
        if len(evaluation.drives) == 1:
            raise InputError(evaluation.failures[0])
        for failure in evaluation.failures:
            options.notify(f"not evaluated: {failure}")
        share = f"{len(evaluation.failures)} of {len(evaluation.drives)} bags"
        raise InputError(f"{share} could not be evaluated")
    return 0 if all(gate.passed for gate in gates) else 1


def _percent(text: str) -> float:
    try:
        value = float(text.removesuffix("%"))
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise ArgumentTypeError(f"{text!r} is not a percentage")
    return value
