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


def user_path(text: str) -> Path:
    """A path from a parameter, where no shell has expanded `~`."""
    return Path(os.path.expanduser(text))  # noqa: PTH111 - Path's own raises for an unknown user.


def check_replaceable(target: Path) -> None:
    """Refuse a folder, a pipe or a device: renaming a file onto one would fail or destroy it."""
    if target.exists() and not target.is_file():
        raise InputError(f"cannot write {target}: it exists, and is not an ordinary file")


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of the file `target` only once it is whole."""
    try:
        check_replaceable(target)
        real = target.resolve()
        with tempfile.TemporaryDirectory(dir=real.parent, prefix=f".{target.name}.") as folder:
            scratch = Path(folder) / target.name
            yield scratch
            with scratch.open("rb") as written:
                os.fsync(written.fileno())
            scratch.replace(real)
    except OSError as error:
        raise InputError(f"cannot write {target}: {error.strerror or error}") from error
