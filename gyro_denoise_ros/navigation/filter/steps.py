"""What may be asked of the filter, and what it answers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from gyro_denoise_ros.navigation.filter.geometry import Vector
from gyro_denoise_ros.navigation.filter.layout import FIXED
from gyro_denoise_ros.samples import Flags, Floats

SKIP = math.inf
"""The variance of a row that is not to be fused."""
GATE = 16.0
"""The normalised innovation squared, per row, beyond which a sensor is taken to be wrong."""


class Tick(NamedTuple):
    """The motion in a tenth of a second."""

    samples: Floats
    """(n, 8) gyro, accelerometer, step and clock, as they came."""
    duration: float
    gap: float
    """The part of `duration` that had no samples."""
    gyro: Vector
    """The mean reading in the sensor's axes, as is `accel`."""
    accel: Vector
    rate: Vector
    """Corrected, in the vehicle's axes."""
    acceleration: Vector
    """Smoothed, in the map's axes."""
    gyro_shake: Vector
    """The squared density of white noise that would be as rough as the samples."""
    accel_shake: Vector


class Measurement(NamedTuple):
    """Up to three rows, which pass the gate or fail it together."""

    name: str
    """Under which the filter keeps its innovations."""
    residual: Vector
    """Measured less predicted."""
    jacobian: Floats
    """(rows, CAPACITY)"""
    variance: Vector
    noise: tuple[int, int, int] = (FIXED, FIXED, FIXED)
    """The index of the `Noise` that scales each variance."""
    gate: float = math.inf
    """The largest mean normalised innovation squared that is fused."""
    robust: bool = True
    """Whether a large innovation is weighted down, as Huber does."""


class Reset(NamedTuple):
    """Keep nothing that was known of these states, and give them new values if there are any."""

    first: int
    sigma: Sequence[float]
    value: Sequence[float] | None = None


class Inflation(NamedTuple):
    """Add independent variance to these states. The velocity's is in the vehicle's axes."""

    first: int
    sigma: Sequence[float]


class Stop(NamedTuple):
    """Whether the vehicle stands, so that odom does not move."""

    stopped: bool


class Align(NamedTuple):
    """Turn the whole motion onto this heading, and start its variance afresh.

    An infinite sigma gives the heading up as unknown.
    """

    heading: float
    sigma: float


class Position(NamedTuple):
    """A fix in the map, from any source."""

    source: str
    time: float
    """Its stamp on the IMU's clock."""
    place: complex
    height: float
    """NaN: not measured."""
    sigma: float
    height_sigma: float
    yaw: float = math.nan
    """Of the nose, if the source gives it."""
    is_map: bool = False
    """The source defines `map` and `base_link`: it has no slow error, and its jumps move `map`."""


class Outcome(Enum):
    FUSED = auto()
    REJECTED = auto()
    RESET = auto()
    """It was fused only after the filter's covariance had been inflated to reach it."""
    MOVED = auto()
    """Likewise, but the source had moved its frame, as in a loop closure: no error is shown."""


class Sighting(NamedTuple):
    """What became of a fix. Alignment, "aided" and the self-tests all rest on these."""

    position: Position
    outcome: Outcome
    miss: float
    """Metres from the prediction."""


class Vouch(NamedTuple):
    """A sensor has measured the speed over this many seconds, so the speed can teach."""

    span: float


class Strain(NamedTuple):
    """The motion was not a wheeled vehicle's."""


Step = Measurement | Reset | Inflation | Stop | Align | Sighting | Vouch | Strain


@dataclass
class Innovations:
    """The record of one kind of measurement."""

    fused: int = 0
    rejected: int = 0
    accepted: bool = False
    """Whether the newest passed its gate."""
    newest: float = 0.0
    """Its normalised innovation squared, per row."""
    mean: float = 0.0
    """The recent mean of the first row's normalised innovation."""
    acceptance: float = 0.0
    """The recent share that passed."""
    time: float = -math.inf
    """Of the last one that was fused."""
    interval: float = 0.0
    """Between the last two."""


class Smoothed(NamedTuple):
    """The last few seconds in hindsight, a row for each tick."""

    first_tick: int
    speed: Floats
    variance: Floats
    taught: Flags
    """Whether some sensor vouched for it, and it is known well enough to learn from."""
