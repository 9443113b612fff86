"""rosbag2's MCAP files."""

import struct
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import BinaryIO

from rosbags.rosbag2.storage_mcap import ChunkInfo, McapReader, Schema, decompress, read_string

from gyro_denoise_ros.recordings.formats.base import ChunkedFile, Link, Stored

_MAGIC = b"\x89MCAP0\r\n"
_RECORD = struct.Struct("<BQ")
_CHUNK_HEAD = struct.Struct("<BQQQQI")
_MESSAGE_HEAD = struct.Struct("<H4xQ8x")
_MESSAGE, _CHUNK = 5, 6


class McapFile(ChunkedFile):
    """With or without its summary, chunks and message indexes."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._reader = _Reader(path, self.chunks.extend)
        with path.open("rb") as file:
            if file.read(len(_MAGIC)) != _MAGIC:
                raise ValueError("it is not an MCAP file")
            self._reader.bio = file
            try:
                file.seek(0)
                self._reader._open()
            except Exception:  # A summary that is damaged can fail in any way.
                self.cut = True
            if self.cut or not self.chunks:
                self._walk(file)
        assert self._reader.statistics
        counts = self._reader.statistics.channel_message_counts
        self.links = {
            link.id: Link(link.topic, link.msgtype, counts.get(link.id, 0))
            for link in self._reader.connections
        }

    def messages(self, keys: Collection[int]) -> Iterator[Stored]:
        """A file without chunks is read in the order written, which is the order of arrival."""
        if self.chunks:
            yield from super().messages(keys)
            return
        links = [link for link in self._reader.connections if link.id in keys]
        with self.path.open("rb") as self._reader.bio:
            for link, time, payload in self._reader.messages_scan(links):
                yield time, link.id, payload

    def _walk(self, file: BinaryIO) -> None:
        """Find the chunks without an index, up to the last whole record."""
        reader, size = self._reader, self.path.stat().st_size
        del self.chunks[:]
        reader.data_start = place = file.seek(len(_MAGIC))
        while len(head := file.read(_RECORD.size)) == _RECORD.size:
            opcode, length = _RECORD.unpack(head)
            if not opcode or file.tell() + length > size:
                break
            if opcode == _CHUNK:
                self.chunks.extend((int.from_bytes(file.read(8), "little"), place))
            place = file.seek(place + _RECORD.size + length)
        if self.cut:
            reader.data_end = place
            try:
                reader.meta_scan()
            except Exception:  # After a power cut, the last chunk can be whole in length only.
                if not self.chunks:
                    raise
                reader.data_end = self.chunks[-1]
                del self.chunks[-2:]
                reader.meta_scan()

    def _read_chunk(self, file: BinaryIO, keys: Collection[int]) -> list[Stored]:
        *_, size, checksum = _CHUNK_HEAD.unpack(file.read(_CHUNK_HEAD.size))
        compression = read_string(file)
        packed = file.read(int.from_bytes(file.read(8), "little"))
        data = decompress(packed, compression, size, checksum)
        found, end = [], 0
        while end < size:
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


class _Reader(McapReader):
    """rosbags' reader of the summary, keeping only what is used."""

    def __init__(self, path: Path, on_chunk: Callable[[tuple[int, int]], None]) -> None:
        super().__init__(path)
        self.schemas, self.chunks = _NamesOnly(), _HandedOn(on_chunk)


class _NamesOnly(dict[int, Schema]):
    def __setitem__(self, key: int, schema: Schema) -> None:
        super().__setitem__(key, schema._replace(encoding="", data=""))


class _HandedOn(list[ChunkInfo]):
    def __init__(self, take: Callable[[tuple[int, int]], None]) -> None:
        self._take = take

    def append(self, chunk: ChunkInfo) -> None:
        self._take((chunk.message_start_time, chunk.chunk_start_offset))
