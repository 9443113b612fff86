"""Where the shipped files are, and how outputs are written safely."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gyro_denoise_ros.errors import InputError


def shipped(relative: str) -> Path:
    """The path of a file that ships with the package, such as ``models/sru.onnx``."""
    package = Path(__file__).resolve().parent
    installed = package / relative
    return installed if installed.exists() else package.parent / relative


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of the file `target` only once it is whole."""
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=f".{target.name}.") as folder:
            scratch = Path(folder) / target.name
            yield scratch
            with scratch.open("rb") as written:
                os.fsync(written.fileno())
            scratch.replace(target)
    except OSError as error:
        raise InputError(f"cannot write {target}: {error.strerror or error}") from error
