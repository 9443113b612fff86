"""Labelled windows."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gyro_denoise_ros.denoise.denoiser import Denoiser
from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.evaluation.health_log import HealthLog
from gyro_denoise_ros.evaluation.imu_only import read_usable
from gyro_denoise_ros.intake import Intake
from gyro_denoise_ros.recordings.reference_speed import reference_speed
from gyro_denoise_ros.samples import TICK, Batch, Flags, Floats, Imu, Message, Mounting
from gyro_denoise_ros.settings import Settings
from gyro_denoise_ros.speed.front_end import DELAY, GRAVITY_MEMORY, WINDOW, FrontEnd, Singles

STOP_SPEED = 0.1
"""m/s; or that share of the top speed, for a vehicle that stays under 1 m/s."""
STOP_YAW_RATE = 0.05
FEWEST_WINDOWS = 300


class TooFewLabelsError(InputError):
    """A recording has too few labels to train on, or none."""


@dataclass
class Examples(Batch):
    """Windows in order of time, and what the four heads should say of each."""

    windows: Singles
    speed: Floats
    yaw_rate: Floats
    stopped: Flags
    """Neither driving nor turning on the spot."""
    delta_v: Floats


Split = tuple[Examples, Examples]
"""A drive's start, to train on, and its end, which is held out."""


def read_examples(
    bag: Path,
    topics: Sequence[str | None],
    settings: Settings,
    wheels: bool,
    rates: Sequence[float] = (),
) -> tuple[list[Examples], str, list[str]]:
    """`label` for a bag, and warnings about it. `topics` are those of `read_usable`.

    The examples are of the bag as it is, then point-sampled to each of the `rates` below its own.
    """
    health_log = HealthLog()
    imu, aids = read_usable(bag, topics, settings, health_log)
    strides = [round(1 / (rate * float(np.median(imu.step)))) for rate in rates]
    copies = [Intake(Settings()).process(imu[::stride]) for stride in strides if stride > 1]
    try:
        labelled = [label(each, aids, settings, wheels) for each in (imu, *copies)]
    except InputError as error:
        raise type(error)(f"{bag}: {health_log.cause(str(error))}") from error
    return (
        [examples for examples, _ in labelled],
        labelled[0][1],
        [f"{bag}: {line}" for line in health_log.lines()],
    )


def label(
    imu: Imu, aids: Sequence[Message], settings: Settings, wheels: bool = True
) -> tuple[Examples, str]:
    """The examples in a recording, and where their speeds came from.

    The yaw rate's label is the gyro's own, read late enough to undo the front end's delay.
    """
    reference = reference_speed(imu, aids, wheels)
    if reference is None:
        raise TooFewLabelsError("there are no labels: no wheel speed or position that shows motion")
    front_end = FrontEnd()
    for aid in aids:
        if isinstance(aid, Mounting):
            front_end.add(aid)
    windows = front_end.process(Denoiser(settings).process(imu) if settings.use_denoiser else imu)
    time = (windows.stamp_ns - imu.stamp_ns[0]) * 1e-9
    newest = windows.values[:, -1].astype(np.float64)
    # Following gravity is a high-pass filter. Its lead would be taken for the clocks' offset.
    newest[:, :3] += newest[:, :3].cumsum(axis=0) * TICK / GRAVITY_MEMORY
    lag = reference.lag(time - DELAY, newest) or 0.0
    speed = reference.at(time - lag)
    delta_v = speed - reference.at(time - lag - 1.0)
    usable = np.isfinite(delta_v) & (windows.filled == 1)
    if usable.sum() < FEWEST_WINDOWS:
        raise TooFewLabelsError(
            f"{usable.sum() * TICK:.0f} s are labelled by its {reference.source}: "
            f"at least {FEWEST_WINDOWS * TICK:.0f} s are needed"
        )
    ticks = np.arange(len(time))
    yaw_rate = np.interp(ticks + DELAY / TICK, ticks, newest[:, 5])
    slowest = STOP_SPEED * min(speed[usable].max(), 1.0)
    stopped = (speed <= slowest) & (np.abs(yaw_rate) < STOP_YAW_RATE)
    examples = Examples(windows.stamp_ns, windows.values, speed, yaw_rate, stopped, delta_v)
    return examples[usable], reference.source


def split_by_time(examples: Examples, held_out: float) -> Split:
    """No sample is in a window of both parts."""
    cut = round(len(examples) * (1 - held_out))
    return examples[: cut - WINDOW], examples[cut:]
