"""A bag's IMU through the intake, for the commands that need no track."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.evaluation.health_log import HealthLog
from gyro_denoise_ros.intake import Intake
from gyro_denoise_ros.recordings.bag import Recording, stream_recording
from gyro_denoise_ros.samples import Imu, Message
from gyro_denoise_ros.settings import Settings


def usable_pieces(
    name: Path, pieces: Iterable[Recording], settings: Settings, health_log: HealthLog
) -> Iterator[tuple[Recording, Imu]]:
    """Each piece and those of its samples that pass. None in all of them is an error."""
    intake, count = Intake(settings), 0
    for piece in pieces:
        imu = intake.process(piece.imu)
        health_log.note(piece.warnings, [intake.health])
        count += len(imu)
        yield piece, imu
    if not count:
        raise InputError(f"{name}: {health_log.cause('no IMU sample is usable')}")


def read_usable(
    bag: Path, topics: Sequence[str | None], settings: Settings, health_log: HealthLog
) -> tuple[Imu, list[Message]]:
    """All of a bag's samples that pass, and its aids. `topics` are those of `stream_recording`."""
    pieces = list(usable_pieces(bag, stream_recording(bag, *topics), settings, health_log))
    return Imu.join([imu for _, imu in pieces]), [aid for piece, _ in pieces for aid in piece.aids]
