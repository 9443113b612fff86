"""A steady clock, locked to the stamps: sensors sample evenly, however unevenly drivers stamp.

The clock steps by the mean period. A stamp is late far more often than early, so the clock is
steered toward the earliest stamps. When even those stay late, samples were lost, and the missing
time is put into one step. Stamps that have not lately bunched up are believed about that at once.
"""

from typing import Any

import numpy as np

from gyro_denoise_ros.compiling import kernel
from gyro_denoise_ros.intake import reasons
from gyro_denoise_ros.samples import Ints

LONGEST_BRIDGED_GAP = 2.5
LEAP = 0.25
"""Seconds. A stamp that is further than this from the last, unlike its arrival, needs a second."""
PLAIN_GAP = 0.075
"""Seconds late, beyond the usual jitter, at which a gap is bridged without waiting to see."""
LEAST_STEP = 0.1
"""Of a period."""
SPAN = 1.0
"""Seconds over which the period and the jitter are each measured."""
SPANS_REMEMBERED = 30
UNSTEADY = 30.0
"""Seconds for which stamps count as unsteady after two have come too close together."""
FIRST_PERIOD = 0.01

CLOCK = np.dtype(
    [
        ("newest_ns", "i8"),
        ("arrival_ns", "i8"),
        ("stray_ns", "i8"),  # The last stamp, if it leapt and was refused.
        ("lag", "f8"),  # The newest stamp, less the clock.
        ("period", "f8"),  # Zero before the first sample.
        ("slack", "f8"),  # How much lateness the stamps are known to make up again.
        ("unsteady", "f8"),  # Seconds of `UNSTEADY` left.
        ("trim", "f8"),  # Added to each step, to steer.
        ("earliest", "f8"),  # The least lateness in the `watched` seconds.
        ("watched", "f8"),
        ("made_up", "f8"),  # Lateness made up in the present burst.
        ("most_made_up", "f8"),  # In this span, and in the last.
        ("made_up_before", "f8"),
        ("span", "f8"),
        ("span_gaps", "f8"),
        ("span_samples", "i8"),
        ("spans", "i8"),  # How many have agreed on the period.
        ("dissent", "i8"),  # How many in a row have not.
    ]
)


@kernel
def advance(
    clock: Any, stamp_ns: int, arrival_ns: int, samples: int, counts: Ints
) -> tuple[float, bool]:
    """The step to this sample, `samples` after the last, and whether it restarts. Zero: drop it."""
    if clock.period == 0:
        clock.period = FIRST_PERIOD
        return _restart(clock, stamp_ns, arrival_ns)
    interval = (stamp_ns - clock.newest_ns) * 1e-9
    leap = LEAP + 2 * (clock.slack + clock.period)
    waited = (arrival_ns - clock.arrival_ns) * 1e-9
    if interval < -leap or interval > max(leap, 10 * waited):
        stray_ns, clock.stray_ns = clock.stray_ns, stamp_ns
        if not (stray_ns and 0 <= (stamp_ns - stray_ns) * 1e-9 < leap):
            counts[reasons.STRAY] += 1
            return 0.0, False
    clock.stray_ns = 0
    if not -leap <= interval <= LONGEST_BRIDGED_GAP:
        counts[reasons.RESTART] += 1
        return _restart(clock, stamp_ns, arrival_ns)

    if interval <= 0:
        counts[reasons.OUT_OF_ORDER if interval < 0 else reasons.REPEATED] += 1
        if clock.lag < -LEAP:
            return 0.0, False
    advanced = max(interval, 0.0)
    clock.newest_ns, clock.arrival_ns = max(stamp_ns, clock.newest_ns), arrival_ns
    clock.lag += advanced
    step = _choose_step(clock, interval, samples * clock.period, counts)
    clock.lag -= step
    _measure(clock, advanced, samples)
    return step, False


@kernel
def _restart(clock: Any, stamp_ns: int, arrival_ns: int) -> tuple[float, bool]:
    clock.newest_ns, clock.arrival_ns = stamp_ns, arrival_ns
    clock.lag = clock.trim = clock.watched = 0.0
    return clock.period, True


@kernel
def _choose_step(clock: Any, interval: float, expected: float, counts: Ints) -> float:
    period, late = clock.period, clock.lag - expected
    bunched = clock.spans and interval < 0.7 * period
    clock.unsteady = UNSTEADY if bunched else clock.unsteady - period
    if interval < 0:
        return expected
    if clock.spans == 0:
        return max(clock.lag, LEAST_STEP * period)
    if min(late, interval) > PLAIN_GAP + 1.5 * clock.slack:
        counts[reasons.GAP] += 1
        clock.span_gaps += interval - expected
        clock.watched = 0.0
        return max(clock.lag - clock.slack / 4, expected)
    if interval > 0 and abs(interval - expected) > period / 2:
        counts[reasons.JITTER] += 1
        if clock.unsteady <= 0:
            clock.trim = clock.watched = 0.0
            return max(clock.lag, period)
    if late < -1.5 * period:
        clock.trim = clock.watched = 0.0
        return max(clock.lag + period / 2, LEAST_STEP * period)

    clock.earliest = min(clock.earliest, late) if clock.watched else late
    clock.watched += period
    patience = 0.1 + 2 * period + 3 * clock.slack
    if clock.watched >= patience:
        clock.watched = clock.trim = 0.0
        if clock.earliest > 0.6 * period + clock.slack / 4:
            return expected + clock.earliest
        clock.trim = clock.earliest * period / (4 * patience)
    return expected + clock.trim


@kernel
def _measure(clock: Any, advanced: float, samples: int) -> None:
    """Learn the period and the slack. Three spans in a row at another rate are a new rate."""
    if clock.spans == clock.dissent == 0 and advanced > LEAP:
        clock.dissent = 1  # A gap, unless another follows.
        return
    clock.span += advanced
    clock.span_samples += samples
    clock.made_up = max(clock.made_up + samples * clock.period - advanced, 0.0)
    clock.most_made_up = max(clock.most_made_up, clock.made_up)
    period = clock.span / clock.span_samples
    if clock.spans == 0 and clock.span > 0:
        clock.period = period
    if clock.span < SPAN:
        return
    gapless = (clock.span - clock.span_gaps) / clock.span_samples
    agrees = min(abs(period - clock.period), abs(gapless - clock.period)) < 0.2 * clock.period
    clock.dissent = 0 if agrees else clock.dissent + 1
    if clock.dissent >= min(clock.spans, 3):
        clock.period, clock.spans, clock.dissent, clock.slack = period, 1, 0, 0.0
    elif agrees:
        clock.spans = min(clock.spans + 1, SPANS_REMEMBERED)
        nearer = gapless if abs(gapless - clock.period) < abs(period - clock.period) else period
        clock.period += (nearer - clock.period) / clock.spans
        lasting = max(clock.made_up_before, PLAIN_GAP)  # One long stall is no habit.
        news = min(clock.most_made_up, lasting, SPAN) - clock.slack
        clock.slack += news * (0.5 if news > 0 else 0.05)
    clock.made_up_before = clock.most_made_up
    clock.span = clock.span_gaps = clock.made_up = clock.most_made_up = 0.0
    clock.span_samples = 0
