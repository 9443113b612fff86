"""Measures a denoiser on the public recordings: every figure in docs/denoising.md's results.

python benchmarks/denoising.py DATA [--model NAME]... [--only PART]...
"""

import argparse
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from gyro_denoise_ros.denoise.denoiser import Denoiser
from gyro_denoise_ros.evaluation.allan.comparison import SETTLED, figures
from gyro_denoise_ros.intake import Intake
from gyro_denoise_ros.recordings.bag import read_recording
from gyro_denoise_ros.recordings.simulator import ROBOT, ImuModel, Leg, Scenario, simulate
from gyro_denoise_ros.recordings.storage import open_bag
from gyro_denoise_ros.samples import Floats, Imu, RawImu
from gyro_denoise_ros.settings import Settings
from gyro_denoise_ros.training.denoiser.labels import aided_speed

HELD_OUT = ("broad_04", "broad_14", "broad_26")
TURNS = (3.0, 1.5, 1.0, 0.5, 0.3, 0.2, 0.1, 0.07, 0.05)
STARTS = (10, 30, 55, 120, 240, 400)


@cache
def load(bag: Path) -> Imu:
    return Intake(Settings()).process(read_recording(bag, aids=False).imu)


def seconds(imu: Imu) -> Floats:
    return imu.clock - imu.clock[0]


def denoised(imu: Imu, model: str, added: Floats | float = 0.0) -> Imu:
    return Denoiser(Settings(model=model)).process(replace(imu, gyro=imu.gyro + added))


def drift(imu: Imu, gyro: Floats) -> float:
    """Degrees turned in up to 500 s."""
    span = (seconds(imu) >= SETTLED) & (seconds(imu) < SETTLED + 500)
    return float(np.degrees(np.linalg.norm(imu.step[span] @ gyro[span])))


def rest_figures(imu: Imu, model: str) -> str:
    out, later = denoised(imu, model), seconds(imu) >= SETTLED
    before, after = (figures(each.gyro[later], 1 / np.median(imu.step)) for each in (imu, out))
    cuts = {name: after[name] / before[name] - 1 for name in before}
    calibrated = imu.gyro - imu.gyro[~later].mean(axis=0)
    swing = np.radians(20.0) * np.sin(np.outer(seconds(imu), [3.0, 4.0, 5.0]))
    moving = (seconds(imu) > 30) & (seconds(imu) < 90)
    swung = denoised(imu, model, swing * moving[:, None])
    honesty = [
        np.sqrt(np.mean(error[rows] ** 2 / each.gyro_variance[rows]))
        for each, error, rows in ((out, out.gyro, later), (swung, swung.gyro - swing, moving))
    ]
    return (
        f"worst axis: deviation {cuts['standard deviation'].max():+.1%}, "
        f"random walk {cuts['angle random walk'].max():+.1%}; attitude raw "
        f"{drift(imu, imu.gyro):.2f}, less 10 s mean {drift(imu, calibrated):.3f}, denoised "
        f"{drift(imu, out.gyro):.4f} deg; "
        f"error/sigma rest {honesty[0]:.2f}, motion {honesty[1]:.2f}"
    )


def turn_errors(imu: Imu, model: str, degrees: float) -> Floats:
    """The share of a 60 s turn that is lost or gained, for each axis, sign and start.

    The rows are: in all; by the gate alone; and by the raw gyro less its mean of the 30 s before,
    which shows how far the sensor's own bias moves.
    """
    errors = []
    for start in (start for start in STARTS if start + 60 < seconds(imu)[-1]):
        part = imu[(seconds(imu) < start + 60) & (seconds(imu) >= start - 120)]
        until = seconds(part) - seconds(part)[-1] + 60
        turning, before = until > 0, (until <= 0) & (until > -30)
        wander = part.gyro[turning].mean(axis=0) - part.gyro[before].mean(axis=0)
        for turn in np.radians(degrees) * np.vstack([np.eye(3), -np.eye(3)]):
            out = denoised(part, model, np.outer(turning, turn))[turning]
            held = part.gyro[turning] + turn - out.removed_bias - out.gyro
            rates = [out.gyro.mean(axis=0) - turn, held.mean(axis=0), wander]
            errors.append(rates @ turn / (turn @ turn))
    return np.abs(errors).T


def turn_figures(errors: Floats) -> str:
    return "; ".join(
        f"{title}: {np.sum(row <= 0.05)} of {len(row)} within 5%, median {np.median(row):.1%}, "
        f"worst {row.max():.1%}"
        for title, row in zip(("denoised", "gate alone", "raw less mean"), errors, strict=True)
    )


def rest(data: Path, model: str) -> Iterator[str]:
    for bag in sorted(data.glob("gyro/rest_*/metadata.yaml")):
        yield f"{bag.parent.name}: {rest_figures(load(bag.parent), model)}"


def turns(data: Path, model: str) -> Iterator[str]:
    for bag in sorted(data.glob("gyro/rest_*/metadata.yaml")):
        for degrees in TURNS:
            errors = turn_errors(load(bag.parent), model, degrees)
            yield f"{bag.parent.name}: {degrees} deg/s: {turn_figures(errors)}"
            if degrees <= 0.3 and errors[0].max() > 0.05:
                break


def rates(data: Path, model: str) -> Iterator[str]:
    """A real record averaged down; and a simulated one, as no real one is fast enough."""
    real = load(data / "gyro" / "rest_ch104")
    for rate in (10, 25, 50):
        stride, count = 100 // rate, 510 * rate
        raw = real[: count * stride : stride]
        raw.gyro, raw.accel = (
            values[: count * stride].reshape(count, stride, 3).mean(axis=1)
            for values in (real.gyro, real.accel)
        )
        yield f"rest_ch104 at {rate} Hz: {rate_figures(raw, model)}"
    for rate in (10, 400, 1000):
        scenario = Scenario(
            legs=[Leg(130.0, 0.0)], vehicle=ROBOT, imu=ImuModel(rate=rate), gnss=None
        )
        yield f"simulated at {rate} Hz: {rate_figures(simulate(scenario).imu, model)}"


def rate_figures(raw: RawImu, model: str) -> str:
    imu = Intake(Settings()).process(raw)
    errors = turn_errors(imu[seconds(imu) < 130], model, 0.3)
    return f"{rest_figures(imu, model)}; 0.3 deg/s turn, worst {errors[0].max():.1%}"


def cost(data: Path, model: str) -> Iterator[str]:
    imu = load(data / "gyro" / "rest_ch104")
    singles = [imu[row : row + 1] for row in range(20_000)]
    for title, batches in (("in one batch", [imu]), ("one at a time", singles)):
        denoiser = Denoiser(Settings(model=model))
        denoiser.process(imu[:100])
        began = time.process_time()
        count = sum(len(denoiser.process(batch)) for batch in batches)
        yield f"100 Hz, {title}: {(time.process_time() - began) / count * 1e6:.1f} us a sample"


def window_errors(imu: Imu, gyro: Floats, times: Floats, truth: Rotation) -> Floats:
    """Orientation error in degrees after each whole 10 s window that motion capture covers."""
    length = round(10 / np.median(imu.step))
    starts = np.arange(0, len(imu) - length, length // 5)
    edges = imu.clock[np.stack([starts, starts + length])]
    after = np.searchsorted(times, edges).clip(1, len(times) - 1)
    covered = (np.maximum(times[after], edges) - np.minimum(times[after - 1], edges) < 0.1).all(0)
    covered &= (edges[0] >= times[0]) & (edges[1] <= times[-1])
    turned = Rotation.identity(covered.sum())
    for rows in starts[covered] + np.arange(1, length + 1)[:, None]:
        turned *= Rotation.from_rotvec((gyro[rows] + gyro[rows - 1]) / 2 * imu.step[rows, None])
    first, last = map(Slerp(times, truth), edges[:, covered])
    return np.degrees((turned.inv() * first.inv() * last).magnitude())


def motion(data: Path, model: str) -> Iterator[str]:
    for path in [*sorted(data.glob("gyro/tumvi_*")), *[data / "gyro" / name for name in HELD_OUT]]:
        imu = load(path)
        out = denoised(imu, model)
        with open_bag(path) as bag:
            poses = [bag.deserialize(t, cdr) for t, _, cdr in bag.messages(["/ground_truth"])]
        stamps = [p.header.stamp.sec + p.header.stamp.nanosec * 1e-9 for p in poses]
        times, rows = np.unique(stamps, return_index=True)
        turns = [poses[row].pose.orientation for row in rows]
        truth = Rotation.from_quat([(q.x, q.y, q.z, q.w) for q in turns])
        # BROAD trials begin with a long rest. TUM-VI has none, so its calmest second stands in.
        second = round(1 / np.median(imu.step))
        blocks = imu.gyro[: len(imu) // second * second].reshape(-1, second, 3)
        calm = blocks[:10] if "broad" in path.name else blocks[[blocks.var(1).sum(1).argmin()]]
        errors = [
            np.sqrt(np.mean(window_errors(imu, gyro, times, truth) ** 2))
            for gyro in (imu.gyro, imu.gyro - calm.mean(axis=(0, 1)), out.gyro)
        ]
        lag = max(range(-5, 6), key=lambda k: np.sum(np.roll(imu.gyro, k, axis=0) * out.gyro))
        yield (
            f"{path.name}: lag {lag} samples; rms error over 10 s: raw {errors[0]:.3f}, "
            f"less rest bias {errors[1]:.3f}, denoised {errors[2]:.3f} deg"
        )


def vehicles(data: Path, model: str) -> Iterator[str]:
    """Rotation held back while wheels or GNSS prove motion."""
    for bag in sorted([*data.glob("train/*/metadata.yaml"), *data.glob("bench/*/metadata.yaml")]):
        imu = load(bag.parent)
        out = denoised(imu, model)
        _, speed, slow, fast = aided_speed(imu, read_recording(bag.parent).aids)
        held = imu.gyro - out.removed_bias - out.gyro
        gated, moving = held.any(axis=1), speed > fast
        angle = np.degrees(np.linalg.norm(imu.step[moving] @ held[moving]))
        whole = np.degrees(np.linalg.norm(imu.step @ held))
        yield (
            f"{bag.parent.name}: gated for {imu.step @ (gated & moving):.1f} of "
            f"{imu.step @ moving:.0f} s moving, holding back {angle:.3f} deg; and for "
            f"{imu.step @ (gated & (speed < slow)):.0f} of {imu.step @ (speed < slow):.0f} s "
            f"stopped; output plus bias ends {whole:.3f} deg from raw"
        )


def main() -> None:
    parts = {part.__name__: part for part in (rest, turns, motion, rates, vehicles, cost)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds gyro/, train/ and bench/")
    parser.add_argument("--model", action="append")
    parser.add_argument("--only", action="append", choices=parts)
    args = parser.parse_args()
    for model in args.model or [Settings().model]:
        for name in args.only or parts:
            print(f"== {model}: {name}")
            for line in parts[name](args.data, model):
                print(line, flush=True)


if __name__ == "__main__":
    main()
