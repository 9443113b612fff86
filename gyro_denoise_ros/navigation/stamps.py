"""Puts an aid's stamps on the IMU's clock, as far as their times of arrival allow."""

import math

from gyro_denoise_ros.samples import Message, PoseFix

OTHER_CLOCK = 1.5
"""Seconds between stamp and arrival, beyond which the cause is more likely a clock than a delay."""
SLOWEST_POSE = 4.0
"""Seconds, likewise: matching a scan can take that long."""
PATIENCE = 3.0
"""Seconds for which messages must all be that late, since one stall is no change of clock."""


class Stamps:
    """Of one input. Whatever offset is left, alignment finds from the motion."""

    def __init__(self) -> None:
        self.shift = 0.0
        """Seconds that are added to each stamp."""
        self._stamp_ns = self._first_arrival_ns = 0
        self._late_since = -math.inf

    def time_of(self, message: Message, now: float, now_ns: int) -> float:
        """`now` is the clock of an IMU sample that arrived at `now_ns`."""
        if message.stamp_ns != self._stamp_ns or not self._first_arrival_ns:
            self._stamp_ns, self._first_arrival_ns = message.stamp_ns, message.arrival_ns
        # Coarse stamps repeat, and then the arrivals tell them apart.
        stamp = (message.stamp_ns + message.arrival_ns - self._first_arrival_ns) * 1e-9
        arrival = now - (now_ns - message.arrival_ns) * 1e-9
        late = arrival - stamp - self.shift
        if late <= (SLOWEST_POSE if isinstance(message, PoseFix) else OTHER_CLOCK):
            self._late_since = math.inf
        else:
            self._late_since = min(self._late_since, arrival)
        if late < -OTHER_CLOCK or arrival - self._late_since > PATIENCE:
            self.shift = 0.0 if abs(arrival - stamp) < OTHER_CLOCK else arrival - stamp
            self._late_since = math.inf
        return stamp + self.shift
