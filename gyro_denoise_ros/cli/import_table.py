"""`gyro-denoise import`"""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections import Counter
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING

from gyro_denoise_ros.cli import options
from gyro_denoise_ros.errors import InputError

if TYPE_CHECKING:
    from gyro_denoise_ros.recordings.bag import Recording
    from gyro_denoise_ros.recordings.tables.source import Layout

_FORMATS = "phyphox", "sensor-logger", "sensorlog", "euroc", "io-vnbd"
_FIX_COLUMNS = {
    "latitude": "in degrees",
    "longitude": "in degrees",
    "altitude": "in metres",
    "accuracy": "horizontal, in metres",
    "speed": "over ground; needs --course",
    "course": "in degrees clockwise from north",
}
_UNITS = {
    "time": ("s", "ms", "us", "ns", "iso"),
    "gyro": ("rad/s", "deg/s"),
    "accel": ("m/s^2", "g", "mg"),
    "speed": ("m/s", "km/h", "mph", "knots"),
}


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the options."""
    add = parser.add_argument
    add("source", type=Path, help="a CSV file, a EuRoC folder, or a phone app's folder or zip")
    add("--out", type=Path, required=True, metavar="BAG", help="a folder, .mcap, .db3 or .bag")
    add("--format", choices=_FORMATS, help="default: told by the names")
    add("--encoding", default="utf-8", help="of the text (default: utf-8)")
    add = parser.add_argument_group("columns of any other table, by name or number").add_argument
    add("--time", metavar="NAME")
    add("--date", metavar="NAME", help="if it is apart from the time of day")
    add("--gyro", nargs=3, metavar=("X", "Y", "Z"))
    add("--accel", nargs=3, metavar=("X", "Y", "Z"), help="with gravity left in")
    add("--wheel-speed", metavar="NAME", help="signed, forward")
    for role, text in _FIX_COLUMNS.items():
        add(f"--{role}", metavar="NAME", help=text)
    add = parser.add_argument_group("fixes in a file of their own").add_argument
    add("--gnss", type=Path, metavar="FILE", help="NMEA, an RTKLIB solution, GPX, or a table")
    add("--gnss-time", metavar="NAME", help="a table's time column (default: as --time)")
    add("--gnss-time-unit", choices=_UNITS["time"], help="default: as --time-unit")
    add(
        "--clock-offset",
        type=_seconds_as_ns,
        metavar="SECONDS",
        help="added to the IMU's times (default: found from the motion)",
    )
    add = parser.add_argument_group("units (default: in brackets in the header)").add_argument
    for kind, choices in _UNITS.items():
        add(f"--{kind}-unit", choices=choices)
    add("--date-order", choices=("dmy", "mdy", "ymd"), help="for dates such as 01/02/2024")
    add("--gravity-reads", choices=("up", "down"), help="at rest: up as in ROS, or down as on iOS")


def run(args: Namespace) -> int:
    """Write the bag, and say how each column was read."""
    from gyro_denoise_ros.intake import Intake
    from gyro_denoise_ros.recordings.writer import write_recording
    from gyro_denoise_ros.settings import Settings

    options.check_outputs([args.out], [args.source, args.gnss], bags=True)
    notes: list[str] = []
    recording = _read(args, notes)
    write_recording(recording, args.out)
    imu, aids = recording.imu, Counter(type(aid).__name__ for aid in recording.aids)
    seconds = (imu.stamp_ns[-1] - imu.stamp_ns[0]) * 1e-9
    print("\n".join(notes))
    print(
        f"{options.wrote(args.out)}: {len(imu)} IMU samples over {seconds:.1f} s, "
        f"{aids['Fix']} fixes, {aids['GnssVelocity']} GNSS velocities, "
        f"{aids['WheelSpeed']} wheel speeds."
    )
    intake = Intake(Settings())
    intake.process(imu)
    options.warn(f"check the units above, as {fault}" for fault in intake.health.faults.values())
    return 0


def _read(args: Namespace, notes: list[str]) -> "Recording":
    from gyro_denoise_ros.recordings.tables.columns import Stated, read_columns
    from gyro_denoise_ros.recordings.tables.convert import convert
    from gyro_denoise_ros.recordings.tables.source import Source
    from gyro_denoise_ros.recordings.tables.text import Table

    fix = {role: [name] for role in _FIX_COLUMNS if (name := getattr(args, role))}
    if fix and not (args.latitude and args.longitude):
        raise InputError("fixes need both --latitude and --longitude")
    if bool(args.speed) != bool(args.course):
        raise InputError("--speed and --course go together; for an odometer, give --wheel-speed")
    if not args.gnss and (args.gnss_time or args.gnss_time_unit or args.clock_offset is not None):
        raise InputError("--gnss-time, --gnss-time-unit and --clock-offset need --gnss")
    if args.gnss and fix and not (args.gnss_time or args.time):
        raise InputError("a table of fixes needs --gnss-time")
    layout = _layout(args, {} if args.gnss else fix)
    layout = replace(layout, gravity_reads=args.gravity_reads or layout.gravity_reads)
    notes.append(f"format: {layout.name}")
    units = {kind: unit for kind in _UNITS if (unit := getattr(args, f"{kind}_unit"))}
    tables = [read_columns(each, Stated(units, args.date_order), notes) for each in layout.sources]
    fixes = None
    if args.gnss and fix:
        source = Source(Table(args.gnss, args.encoding), _gnss_time(args) | fix)
        units |= {"time": args.gnss_time_unit} if args.gnss_time_unit else {}
        fixes = read_columns(source, Stated(units, args.date_order), notes)
    elif args.gnss:
        from gyro_denoise_ros.recordings.tables.gnss_files import read_fixes

        fixes = read_fixes(args.gnss, args.encoding, notes)
    return convert(layout, tables, notes, fixes, args.clock_offset)


def _gnss_time(args: Namespace) -> dict[str, list[str]]:
    if args.gnss_time:
        return {"time": [args.gnss_time]}
    return {"time": [args.time]} | ({"date": [args.date]} if args.date else {})


def _layout(args: Namespace, fix: dict[str, list[str]]) -> "Layout":
    from gyro_denoise_ros.recordings.tables.layouts import preset
    from gyro_denoise_ros.recordings.tables.source import ACCEL, GYRO, Layout, Source
    from gyro_denoise_ros.recordings.tables.text import Table

    imu_named = args.time, args.gyro, args.accel
    if not (any(imu_named) or fix or args.wheel_speed or args.date):
        return preset(args.source, args.encoding, args.format, args.gravity_reads)
    if args.format or not all(imu_named):
        raise InputError("to name columns, give --time, --gyro and --accel, and no --format")
    roles = "time", "date", *GYRO, *ACCEL, "wheel speed"
    names = args.time, args.date, *args.gyro, *args.accel, args.wheel_speed
    named = {role: [name] for role, name in zip(roles, names, strict=True) if name is not None}
    return Layout("named columns", [Source(Table(args.source, args.encoding), named | fix)])


def _seconds_as_ns(text: str) -> int:
    try:
        return round(Decimal(text) * 10**9)
    except (ArithmeticError, ValueError):
        raise ArgumentTypeError(f"{text!r} is not a number of seconds") from None
