"""What the reader and the stages had to say during an offline run."""

from collections import Counter
from collections.abc import Iterable

from gyro_denoise_ros.health import Health


class HealthLog:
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

    def conditions(self) -> list[str]:
        """One warning a line, the gravest first."""
        return list(
            dict.fromkeys([*self._faults.values(), *self._unread, *self._warnings.values()])
        )

    def counts(self) -> str:
        """Of each kind of event, on one line."""
        return ", ".join(f"{kind} {count}" for kind, count in sorted(self._counts.items()))

    def lines(self) -> list[str]:
        """The conditions, then the counts."""
        counts = [f"inputs dropped, corrected or rejected: {self.counts()}"] if self._counts else []
        return self.conditions() + counts

    def warning(self, key: str) -> str | None:
        """What a stage said under this key, if it ever did."""
        return self._warnings.get(key)

    def cause(self, otherwise: str) -> str:
        """Why there was no output: a stage's fault if there was one."""
        return "; ".join(self._faults.values() or [otherwise, *self.lines()])
