"""`gyro-denoise demo`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

from gyro_denoise_ros.cli import options, play
from gyro_denoise_ros.file_kinds import Kind
from gyro_denoise_ros.nodes import needing_ros

DURATION, TUNNEL_START, TUNNEL_DURATION = 260.0, 180.0, 60.0


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the options."""
    parser.add_argument("--seed", type=int, default=1, help="of the simulated drive (default: 1)")
    play.add_rate(parser, 15.0)
    parser.add_argument(
        "--report", type=Path, default=Path("demo.html"), help="the page to write (demo.html)"
    )


def run(args: Namespace) -> int:
    """Drive through a tunnel with the live nodes, then draw the same drive."""
    rate = play.checked_rate(args)
    options.check_outputs([(args.report, Kind.REPORT)], [])

    import numpy as np
    from pyproj import Geod
    from tqdm import tqdm

    from gyro_denoise_ros import api
    from gyro_denoise_ros.evaluation.outages import Outage, withhold
    from gyro_denoise_ros.recordings.bag import Recording
    from gyro_denoise_ros.recordings.inputs import input_messages
    from gyro_denoise_ros.recordings.simulator import Scenario, simulate
    from gyro_denoise_ros.recordings.writer import write_recording

    with needing_ros():
        from gyro_denoise_ros.nodes.trial import live_fixes

    drive = simulate(Scenario(seed=abs(args.seed), duration=DURATION))
    recording, tunnel = Recording(drive.imu, drive.aids), Outage(TUNNEL_START, TUNNEL_DURATION)
    print(
        f"A simulated car with a cheap IMU and no wheel sensor drives for {DURATION:.0f} s, "
        f"through a {TUNNEL_DURATION:.0f} s tunnel.\nStarting the nodes.",
        flush=True,
    )
    (heard,) = withhold([recording], [tunnel])
    messages = list(input_messages(heard))
    progress = tqdm(messages, f"Driving at {rate:g}x", unit=" messages", delay=0.5, disable=None)
    fixes, denoised = live_fixes(progress, rate)

    truth = drive.truth
    in_tunnel = (tunnel.start <= truth.time) & (truth.time <= tunnel.end)
    truth = truth[in_tunnel & np.isin(truth.stamp_ns, list(fixes))]
    fix, length = fixes[int(truth.stamp_ns[-1])], truth.distance[-1] - truth.distance[0]
    *_, error = Geod(ellps="WGS84").inv(
        fix.longitude, fix.latitude, truth.longitude[-1], truth.latitude[-1]
    )
    print(f"The nodes denoised {denoised} of {len(drive.imu)} samples.")
    print(f"After {length:.0f} m in the tunnel they were {error:.1f} m off.")
    print(f"Drift: {100 * error / length:.2f} % of the distance (simulated).", flush=True)

    with TemporaryDirectory() as folder:
        bag = Path(folder, "simulated_tunnel")
        write_recording(recording, bag)
        api.evaluate(bag, outages=[tunnel], pictures=True).write_report(args.report)
    print(f"Wrote {args.report}, from an offline replay of the same drive.")
    return 0
