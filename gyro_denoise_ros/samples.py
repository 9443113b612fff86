"""What flows between the stages.

Conventions, everywhere: SI units and radians; quaternions as x, y, z, w; vehicle axes forward,
left, up; world axes east, north, up. `stamp_ns` is the header's time. `arrival_ns` is when the
message reached us, on one clock for all topics (a bag's log time, or the node's clock).

A *tick* is a tenth of a second of the stamps' own clock, so every process agrees on where ticks
fall. The first sample stamped in a new tenth *closes* the tick, and belongs to it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

GRAVITY = 9.80665
TICK_NS = 100_000_000
TICK = TICK_NS * 1e-9
FEATURES = 64
STANDING, FASTEST_REVERSE, FASTEST = 0.05, 5.0, 120.0
"""m/s: the range of a wheeled vehicle's speed."""

MODES = "aligning", "aided", "dead reckoning", "fault"

_B = TypeVar("_B", bound="Batch")


@dataclass
class Batch:
    """Rows in order of arrival: every field is an array with one row per sample."""

    stamp_ns: Ints

    def __len__(self) -> int:
        return len(self.stamp_ns)

    def __getitem__(self: _B, rows: slice | Ints | Flags) -> _B:
        return type(self)(*[column[rows] for column in vars(self).values()])

    @classmethod
    def join(cls: type[_B], batches: Sequence[_B]) -> _B:
        """One or more batches, end to end."""
        columns = zip(*[vars(batch).values() for batch in batches], strict=True)
        return cls(*[np.concatenate(column) for column in columns])


@dataclass
class RawImu(Batch):
    """Imu messages as the driver sent them, in the sensor's axes and the driver's units."""

    arrival_ns: Ints
    gyro: Floats
    """(n, 3)"""
    accel: Floats
    """(n, 3) specific force: gravity reads upward."""
    gyro_variance: Floats
    """(n, 3) diagonal of the covariance. Zero or NaN: unknown. -1 in column 0: no gyro."""
    accel_variance: Floats
    """(n, 3) likewise."""


@dataclass
class Imu(RawImu):
    """Samples that passed the intake: finite, in SI units, and placed on a steady clock."""

    clock: Floats
    """The stamp in seconds, with jitter removed. It rises, except at a restart."""
    step: Floats
    """Seconds since the previous sample, always positive. A short gap is one long step."""
    closes_tick: Flags
    restart: Flags
    """The stream starts here, or time leapt: nothing may be integrated up to this sample."""
    removed_bias: Floats
    """(n, 3) the bias that the denoiser has taken out of `gyro`; zero before it."""
    measured_gyro: Floats
    """(n, 3) `gyro` as it was before the denoiser. The filter owns the bias, so it takes this."""


@dataclass
class Speeds(Batch):
    """SpeedNet's outputs, one row per tick, stamped as the sample that closed the tick."""

    speed: Floats
    """m/s. The network's has no sign; the navigator's adapted one has."""
    speed_variance: Floats
    """Large where the input is unlike anything that the network was trained on."""
    yaw_rate: Floats
    stop_probability: Floats
    delta_v: Floats
    """Change of speed over the last second."""
    features: Floats
    """(n, FEATURES) the bottleneck layer."""


@dataclass
class Poses(Batch):
    """The filter's outputs for `base_link`. Six-vectors are x, y, z, then about x, y, z."""

    odom_position: Floats
    odom_orientation: Floats
    odom_covariance: Floats
    """(n, 6, 6)"""
    twist: Floats
    """(n, 6) in `base_link`."""
    twist_covariance: Floats
    map_position: Floats
    map_orientation: Floats
    map_covariance: Floats
    geodetic: Floats
    """(n, 3) the antenna's latitude and longitude in degrees and its altitude. NaN until
    georeferenced, and the altitude until one has been measured."""
    geodetic_covariance: Floats
    """(n, 3, 3) east, north, up."""
    imu: Floats
    """(n, 10) the sensor's orientation in the map, then its turn rate and specific force in its
    own axes, less their biases."""
    imu_variance: Floats
    """(n, 9) about the map's axes, then of the turn rate and of the specific force."""
    mode: Ints
    """An index into `MODES`."""


@dataclass(frozen=True)
class Message:
    """An input that comes one at a time."""

    stamp_ns: int
    arrival_ns: int


@dataclass(frozen=True)
class Fix(Message):
    """A NavSatFix, unchecked. Variances are east, north, up; zero or NaN means unknown."""

    latitude: float
    longitude: float
    altitude: float
    variance: tuple[float, float, float]
    status: int = 0


@dataclass(frozen=True)
class GnssVelocity(Message):
    """The receiver's velocity: east, north, up."""

    velocity: tuple[float, float, float]


@dataclass(frozen=True)
class WheelSpeed(Message):
    """Signed forward speed from the wheels."""

    speed: float


@dataclass(frozen=True)
class PoseFix(Message):
    """`base_link` in a fixed frame, from SLAM or other odometry, unchecked."""

    position: tuple[float, float, float]
    orientation: tuple[float, float, float, float]
    variance: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 0.0)
    """Of x, y, z and yaw. Zero or NaN means unknown."""


@dataclass(frozen=True)
class Heading(Message):
    """Yaw from east, as from two antennas, unchecked. A variance of zero or NaN means unknown."""

    yaw: float
    variance: float = 0.0


@dataclass(frozen=True)
class NetOutputs(Message):
    """One row of `Speeds`, as the aids take it."""

    speed: float
    speed_variance: float
    stop_probability: float
    features: Floats

    @classmethod
    def of(cls, speeds: Speeds, row: int) -> "NetOutputs":
        stamp, stop = speeds.stamp_ns.item(row), speeds.stop_probability.item(row)
        speed, variance = speeds.speed.item(row), speeds.speed_variance.item(row)
        return cls(stamp, stamp, speed, variance, stop, speeds.features[row].copy())


@dataclass(frozen=True)
class Mounting(Message):
    """What TF says of the sensors' poses in `base_link`. None where it says nothing."""

    imu_orientation: tuple[float, float, float, float] | None = None
    imu_position: tuple[float, float, float] | None = None
    antenna_position: tuple[float, float, float] | None = None
