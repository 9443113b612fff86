"""A bag's files as one stream of CDR messages, however the bag was saved or damaged."""

import re
import shutil
import struct
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import yaml
import zstandard
from rosbags.serde import SerdeError

from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.inputs import FIX, IMU
from gyro_denoise_ros.recordings.formats import conversions
from gyro_denoise_ros.recordings.formats.base import BagFile, Link, decompress
from gyro_denoise_ros.recordings.formats.conversions import Convert, typestore
from gyro_denoise_ros.recordings.formats.mcap import McapFile
from gyro_denoise_ros.recordings.formats.ros1 import Ros1File
from gyro_denoise_ros.recordings.formats.sqlite import SqliteFile

__all__ = ["Bag", "Topic", "find_bags", "open_bag", "typestore"]

_ROS2_FILES = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd")
_FORMATS: dict[str, Callable[[Path], BagFile]] = {
    ".mcap": McapFile,
    ".db3": SqliteFile,
    ".bag": Ros1File,
}
_MALFORMED = (SerdeError, struct.error, ValueError, IndexError, AssertionError)
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


@dataclass(frozen=True)
class Topic:
    """One topic of a bag, summed over its files."""

    name: str
    msgtype: str
    count: int
    derived: bool = False
    """Whether its messages are made from those of another type, or of two topics."""


class _Route(NamedTuple):
    """How one link of one file becomes messages on a topic."""

    reader: BagFile
    key: int
    topic: str
    msgtype: str
    steps: tuple[Convert, ...]


class Bag:
    """An open bag. `warnings` says what could not be read, and grows while reading."""

    def __init__(self, path: Path, stack: ExitStack) -> None:
        self.path = path
        self.warnings: list[str] = []
        self._files: list[tuple[str, BagFile]] = []
        for file in self._list_files():
            try:
                self._files.append((file.name, self._open(file, stack)))
            except Exception as error:  # Each format and codec has errors of its own.
                self.warnings.append(f"cannot read {file.name}: {_reason(error)}")
        if not self._files:
            raise InputError(f"{path}: {'; '.join(self.warnings)}")
        self.topics: dict[str, Topic] = {}
        self._routes: list[_Route] = []
        for _, reader in self._files:
            for key, link in reader.links.items():
                self._add_link(reader, key, link)
        self._warn_of_unread_fixes()

    def join_imu(self, gyro: str, accel: str) -> str:
        """The name of a new Imu topic, with the gyro of one topic and the acceleration of one."""
        name = f"{gyro}+{accel}"
        if name not in self.topics:
            for source, field in (gyro, "angular_velocity"), (accel, "linear_acceleration"):
                msgtype = self.topics[source].msgtype
                half: Convert = partial(conversions.imu_half, msgtype=msgtype, field=field)
                for route in self._routes_to([source]):
                    steps = (*route.steps, half)
                    self._add(route._replace(topic=name, msgtype=IMU, steps=steps), derived=True)
        return name

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, int, bytes]]:
        """Topic, arrival time and CDR bytes, in order of arrival."""
        routes, latest = self._routes_to(topics), 0
        for name, reader in self._files:
            by_key: dict[int, list[tuple[str, tuple[Convert, ...]]]] = {}
            for route in routes:
                if route.reader is reader:
                    by_key.setdefault(route.key, []).append((route.topic, route.steps))
            try:
                for arrival, key, payload in reader.messages(by_key) if by_key else ():
                    if payload[:4] == _ZSTD_MAGIC and not reader.links[key].ros1:
                        payload = decompress(payload, "zstd")
                    if arrival > latest:
                        latest = arrival
                    for topic, steps in by_key[key]:
                        yield topic, latest, _converted(payload, steps) if steps else payload
            except Exception as error:
                self.warn(f"{name} is damaged, and the rest of it was not read: {_reason(error)}")
            if reader.damaged:
                self.warn(f"{name} is damaged: the parts that could not be read were skipped")

    def deserialize(self, topic: str, payload: bytes) -> Any:
        """A message of a standard type, or None with a warning if it is malformed."""
        try:
            return typestore().deserialize_cdr(payload, self.topics[topic].msgtype)
        except _MALFORMED:
            self.warn(f"malformed messages on {topic} were skipped")
            return None

    def warn(self, line: str) -> None:
        """Add a warning, once."""
        if line not in self.warnings:
            self.warnings.append(line)

    def refusal(self, cause: str) -> InputError:
        """An error that also says what the bag does hold."""
        found = ", ".join(
            f"{topic.name} ({topic.msgtype.split('/')[-1]}, {topic.count})"
            for topic in self.topics.values()
        )
        return InputError(
            "; ".join([f"{self.path}: {cause}", *self.warnings, f"topics found: {found or 'none'}"])
        )

    def _add_link(self, reader: BagFile, key: int, link: Link) -> None:
        """A message that holds several Imu messages or fixes gives a `topic.field` for each."""
        parts = []
        if link.messages and link.msgtype not in typestore().fielddefs:
            try:
                parts = conversions.embedded(link.msgtype, link.definition, link.ros1)
            except Exception:  # rosbags' parsers and its code generator fail in many ways.
                self.warn(f"{link.topic} was not read: its stored definition cannot be used")
        for field, msgtype, convert in parts:
            name = f"{link.topic}.{field}" if len(parts) > 1 else link.topic
            self._add(_Route(reader, key, name, msgtype, (convert,)), derived=True)
        if not parts:
            steps = (partial(conversions.from_ros1, msgtype=link.msgtype),) if link.ros1 else ()
            self._add(_Route(reader, key, link.topic, link.msgtype, steps), derived=False)

    def _add(self, route: _Route, *, derived: bool) -> None:
        self._routes.append(route)
        known = self.topics.get(route.topic, Topic(route.topic, route.msgtype, 0))
        if known.msgtype == route.msgtype or not known.count:
            count = known.count + route.reader.links[route.key].messages
            self.topics[route.topic] = Topic(route.topic, route.msgtype, count, derived)

    def _routes_to(self, topics: Collection[str]) -> list[_Route]:
        wanted = {(name, self.topics[name].msgtype) for name in topics}
        return [route for route in self._routes if (route.topic, route.msgtype) in wanted]

    def _warn_of_unread_fixes(self) -> None:
        types = {topic.msgtype: topic.name for topic in self.topics.values() if topic.count}
        for msgtype in conversions.GPS_FIXES:
            if msgtype in types and FIX not in types:
                self.warn(
                    f"{types[msgtype]} was not read, as the bag has no definition of {msgtype}: "
                    "record as MCAP, which stores it"
                )

    def _list_files(self) -> list[Path]:
        if not self.path.is_dir():
            return [self.path]
        present = sorted(_ros2_files(self.path), key=_natural_order)
        if not present:
            raise InputError(f"{self.path} is not a bag: it has no .mcap or .db3 file")
        try:
            metadata = yaml.safe_load((self.path / "metadata.yaml").read_bytes())
            listed = metadata["rosbag2_bagfile_information"]["relative_file_paths"]
            files = [self.path / Path(name).name for name in listed]
            if any(file.exists() for file in files):
                return files
        except (OSError, yaml.YAMLError, KeyError, TypeError):
            pass
        self.warnings.append("metadata.yaml is missing or wrong: the files were read in name order")
        return [file for file in present if file.with_suffix("") not in present]

    def _open(self, file: Path, stack: ExitStack) -> BagFile:
        name = file.name
        if not file.stat().st_size:
            raise InputError("the file is empty")
        if file.suffix == ".zstd":
            unpacked = Path(stack.enter_context(TemporaryDirectory()), file.stem)
            with zstandard.open(file, "rb") as source, unpacked.open("wb") as target:
                shutil.copyfileobj(source, target)
            file = unpacked
        suffix = Path(file.name.removesuffix(".active")).suffix.lower()
        if suffix not in _FORMATS:
            raise InputError(
                "a bag is a rosbag2 folder or a .mcap, .db3 or .bag file; "
                "`gyro-denoise import` makes one from CSV"
            )
        reader = _FORMATS[suffix](file)
        if reader.cut:
            self.warnings.append(f"{name} is cut off or damaged: it was read as far as it goes")
        journal = file.with_name(f"{file.name}-wal")
        if journal.exists() and journal.stat().st_size:
            self.warnings.append(
                f"the messages still in {journal.name} were not read: "
                f"`sqlite3 {name} 'PRAGMA wal_checkpoint'` moves them into the bag"
            )
        return reader


@contextmanager
def open_bag(path: Path) -> Iterator[Bag]:
    """Open a rosbag2 folder or file, or a ROS 1 bag."""
    if not path.exists():
        raise InputError(f"{path} does not exist")
    with ExitStack() as stack:
        yield Bag(path, stack)


def find_bags(path: Path) -> list[Path]:
    """`path` if it is a bag, or else the bags at any depth in that folder.

    Without metadata.yaml, files are one split bag if they differ only in a final `_N` and their
    folder bears their name, as `ros2 bag record` leaves them.
    """
    if not path.is_dir() or (path / "metadata.yaml").exists():
        return [path]
    files = _ros2_files(path)
    stems = {re.sub(r"(_\d+)?\.(mcap|db3)(\.zstd)?$", "", file.name) for file in files}
    if stems == {path.resolve().name}:
        return [path]
    children = [child for child in path.iterdir() if not child.name.startswith(".")]
    return [
        bag
        for child in sorted(children, key=_natural_order)
        if child.is_dir() or child in files or child.suffix == ".bag"
        for bag in find_bags(child)
    ]


def _converted(payload: bytes, steps: tuple[Convert, ...]) -> bytes:
    """A malformed message becomes an empty one, which its reader skips with a warning."""
    try:
        for step in steps:
            payload = step(payload)
    except _MALFORMED:
        return b""
    return payload


def _ros2_files(folder: Path) -> list[Path]:
    return [
        file
        for file in folder.glob("[!.]*")
        if file.name.endswith(_ROS2_FILES) and not file.is_dir()
    ]


def _natural_order(path: Path) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name)


def _reason(error: Exception) -> str:
    return (getattr(error, "strerror", None) or str(error) or type(error).__name__).rstrip(".")
