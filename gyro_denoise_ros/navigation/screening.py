"""Checks on an aid that need no filter."""

import math

from gyro_denoise_ros.health import Health
from gyro_denoise_ros.navigation.geometry import Vector
from gyro_denoise_ros.samples import Fix, Message

OTHER_EPOCH = 5.0
"""Seconds between a stamp and the IMU's, beyond which they are not on one clock."""
OLDEST = 4.0
"""Seconds between a stamp and the IMU's, beyond which the message is not used."""
UNKNOWN_SIGMA = 2.0
LEAST_SIGMA, WORST_SIGMA = 0.02, 200.0
HIGHEST = 20_000.0


def is_fix(fix: Fix) -> bool:
    """Whether the receiver had a position at all."""
    placed = abs(fix.latitude) <= 90 and abs(fix.longitude) <= 360
    nowhere = abs(fix.latitude) < 1e-9 and abs(fix.longitude) < 1e-9
    vague = fix.variance[0] + fix.variance[1] >= 2 * WORST_SIGMA**2
    return fix.status >= 0 and placed and not nowhere and not vague


def has_altitude(fix: Fix) -> bool:
    return abs(fix.altitude) < HIGHEST


def stated_sigma(fix: Fix) -> Vector:
    """East, north and up, with a default where the receiver does not say."""
    east, north, up = fix.variance
    level = math.sqrt((east + north) / 2) if east > 0 and north > 0 else UNKNOWN_SIGMA
    level = max(level, LEAST_SIGMA)
    return level, level, min(max(math.sqrt(up), level), WORST_SIGMA) if up > 0 else 2 * level


def age_of(aid: Message, now: float, arrival_ns: int, topic: str, health: Health) -> float:
    """Seconds from an aid's stamp to `now`, the clock of the IMU sample that came at `arrival_ns`.

    An aid that is stamped on another clock is placed by its own arrival.
    """
    waited, age = (arrival_ns - aid.arrival_ns) * 1e-9, now - aid.stamp_ns * 1e-9
    if abs(age - waited) < OTHER_EPOCH:
        health.warnings.pop(topic + " clock", None)
        return age
    health.warnings[topic + " clock"] = (
        f"{topic} is stamped on another clock than the IMU, so its time of arrival is used: "
        "stamp both with ROS time, and check use_sim_time"
    )
    return waited
