"""Bags as labelled recordings, each cut in time into a part to train on and a part to hold out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.evaluation.health_log import HealthLog
from gyro_denoise_ros.evaluation.imu_only import read_usable
from gyro_denoise_ros.settings import Settings
from gyro_denoise_ros.training.denoiser.labels import Labelled, label

HELD_OUT = 0.2
SHORTEST = 20.0
SLOWEST = 8.0


@dataclass
class Corpus:
    """`notes` has a line on each bag."""

    training: list[Labelled] = field(default_factory=list)
    held_out: list[Labelled] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def add(self, bag: Path, topics: Sequence[str | None], settings: Settings) -> None:
        """Read one more bag. `topics` are those of `read_usable`."""
        health_log = HealthLog()
        imu, aids = read_usable(bag, topics, settings, health_log)
        seconds = float(imu.step.sum())
        if seconds < SHORTEST or len(imu) / seconds < SLOWEST:
            raise InputError(
                f"{bag} has {len(imu)} IMU samples in {seconds:.0f} s: "
                f"training needs {SHORTEST:.0f} s at 10 Hz or more"
            )
        whole, source = label(imu, aids)
        cut = round((1 - HELD_OUT) * len(imu))
        self.training.append(whole[:cut])
        self.held_out.append(whole[cut:])
        rest, motion = ((whole.rest == kind).sum() / whole.rate for kind in (1, 0))
        self.notes.append(
            f"{bag}: {rest:.0f} s at rest and {motion:.0f} s in motion, labelled from {source}"
        )
        self.warnings += [f"{bag}: {line}" for line in health_log.lines()]
