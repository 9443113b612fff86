"""What a stage has to say about its input."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class Health:
    """Nodes turn this into `/diagnostics`, and the offline tool into warnings.

    Messages are one line that names the cause and the remedy.
    """

    counts: Counter[str] = field(default_factory=Counter)
    """Dropped, corrected and rejected inputs, by reason."""
    warnings: dict[str, str] = field(default_factory=dict)
    """Present conditions that degrade the output, by kind."""
    faults: dict[str, str] = field(default_factory=dict)
    """Present conditions under which no output is given, by kind."""
