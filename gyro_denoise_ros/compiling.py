"""Tells the user why the first start is slow."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from numba.core import event

NOTICE = "Compiling for this machine. It takes a minute or two, and is kept for later starts."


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


def announcing(say: Callable[[str], object]) -> AbstractContextManager[object]:
    """Call `say` once if anything has to be compiled, rather than loaded from the cache."""
    return event.install_listener("numba:compile", _Announcer(say))
