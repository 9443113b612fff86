"""Keeps what one pass over a recording leaves for the next, in a file that has no name."""

import pickle
from collections.abc import Iterator
from tempfile import TemporaryFile, gettempdir
from typing import Generic, TypeVar

import zstandard

from gyro_denoise_ros.errors import InputError

_T = TypeVar("_T")


class Spool(Generic[_T]):
    """A list on disk: first added to, then read in order as often as wanted."""

    def __init__(self) -> None:
        self._file = TemporaryFile(buffering=0)  # noqa: SIM115
        self._sizes: list[int] = []

    def add(self, item: _T) -> None:
        data = memoryview(zstandard.compress(pickle.dumps(item, pickle.HIGHEST_PROTOCOL), -1))
        self._sizes.append(len(data))
        try:
            while data:
                data = data[self._file.write(data) :]
        except OSError as error:
            raise InputError(
                f"cannot write smoothing's scratch file in {gettempdir()}: {error.strerror}; "
                "set TMPDIR to a folder with more room"
            ) from error

    def __iter__(self) -> Iterator[_T]:
        self._file.seek(0)
        for size in self._sizes:
            yield pickle.loads(zstandard.decompress(self._file.read(size)))

    def close(self) -> None:
        self._file.close()
