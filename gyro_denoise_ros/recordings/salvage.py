"""Readers for rosbag2 files that end too soon, which rosbags refuses whole."""

import sqlite3
import struct
from collections import Counter, deque
from collections.abc import Collection, Generator, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from rosbags.interfaces import Connection
from rosbags.rosbag2.storage_mcap import McapReader

_MCAP_MAGIC = b"\x89MCAP0\r\n"
_MCAP_RECORD = struct.Struct("<BQ")


class CutMcap(McapReader):
    """An MCAP file without its index, up to its last whole record."""

    def _open(self) -> None:
        assert self.bio
        if self.bio.read(len(_MCAP_MAGIC)) != _MCAP_MAGIC:
            raise ValueError("it is not an MCAP file")
        self.data_start = self.data_end = len(_MCAP_MAGIC)
        size = self.path.stat().st_size
        while len(head := self.bio.read(_MCAP_RECORD.size)) == _MCAP_RECORD.size:
            opcode, length = _MCAP_RECORD.unpack(head)
            if not opcode or self.bio.tell() + length > size:
                break
            self.data_end = self.bio.seek(length, 1)
        self.meta_scan()
        assert self.statistics
        counts = self.statistics.channel_message_counts
        self.connections = [c._replace(msgcount=counts.get(c.id, 0)) for c in self.connections]

    def messages(
        self, connections: Collection[Connection], start: int | None = None, stop: int | None = None
    ) -> Generator[tuple[Connection, int, bytes], None, None]:
        """In the order written, which is the order of arrival."""
        return self.messages_scan(connections, start, stop)


class _Link(NamedTuple):
    id: int
    topic: str
    msgtype: str
    msgcount: int


class CutSqlite:
    """A sqlite3 file whose last pages are gone, up to the first message that lay in them."""

    def __init__(self, path: Path) -> None:
        self._database = sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)
        self.connections: list[_Link] = []

    def open(self) -> None:
        """Count what is left."""
        # Only with this does SQLite open a file shorter than its header says. Nothing is written.
        self._database.execute("PRAGMA writable_schema = ON")
        counts = Counter(row[0] for row in self._rows())
        topics = self._database.execute("SELECT id, name, type FROM topics")
        self.connections = [_Link(key, name, kind, counts[key]) for key, name, kind in topics]

    def close(self) -> None:
        """Release the file."""
        self._database.close()

    def messages(self, connections: Collection[_Link]) -> Iterator[tuple[_Link, int, bytes]]:
        """In the order written, which is the order of arrival."""
        links = {link.id: link for link in connections}
        return ((links[key], time, data) for key, time, data in self._rows() if key in links)

    def _rows(self) -> Iterator[tuple[int, int, bytes]]:
        """All but the last page's worth: SQLite reads the missing end of a page as zeros."""
        (page,) = self._database.execute("PRAGMA page_size").fetchone()
        held: deque[tuple[int, int, bytes]] = deque()
        size = 0
        with suppress(sqlite3.DatabaseError):
            for row in self._database.execute("SELECT topic_id, timestamp, data FROM messages"):
                held.append(row)
                size += len(row[2] or b"")
                while size - len(held[0][2] or b"") > page:
                    size -= len(held[0][2] or b"")
                    yield held.popleft()
