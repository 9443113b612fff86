"""One line, with the remedy, for a library that is missing, of the wrong version or broken."""

import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from gyro_denoise_ros.errors import InputError

REQUIREMENTS = Path(__file__).with_name("requirements.txt")


def requirements() -> list[str]:
    """The libraries that the package needs, as pip spells them."""
    lines = (line.partition("#")[0].strip() for line in REQUIREMENTS.read_text().splitlines())
    return [line for line in lines if line]


@cache
def check_bounded_versions() -> None:
    """Refuse an untested version of a library whose private parts are used: it may fail quietly."""
    _check_versions(line for line in requirements() if "<" in line)


@contextmanager
def explaining_dependencies() -> Iterator[None]:
    """After a crash, look for a library to blame. A start that works pays nothing."""
    try:
        yield
    except Exception as error:
        crash = error.__cause__ if isinstance(error, InputError) else error
        if crash is error or isinstance(crash, ImportError):
            _check_versions(requirements())
            _check_imports(crash)
        raise


def _check_versions(lines: Iterable[str]) -> None:
    from importlib.metadata import PackageNotFoundError, version

    try:
        from packaging.requirements import Requirement
    except ModuleNotFoundError:
        raise _refusal("packaging is not installed", "packaging") from None
    for line in lines:
        wanted = Requirement(line)
        try:
            found = version(wanted.name)
        except PackageNotFoundError:
            raise _refusal(f"{wanted.name} is not installed", line) from None
        if not wanted.specifier.contains(found, prereleases=True):
            raise _refusal(f"{wanted.name} {found} is not a supported version", line)


def _check_imports(crash: Exception) -> None:
    """Name the library that was being imported, if one was."""
    importing = [
        frame.f_globals["__name__"].partition(".")[0]
        for frame, _ in traceback.walk_tb(crash.__traceback__)
        if frame.f_code.co_name == "<module>" and "__name__" in frame.f_globals
    ]
    ours = {__package__, "__main__", *sys.stdlib_module_names}
    if library := next((name for name in importing if name not in ours), None):
        reason = str(crash).strip().partition("\n")[0]
        raise _refusal(f"{library} cannot be imported ({type(crash).__name__}: {reason})")


def _refusal(problem: str, requirement: str | None = None) -> InputError:
    pip = f"pip install '{requirement}'" if requirement else "install in a new virtual environment"
    return InputError(
        f"{problem} in {sys.executable}: in a ROS workspace, run this package's tools/install "
        f"and then colcon build; elsewhere, {pip}"
    )
