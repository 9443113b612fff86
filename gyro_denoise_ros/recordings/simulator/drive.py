"""Runs a scenario: route, body, then each sensor."""

import math
from dataclasses import dataclass

import numpy as np
from pyproj import Geod
from transforms3d.euler import euler2quat

from gyro_denoise_ros.recordings.simulator.body import move_body
from gyro_denoise_ros.recordings.simulator.imu import read_imu
from gyro_denoise_ros.recordings.simulator.route import drive_route
from gyro_denoise_ros.recordings.simulator.scenario import Gnss, Scenario, Vector, Wheels
from gyro_denoise_ros.recordings.simulator.signals import wander
from gyro_denoise_ros.samples import (
    Batch,
    Fix,
    Floats,
    GnssVelocity,
    Ints,
    Message,
    Mounting,
    RawImu,
    WheelSpeed,
)

LEAST_PHYSICS_RATE = 200.0


@dataclass
class Truth(Batch):
    """What really happened to `base_link`, at each IMU stamp."""

    time: Floats
    """Seconds since the first sample."""
    position: Floats
    """(n, 3) east, north and up from the start, on a flat map centred there."""
    roll: Floats
    pitch: Floats
    yaw: Floats
    """From the map's east, not wrapped."""
    speed: Floats
    """Signed."""
    yaw_rate: Floats
    distance: Floats
    """Driven so far, in either direction."""
    latitude: Floats
    """Of the antenna, in degrees, as is `longitude`."""
    longitude: Floats
    gyro_bias: Floats
    """(n, 3) in the sensor's axes."""


@dataclass(frozen=True)
class Drive:
    """A simulated recording, with the aids in order of arrival."""

    imu: RawImu
    aids: list[Message]
    truth: Truth


def simulate(scenario: Scenario) -> Drive:
    """Each part has a random stream of its own, so changing a sensor leaves the route alone."""
    route_rng, road_rng, imu_rng, gnss_rng, wheel_rng = (
        np.random.default_rng([scenario.seed, part]) for part in range(5)
    )
    rate = scenario.imu.rate
    count = round((sum(leg.duration for leg in scenario.legs) or scenario.duration) * rate) + 1
    stride = math.ceil(LEAST_PHYSICS_RATE / rate)
    spacing = 1 / (rate * stride)
    time: Floats = np.arange(-stride, (count - 1) * stride + 1, dtype=np.float64) * spacing
    speed, yaw_rate = drive_route(scenario, time, route_rng)
    body = move_body(scenario, speed, yaw_rate, spacing, road_rng)
    wheel_speed = np.abs(speed) + np.abs(yaw_rate) * scenario.vehicle.wheelbase / 2
    gyro, accel, gyro_bias = read_imu(scenario, body, wheel_speed, stride, imu_rng)

    rows = np.arange(stride, len(time), stride)
    start = body.position[stride]
    stamps = _stamps(scenario, time[rows])
    offset = scenario.gnss.antenna if scenario.gnss else (0.0, 0.0, 0.0)
    antenna = body.point(offset) - start
    latitude, longitude, _ = _on_the_globe(scenario.origin, antenna[rows])
    roll, pitch, yaw = body.angles[rows].T.copy()
    truth = Truth(
        stamps,
        time[rows],
        body.position[rows] - start,
        roll,
        pitch,
        yaw,
        speed[rows],
        yaw_rate[rows],
        np.cumsum(np.abs(speed))[rows] * spacing,
        latitude,
        longitude,
        gyro_bias,
    )
    aids: list[Message] = []
    if scenario.tf:
        w, x, y, z = euler2quat(*scenario.imu.mounting).tolist()
        now = scenario.start_ns
        aids.append(Mounting(now, now, (x, y, z, w), scenario.imu.position, offset))
    if scenario.gnss:
        aids += _receive(scenario, scenario.gnss, time, antenna, gnss_rng)
    if scenario.wheels:
        aids += _count_wheels(scenario, scenario.wheels, truth, wheel_rng)
    aids.sort(key=lambda aid: aid.arrival_ns)
    unknown = np.zeros((2, count, 3))
    return Drive(RawImu(stamps.copy(), stamps.copy(), gyro, accel, *unknown), aids, truth)


def _stamps(scenario: Scenario, time: Floats) -> Ints:
    return scenario.start_ns + np.round(time * 1e9).astype(np.int64)


def _on_the_globe(origin: Vector, position: Floats) -> tuple[Floats, Floats, Floats]:
    """Latitude, longitude, and the angle to add to a yaw on the map to have it from true east."""
    east, north, _ = position.T
    azimuth = np.degrees(np.arctan2(east, north))
    longitude, latitude, back = Geod(ellps="WGS84").fwd(
        np.full_like(east, origin[1]), np.full_like(east, origin[0]), azimuth, np.hypot(east, north)
    )
    return latitude, longitude, np.radians(azimuth - back - 180)


def _receive(
    scenario: Scenario, gnss: Gnss, time: Floats, antenna: Floats, rng: np.random.Generator
) -> list[Message]:
    when = np.arange(0, time[-1], 1 / gnss.rate)
    sigma = gnss.sigma * np.array([1.0, 1.0, 2.0])
    error = 0.98 * np.column_stack([wander(rng, when, 20.0) for _ in range(3)])
    error += 0.2 * rng.standard_normal(error.shape)
    position = np.column_stack([np.interp(when, time, x) for x in antenna.T]) + sigma * error
    latitude, longitude, convergence = _on_the_globe(scenario.origin, position)
    east, north, up = (np.interp(when, time, np.gradient(x, time[1] - time[0])) for x in antenna.T)
    level = (east + 1j * north) * np.exp(1j * convergence)
    velocity = np.column_stack((level.real, level.imag, up))
    velocity += rng.normal(0, gnss.velocity_sigma or 0.0, velocity.shape)

    heard = np.ones(len(when), np.bool_)
    for start, duration in scenario.tunnels:
        heard &= (when < start) | (when >= start + duration)
    variance = (gnss.sigma**2, gnss.sigma**2, 4 * gnss.sigma**2)
    columns = (
        _stamps(scenario, when - gnss.clock_offset),
        _stamps(scenario, when + gnss.latency),
        np.column_stack((latitude, longitude, scenario.origin[2] + position[:, 2])),
        velocity,
    )
    aids: list[Message] = []
    for stamp, arrival, place, speeds in zip(*(c[heard].tolist() for c in columns), strict=True):
        aids.append(Fix(stamp, arrival, place[0], place[1], place[2], variance))
        if gnss.velocity_sigma is not None:
            aids.append(GnssVelocity(stamp, arrival, tuple(speeds)))
    return aids


def _count_wheels(
    scenario: Scenario, wheels: Wheels, truth: Truth, rng: np.random.Generator
) -> list[Message]:
    when = np.arange(0, truth.time[-1], 1 / wheels.rate)
    speed = np.interp(when, truth.time, truth.speed)
    speed = wheels.scale * speed + (speed != 0) * rng.normal(0, wheels.sigma, len(when))
    readings = zip(_stamps(scenario, when).tolist(), speed.tolist(), strict=True)
    return [WheelSpeed(stamp, stamp, value) for stamp, value in readings]
