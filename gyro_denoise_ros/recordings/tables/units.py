"""The units that each kind of column may be in."""

import math
import re

from gyro_denoise_ros.samples import GRAVITY

ISO = "iso"
"""The unit of a time that is written as a date."""

FACTORS: dict[str, dict[str, float]] = {
    "time": {"s": 1e9, "ms": 1e6, "us": 1e3, "ns": 1, ISO: 1},
    "gyro": {"rad/s": 1, "deg/s": math.radians(1)},
    "accel": {"m/s^2": 1, "g": GRAVITY, "mg": GRAVITY / 1000},
    "speed": {"m/s": 1, "km/h": 1 / 3.6, "mph": 0.44704, "knots": 1852 / 3600},
    "angle": {"deg": 1, "rad": math.degrees(1)},
    "length": {"m": 1, "km": 1000, "cm": 0.01, "mm": 0.001, "ft": 0.3048},
}
"""To nanoseconds, degrees, or else SI."""
CUSTOMARY = {"angle": "deg", "length": "m"}
"""Taken, and said to be, for a column that names no unit."""

_SPELLINGS = {
    "s": "sec secs second seconds",
    "ms": "msec millis milliseconds",
    "us": "\u03bcs usec micros microseconds",
    "ns": "nsec nanos nanoseconds",
    "rad/s": "rads-1 rad/sec radians/s",
    "deg/s": "degs-1 deg/sec degrees/s °/s dps",
    "m/s^2": "m/s2 ms-2 m/s² m/s/s m/s\ufffd",  # The last is ² from a Windows code page.
    "m/s": "ms-1",
    "km/h": "kmh kph",
    "knots": "kn kt kts",
    "deg": "degree degrees ° \ufffd",
    "rad": "radians",
    "m": "metres meters",
    "km": "kilometres kilometers",
    "cm": "centimetres centimeters",
    "mm": "millimetres millimeters",
    "ft": "feet",
}


def is_label(written: str) -> bool:
    """Whether text in brackets is a word such as WGS84 or MSL, and no unit or scale."""
    word = re.fullmatch(r"[A-Za-z]{3}[\w -]*", written)
    unit = re.search(r"deg|rad|min|sec|mil|met[er]|yard|inch|semi|ddmm|e-?\d", written, re.I)
    return bool(word and not unit) and not is_unit(written)


def is_unit(written: str) -> bool:
    """Of any kind."""
    return any(recognise(kind, written) for kind in FACTORS)


def recognise(kind: str, written: str) -> str | None:
    """The unit of this kind that a header spells so, if there is one."""
    text = re.sub(r"[\s^]", "", written.casefold())
    spelled = (unit for unit in FACTORS[kind] if text in (unit, *_SPELLINGS.get(unit, "").split()))
    return next(spelled, None)
