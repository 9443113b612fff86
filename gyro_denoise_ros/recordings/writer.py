"""Writes bags. One appears under its name only once it is whole."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from sqlite3 import OperationalError
from tempfile import TemporaryDirectory
from typing import Any

from rosbags import rosbag1, rosbag2
from rosbags.interfaces import (
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.typesys import Stores, get_typestore

from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.file_kinds import Kind
from gyro_denoise_ros.files import check_replaceable, replacing
from gyro_denoise_ros.recordings.bag import Recording
from gyro_denoise_ros.recordings.inputs import input_messages
from gyro_denoise_ros.recordings.storage import typestore

Write = Callable[[str, str, int, bytes], None]
"""Takes a topic, its type, the arrival time and the CDR bytes."""

_MARK = "written_by", "gyro_denoise_ros"
_ONE_FILE = (".bag", ".mcap", ".db3")
_NEVER = QosTime(0, 0)
_LATCHED = Qos(
    QosHistory.KEEP_LAST,
    1,
    QosReliability.RELIABLE,
    QosDurability.TRANSIENT_LOCAL,
    _NEVER,
    _NEVER,
    QosLiveliness.AUTOMATIC,
    _NEVER,
    avoid_ros_namespace_conventions=False,
)


def write_recording(recording: Recording | Iterable[Recording], path: Path) -> None:
    """Write a recording, or its pieces in order, on the standard input topics."""
    with writing_bag(path) as write:
        for piece in [recording] if isinstance(recording, Recording) else recording:
            for message in input_messages(piece):
                write(*message)


@contextmanager
def writing_bag(path: Path, kind: Kind = Kind.INPUT_BAG) -> Iterator[Write]:
    """A rosbag2 folder of MCAP, or one file if `path` ends in .mcap, .db3 or .bag (ROS 1).

    Recordings cannot be made again, so only a folder of this `kind` is ever replaced.
    """
    check_replaceable(path, kind, folder=path.suffix not in _ONE_FILE)
    if path.suffix == ".bag":
        with replacing(path) as scratch, _ros1(scratch) as write:
            yield write
    elif path.suffix in (".mcap", ".db3"):
        sqlite = path.suffix == ".db3"
        # rosbags puts a sqlite3 file's path into a URI as it is, so that must not be the user's.
        with (
            replacing(path) as scratch,
            TemporaryDirectory(dir=None if sqlite else scratch.parent) as folder,
        ):
            with _ros2(Path(folder, "bag"), sqlite=sqlite) as write:
                yield write
            shutil.move(Path(folder, "bag", f"bag{path.suffix}"), scratch)
    else:
        with _replacing_folder(path.resolve()) as scratch, _ros2(scratch) as write:
            yield write


@contextmanager
def _replacing_folder(target: Path) -> Iterator[Path]:
    try:
        with TemporaryDirectory(dir=target.parent, prefix=".partial.") as folder:
            scratch = Path(folder, target.name)
            yield scratch
            if not target.exists():
                scratch.rename(target)
                return
            for name in (f"{target.name}.mcap", "metadata.yaml"):
                with replacing(target / name) as new:
                    (scratch / name).rename(new)
    except OSError as error:
        raise InputError(f"cannot write {target}: {error.strerror or error}") from error


@contextmanager
def _ros2(folder: Path, *, sqlite: bool = False) -> Iterator[Write]:
    plugin = rosbag2.StoragePlugin.SQLITE3 if sqlite else rosbag2.StoragePlugin.MCAP
    writer = rosbag2.Writer(folder, version=8, storage_plugin=plugin)
    writer.set_custom_data(*_MARK)
    if not sqlite:
        writer.set_compression(rosbag2.CompressionMode.STORAGE, rosbag2.CompressionFormat.ZSTD)
    links: dict[str, Any] = {}

    def write(topic: str, msgtype: str, arrival_ns: int, payload: bytes) -> None:
        if topic not in links:
            qos = [_LATCHED] if topic.endswith("tf_static") else []
            links[topic] = writer.add_connection(
                _absolute(topic), msgtype, typestore=typestore(), offered_qos_profiles=qos
            )
        writer.write(links[topic], arrival_ns, payload)

    try:
        with writer:
            yield write
    except OperationalError as error:
        raise OSError(str(error)) from error


@contextmanager
def _ros1(file: Path) -> Iterator[Write]:
    store = get_typestore(Stores.ROS1_NOETIC)
    links: dict[str, Any] = {}

    def write(topic: str, msgtype: str, arrival_ns: int, payload: bytes) -> None:
        if topic not in links:
            if msgtype not in store.fielddefs:
                store.register({msgtype: typestore().fielddefs[msgtype]})
            latching = int(topic.endswith("tf_static"))
            links[topic] = writer.add_connection(
                _absolute(topic), msgtype, typestore=store, latching=latching
            )
        writer.write(links[topic], arrival_ns, typestore().cdr_to_ros1(payload, msgtype))

    with rosbag1.Writer(file) as writer:
        yield write


def _absolute(topic: str) -> str:
    return "/" + topic.lstrip("/")
