"""What the readers share.

rosbags' own readers refuse a cut-off file whole, stop at a type that the recorder had no
definition for, and hold an index that grows with every camera frame. These do none of that.
"""

import bz2
import re
from abc import ABC, abstractmethod
from array import array
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator
from operator import itemgetter
from pathlib import Path
from typing import BinaryIO, NamedTuple

import lz4.frame
import numpy as np
import zstandard

Stored = tuple[int, int, bytes]
"""A message: its log time, the key of its link, and its bytes."""

_TIME = itemgetter(0)
_CODECS: dict[str, Callable[[bytes], bytes]] = {
    "": bytes,
    "none": bytes,
    "bz2": bz2.decompress,
    "lz4": lz4.frame.decompress,
    "zstd": lambda data: zstandard.ZstdDecompressor().decompressobj().decompress(data),
}


def decompress(data: bytes, compression: str) -> bytes:
    """By the name that a bag gives its compression."""
    return _CODECS[compression](data)


def read_sized(file: BinaryIO, width: int = 4) -> bytes:
    """The bytes that follow their own count. Raises ValueError if they are cut short."""
    head = file.read(width)
    data = file.read(size := int.from_bytes(head, "little"))
    if len(head) < width or len(data) < size:
        raise ValueError("a record is cut short")
    return data


class Link(NamedTuple):
    """One topic, or one publisher of it, in one file."""

    topic: str
    msgtype: str
    messages: int
    definition: str = ""
    """The type's, as the recorder stored it."""
    ros1: bool = False
    """Whether the messages are in ROS 1's serialisation, and not CDR."""

    @classmethod
    def of(cls, topic: str, msgtype: str, messages: int, definition: str, encoding: str) -> "Link":
        """With the type spelled as ROS 2 does, `package/msg/Name`."""
        msgtype = re.sub(r"^(\w+)/(\w+)$", r"\1/msg/\2", msgtype.replace("::", "/"))
        return cls(topic, msgtype, messages, definition, encoding == "ros1")


class BagFile(ABC):
    """Raises whatever its format or codec raises if nothing in the file can be read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.links: dict[int, Link] = {}
        self.cut = False
        self.damaged = False
        """Whether reading has had to skip a part."""

    @abstractmethod
    def messages(self, keys: Collection[int]) -> Iterator[Stored]:
        """Those of these links, by log time."""


class ChunkedFile(BagFile):
    """A file of compressed chunks, which may overlap in time."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.chunks = array("Q")
        """Each chunk's earliest log time, then its place in the file."""

    def messages(self, keys: Collection[int]) -> Iterator[Stored]:
        """A chunk that is damaged costs only itself."""
        chunks = np.array(self.chunks).reshape(-1, 2)
        waiting: list[Stored] = []
        with self.path.open("rb") as file:
            for row in np.argsort(chunks[:, 0], kind="stable"):
                start, place = chunks[row].tolist()
                due = bisect_left(waiting, start, key=_TIME)
                yield from waiting[:due]
                del waiting[:due]
                try:
                    file.seek(place)
                    waiting += self._read_chunk(file, keys)
                except Exception:  # Each codec has errors of its own.
                    self.damaged = True
                waiting.sort(key=_TIME)
        yield from waiting

    @abstractmethod
    def _read_chunk(self, file: BinaryIO, keys: Collection[int]) -> list[Stored]:
        """The wanted messages of the chunk at the file's position."""
