"""Whether dead reckoning can be trusted on a drive: the filter's verdict, and the measured one."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from gyro_denoise_ros.evaluation.reference import CHI_SQUARED_95
from gyro_denoise_ros.evaluation.scores import Score, percentile, summarise, within_reference_noise
from gyro_denoise_ros.evaluation.tables import number
from gyro_denoise_ros.navigation.integrity.verdict import Level, Verdict

LEVELS: tuple[Level, ...] = ("ok", "warn", "fault")
TITLES = {"ok": "Good", "warn": "Use with care", "fault": "Do not rely on it"}
MEDIAN_DRIFT = (3.0, 10.0)
"""Percentages above which the level is warn, and fault. So too `P90_DRIFT`."""
P90_DRIFT = (10.0, 30.0)
OUTSIDE = (20.0, 50.0)
"""Of the outages that end outside the 95 % ellipse. They overlap, so 5 % is too tight a limit."""
FAR_MISS = 5.0
"""Sigmas beyond which a miss counts twice."""
MOST_ADVICE = 2


@dataclass(frozen=True)
class DriveVerdict:
    """The judgement of one bag, with at most `MOST_ADVICE` things to change."""

    level: Level
    summary: str
    advice: tuple[str, ...]
    self_test_drift: float | None
    """In percent, as the filter measured it on itself before the outages."""


def typical(verdicts: Iterable[Verdict]) -> Verdict:
    """The latest of those with the median level, so that no passing condition decides."""
    ranked = sorted(verdicts, key=lambda verdict: LEVELS.index(verdict.level))
    level = ranked[len(ranked) // 2].level
    return [verdict for verdict in ranked if verdict.level == level][-1]


def figure_levels(scores: Sequence[Score]) -> dict[str, Level]:
    """By the name of the field in `Summary`. One or two near misses are to be expected."""
    summary = summarise(scores)
    misses = [s.sigmas or math.inf for s in scores if s.drift is not None and not s.inside]
    evidence = len(misses) - 1 + sum(sigmas > FAR_MISS for sigmas in misses)
    gravest = 1 if within_reference_noise(scores) else 2
    return {
        "median_drift": _level(summary.median_drift, MEDIAN_DRIFT, gravest),
        "p90_drift": _level(summary.p90_drift, P90_DRIFT, gravest),
        "inside_95": _level(100 - (summary.inside_95 or 0), OUTSIDE, max(evidence, 0)),
    }


def drive_verdict(scores: Sequence[Score], own: Verdict, advice: Sequence[str]) -> DriveVerdict:
    """The worse of what was measured and of the filter's `own` verdict. Some outage has a drift."""
    summary = summarise(scores)
    levels = figure_levels(scores)
    drift = f"Median drift {number(summary.median_drift, 1)} %"
    if summary.count > 1:
        drift += f", 90th percentile {number(summary.p90_drift, 1)} %"
    inside = sum(bool(s.inside) for s in scores if s.drift is not None)
    covariance = f"The stated 95 % ellipse holds {inside} of {summary.count} outages"
    sigmas = [s.sigmas for s in scores if s.drift is not None and s.sigmas is not None]
    if levels["inside_95"] != "ok" and sigmas:
        factor = percentile(sigmas, 95) / math.sqrt(CHI_SQUARED_95)
        covariance += f", and should be {factor:.1f} times as wide" if factor > 1.1 else ""
    sentences = [drift.replace("lost %", "unknown"), covariance]
    worst = [*levels.values(), own.level]
    if summary.without_estimate:
        sentences.append(f"There is no position at the end of {summary.without_estimate}")
        worst.append("warn")
    if own.level != "ok":
        sentences.append(f"Before the outages: {own.summary.rstrip('.')}")
        advice = [*own.advice[:1], *advice]
    level = max(worst, key=LEVELS.index)
    tested = 100 * own.drift if math.isfinite(own.drift) else None
    return advised(DriveVerdict(level, ". ".join(sentences) + ".", (), tested), advice)


def advised(verdict: DriveVerdict, advice: Sequence[str]) -> DriveVerdict:
    """With this advice ahead of its own."""
    return replace(verdict, advice=(*advice, *verdict.advice)[:MOST_ADVICE])


def verdict_text(name: str, verdict: DriveVerdict) -> str:
    """For a terminal."""
    lines = [f"{name}: {TITLES[verdict.level]}. {verdict.summary}", *verdict.advice]
    return "\n  - ".join(lines)


def _level(value: float | None, limits: tuple[float, float], gravest: int) -> Level:
    passed = sum(value is None or value > limit for limit in limits)
    return LEVELS[min(passed, gravest)]
