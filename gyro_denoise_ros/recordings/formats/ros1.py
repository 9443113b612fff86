"""ROS 1 bags. Their messages stay in ROS 1's own serialisation."""

import struct
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

import numpy as np

from gyro_denoise_ros.recordings.formats.base import (
    ChunkedFile,
    Link,
    Stored,
    decompress,
    read_sized,
)

_MAGIC = b"#ROSBAG V2.0\n"
_MESSAGE, _INDEX, _CONNECTION = b"\2", b"\4", b"\7"
_BROKEN = (ValueError, KeyError)
_Fields = dict[bytes, bytes]


class Ros1File(ChunkedFile):
    """Found from the short index after each chunk, so the one at the file's end is not needed."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._counts: Counter[int] = Counter()
        with path.open("rb") as file:
            if file.read(len(_MAGIC)) != _MAGIC:
                raise ValueError("it is not a ROS 1 bag of format 2.0")
            head, _ = _record(file)
            if head.get(b"encryptor"):
                raise ValueError("it is encrypted")
            end = _number(head[b"index_pos"])
            try:
                self._walk(file, end)
            except _BROKEN:
                self.cut = True
            if not self.cut:
                file.seek(end)
                with suppress(*_BROKEN):
                    self._note_topics(_record(file) for _ in range(_number(head[b"conn_count"])))
            # Topics are also declared in the chunks, each ahead of its first message.
            for place in self.chunks[1::2]:
                if self._counts.keys() - self.links.keys():
                    file.seek(place)
                    self._note_topics(_records_in_chunk(file))

    def _walk(self, file: BinaryIO, end: int) -> None:
        """Note each chunk that an index follows, and skip its contents."""
        chunk = 0
        while (place := file.tell()) != end:
            head = _fields(read_sized(file))
            if head[b"op"] != _INDEX:
                chunk = place
                file.seek(_number(file.read(4)), 1)
                continue
            entries = np.frombuffer(read_sized(file), "<u4")
            times = entries[::3].astype(np.uint64) * 1_000_000_000 + entries[1::3]
            if chunk not in self.chunks[-1:]:
                self.chunks.extend((2**63, chunk))
            self.chunks[-2] = int(times.min(initial=self.chunks[-2]))
            self._counts[_number(head[b"conn"])] += len(times)

    def _note_topics(self, records: Iterable[tuple[_Fields, bytes]]) -> None:
        for head, data in records:
            if head[b"op"] == _CONNECTION:
                key, fields = _number(head[b"conn"]), _fields(data)
                topic, msgtype = head[b"topic"].decode(), fields[b"type"].decode()
                definition = fields.get(b"message_definition", b"").decode(errors="replace")
                self.links[key] = Link.of(topic, msgtype, self._counts[key], definition, "ros1")

    def _read_chunk(self, file: BinaryIO, keys: Collection[int]) -> list[Stored]:
        found = []
        for head, data in _records_in_chunk(file):
            if head[b"op"] == _MESSAGE and (key := _number(head[b"conn"])) in keys:
                seconds, nanoseconds = struct.unpack("<II", head[b"time"])
                found.append((seconds * 1_000_000_000 + nanoseconds, key, data))
        return found


def _number(field: bytes) -> int:
    return int.from_bytes(field, "little")


def _fields(header: bytes) -> _Fields:
    fields, end = {}, 0
    while end < len(header):
        start = end + 4
        end = start + _number(header[end:start])
        name, value = header[start:end].split(b"=", 1)
        fields[name] = value
    return fields


def _record(file: BinaryIO) -> tuple[_Fields, bytes]:
    return _fields(read_sized(file)), read_sized(file)


def _records_in_chunk(file: BinaryIO) -> Iterator[tuple[_Fields, bytes]]:
    head, packed = _record(file)
    data = decompress(packed, head[b"compression"].decode())
    chunk = BytesIO(data)
    while chunk.tell() < len(data):
        yield _record(chunk)
