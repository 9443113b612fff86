"""The state vector: the filter's own blocks, then those that the aids declare.

`attitude` takes the sensor's axes to the map's, and `mount` takes them to the vehicle's. Errors
are right-invariant: the true attitude is Exp(phi) attitude, and the true velocity is
Exp(phi) velocity + xi. The position error is taken on the fixes' clock, so that driving at a
steady speed says nothing about the clock offset.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate

CAPACITY = 56
"""The most states, and the most noises, that a layout may have."""
NOISIEST = 100.0
"""The largest factor on a noise's sigma."""
COLOURED = 2.0
"""The margin of a sensor whose error is partly that of its last reading."""


@dataclass(frozen=True, eq=False)
class Noise:
    """A variance whose factor is found from the innovations."""

    name: str
    least: float = 1.0
    """The smallest factor on its sigma."""
    margin: float = 1.0
    """The variance is kept this many times what the data show, if its errors are not white."""


@dataclass(frozen=True, eq=False)
class Block:
    """Some states, and what is known of them before any measurement."""

    name: str
    sigma: tuple[float, ...]
    noise: Noise | None = None
    """Scales its walk."""
    walk: float = 5e-4
    """Per root second, as a share of `sigma`: it wanders that far in some weeks."""
    memory: float = 0.0
    """Seconds in which a Gauss-Markov state forgets its value. Zero: it is a random walk."""
    change: float = 0.15
    """The share of `sigma` by which it may change between drives."""
    jumps: bool = False
    """It may change in a step, and is inflated when the innovations show that it has."""
    needs_position: bool = False
    """It stays at its prior until the filter is aligned, since the IMU alone would mislead it."""

    @property
    def saved(self) -> bool:
        """Whether it belongs to the vehicle, and so to the calibration."""
        return any(self.sigma) and not self.memory


IMU_NOISES = tuple(Noise(name, 0.3) for name in ("tilt", "yaw", "along", "across"))
"""The gyro's about the level axes and the vertical; the accelerometer's along and across."""
TILT_NOISE, YAW_NOISE, ALONG_NOISE, ACROSS_NOISE = IMU_NOISES
GYRO_WALK = Noise("gyro_bias")

BLOCKS = (
    Block("position", (0.0,) * 3),
    Block("velocity", (0.0,) * 3),
    Block("attitude", (0.0,) * 3),
    # Position and yaw. They are never corrected, and are here for odom's covariance.
    Block("odom", (0.0,) * 4),
    Block("gyro_bias", (0.02,) * 3, GYRO_WALK, change=1.0, jumps=True),
    Block("accel_bias", (0.25,) * 3, Noise("accel_bias"), walk=1.6e-3, change=0.3, jumps=True),
    # Each gyro's error per unit of yaw rate: its scale and misalignment.
    Block("yaw_response", (0.01,) * 3, needs_position=True),
    # Forward, then sideways.
    Block("accel_scale", (0.015,) * 2, needs_position=True),
    # Seconds to add to a fix's stamp.
    Block("fix_delay", (0.3,), Noise("fix_delay"), change=0.5, jumps=True),
    # Pitch and yaw.
    Block("mount_error", (0.15,) * 2, Noise("mount"), jumps=True),
    # The sensor's place from the middle of the non-steering axle, in the vehicle's axes.
    Block("lever", (1.0, 0.3, 0.5)),
    # The sensor's distance ahead of the point about which the body pitches.
    Block("pitch_lever", (1.0,)),
    # The angle between the body and its path, per m/s² of cornering and of speeding up.
    Block("slip_and_squat", (0.004,) * 2, needs_position=True),
    # From the sensor to the point that the fixes locate, in the vehicle's axes.
    Block("antenna", (0.5, 0.3, 0.0)),
    # How fast the bias about the vertical is changing as the gyro warms or cools, in sigmas.
    Block("warming", (1.0,), memory=3000.0),
)
(
    POSITION,
    VELOCITY,
    ATTITUDE,
    ODOM,
    GYRO_BIAS,
    ACCEL_BIAS,
    YAW_RESPONSE,
    ACCEL_SCALE,
    FIX_DELAY,
    MOUNT,
    LEVER,
    PITCH_LEVER,
    SLIP,
    ANTENNA,
    WARMING,
    _,
) = accumulate((len(block.sigma) for block in BLOCKS), initial=0)
ODOM_YAW = ODOM + 3
MOVING, DRIVING = GYRO_BIAS, MOUNT
"""The states below the first have dynamics, and those below the second enter them."""
FIXED = CAPACITY - 1
"""In place of a noise's index: a variance that is taken as it is."""


class Layout(dict[Block | Noise, int]):
    """Gives each block its first state, and each noise its index."""

    def __init__(self, blocks: Iterable[Block], noises: Iterable[Noise]) -> None:
        self.blocks = (*BLOCKS, *blocks)
        walks = (block.noise for block in self.blocks if block.noise)
        self.noises = tuple(dict.fromkeys((*IMU_NOISES, *walks, *noises)))
        *starts, self.size = accumulate((len(block.sigma) for block in self.blocks), initial=0)
        if max(self.size, len(self.noises) + 1) > CAPACITY:
            raise ValueError("the aids declare more states or noises than CAPACITY")
        owners = [block for block in self.blocks for _ in block.sigma]
        self.jumping = [i for i, block in enumerate(owners) if block.jumps]
        self.walking = [i for i, block in enumerate(owners) if block.noise and not block.memory]
        self.prior = {start: block.sigma for start, block in zip(starts, self.blocks, strict=True)}
        """Each block's sigmas, by its first state."""
        super().__init__(zip(self.blocks, starts, strict=True))
        self.update({noise: index for index, noise in enumerate(self.noises)})

    def __deepcopy__(self, _: object) -> "Layout":
        return self

    def states(self, block: Block) -> slice:
        return slice(self[block], self[block] + len(block.sigma))
