"""What the navigator reports about itself."""

from dataclasses import dataclass
from typing import Literal

Mode = Literal["aligning", "aided", "dead reckoning", "fault"]


@dataclass(frozen=True)
class Status:
    """The filter's condition after the newest sample."""

    mode: Mode
    seconds_since_fix: float
    """Since the last accepted fix, or since the start if there has been none."""
    metres_since_fix: float
    position_sigma: float
    """Horizontal, in `map`."""
    trust: dict[str, float]
    """From 0 (ignored) to 1, by aid."""
    speed: float
    """The filter's signed forward speed."""
    speed_sigma: float
    aid_speeds: dict[str, float]
    """The newest speed from `speednet`, `speednet_adapted`, `echo` and `wheels`, or NaN."""
    stopped: bool
    stop_probability: float
    """SpeedNet's, after adapting to this vehicle."""
    time_offset: float
    """Seconds to add to a GNSS stamp to put it on the IMU's clock."""
    mounting: tuple[float, float, float, float]
    """The IMU's orientation in `base_link`."""
