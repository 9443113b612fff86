"""SpeedNet's latency and cost, float against int8; and for any bags given, its errors and drift.

A bag's outages come from NAME.outages.csv beside it. Times are CPU times, on one thread.
"""

import argparse
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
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
from gyro_denoise_ros.speed.doubt import Doubt
from gyro_denoise_ros.speed.front_end import FrontEnd, Windows
from gyro_denoise_ros.speed.speednet import SpeedNet, infer, model_path, open_speednet
from gyro_denoise_ros.training.speednet.examples import read_examples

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


def errors(models: Mapping[str, Path], bags: Sequence[Path]) -> Iterator[Row]:
    titles = "error, m/s", "within 2 sigma, %"
    yield "Bag", "Mean speed, m/s", *[f"{name}: {title}" for name in models for title in titles]
    for bag in bags:
        examples = read_examples(bag, (), Settings(), wheels=True)[0]
        windows = Windows(examples.stamp_ns, examples.windows, np.ones(len(examples)))
        cells = [bag.name, f"{examples.speed.mean():.1f}"]
        for network in map(open_speednet, models.values()):
            speed, _, logit, _, features = infer(network, examples.windows)
            variance = Doubt.of(network).judge(windows, speed, logit, features)[0]
            error = np.abs(speed - examples.speed)
            cells += [f"{error.mean():.2f}", f"{100 * np.mean(error**2 < 4 * variance):.0f}"]
        yield cells


def drifts(models: Mapping[str, Path], bags: Sequence[Path]) -> Iterator[Row]:
    yield "Bag", *[f"{name}: median and 90th pct drift, %" for name in models]
    for bag in bags:
        outages = bag.with_name(f"{bag.name}.outages.csv")
        choices = [Settings(speednet_model=str(path)) for path in models.values()]
        found = [api.evaluate(bag, outages=outages, settings=each).summary for each in choices]
        yield bag.name, *[f"{each.median_drift:.2f}, {each.p90_drift:.2f}" for each in found]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--errors", nargs="+", type=Path, default=[], metavar="BAG")
    parser.add_argument("--drift", nargs="+", type=Path, default=[], metavar="BAG")
    args = parser.parse_args()
    with TemporaryDirectory() as folder:
        shipped = model_path(Settings())
        models = {"float": shipped, "int8": quantised(shipped, Path(folder))}
        show(costs(models))
        for table, bags in (errors, args.errors), (drifts, args.drift):
            if bags:
                show(table(models, bags))


if __name__ == "__main__":
    main()
