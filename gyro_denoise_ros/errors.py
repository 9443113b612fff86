"""The one error that users are meant to see."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(Exception):
    """Bad input. The message is one line that names the cause and any remedy."""


@contextmanager
def os_errors_as_input() -> Iterator[None]:
    """Turn the system's refusal of a path, as of a name that is too long, into an InputError."""
    try:
        yield
    except OSError as error:
        if error.filename is None:
            raise
        raise InputError(f"{error.filename}: {error.strerror}") from error
