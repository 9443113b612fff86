"""How the vehicle's body moves along a route: over hills, and over bumps on two axles."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gyro_denoise_ros.recordings.simulator.scenario import Scenario, Vector, Vehicle
from gyro_denoise_ros.recordings.simulator.signals import filtered, integral, wander
from gyro_denoise_ros.samples import GRAVITY, Floats

ROAD_WALK = 2e-3
"""Metres of height per root metre: between classes A and B of ISO 8608."""
WHEEL_HOP = 9.0
"""The wheels' natural frequency over the body's."""


@dataclass(frozen=True)
class Body:
    """The pose of `base_link` at evenly spaced times."""

    spacing: float
    position: Floats
    angles: Floats
    """(n, 3) roll, pitch and yaw."""
    mat_wb: Floats
    """(n, 3, 3) body to world axes."""

    def point(self, offset: Vector) -> Floats:
        """The track of a point fixed to the body."""
        return self.position + self.mat_wb @ np.array(offset)


def move_body(
    scenario: Scenario, speed: Floats, yaw_rate: Floats, spacing: float, rng: np.random.Generator
) -> Body:
    """Drive the rear axle along the road, and let the body ride on both axles."""
    vehicle = scenario.vehicle
    distance = integral(speed, spacing)
    yaw = scenario.heading + integral(yaw_rate, spacing)
    climb = scenario.slope * wander(rng, distance, 30 * vehicle.wheelbase)
    camber = 0.4 * scenario.slope * wander(rng, distance, 8 * vehicle.wheelbase)
    course = yaw - vehicle.side_slip * speed * yaw_rate
    direction = (np.cos(climb) * np.cos(course), np.cos(climb) * np.sin(course), np.sin(climb))
    position = integral(np.column_stack(direction) * speed[:, None], spacing)
    position[:, 0] -= vehicle.skid * np.cos(yaw)
    position[:, 1] -= vehicle.skid * np.sin(yaw)

    rear, front = _axles(scenario, distance, spacing, rng)
    twist = sum(_axles(scenario, distance, spacing, rng)) / (1.5 * vehicle.wheelbase)
    position[:, 2] += rear - rear[0]
    if vehicle.banks:
        roll = -np.arctan(speed * yaw_rate / GRAVITY)
    else:
        roll = camber + twist + vehicle.lean * speed * yaw_rate
    pitch = (rear - front) / vehicle.wheelbase - climb
    pitch -= 0.5 * vehicle.lean * np.gradient(speed, spacing)
    return Body(spacing, position, np.column_stack((roll, pitch, yaw)), _matrices(roll, pitch, yaw))


def _axles(
    scenario: Scenario, distance: Floats, spacing: float, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """The body's height over the rear and the front axle, which meets each bump first."""
    vehicle = scenario.vehicle
    pitch = vehicle.wheel_radius / 6
    along = np.arange(distance.min() - pitch, distance.max() + vehicle.wheelbase + pitch, pitch)

    def road_spectrum(cycles: Floats) -> NDArray[np.complex128]:
        tyre = np.exp(-((cycles * vehicle.wheel_radius) ** 2))
        s, corner = 2j * np.pi * cycles, 0.3 / vehicle.wheelbase
        return tyre * s / (s + corner) ** 2

    surface = np.exp(0.4 * wander(rng, along, 25 * vehicle.wheelbase))
    slopes = ROAD_WALK / np.sqrt(pitch) * surface * rng.standard_normal(len(along))
    slopes[0] = 0.0
    road = filtered(slopes, pitch, road_spectrum)
    heights = []
    for ahead in (0.0, vehicle.wheelbase):
        wheel = along / vehicle.wheel_radius + rng.uniform(0, 2 * np.pi)
        runout = vehicle.wheel_runout * (np.sin(wheel) + 0.4 * np.sin(2 * wheel))
        felt = scenario.roughness * np.interp(distance + ahead, along, road + runout)
        heights.append(filtered(felt, spacing, lambda hertz: _suspension(vehicle, hertz)))
    return heights[0], heights[1]


def _suspension(vehicle: Vehicle, hertz: Floats) -> NDArray[np.complex128]:
    """How much of the road's height reaches the body."""
    s = 1j * hertz / vehicle.suspension
    hop = s / WHEEL_HOP
    spring = 1 + 2 * vehicle.damping * s
    return spring / (spring + s**2) / (1 + 0.7 * hop + hop**2)


def _matrices(roll: Floats, pitch: Floats, yaw: Floats) -> Floats:
    (sr, sp, sy), (cr, cp, cy) = np.sin((roll, pitch, yaw)), np.cos((roll, pitch, yaw))
    rows = (
        (cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr),
        (sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr),
        (-sp, cp * sr, cp * cr),
    )
    return np.moveaxis(np.array(rows), 2, 0)
