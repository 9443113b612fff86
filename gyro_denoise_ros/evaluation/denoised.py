"""Runs a bag through the denoiser alone, and writes the result as it comes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from gyro_denoise_ros.denoise.denoiser import Denoiser
from gyro_denoise_ros.evaluation.health_log import HealthLog
from gyro_denoise_ros.evaluation.imu_only import usable_pieces
from gyro_denoise_ros.file_kinds import Kind
from gyro_denoise_ros.files import replacing
from gyro_denoise_ros.messages.encode import IMU_TYPES, Encoder
from gyro_denoise_ros.recordings.bag import stream_recording
from gyro_denoise_ros.recordings.decimals import stamped_rows
from gyro_denoise_ros.recordings.writer import writing_bag
from gyro_denoise_ros.samples import Imu
from gyro_denoise_ros.settings import Settings

_CSV_PLACES = 12

Write = Callable[[Imu, str], object]
"""Takes samples and their frame."""


def denoised_kind(out: Path) -> Kind:
    """What `write_denoised` writes under this name."""
    return Kind.GYRO_CSV if out.suffix.lower() == ".csv" else Kind.GYRO_BAG


def write_denoised(
    bag: Path, imu_topic: str | None, settings: Settings, out: Path
) -> tuple[int, list[str]]:
    """Write CSV or else a bag. Returns the number of samples, and warnings."""
    denoiser = Denoiser(settings) if settings.use_denoiser else None
    health_log, count = HealthLog(), 0
    pieces = stream_recording(bag, imu_topic, aids=False)
    with _csv(out) if denoised_kind(out) == Kind.GYRO_CSV else _bag(out, settings) as write:
        for piece, imu in usable_pieces(bag, pieces, settings, health_log):
            write(denoiser.process(imu) if denoiser else imu, piece.imu_frame)
            count += len(imu)
    return count, [*health_log.lines(), *(denoiser.health.warnings.values() if denoiser else ())]


@contextmanager
def _csv(path: Path) -> Iterator[Write]:
    def write(imu: Imu, _: str) -> None:
        file.write(stamped_rows(imu.stamp_ns, [(axis, _CSV_PLACES) for axis in imu.gyro.T], ","))

    with replacing(path, Kind.GYRO_CSV) as scratch, scratch.open("w", encoding="ascii") as file:
        file.write("stamp,wx,wy,wz\n")
        yield write


@contextmanager
def _bag(path: Path, settings: Settings) -> Iterator[Write]:
    def write(imu: Imu, frame: str) -> None:
        messages = Encoder(settings, frame).imu(imu)
        for (topic, _, payload), arrival in zip(messages, imu.arrival_ns.tolist(), strict=True):
            log(topic, IMU_TYPES[topic], arrival, payload)

    with writing_bag(path, Kind.GYRO_BAG) as log:
        yield write
