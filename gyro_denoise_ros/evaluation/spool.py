"""Keeps what one pass over a recording leaves for the next."""

import os
import pickle
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise, starmap
from tempfile import TemporaryFile, gettempdir
from typing import Generic, TypeVar

import zstandard

from gyro_denoise_ros.errors import InputError

_T = TypeVar("_T")


class Spool(Generic[_T]):
    """A list on disk, in a file that has no name, and so is gone even if the process is killed."""

    def __init__(self) -> None:
        self._file = TemporaryFile(buffering=0)  # noqa: SIM115
        self._ends = [0]

    def add(self, item: _T) -> Callable[[], _T]:
        """Gives what will read it back."""
        data = memoryview(zstandard.compress(pickle.dumps(item, pickle.HIGHEST_PROTOCOL), -1))
        self._ends.append(self._ends[-1] + len(data))
        try:
            while data:
                data = data[self._file.write(data) :]
        except OSError as error:
            raise InputError(
                f"cannot write smoothing's scratch file in {gettempdir()}: {error.strerror}; "
                "set TMPDIR to a folder with more room"
            ) from error
        return partial(self._read, *self._ends[-2:])

    def __iter__(self) -> Iterator[_T]:
        return starmap(self._read, pairwise(self._ends))

    def _read(self, start: int, end: int) -> _T:
        data = os.pread(self._file.fileno(), end - start, start)
        item: _T = pickle.loads(zstandard.decompress(data))
        return item

    def close(self) -> None:
        self._file.close()
