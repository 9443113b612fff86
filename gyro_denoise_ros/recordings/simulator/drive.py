"""Runs a scenario: route, body, then each sensor."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from pyproj import Geod
from transforms3d.euler import euler2mat, euler2quat

from gyro_denoise_ros.recordings.simulator.body import move_body
from gyro_denoise_ros.recordings.simulator.imu import read_imu
from gyro_denoise_ros.recordings.simulator.route import drive_route
from gyro_denoise_ros.recordings.simulator.scenario import (
    Gnss,
    HeadingSource,
    PoseSource,
    Scenario,
    Vector,
    Wheels,
)
from gyro_denoise_ros.recordings.simulator.signals import wander
from gyro_denoise_ros.samples import (
    Batch,
    Fix,
    Floats,
    GnssVelocity,
    Heading,
    Ints,
    Message,
    Mounting,
    PoseFix,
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
    route_rng, road_rng, imu_rng, gnss_rng, wheel_rng, pose_rng, heading_rng = (
        np.random.default_rng([scenario.seed, part]) for part in range(7)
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
        now, orientation = scenario.start_ns, _quaternion(*scenario.imu.mounting)
        aids.append(Mounting(now, now, orientation, scenario.imu.position, offset))
    if scenario.gnss:
        aids += _receive(scenario, scenario.gnss, time, antenna, gnss_rng)
    if scenario.wheels:
        aids += _count_wheels(scenario, scenario.wheels, truth, wheel_rng)
    if scenario.poses:
        aids += _locate(scenario, scenario.poses, truth, pose_rng)
    if scenario.headings:
        aids += _read_headings(scenario, scenario.headings, truth, heading_rng)
    aids.sort(key=lambda aid: aid.arrival_ns)
    unknown = np.zeros((2, count, 3))
    return Drive(RawImu(stamps.copy(), stamps.copy(), gyro, accel, *unknown), aids, truth)


def _stamps(scenario: Scenario, time: Floats) -> Ints:
    return scenario.start_ns + np.round(time * 1e9).astype(np.int64)


def _quaternion(roll: float, pitch: float, yaw: float) -> tuple[float, float, float, float]:
    w, x, y, z = euler2quat(roll, pitch, yaw).tolist()
    return x, y, z, w


def _deliver(
    scenario: Scenario, when: Floats, latency: float, *columns: Floats | Ints
) -> Iterator[tuple[Any, ...]]:
    """The arrival time and the row of each reading that was made outside the tunnels."""
    heard = np.ones(len(when), np.bool_)
    for start, duration in scenario.tunnels:
        heard &= (when < start) | (when >= start + duration)
    arrivals = _stamps(scenario, when + latency)
    return zip(*(column[heard].tolist() for column in (arrivals, *columns)), strict=True)


def _interpolate(when: Floats, time: Floats, columns: Floats) -> Floats:
    return np.column_stack([np.interp(when, time, column) for column in columns.T])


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
    position = _interpolate(when, time, antenna) + sigma * error
    latitude, longitude, convergence = _on_the_globe(scenario.origin, position)
    east, north, up = (np.interp(when, time, np.gradient(x, time[1] - time[0])) for x in antenna.T)
    level = (east + 1j * north) * np.exp(1j * convergence)
    velocity = np.column_stack((level.real, level.imag, up))
    velocity += rng.normal(0, gnss.velocity_sigma or 0.0, velocity.shape)

    variance = (gnss.sigma**2, gnss.sigma**2, 4 * gnss.sigma**2)
    places = np.column_stack((latitude, longitude, scenario.origin[2] + position[:, 2]))
    stamps = _stamps(scenario, when - gnss.clock_offset)
    aids: list[Message] = []
    for arrival, stamp, place, speeds in _deliver(
        scenario, when, gnss.latency, stamps, places, velocity
    ):
        aids.append(Fix(stamp, arrival, place[0], place[1], place[2], variance))
        if gnss.velocity_sigma is not None:
            aids.append(GnssVelocity(stamp, arrival, tuple(speeds)))
    return aids


def _count_wheels(
    scenario: Scenario, wheels: Wheels, truth: Truth, rng: np.random.Generator
) -> list[Message]:
    when = np.arange(0, truth.time[-1], 1 / wheels.rate)
    speed = np.interp(when, truth.time, truth.speed)
    speed *= 1 + scenario.vehicle.wheel_slip * np.abs(np.interp(when, truth.time, truth.yaw_rate))
    speed = wheels.scale * speed + (speed != 0) * rng.normal(0, wheels.sigma, len(when))
    readings = zip(_stamps(scenario, when).tolist(), speed.tolist(), strict=True)
    return [WheelSpeed(stamp, stamp, value) for stamp, value in readings]


def _locate(
    scenario: Scenario, source: PoseSource, truth: Truth, rng: np.random.Generator
) -> list[Message]:
    when = np.arange(0, truth.time[-1], 1 / source.rate)
    position = _interpolate(when, truth.time, truth.position) @ euler2mat(0, 0, source.frame_yaw).T
    position += rng.normal(source.frame_position, source.sigma, position.shape)
    angles = _interpolate(when, truth.time, np.column_stack((truth.roll, truth.pitch, truth.yaw)))
    angles[:, 2] += rng.normal(source.frame_yaw, source.yaw_sigma, len(when))
    variance = (source.sigma**2, source.sigma**2, source.sigma**2, source.yaw_sigma**2)
    rows = _deliver(scenario, when, source.latency, _stamps(scenario, when), position, angles)
    return [
        PoseFix(stamp, arrival, tuple(place), _quaternion(*attitude), variance)
        for arrival, stamp, place, attitude in rows
    ]


def _read_headings(
    scenario: Scenario, source: HeadingSource, truth: Truth, rng: np.random.Generator
) -> list[Message]:
    when = np.arange(0, truth.time[-1], 1 / source.rate)
    convergence = _on_the_globe(scenario.origin, _interpolate(when, truth.time, truth.position))[2]
    yaw = np.interp(when, truth.time, truth.yaw) + convergence
    yaw = np.angle(np.exp(1j * (yaw + rng.normal(source.offset, source.sigma, len(when)))))
    rows = _deliver(scenario, when, source.latency, _stamps(scenario, when), yaw)
    return [Heading(stamp, arrival, value, source.sigma**2) for arrival, stamp, value in rows]
