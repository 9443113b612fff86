"""MCAP files, from rosbag2 or any other writer."""

import struct
import sys
import zlib
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from gyro_denoise_ros.recordings.formats.base import (
    ChunkedFile,
    Link,
    Stored,
    decompress,
    read_sized,
)

_MAGIC = b"\x89MCAP0\r\n"
_RECORD = struct.Struct("<BQ")
_FOOTER = struct.Struct("<BQQ12x8s")
_CHUNK_HEAD = struct.Struct("<BQQQQI")
_MESSAGE_HEAD = struct.Struct("<H4xQ8x")
_STATISTICS_HEAD = struct.Struct("<Q14xI16x")
_SCHEMA, _CHANNEL, _MESSAGE, _CHUNK, _CHUNK_INDEX, _STATISTICS = 3, 4, 5, 6, 8, 11
_RUN_BYTES = 2**20


class McapFile(ChunkedFile):
    """Of any profile, with or without chunks, and with all, part or none of its summary."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._schemas: dict[int, tuple[str, str]] = {0: ("no schema", "")}
        self._channels: dict[int, tuple[int, str, str]] = {}
        self._counts: Counter[int] = Counter()
        self._run_ends: dict[int, int] = {}
        """Messages outside chunks are read in runs, each as if it were a chunk."""
        size = path.stat().st_size
        with path.open("rb") as file:
            if file.read(len(_MAGIC)) != _MAGIC:
                raise ValueError("it is not an MCAP file")
            try:
                complete = self._read_summary(file, size - _FOOTER.size)
            except (OSError, ValueError, OverflowError, struct.error):
                self.cut, complete = True, False
            if not complete:
                self._scan(file, size)
        for key, (schema, topic, encoding) in self._channels.items():
            name, definition = self._schemas.get(schema, self._schemas[0])
            name = name if encoding in ("cdr", "ros1") else f"{name} as {encoding}"
            self.links[key] = Link.of(topic, name, self._counts[key], definition, encoding)

    def _read_summary(self, file: BinaryIO, end: int) -> bool:
        """Whether it accounts for every chunk, message and channel."""
        file.seek(end)
        *_, start, magic = _FOOTER.unpack(file.read(_FOOTER.size))
        if magic != _MAGIC or start > end:
            raise ValueError("no footer")
        file.seek(start or end)
        summary, totals = file.read(end - file.tell()), None
        for opcode, begin, stop in _records(summary):
            record = BytesIO(summary[begin:stop])
            self._declare(opcode, record)
            if opcode == _CHUNK_INDEX:
                self.chunks.extend(struct.unpack("<Q8xQ", record.read(24)))
            elif opcode == _STATISTICS:
                totals = _STATISTICS_HEAD.unpack(record.read(_STATISTICS_HEAD.size))
                self._counts = Counter(dict(struct.iter_unpack("<HQ", read_sized(record))))
        return (
            len(self.chunks) > 0
            and totals == (self._counts.total(), len(self.chunks) // 2)
            and self._counts.keys() <= self._channels.keys()
            and all(schema in self._schemas for schema, *_ in self._channels.values())
        )

    def _scan(self, file: BinaryIO, size: int) -> None:
        """Learn what the summary would have said, up to the last whole record."""
        del self.chunks[:]
        self._counts.clear()
        place, run = file.seek(len(_MAGIC)), 0
        while len(head := file.read(_RECORD.size)) == _RECORD.size:
            opcode, length = _RECORD.unpack(head)
            end = file.tell() + length
            if not opcode or end > size:
                self.cut |= file.tell() < size - len(_MAGIC)
                break
            if opcode == _CHUNK:
                run = 0
                self.chunks.extend((int.from_bytes(file.read(8), "little"), place))
                file.seek(place)
                with suppress(Exception):  # Reading it again reports the damage.
                    self._scan_chunk(_unpacked(file))
            elif opcode == _MESSAGE:
                key, time = _MESSAGE_HEAD.unpack(file.read(_MESSAGE_HEAD.size))
                self._counts[key] += 1
                if not run or place - run > _RUN_BYTES:
                    self.chunks.extend((time, run := place))
                self.chunks[-2], self._run_ends[run] = min(time, self.chunks[-2]), end
            elif opcode in (_SCHEMA, _CHANNEL):
                with suppress(ValueError, struct.error):  # Part of a summary that is damaged.
                    self._declare(opcode, BytesIO(file.read(length)))
            place = file.seek(end)

    def _scan_chunk(self, data: bytes) -> None:
        for opcode, start, end in _records(data):
            if opcode == _MESSAGE:
                self._counts[_MESSAGE_HEAD.unpack_from(data, start)[0]] += 1
            else:
                self._declare(opcode, BytesIO(data[start:end]))

    def _declare(self, opcode: int, record: BinaryIO) -> None:
        if opcode == _SCHEMA:
            (key,) = struct.unpack("<H", record.read(2))
            name, _, definition = (_text(record) for _ in range(3))
            self._schemas[key] = name, definition
        elif opcode == _CHANNEL:
            key, schema = struct.unpack("<HH", record.read(4))
            self._channels[key] = schema, _text(record), _text(record)

    def _read_chunk(self, file: BinaryIO, keys: Collection[int]) -> list[Stored]:
        run_end = self._run_ends.get(file.tell())
        data = file.read(run_end - file.tell()) if run_end else _unpacked(file)
        found, end, size = [], 0, len(data)
        while end < size:  # `_records`, unrolled: every message passes here.
            opcode, length = _RECORD.unpack_from(data, end)
            start = end + _RECORD.size
            end = start + length
            if opcode == _MESSAGE:
                key, time = _MESSAGE_HEAD.unpack_from(data, start)
                if key in keys:
                    found.append((time, key, data[start + _MESSAGE_HEAD.size : end]))
            elif not opcode:
                raise ValueError("zeros in place of a record")
        return found


def _unpacked(file: BinaryIO) -> bytes:
    """The records in the chunk at the file's position."""
    *_, size, checksum = _CHUNK_HEAD.unpack(file.read(_CHUNK_HEAD.size))
    compression = _text(file)
    data = decompress(read_sized(file, 8), compression)
    if len(data) != size or (checksum and checksum != zlib.crc32(data)):
        raise ValueError("a chunk fails its check")
    return data


def _records(data: bytes) -> Iterator[tuple[int, int, int]]:
    """Each one's opcode, and where its content starts and ends."""
    end = 0
    while end < len(data):
        opcode, length = _RECORD.unpack_from(data, end)
        if not opcode:
            raise ValueError("zeros in place of a record")
        start = end + _RECORD.size
        end = start + length
        yield opcode, start, end


def _text(record: BinaryIO) -> str:
    """Interned, because every file of a split bag repeats every definition."""
    return sys.intern(read_sized(record).decode(errors="replace"))
