"""SpeedNet's latency and cost, float against int8; and for any bags given, its errors and drift.

A bag's outages come from NAME.outages.csv beside it. Times are CPU times, on one thread.
"""

import argparse
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import astuple
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from tables import Row, show

from gyro_denoise_ros import api
from gyro_denoise_ros.intake import Intake
from gyro_denoise_ros.recordings.simulator import ImuModel, Scenario, simulate
from gyro_denoise_ros.samples import Imu
from gyro_denoise_ros.settings import Settings
from gyro_denoise_ros.speed.front_end import FrontEnd
from gyro_denoise_ros.speed.speednet import SpeedNet, infer, model_path, open_speednet
from gyro_denoise_ros.training.speednet.examples import Examples, read_examples
from gyro_denoise_ros.training.speednet.scores import transfer

SECONDS = 60


def quantised(model: Path, folder: Path) -> Path:
    """The model with int8 weights. It is folded first, or the LSTM's would be passed over."""
    import onnxruntime.quantization  # After the package, which turns its telemetry off.

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(folder / "folded.onnx")
    onnxruntime.InferenceSession(model, options)
    onnxruntime.quantization.quantize_dynamic(folder / "folded.onnx", folder / "int8.onnx")
    return folder / "int8.onnx"


def cpu_time(work: Callable[[], object]) -> float:
    start = time.thread_time()
    work()
    return time.thread_time() - start


def stream(model: Path, batches: Sequence[Imu]) -> float:
    network = SpeedNet(Settings(speednet_model=str(model)))
    return cpu_time(lambda: [network.process(batch) for batch in batches])


def costs(models: Mapping[str, Path]) -> Iterator[Row]:
    latency = "One window: median, µs", "99th pct, µs", "In batches, µs"
    yield "Model", "kB", *latency, "CPU s an hour: live, 200 Hz", "Offline"
    drive = simulate(Scenario(duration=SECONDS, imu=ImuModel(rate=200.0), gnss=None))
    imu = Intake(Settings()).process(drive.imu)
    samples, windows = [imu[i : i + 1] for i in range(len(imu))], FrontEnd().process(imu).values
    for name, path in models.items():
        network = open_speednet(path)
        alone = [cpu_time(partial(infer, network, window[None])) for window in windows]
        batched = min(cpu_time(partial(infer, network, windows)) for _ in range(5)) / len(windows)
        hours = [min(stream(path, batches) for _ in range(3)) for batches in (samples, [imu])]
        yield (
            name,
            f"{path.stat().st_size / 1000:.0f}",
            *[f"{seconds * 1e6:.0f}" for seconds in (*np.quantile(alone, [0.5, 0.99]), batched)],
            *[f"{seconds * 3600 / SECONDS:.1f}" for seconds in hours],
        )


def errors(models: Mapping[str, Path], vehicles: Sequence[Sequence[Path]]) -> Iterator[Row]:
    speeds = "Mean speed, m/s", "Error", "Adapted", "Sigma"
    shares = "Within 2 sigma, %", "Stops found", "Stops while driving", "While spinning"
    yield "First bag", "Model", *speeds, *shares
    for bags in vehicles:
        examples = Examples.join([read_examples(bag, (), Settings(), True)[0][0] for bag in bags])
        for name, path in models.items():
            scores = astuple(transfer(open_speednet(path), examples))
            yield (
                bags[0].name,
                name,
                *[f"{speed:.2f}" for speed in (examples.speed.mean(), *scores[:3])],
                *[f"{100 * share:.1f}" for share in scores[3:]],
            )


def drifts(models: Mapping[str, Path], bags: Sequence[Path]) -> Iterator[Row]:
    yield "Bag", *[f"{name}: median and 90th pct drift, %" for name in models]
    for bag in bags:
        outages = bag.with_name(f"{bag.name}.outages.csv")
        choices = [Settings(speednet_model=str(path)) for path in models.values()]
        found = [api.evaluate(bag, outages=outages, settings=each).summary for each in choices]
        yield bag.name, *[f"{each.median_drift:.2f}, {each.p90_drift:.2f}" for each in found]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, default=model_path(Settings()), metavar="FILE")
    parser.add_argument(
        "--errors", action="append", nargs="+", type=Path, metavar="BAG", help="once a vehicle"
    )
    parser.add_argument("--drift", nargs="+", type=Path, default=[], metavar="BAG")
    args = parser.parse_args()
    with TemporaryDirectory() as folder:
        models = {"float": args.model, "int8": quantised(args.model, Path(folder))}
        show(costs(models))
        for table, bags in (errors, args.errors), (drifts, args.drift):
            if bags:
                show(table(models, bags))


if __name__ == "__main__":
    main()
