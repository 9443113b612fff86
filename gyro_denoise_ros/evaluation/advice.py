"""What is most worth changing on a vehicle, each with the evidence from its outages."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Literal

from gyro_denoise_ros.evaluation.doctor.findings import ECHO_RATE
from gyro_denoise_ros.evaluation.scores import Score, Summary, summarise, within_reference_noise

SMALL_DRIFT = 1.0
"""A median drift, in percent, under which nothing is worth changing."""
LARGE_SHARE = 0.35
LEAST_STARTS = 6
"""That it takes to compare the early outages with the late ones."""
CLEAR_GAIN = 0.75
"""A drift must fall to this share of itself, for a part to be worth turning off."""


@dataclass(frozen=True)
class Setup:
    """What the drive was run with."""

    imu_rate: float
    wheels: Literal["used", "off", "absent"]
    warm: bool
    breaks: Sequence[float] = ()
    """The times at which the IMU's stream went on after a break."""


def outage_advice(scores: Sequence[Score], setup: Setup) -> list[str]:
    """The most useful first."""
    scored = [s for s in scores if s.drift is not None and s.error is not None]
    whole = [s for s in scored if not any(0 < t - s.start <= s.duration for t in setup.breaks)]
    advice = []
    if broken := len(scored) - len(whole):
        advice.append(
            f"The IMU's stream breaks in {broken} of {len(scored)} outages: find why samples "
            "are lost, or why their stamps leap."
        )
    summary = summarise(whole)
    if (summary.median_drift or 0) < SMALL_DRIFT:
        return advice
    if within_reference_noise(whole):
        noise = (
            f"The median error, {summary.median_error:.1f} m, is within the noise of the fixes: "
            "score outages that cover more ground, or give a better --reference."
        )
        return [*advice, noise]
    return advice + ([] if setup.warm else _learning(whole)) + _causes(whole, setup)


def ablation_advice(summary: Summary, without: Mapping[str, Summary]) -> list[str]:
    """The part, if any, without which this drive does clearly better."""
    drifts = {part: s.median_drift for part, s in without.items() if s.median_drift is not None}
    drift = summary.median_drift or 0
    part = min(drifts, key=drifts.__getitem__, default="")
    if not part or drift < SMALL_DRIFT or drifts[part] >= CLEAR_GAIN * drift:
        return []
    return [f"Without {part} the median drift is {drifts[part]:.1f} %: set use_{part}: false."]


def _learning(scores: Sequence[Score]) -> list[str]:
    starts = sorted({s.start for s in scores})
    if len(starts) < LEAST_STARTS:
        return []
    third = len(starts) // 3
    early, late = (
        summarise(s for s in scores if s.start in part).median_drift or 0
        for part in (starts[:third], starts[-third:])
    )
    if not 2 * late < early:
        return []
    return [
        f"The first third of the outages drift {early:.1f} % and the last third {late:.1f} %: "
        "set calibration_file, so that a drive starts with what the last one learned."
    ]


def _causes(scores: Sequence[Score], setup: Setup) -> list[str]:
    shares = [
        s.from_speed / (s.from_speed + s.from_heading)
        for s in scores
        if s.from_speed and s.from_heading
    ]
    if not shares:
        return []
    share = median(shares)
    causes = [
        (share, "speed", _speed_remedy(setup)),
        (1 - share, "heading", _heading_remedy(setup)),
    ]
    return [
        f"Wrong {cause} makes {100 * share:.0f} % of the error: {remedy}."
        for share, cause, remedy in sorted(causes, reverse=True)
        if share >= LARGE_SHARE
    ]


def _speed_remedy(setup: Setup) -> str:
    if setup.wheels == "used":
        return "check the wheels for slip, and that their speed is in m/s and has a sign"
    if setup.wheels == "off":
        return "use the wheel speed that is in this bag"
    if setup.imu_rate < 0.98 * ECHO_RATE:
        return f"add wheel speed, or raise the IMU's rate from {setup.imu_rate:.0f} to 100 Hz"
    return "add wheel speed, or train SpeedNet on this vehicle (gyro-denoise train speednet)"


def _heading_remedy(setup: Setup) -> str:
    if setup.imu_rate < 0.98 * ECHO_RATE:
        return f"fix the IMU rigidly, and log it at 100 Hz, not {setup.imu_rate:.0f}"
    return "fix the IMU rigidly, away from heat, and start at rest so that its bias is measured"
