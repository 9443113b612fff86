"""Keeps the aids' messages until the IMU samples that arrived ahead of them have been taken."""

from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from gyro_denoise_ros.health import Health
from gyro_denoise_ros.navigation.aids import aid_types
from gyro_denoise_ros.navigation.fusion import Fusion
from gyro_denoise_ros.navigation.integrity.verdict import Stream
from gyro_denoise_ros.navigation.stamps import Stamps
from gyro_denoise_ros.samples import Fix, Message, Mounting
from gyro_denoise_ros.settings import Settings


@dataclass
class _Record:
    stamps: Stamps = field(default_factory=Stamps)
    count: int = 0
    first: float = 0.0
    newest: float = 0.0
    used: bool = False


class Inbox:
    def __init__(self, settings: Settings, health: Health) -> None:
        kinds = [kind for kind in aid_types() if getattr(settings, kind.switch, True)]
        self._names = {message: name for kind in kinds for message, name in kind.takes.items()}
        self._health = health
        self._queue: deque[Message] = deque()
        self._records: dict[type[Message], _Record] = defaultdict(_Record)
        self._tf: Mounting | None = None

    @property
    def fix_shift(self) -> float:
        """Seconds that are added to the fixes' stamps before the filter sees them."""
        return self._records[Fix].stamps.shift

    def add(self, message: Message) -> None:
        if self._queue and message.arrival_ns < self._queue[-1].arrival_ns - 1_000_000_000:
            self._queue.clear()  # The clock went back, so their time will not come.
            if self._tf:
                self._queue.append(replace(self._tf, arrival_ns=message.arrival_ns))
        if isinstance(message, Mounting):
            self._tf = message
        if message is self._tf or type(message) in self._names:
            self._queue.append(message)

    def arrived(
        self, now: float, now_ns: int, tell: Callable[[Mounting], None]
    ) -> list[tuple[Message, float]]:
        """Those that came before the IMU sample of this clock and arrival, each with its time."""
        queue, messages = self._queue, []
        while queue and queue[0].arrival_ns <= now_ns:
            message = queue.popleft()
            if isinstance(message, Mounting):
                tell(message)
                continue
            record = self._records[type(message)]
            shift = record.stamps.shift
            messages.append((message, record.stamps.time_of(message, now, now_ns)))
            record.first = record.first if record.count else now
            record.count, record.newest = record.count + 1, now
            if record.stamps.shift != shift:
                self._warn(self._names[type(message)], record.stamps.shift)
        return messages

    def _warn(self, name: str, shift: float) -> None:
        self._health.warnings.pop(f"{name} clock", None)
        if shift:
            self._health.warnings[f"{name} clock"] = (
                f"{name.replace('_', ' ')} messages are stamped on another clock than the IMU, "
                f"so {shift:+.1f} s is added: stamp both with ROS time, and check use_sim_time"
            )

    def unused(self, fusion: Fusion) -> list[Stream]:
        """The inputs of which nothing has been fused."""
        streams = []
        for kind, record in self._records.items():
            name = self._names.get(kind, "")
            innovations = fusion.filter.innovations.get(name)
            record.used |= bool(innovations and innovations.fused)
            if record.count and not record.used:
                streams.append(Stream(name, record.count, record.newest - record.first))
        return streams
