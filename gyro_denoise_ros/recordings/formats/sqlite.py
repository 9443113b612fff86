"""rosbag2's sqlite3 files."""

import sqlite3
import sys
from collections import Counter, deque
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from pathlib import Path

from gyro_denoise_ros.recordings.formats.base import BagFile, Link, Stored

_MESSAGES = "SELECT timestamp, topic_id, ifnull(data, x'') FROM messages"
_DEFINITIONS = "SELECT topic_type, encoded_message_definition FROM message_definitions"


class SqliteFile(BagFile):
    """One whose last pages are gone is read up to the first message that lay in them."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with closing(self._connect()) as database:
            (self._page,) = database.execute("PRAGMA page_size").fetchone()
            topics = database.execute("SELECT id, name, type FROM topics").fetchall()
            with path.open("rb") as file:
                pages = int.from_bytes(file.read(32)[28:], "big")
            self.cut = path.stat().st_size < pages * self._page
            try:
                counts = Counter(
                    key for (key,) in database.execute("SELECT topic_id FROM messages")
                )
            except sqlite3.DatabaseError:
                self.cut = True
            if self.cut:
                counts = Counter(key for _, key, _ in self._what_is_left(database))
            definitions: dict[str, str] = {}
            with suppress(sqlite3.DatabaseError):  # Humble stores none.
                definitions.update(database.execute(_DEFINITIONS))
        for key, name, kind in topics:
            self.links[key] = Link(name, kind, counts[key], sys.intern(definitions.get(kind, "")))

    def messages(self, keys: Collection[int]) -> Iterator[Stored]:
        """A cut-off file is read in the order written, which is the order of arrival."""
        with closing(self._connect()) as database:
            if self.cut:
                yield from (row for row in self._what_is_left(database) if row[1] in keys)
            else:
                wanted = f"WHERE topic_id IN ({','.join('?' * len(keys))})"
                yield from database.execute(f"{_MESSAGES} {wanted} ORDER BY timestamp", [*keys])

    def _connect(self) -> sqlite3.Connection:
        database = sqlite3.connect(f"{self.path.resolve().as_uri()}?immutable=1", uri=True)
        # Only with this does SQLite open a file shorter than its header says. Nothing is written.
        database.execute("PRAGMA writable_schema = ON")
        return database

    def _what_is_left(self, database: sqlite3.Connection) -> Iterator[Stored]:
        """All but the last page's worth: SQLite reads the missing end of a page as zeros."""
        unsure: deque[Stored] = deque()
        size = 0
        with suppress(sqlite3.DatabaseError):
            for row in database.execute(_MESSAGES):
                unsure.append(row)
                size += len(row[2])
                while size - len(unsure[0][2]) > self._page:
                    size -= len(unsure[0][2])
                    yield unsure.popleft()
