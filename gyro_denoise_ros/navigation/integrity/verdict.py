"""The one verdict on the odometry, which `/diagnostics`, `check` and `evaluate` share."""

import math
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Level = Literal["ok", "warn", "fault"]

PATIENCE = 30.0
"""Seconds of messages that must have come to something."""
LOST = 60.0
"""Seconds of driving with fixes, by when the heading must have been found."""
REPEATED = 6
"""Recent resets."""
POOR_DRIFT = 0.1


@dataclass(frozen=True)
class Verdict:
    level: Level
    summary: str
    advice: tuple[str, ...] = ()
    """What is most worth changing, first things first."""
    drift: float = math.nan
    """In the self-tests, as a share of the distance."""
    usable: bool = True
    """False if the filter is unaligned, keeps being reset, or can use nothing of some input."""


class Stream(NamedTuple):
    """An input of which nothing has been fused."""

    name: str
    messages: int
    seconds: float


@dataclass
class Evidence:
    running: bool
    aligned: bool
    located: bool
    """Whether there has been a fix."""
    hearing: bool
    unaligned_for: float
    """Seconds of driving since the first fix."""
    forward_known: bool
    resets: int
    strains: int
    fix_scatter: float
    """How many times noisier the fixes are than they state."""
    gyro_gain: float
    inverted_axis: str
    drift: float
    has_wheels: bool
    unused: list[Stream] = field(default_factory=list)


_NOISY_FIXES = "the GNSS fixes or poses jump about far more than they state: check their source"


def judge(evidence: Evidence) -> Verdict:
    """The worst thing that the evidence shows, with its most likely cause."""
    drift = evidence.drift
    if problem := fault(evidence):
        return Verdict("fault", problem[0], problem[1:], drift, usable=False)
    if problem := _unready(evidence):
        return Verdict("warn", problem[0], problem[1:], drift, usable=False)
    if math.isnan(drift):
        summary = "drift is not measured yet: that takes a minute of driving with fixes or poses"
    else:
        summary = f"expect a drift of about {100 * drift:.1f} % of the distance, by its self-tests"
    if evidence.aligned and not evidence.forward_known:
        advice = "take a turn, or publish the IMU's transform on /tf_static"
        return Verdict(
            "warn", "the driving has not yet shown which way the IMU faces", (advice,), drift
        )
    if drift > POOR_DRIFT:
        remedies = (
            "fix the IMU firmly to the body, and sample it at 100 Hz or more",
            "add wheel speed",
        )
        return Verdict("warn", summary, remedies[: 2 - evidence.has_wheels], drift)
    return Verdict("ok", summary, (), drift)


def fault(evidence: Evidence) -> tuple[str, ...]:
    """What is wrong and what to do about it, or nothing."""
    remedy = "the driver must give right-handed axes, the same for gyro and accelerometer"
    if evidence.gyro_gain < 0:
        return "the gyro turns the opposite way to the GNSS course: an axis is inverted", remedy
    if evidence.inverted_axis:
        return f"the gyro's {evidence.inverted_axis} axis is inverted, as the tilt shows", remedy
    if evidence.resets >= REPEATED:
        if evidence.fix_scatter > 10 or not evidence.aligned:
            cause = _NOISY_FIXES
        elif evidence.strains:
            cause = "the IMU does not move like a wheeled vehicle: fix it firmly to the body"
        else:
            cause = "check the fixes for multipath, and the gyro's axes and scale"
        return f"the fixes have overruled the filter {evidence.resets} times of late", cause
    if evidence.hearing and evidence.unaligned_for > LOST:
        cause = "the fixes show no course that matches the gyro: check their accuracy and its scale"
        return (
            "the filter cannot find its heading",
            _NOISY_FIXES if evidence.fix_scatter > 10 else cause,
        )
    return ()


def _unready(evidence: Evidence) -> tuple[str, ...]:
    if not evidence.running:
        return ("the filter is levelling",)
    if evidence.located and not evidence.aligned:
        remedy = "drive some metres while there are fixes, or give a heading or a resume_file"
        return "the heading is not known, so the position in map is good only near a fix", remedy
    for name, count, seconds in evidence.unused:
        if seconds > PATIENCE:
            remedy = "check their status, stamps and units, or turn that input off"
            return f"none of the {count} {name.replace('_', ' ')} messages could be used", remedy
    return ()
