"""Where the shipped files are, and how outputs are written safely."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.file_kinds import Kind, kind_of


def shipped(relative: str) -> Path:
    """The path of a file that ships with the package, such as ``models/sru.onnx``."""
    package = Path(__file__).resolve().parent
    installed = package / relative
    return installed if installed.exists() else package.parent / relative


def user_path(text: str) -> Path:
    """A path from a parameter, where no shell has expanded `~`."""
    return Path(os.path.expanduser(text))  # noqa: PTH111 - Path's own raises for an unknown user.


def check_replaceable(target: Path, kind: Kind | None = None, *, folder: bool = False) -> None:
    """Refuse to write over anything but an earlier output of this `kind`, or an empty file.

    Pipes and devices are always refused, and so are folders unless the output is a `folder`.
    """
    if not target.exists():
        return
    if not (target.is_dir() if folder else target.is_file()):
        expected = "a folder" if folder else "an ordinary file"
        raise InputError(f"cannot write {target}: it exists, and is not {expected}")
    filled = any(target.iterdir()) if folder else target.stat().st_size
    if kind and filled and kind_of(target) != kind:
        raise InputError(
            f"will not overwrite {target}: it exists, and is not {kind.value}; "
            "remove it or give another name"
        )


@contextmanager
def replacing(target: Path, kind: Kind | None = None) -> Iterator[Path]:
    """Yield a scratch path that takes the place of the file `target` only once it is whole.

    The old file must be of this `kind`, or else of the kind that the new one turns out to be.
    """
    try:
        check_replaceable(target, kind)
        real = target.resolve()
        with tempfile.TemporaryDirectory(dir=real.parent, prefix=".partial.") as folder:
            scratch = Path(folder) / target.name
            yield scratch
            with scratch.open("rb") as written:
                os.fsync(written.fileno())
            if target.exists():
                check_replaceable(target, kind or kind_of(scratch))
            scratch.replace(real)
    except OSError as error:
        raise InputError(f"cannot write {target}: {error.strerror or error}") from error
