"""What the reader and the stages had to say during an offline run."""

from collections import Counter
from collections.abc import Iterable

from gyro_denoise_ros.health import Health


class Remarks:
    """Remembers conditions after they have passed, since nobody watches diagnostics offline."""

    def __init__(self) -> None:
        self._unread: list[str] = []
        self._faults: dict[str, str] = {}
        self._warnings: dict[str, str] = {}
        self._counts: Counter[str] = Counter()

    def note(self, unread: list[str], stages: Iterable[Health]) -> None:
        """Take the reader's warnings and the stages' health, after each piece."""
        self._unread, self._counts = unread, Counter()
        for health in stages:
            self._faults |= health.faults
            self._warnings |= health.warnings
            self._counts += health.counts

    def add(self, warning: str) -> None:
        """Take a warning about the run as a whole."""
        self._warnings[warning] = warning

    def lines(self) -> list[str]:
        """One warning a line, the gravest first."""
        lines = [*self._faults.values(), *self._unread, *self._warnings.values()]
        if self._counts:
            counts = ", ".join(f"{kind} {count}" for kind, count in sorted(self._counts.items()))
            lines.append(f"inputs dropped, mended or rejected: {counts}")
        return list(dict.fromkeys(lines))

    def cause(self, otherwise: str) -> str:
        """Why there was no output: a stage's fault if there was one."""
        return "; ".join(self._faults.values() or [otherwise, *self.lines()])
