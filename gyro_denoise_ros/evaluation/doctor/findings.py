"""What can be read off a recording's topics, stamps and fixes, and off a run's last status."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from transforms3d.euler import quat2euler

from gyro_denoise_ros.inputs import INPUTS
from gyro_denoise_ros.intake.clock import LONGEST_BRIDGED_GAP, PLAIN_GAP
from gyro_denoise_ros.navigation.integrity.verdict import Verdict
from gyro_denoise_ros.navigation.status import Status
from gyro_denoise_ros.recordings.reference_speed import WORST_SIGMA, is_good
from gyro_denoise_ros.recordings.storage import Bag
from gyro_denoise_ros.samples import Fix, Floats, Imu, Message, Mounting

Grade = Literal["ok", "warning", "fault"]

ECHO_RATE = 50.0
"""Hz, below which a faster IMU is advised."""
LEAST_GOOD_FIXES = 0.5


@dataclass(frozen=True)
class Finding:
    """One line of the report. A fault is something that no parameter corrects."""

    subject: str
    text: str
    grade: Grade = "ok"


def topics(bag: Bag, chosen: Mapping[str, str]) -> list[Finding]:
    """The topics that are used, and those that might be."""
    found = [
        Finding("topics", f"{name} is {topic} ({bag.topics[topic].count} messages)")
        for name, topic in chosen.items()
    ]
    used = {part for topic in chosen.values() for part in (topic, *topic.split("+"))}
    for topic in bag.topics.values():
        fits = [f"--{each.option}-topic" for each in INPUTS if topic.msgtype in each.types]
        if fits and topic.count and topic.name not in used:
            found.append(Finding("topics", f"not used: {topic.name}; see {', '.join(fits)}"))
    return found


def timing(imu: Imu) -> list[Finding]:
    """The IMU's rate, jitter and gaps."""
    period = float(np.median(imu.step))
    jitter = np.quantile(np.abs(imu.stamp_ns * 1e-9 - imu.clock), 0.99)
    text = f"{1 / period:.1f} Hz for {imu.step.sum():.1f} s; stamp jitter {jitter * 1e3:.1f} ms"
    if 1 / period < 0.98 * ECHO_RATE:
        text += (
            "; the axle echo is off below 17 Hz, helps a little at 40 to 50 Hz, "
            "and is best from 100 Hz"
        )
    found = [Finding("rate", text)]
    gaps = imu.step[imu.step > PLAIN_GAP + period]
    if len(gaps):
        found.append(
            Finding("gaps", f"{len(gaps)} bridged, of up to {gaps.max():.2f} s", "warning")
        )
    if breaks := int(imu.restart[1:].sum()):
        text = f"{breaks} over {LONGEST_BRIDGED_GAP} s or back in time; the filter realigns at each"
        found.append(Finding("gaps", text, "warning"))
    return found if len(found) > 1 else [*found, Finding("gaps", "none")]


def mounting(imu: Imu, aids: Sequence[Message], status: Status | None) -> Finding:
    """Up from gravity; and with the `status` after some driving, all three angles."""
    gravity: Floats = imu.accel.mean(axis=0)
    axis = int(np.abs(gravity).argmax())
    text = f"the sensor's {'-' if gravity[axis] < 0 else '+'}{'xyz'[axis]} is up"
    if status:
        roll, pitch, yaw = map(round, mounting_degrees(status))
        text += f"; roll {roll}, pitch {pitch}, yaw {yaw} degrees in the vehicle"
    else:
        text += "; forward shows only in driving with GNSS"
    told = any(isinstance(aid, Mounting) and aid.imu_orientation for aid in aids)
    return Finding("mounting", text + ("; TF is given" if told else "; no TF, and none is needed"))


def mounting_degrees(status: Status) -> list[float]:
    """The IMU's roll, pitch and yaw in the vehicle."""
    return np.degrees(quat2euler(np.roll(status.mounting, 1))).tolist()


def gnss(aids: Sequence[Message]) -> Finding:
    """How many of the fixes are good, how often they come, and what accuracy they claim."""
    fixes = [aid for aid in aids if isinstance(aid, Fix)]
    good = [fix for fix in fixes if is_good(fix)]
    text = f"{len(good)} of {len(fixes)} fixes are valid and within {WORST_SIGMA:.0f} m"
    if len(good) < 2:
        text = text if fixes else "no fixes"
        return Finding("GNSS", f"{text}: odom flows, but drifts fast and has no map", "warning")
    intervals = np.diff([fix.arrival_ns for fix in good]) * 1e-9
    text += f"; every {np.median(intervals):.2f} s, longest wait {intervals.max():.1f} s"
    variances = [fix.variance[0] for fix in good if fix.variance[0] > 0]
    text += f"; sigma {np.median(variances) ** 0.5:.2f} m" if variances else "; no covariance"
    return Finding("GNSS", text, "ok" if len(good) >= LEAST_GOOD_FIXES * len(fixes) else "warning")


def verdict(last: Verdict) -> list[Finding]:
    """What the filter says of itself at the end, what to change, and the drift to expect."""
    grade: Grade = "fault" if not last.usable else "ok" if last.level == "ok" else "warning"
    found = [Finding("verdict", last.summary, grade)]
    found += [Finding("advice", advice, grade) for advice in last.advice]
    return found


def clock_offset(status: Status | None) -> Finding:
    """Between the IMU's stamps and the receiver's."""
    if not status:
        return Finding("clock", "the offset of GNSS from the IMU shows only in driving")
    offset = round(status.time_offset * 1000)
    return Finding("clock", f"GNSS stamps need {offset:+} ms, which the filter learns by itself")
