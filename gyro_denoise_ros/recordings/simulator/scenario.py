"""What to simulate. `base_link` is the middle of the rear axle; units are SI and radians."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

Vector = tuple[float, float, float]


@dataclass(frozen=True)
class Leg:
    """Ease into this signed speed and turn rate, then hold them. The first leg starts at them."""

    duration: float
    speed: float
    yaw_rate: float = 0.0


@dataclass(frozen=True)
class Vehicle:
    """How a vehicle is driven and how it shakes."""

    top_speed: float = 17.0
    acceleration: float = 1.5
    cornering: float = 2.5
    """The most sideways acceleration on a random route."""
    weave: float = 0.05
    """The share of `cornering` that the driver uses in holding a line."""
    turning_radius: float = 6.0
    """Zero: it can turn on the spot."""
    wheelbase: float = 2.7
    wheel_radius: float = 0.32
    suspension: float = 1.4
    """The body's natural frequency in Hz."""
    damping: float = 0.3
    lean: float = 0.005
    """Roll, and half as much pitch, per m/s² of cornering and braking."""
    side_slip: float = 0.002
    """Slip angle at the rear axle per m/s² of cornering."""
    wheel_runout: float = 2e-4
    """How far from round the wheels are."""
    rattle: float = 0.08
    """Broadband shaking in m/s² at a wheel speed of 1 m/s; it grows as the root of that."""
    idle: float = 0.06
    """The engine's vibration in m/s², which goes on at a stop."""
    idle_frequency: float = 27.0
    slowest_cruise: float = 0.45
    """The lowest cruising speed on a random route, as a share of `top_speed`."""
    reversing: float = 0.0
    """The chance that a random route goes on backward after a stop, besides short manoeuvres."""
    skid: float = 0.0
    """How far ahead of `base_link` it pivots, so that `base_link` slides outward in a turn."""
    wheel_slip: float = 0.0
    """The share by which the wheels over-read, per rad/s of turn."""
    banks: bool = False
    """It leans into turns, as a two-wheeler must."""
    surge: float = 0.25
    """Seconds of `acceleration` by which the speed wanders on a random route."""


CAR = Vehicle()
MOTORWAY_CAR = Vehicle(top_speed=38.0)
ROBOT = Vehicle(
    top_speed=1.5,
    acceleration=0.7,
    cornering=0.6,
    turning_radius=0.0,
    wheelbase=0.5,
    wheel_radius=0.15,
    suspension=8.0,
    lean=0.001,
    side_slip=0.0,
    rattle=0.25,
    idle=0.0,
)
SKID_STEER = replace(ROBOT, side_slip=0.1, skid=0.15, wheel_slip=0.3, reversing=0.3, rattle=0.4)
SLOW_ROBOT = replace(
    ROBOT, top_speed=0.5, slowest_cruise=0.25, acceleration=0.3, cornering=0.1, rattle=0.1
)
TWO_WHEELER = Vehicle(
    top_speed=7.0,
    acceleration=0.8,
    cornering=1.8,
    weave=0.2,
    turning_radius=2.5,
    wheelbase=1.1,
    wheel_radius=0.34,
    suspension=5.0,
    lean=0.0,
    side_slip=0.0,
    rattle=0.3,
    idle=0.0,
    banks=True,
)


@dataclass(frozen=True)
class ImuModel:
    """The IMU. Biases and scale errors are drawn for each axis with these standard deviations."""

    rate: float = 100.0
    mounting: Vector = (0.0, 0.0, 0.0)
    """Roll, pitch and yaw of the sensor in `base_link`."""
    position: Vector = (0.0, 0.0, 0.0)
    gyro_noise: float = 2e-4
    """Per root hertz, as is `accel_noise`."""
    gyro_bias: float = 3e-3
    gyro_walk: float = 5e-6
    """Per root second, as is `accel_walk`."""
    gyro_scale: float = 3e-3
    accel_noise: float = 2e-3
    accel_bias: float = 0.06
    accel_walk: float = 1e-4
    accel_scale: float = 3e-3
    aliased: bool = False
    """A sample is the value at its stamp, with no anti-alias filter, not the period's mean."""


PERFECT_IMU = ImuModel(
    gyro_noise=0.0,
    gyro_bias=0.0,
    gyro_walk=0.0,
    gyro_scale=0.0,
    accel_noise=0.0,
    accel_bias=0.0,
    accel_walk=0.0,
    accel_scale=0.0,
)


@dataclass(frozen=True)
class Gnss:
    """The receiver. Its error wanders over about half a minute."""

    rate: float = 5.0
    sigma: float = 0.5
    """East and north; twice this upward."""
    velocity_sigma: float | None = None
    """None: it reports no velocity."""
    clock_offset: float = 0.0
    """Seconds to add to its stamps to put them on the IMU's clock."""
    latency: float = 0.0
    antenna: Vector = (0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Wheels:
    """The wheel speed sensor."""

    rate: float = 20.0
    scale: float = 1.02
    sigma: float = 0.02


@dataclass(frozen=True)
class PoseSource:
    """SLAM or motion capture: `base_link` in a fixed, level frame of its own, with white noise."""

    rate: float = 10.0
    sigma: float = 0.03
    yaw_sigma: float = 0.01
    latency: float = 0.0
    frame_position: Vector = (0.0, 0.0, 0.0)
    """The start of the drive, in that frame."""
    frame_yaw: float = 0.0
    """Added to a yaw from east, to have it in that frame."""


@dataclass(frozen=True)
class HeadingSource:
    """Two antennas or a compass, with white noise."""

    rate: float = 5.0
    sigma: float = 0.01
    latency: float = 0.0
    offset: float = 0.0
    """Added to the true yaw."""


@dataclass(frozen=True)
class Scenario:
    """One drive. The same scenario always gives the same samples."""

    seed: int = 0
    duration: float = 300.0
    """Of the random route, which starts at rest."""
    legs: Sequence[Leg] = ()
    """A scripted route, in place of the random one."""
    vehicle: Vehicle = CAR
    imu: ImuModel = ImuModel()
    gnss: Gnss | None = Gnss()
    wheels: Wheels | None = None
    poses: PoseSource | None = None
    headings: HeadingSource | None = None
    tf: bool = False
    """Send a `Mounting` aid with the sensors' true poses."""
    tunnels: Sequence[tuple[float, float]] = ()
    """Start and duration of each stretch without GNSS, poses or headings."""
    slope: float = 0.025
    """Root mean square gradient of the road."""
    roughness: float = 1.0
    """1 is a fair paved road, 0 is glass."""
    origin: Vector = (48.0, 11.0, 500.0)
    """Latitude and longitude in degrees, and altitude, of the start."""
    heading: float = 0.5
    """Yaw from east at the start."""
    start_ns: int = 1_700_000_000_000_000_000
