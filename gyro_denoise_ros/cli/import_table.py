"""`gyro-denoise import`"""

from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from gyro_denoise_ros.cli import options
from gyro_denoise_ros.errors import InputError

if TYPE_CHECKING:
    from gyro_denoise_ros.recordings.tables.layouts import Source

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
    add("source", type=Path, help="a CSV file, a EuRoC folder, or a phyphox folder or zip file")
    add("--out", type=Path, required=True, metavar="BAG", help="a folder, .mcap, .db3 or .bag")
    add("--format", choices=("phyphox", "euroc", "io-vnbd"), help="default: told by the names")
    add("--encoding", default="utf-8", help="of the text (default: utf-8)")
    add = parser.add_argument_group("columns of any other table, by name").add_argument
    add("--time", metavar="NAME")
    add("--gyro", nargs=3, metavar=("X", "Y", "Z"))
    add("--accel", nargs=3, metavar=("X", "Y", "Z"), help="with gravity left in")
    add("--wheel-speed", metavar="NAME", help="signed, forward")
    for role, text in _FIX_COLUMNS.items():
        add(f"--{role}", metavar="NAME", help=text)
    add("--gnss", type=Path, metavar="FILE", help="the fixes' table, if they have their own")
    add("--gnss-time", metavar="NAME", help="its time column (default: as --time)")
    add = parser.add_argument_group("units (default: in brackets in the header)").add_argument
    for kind, choices in _UNITS.items():
        add(f"--{kind}-unit", choices=choices)


def run(args: Namespace) -> int:
    """Write the bag, and say how each column was read."""
    from gyro_denoise_ros.intake import Intake
    from gyro_denoise_ros.recordings.tables.convert import convert
    from gyro_denoise_ros.recordings.writer import write_recording
    from gyro_denoise_ros.settings import Settings

    options.check_outputs([args.out], [args.source, args.gnss], bags=True)
    name, sources = _sources(args)
    stated = {kind: unit for kind in _UNITS if (unit := getattr(args, f"{kind}_unit"))}
    recording, notes = convert(sources, stated)
    write_recording(recording, args.out)
    imu, aids = recording.imu, Counter(type(aid).__name__ for aid in recording.aids)
    seconds = (imu.stamp_ns[-1] - imu.stamp_ns[0]) * 1e-9
    print("\n".join([f"format: {name}", *notes]))
    print(
        f"{options.wrote(args.out)}: {len(imu)} IMU samples over {seconds:.1f} s, "
        f"{aids['Fix']} fixes, {aids['GnssVelocity']} GNSS velocities, "
        f"{aids['WheelSpeed']} wheel speeds."
    )
    intake = Intake(Settings())
    intake.process(imu)
    options.warn(f"check the units above, as {fault}" for fault in intake.health.faults.values())
    return 0


def _sources(args: Namespace) -> tuple[str, list["Source"]]:
    from gyro_denoise_ros.recordings.tables.layouts import ACCEL, GYRO, Source, preset
    from gyro_denoise_ros.recordings.tables.text import Table

    fix = {role: [name] for role in _FIX_COLUMNS if (name := getattr(args, role))}
    imu_named = args.time, args.gyro, args.accel
    if (fix or args.gnss) and not (args.latitude and args.longitude):
        raise InputError("fixes need both --latitude and --longitude")
    if bool(args.speed) != bool(args.course):
        raise InputError("--speed and --course go together; for an odometer, give --wheel-speed")
    apart = []
    if args.gnss:
        if not (time := args.gnss_time or args.time):
            raise InputError("--gnss needs --gnss-time")
        apart, fix = [Source(Table(args.gnss, args.encoding), {"time": [time], **fix})], {}
    if not (any(imu_named) or fix or args.wheel_speed):
        name, sources = preset(args.source, args.encoding, args.format)
        return name, sources + apart
    if args.format or not all(imu_named):
        raise InputError("to name columns, give --time, --gyro and --accel, and no --format")
    roles = "time", *GYRO, *ACCEL, "wheel speed"
    names = args.time, *args.gyro, *args.accel, args.wheel_speed
    named = {role: [name] for role, name in zip(roles, names, strict=True) if name is not None}
    return "named columns", [Source(Table(args.source, args.encoding), named | fix), *apart]
