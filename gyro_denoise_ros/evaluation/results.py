"""What an evaluation found, and its forms as text and JSON."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from gyro_denoise_ros.evaluation.drive import DriveResult
from gyro_denoise_ros.evaluation.provenance import Provenance
from gyro_denoise_ros.evaluation.report.page import render_page
from gyro_denoise_ros.evaluation.scores import Score, Summary, summarise
from gyro_denoise_ros.evaluation.tables import Table, relative_table, summary_table
from gyro_denoise_ros.file_kinds import Kind
from gyro_denoise_ros.files import replacing

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Evaluation:
    """The results for one or more bags."""

    drives: list[DriveResult]
    ablation: dict[str, Summary] = field(default_factory=dict)
    """By the part that was turned off."""
    calibration: str | None = None
    """The name of the file that every bag started from. None: cold."""
    smooth: bool = False
    """Whether the smoothed track was scored."""

    @property
    def outages(self) -> list[Score]:
        """Of every bag, in order."""
        return [outage for drive in self.drives for outage in drive.outages]

    @property
    def summary(self) -> Summary:
        """Of all the outages together."""
        return summarise(self.outages)

    @property
    def failures(self) -> list[str]:
        """One line for each bag that could not be evaluated."""
        return [drive.failure for drive in self.drives if drive.failure]

    @property
    def provenance(self) -> Provenance | None:
        """The version, models and settings, which every bag shares."""
        return next((drive.provenance for drive in self.drives if drive.provenance), None)

    def tables(self) -> list[Table]:
        """The summaries, as both the terminal and the report show them."""
        drives = [drive for drive in self.drives if drive.outages]
        groups = [(drive.name, drive.summary) for drive in drives]
        tables = [summary_table("Bag", groups + [("all", self.summary)] * (len(drives) > 1))]
        durations = sorted({outage.duration for outage in self.outages})
        if 1 < len(durations) <= 10:
            groups = [
                (f"{duration:g} s", summarise(o for o in self.outages if o.duration == duration))
                for duration in durations
            ]
            tables.append(summary_table("Outage", groups))
        if relative := [(d.name, d.relative_error) for d in drives if d.relative_error]:
            tables.append(relative_table(relative))
        if self.ablation:
            groups = [(f"without {part}", summary) for part, summary in self.ablation.items()]
            tables.append(summary_table("Parts", [("as configured", self.summary), *groups]))
        return tables

    def write_json(self, path: Path | str) -> None:
        """The same input always gives the same bytes. Infinite figures become null."""
        bags = [
            {
                "name": drive.name,
                "reference": drive.reference,
                "verdict": drive.verdict and asdict(drive.verdict),
                "summary": asdict(drive.summary),
                "relative_error": drive.relative_error and asdict(drive.relative_error),
                "warnings": drive.warnings,
                "failure": drive.failure,
            }
            for drive in self.drives
        ]
        document = {
            "format_version": FORMAT_VERSION,
            "calibration": self.calibration,
            "smooth": self.smooth,
            **(asdict(self.provenance) if self.provenance else {}),
            "summary": asdict(self.summary),
            "ablation": {part: asdict(summary) for part, summary in self.ablation.items()},
            "bags": bags,
            "outages": [asdict(outage) for outage in self.outages],
        }
        _write(path, Kind.RESULTS, json.dumps(_finite(document), indent=1) + "\n")

    def write_report(self, path: Path | str, gates: Sequence[object] = ()) -> None:
        """One self-contained page. It has pictures if they were asked of `evaluate`."""
        lines = [line for gate in gates for line in str(gate).splitlines()]
        page = render_page(
            self.drives, self.tables(), lines, self.calibration, self.provenance, smooth=self.smooth
        )
        _write(path, Kind.REPORT, page)


def _write(path: Path | str, kind: Kind, text: str) -> None:
    with replacing(Path(path), kind) as scratch:
        scratch.write_text(text, "utf-8", errors="replace")


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
