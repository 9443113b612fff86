"""Numba kernels whose machine code is kept between starts, and is never stale.

Numba's own cache watches only the file that a kernel is in, though the code of its callees and the
values of its constants are compiled in. It also passes over a cache that it cannot write, and
refuses to import when it can write none.
"""

import hashlib
import os
import pickle
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import event
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.files import replacing

NOTICE = "Compiling for this machine. It takes a minute or two, and is kept for later starts."


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """`numba.njit`, with or without options, and with a cache."""
    if function is None:
        return partial(kernel, **options)
    dispatcher = numba.njit(**options)(function)
    dispatcher._cache = _Cache(function)
    return dispatcher


def announcing(say: Callable[[str], object]) -> AbstractContextManager[object]:
    """Call `say` once if anything has to be compiled, rather than loaded from the cache."""
    return event.install_listener("numba:compile", _Announcer(say))


class _Announcer(event.Listener):  # type: ignore[misc]
    def __init__(self, say: Callable[[str], object]) -> None:
        self._say = say
        self._said = False

    def on_start(self, _: object) -> None:
        if not self._said:
            self._said = True
            self._say(NOTICE)

    def on_end(self, _: object) -> None:
        pass


class _Cache(NullCache):  # type: ignore[misc]
    """One file a signature, read from any of the folders and written to the first that takes it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._source = Path(function.__code__.co_filename)
        self._name = f"{function.__module__}.{function.__name__}"
        depth = function.__module__.count(".") + (self._source.name == "__init__.py")
        self._stamp = _stamp(self._source.parents[depth], function.__module__)

    def load_overload(self, signature: object, context: Any) -> Any:
        rtsys.initialize(context)  # All that loading needs: the compiler is left unimported.
        for path in self._paths(signature, context):
            with suppress(OSError):
                if (data := path.read_bytes()).startswith(self._stamp):
                    return CompileResult._rebuild(context, *pickle.loads(data[len(self._stamp) :]))
        return None

    def save_overload(self, signature: object, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # Addresses that only this process has.
            return
        for path in self._paths(signature, compiled.target_context):
            with suppress(OSError, InputError):
                path.parent.mkdir(parents=True, exist_ok=True)
                with replacing(path) as scratch:
                    scratch.write_bytes(self._stamp + dumps(compiled._reduce()))
                return

    def _paths(self, signature: object, context: Any) -> list[Path]:
        target = _digest(signature, context.codegen().magic_tuple(), sys.implementation.cache_tag)
        user = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
        folders = [numba.config.CACHE_DIR, self._source.parent / "__pycache__"]
        if Path(user).is_absolute():
            folders.append(Path(user, "gyro_denoise_ros"))
        return [Path(each, f"{self._name}-{target.hex()[:16]}.kernel") for each in folders if each]


@cache
def _stamp(root: Path, module: str) -> bytes:
    """Changes with the compiler, and with any source of the package that `module` can reach."""
    sources, unread = {}, {module}
    while unread:
        name = unread.pop()
        sources[name], imports = _read(root, name)
        unread |= imports - sources.keys()
    return _digest(numba.__version__, np.__version__, sorted(sources.items()))


@cache
def _read(root: Path, module: str) -> tuple[bytes, set[str]]:
    """A module's digest, and its imports from its own package. Not a module: nothing."""
    path = root.joinpath(*module.split("."))
    for file in (path.with_suffix(".py"), path / "__init__.py"):
        if file.is_file():
            source, package = file.read_text("utf-8"), module.split(".")[0]
            imports = {name for name in _imports(source) if name.split(".")[0] == package}
            return _digest(source), imports
    return b"", set()


def _imports(source: str) -> Iterator[str]:
    """Every name that may be a module. Parsing the source would slow each start by 0.1 s."""
    yield from re.findall(r"^import ([\w.]+)", source, re.MULTILINE)
    for module, names in re.findall(r"^from (\S+) import (\([^)]*|.*)", source, re.MULTILINE):
        yield module
        yield from (f"{module}.{name}" for name in re.findall(r"\w+", names))


def _digest(*parts: object) -> bytes:
    return hashlib.sha256(repr(parts).encode()).digest()
