"""Thresholds that guard against regressions. Each must hold on every bag, so none hides another."""

import json
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.evaluation.results import FORMAT_VERSION, Evaluation
from gyro_denoise_ros.evaluation.scores import percentile
from gyro_denoise_ros.evaluation.tables import number

Drifts = dict[tuple[float, float], float]
"""By an outage's start and duration."""


class Baseline(dict[str, Drifts]):
    """By bag."""

    smooth = False

    def require(self, *, smooth: bool) -> None:
        """Refuse to compare a smoothed track with one that is not."""
        if smooth != self.smooth:
            made = "with" if self.smooth else "without"
            raise InputError(f"the baseline was made {made} --smooth, so this run must be too")


@dataclass(frozen=True)
class BagResult:
    """Whether one bag passed a gate, and the figures that decided it."""

    passed: bool
    reason: str


@dataclass(frozen=True)
class GateResult:
    """One gate's outcome for each bag, by name."""

    gate: str
    bags: dict[str, BagResult]

    @property
    def passed(self) -> bool:
        """Whether every bag did."""
        return bool(self.bags) and all(bag.passed for bag in self.bags.values())

    @property
    def reason(self) -> str:
        """One line for each bag that failed, or one line in all if none did."""
        if self.passed and len(self.bags) > 1:
            return f"each of {len(self.bags)} bags"
        shown = {name: bag for name, bag in self.bags.items() if bag.passed == self.passed}
        return "\n".join(f"{name}: {bag.reason}" for name, bag in shown.items())

    def __str__(self) -> str:
        start = f"{'PASS' if self.passed else 'FAIL'} {self.gate}: "
        return start + self.reason.replace("\n", f"\n{start}")


def check_max_drift(evaluation: Evaluation, percent: float) -> GateResult:
    """Each bag's median drift must be known, and at most `percent`."""
    figures = {drive.name: drive.summary.median_drift for drive in evaluation.drives}
    return _limit("max-drift", "median drift", figures, operator.le, percent)


def check_max_p90(evaluation: Evaluation, percent: float) -> GateResult:
    """The 90th percentile of each bag's drift must be known, and at most `percent`."""
    figures = {drive.name: drive.summary.p90_drift for drive in evaluation.drives}
    return _limit("max-p90", "90th percentile of drift", figures, operator.le, percent)


def check_min_inside(evaluation: Evaluation, percent: float) -> GateResult:
    """At least `percent` of each bag's outages must end inside the filter's 95 % ellipse."""
    figures = {drive.name: drive.summary.inside_95 for drive in evaluation.drives}
    return _limit("min-inside", "inside the 95 % ellipse", figures, operator.ge, percent)


def read_baseline(path: Path | str) -> Baseline:
    """The scored outages of a file that `--json` wrote."""
    baseline = Baseline()
    try:
        document = json.loads(Path(path).read_bytes())
        version = document["format_version"]
        if version != FORMAT_VERSION:
            raise InputError(f"{path} has format version {version}, not {FORMAT_VERSION}")
        baseline.smooth = bool(document.get("smooth"))
        for o in document["outages"]:
            if o["drift"] is not None or (o["distance"] is not None and o["error"] is None):
                drift = math.inf if o["drift"] is None else float(o["drift"])
                baseline.setdefault(o["bag"], {})[float(o["start"]), float(o["duration"])] = drift
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} was not written by `evaluate --json`: {error!r}") from error
    if not baseline:
        raise InputError(f"{path} has no scored outage to compare with")
    return baseline


def check_baseline(evaluation: Evaluation, baseline: Baseline, tolerance: float) -> GateResult:
    """Over its outages in the baseline, each bag's median drift may grow by `tolerance` % at most.

    One bag is compared with one bag whatever their names.
    """
    baseline.require(smooth=evaluation.smooth)
    now = {
        drive.name: {(o.start, o.duration): o.drift for o in drive.outages if o.drift is not None}
        for drive in evaluation.drives
    }
    if len(baseline) == len(now) == 1:
        baseline = Baseline(zip(now, baseline.values(), strict=True))
    bags = {name: BagResult(True, "not in the baseline") for name in now}
    bags |= {name: _compare(old, now.get(name, {}), tolerance) for name, old in baseline.items()}
    return GateResult("baseline", bags)


def _limit(
    gate: str,
    title: str,
    figures: dict[str, float | None],
    holds: Callable[[float, float], bool],
    limit: float,
) -> GateResult:
    def result(figure: float | None) -> BagResult:
        if figure is None:
            return BagResult(False, "no outage could be scored")
        return BagResult(holds(figure, limit), f"{title} {number(figure, 3)} %, limit {limit:g} %")

    return GateResult(gate, {name: result(figure) for name, figure in figures.items()})


def _compare(before: Drifts, now: Drifts, tolerance: float) -> BagResult:
    if missing := [key for key in before if key not in now]:
        start, duration = missing[0]
        reason = (
            f"{len(missing)} of its {len(before)} outages were not scored this time, "
            f"such as {start:g}:{duration:g}"
        )
        return BagResult(False, reason)
    old, new = (percentile([run[key] for key in before], 50) for run in (before, now))
    reason = f"median drift {number(new, 3)} %, was {number(old, 3)} %, tolerance {tolerance:g} %"
    return BagResult(new <= old * (1 + tolerance / 100), reason)
