"""ROS 1 bags. Their messages stay in ROS 1's own serialisation."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

import numpy as np
from rosbags.rosbag1.reader import (
    Header,
    ReaderError,
    RecordType,
    decompressors,
    normalize,
    read_bytes,
    read_uint32,
)
from rosbags.typesys.msg import normalize_msgtype

from gyro_denoise_ros.recordings.formats.base import ChunkedFile, Link, Stored

_MAGIC = b"#ROSBAG V2.0\n"


class Ros1File(ChunkedFile):
    """Found from the short index after each chunk, so the one at the file's end is not needed."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._types: dict[int, tuple[str, str]] = {}
        self._counts: Counter[int] = Counter()
        with path.open("rb") as file:
            if file.read(len(_MAGIC)) != _MAGIC:
                raise ValueError("it is not a ROS 1 bag of format 2.0")
            head, _ = _record(file)
            if head.get("encryptor"):
                raise ValueError("it is encrypted")
            end = head.get_uint64("index_pos")
            try:
                self._walk(file, end)
            except ReaderError:
                self.cut = True
            if not self.cut:
                file.seek(end)
                with suppress(ReaderError):
                    self._note_topics(_record(file) for _ in range(head.get_uint32("conn_count")))
            # Topics are also declared in the chunks, each ahead of its first message.
            for place in self.chunks[1::2]:
                if self._counts.keys() - self._types.keys():
                    file.seek(place)
                    self._note_topics(_records_in_chunk(file))
        self.links = {key: Link(*names, self._counts[key]) for key, names in self._types.items()}

    def _walk(self, file: BinaryIO, end: int) -> None:
        """Note each chunk that an index follows, and skip its contents."""
        chunk = 0
        while (place := file.tell()) != end:
            head, size = Header.read(file), read_uint32(file)
            if head.get_uint8("op") != RecordType.IDXDATA:
                chunk = place
                file.seek(size, 1)
                continue
            key, entries = head.get_uint32("conn"), np.frombuffer(read_bytes(file, size), "<u4")
            times = entries[::3].astype(np.uint64) * 1_000_000_000 + entries[1::3]
            if chunk not in self.chunks[-1:]:
                self.chunks.extend((2**63, chunk))
            self.chunks[-2] = int(times.min(initial=self.chunks[-2]))
            self._counts[key] += len(times)

    def _note_topics(self, records: Iterable[tuple[Header, bytes]]) -> None:
        for head, data in records:
            if head.get_uint8("op") == RecordType.CONNECTION:
                fields = Header.read(BytesIO(len(data).to_bytes(4, "little") + data))
                self._types[head.get_uint32("conn")] = (
                    normalize(head.get_string("topic")),
                    normalize_msgtype(fields.get_string("type")),
                )

    def _read_chunk(self, file: BinaryIO, keys: Collection[int]) -> list[Stored]:
        return [
            (head.get_time("time"), key, data)
            for head, data in _records_in_chunk(file)
            if (key := head.get_uint32("conn")) in keys and "time" in head
        ]


def _record(file: BinaryIO) -> tuple[Header, bytes]:
    return Header.read(file), read_bytes(file, read_uint32(file))


def _records_in_chunk(file: BinaryIO) -> Iterator[tuple[Header, bytes]]:
    head, packed = _record(file)
    data = decompressors[head.get_string("compression")](packed)
    chunk = BytesIO(data)
    while chunk.tell() < len(data):
        yield _record(chunk)
