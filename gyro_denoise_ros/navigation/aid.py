"""The contract that every aid implements."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, ClassVar, NamedTuple

from gyro_denoise_ros.health import Health
from gyro_denoise_ros.navigation.earth import MapFrame
from gyro_denoise_ros.navigation.filter.layout import Block, Layout, Noise
from gyro_denoise_ros.navigation.filter.steps import Smoothed, Step
from gyro_denoise_ros.navigation.filter.view import View
from gyro_denoise_ros.samples import Message
from gyro_denoise_ros.settings import Settings


class Role(Enum):
    """Which of the filter and its self-test an aid's measurements reach."""

    TEACHER = auto()
    """An outage takes it away, so the self-test does without it."""
    CONSTANT = auto()
    """Both."""
    PUPIL = auto()
    """It learns from the filter, so while there are fixes only the self-test listens to it."""


@dataclass
class Context:
    """What an aid is given at its start."""

    settings: Settings
    layout: Layout
    frame: MapFrame
    health: Health


class Report(NamedTuple):
    trust: float
    """From 0 (ignored) to 1."""
    speeds: dict[str, float] = {}  # noqa: RUF012
    """Its newest, by name."""


class Aid:
    """A source of measurements. It reads the filter, and asks for steps by yielding them."""

    name: ClassVar[str]
    order: ClassVar[int]
    """Aids are fused from the lowest up."""
    role: ClassVar[Role] = Role.CONSTANT
    switch: ClassVar[str] = ""
    """The setting that turns it off."""
    takes: ClassVar[Mapping[type[Message], str]] = {}
    """Each type of message, with the name of the measurement that shows it to be of use."""
    blocks: ClassVar[tuple[Block, ...]] = ()
    noises: ClassVar[tuple[Noise, ...]] = ()
    version: ClassVar[int] = 1
    """Of its section of the calibration."""

    def __init__(self, context: Context) -> None:
        self.context = context

    def receive(self, message: Any, time: float) -> None:
        """Take a message of a type in `takes`. `time` is its stamp on the IMU's clock."""

    def measure(self, view: View) -> Iterable[Step]:
        """Once a tick. Each step is taken, and shows in `view`, before the next is asked for."""
        raise NotImplementedError

    def learn(self, smoothed: Smoothed) -> None:
        """Every few seconds, see the speed in hindsight."""

    def interrupt(self) -> None:
        """Time has leapt: what came before does not lead up to what comes next."""

    def parts(self) -> dict[str, Any]:
        """What it has learned besides its states, as arrays that a calibration may overwrite."""
        return {}

    def loaded(self) -> None:
        """A calibration has overwritten the `parts`."""

    def report(self, view: View) -> Report | None:
        """For the status."""
        return None
