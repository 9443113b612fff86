"""Process noise: a first guess from the IMU's vibration, and factors found from the data."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gyro_denoise_ros.navigation.filter.geometry import Vector
from gyro_denoise_ros.navigation.filter.layout import (
    ATTITUDE,
    NOISIEST,
    POSITION,
    VELOCITY,
    Block,
    Noise,
)
from gyro_denoise_ros.navigation.filter.steps import Inflation
from gyro_denoise_ros.navigation.filter.view import View
from gyro_denoise_ros.samples import Floats
from gyro_denoise_ros.settings import Settings


@dataclass(frozen=True)
class Tuning:
    gyro_density: float = 3e-4
    """rad/s/√Hz: a consumer gyro on a moving vehicle, until the data say otherwise."""
    accel_density: float = 0.02
    """m/s²/√Hz, likewise."""
    gyro_aliased: float = 0.15
    """The share of the gyro's vibration that behaves as white noise, on a fast sensor."""
    accel_aliased: float = 0.08
    fast: float = 70.0
    """Hz. Below this the shares grow, as more of the vibration lies beyond the Nyquist limit."""
    unsure: float = 1.5
    """m/s: a sigma of the speed at which products of errors begin to matter."""
    false_turn: float = 10.0
    """Seconds for which an error in the gyro's bias passes for a turn."""
    warming: float = 1e-6
    """rad/s²: the sigma of a steady change in the gyro's bias."""
    pace: float = 0.5
    """The share of the way that a factor moves toward what one smoothed stretch shows."""
    inertia: float = 2.0
    """Degrees of freedom that a stretch must have on a noise, to move it at half that pace."""
    steepest: float = 10.0
    """The most that one stretch may multiply a factor by."""
    walk_weight: float = 0.35
    """On the evidence that a state walks faster, since any other fault looks a little like it."""
    jump: float = 25.0
    """The squared sigmas of evidence at which a state is taken to have jumped."""
    growth: float = 12.0
    """The most that one stretch may then multiply its sigma by."""


TUNING = Tuning()


class ProcessNoise:
    """The variances that the IMU gathers in a tick, before their factors."""

    def __init__(self, settings: Settings) -> None:
        self._gyro = max(settings.gyro_noise_density, TUNING.gyro_density) ** 2
        self._accel = max(settings.accel_noise_density, TUNING.accel_density) ** 2
        self._walks = {
            "gyro_bias": settings.gyro_random_walk,
            "accel_bias": settings.accel_random_walk,
        }

    def least_walk(self, block: Block) -> float:
        """What the user measured at rest. Driving is never quieter."""
        return self._walks.get(block.name, 0.0)

    def variances(self, view: View) -> tuple[Vector, Vector]:
        """Of angle and of velocity, about the vehicle's axes."""
        tick, tuning = view.tick, TUNING
        time = tick.duration
        gyro = time * self._gyro
        accel = across = time * self._accel
        if view.speed_variance > tuning.unsure**2:
            # A push across the path shows the speed, by the turn rate. That may be mere bias.
            across += view.speed_variance * view.bias_sigma() ** 2 * tuning.false_turn * time
        slowness = max(tuning.fast * (time - tick.gap) / len(tick.samples), 1.0)
        turn, push = (
            (slowness * tuning.gyro_aliased) ** 2 * time,
            slowness * tuning.accel_aliased**2 * time,
        )
        (p, q, r), (x, y, z) = tick.gyro_shake, tick.accel_shake
        angles = gyro + turn * p, gyro + turn * q, gyro + turn * r
        return angles, (accel + push * x, across + push * y, across + slowness * push * z)

    def knows_speed(self, view: View) -> bool:
        return view.speed_variance < max(view.speed**2 / 4, TUNING.unsure**2)

    def unseen(self, gap: float) -> list[Inflation]:
        """What a vehicle can do in this many seconds without samples."""
        tilt, yaw, speed = 0.02 * gap, 0.035 * gap**1.5, 0.4 * gap**1.5
        return [
            Inflation(ATTITUDE, (tilt, tilt, yaw)),
            Inflation(VELOCITY, (speed, 2 * speed, 2 * speed)),
            Inflation(POSITION, (gap * speed / 2,) * 2),
        ]


def adapted_factors(
    noises: Sequence[Noise], factors: Floats, energy: Floats, taught: float
) -> Floats:
    """A step toward the most likely factors, from each noise's found and expected energy."""
    least, margin = np.array([(n.least**2, n.margin) for n in noises]).T
    found, expected = energy[:, : len(noises)]
    pace = TUNING.pace * taught
    step = 1 + pace * (margin * found - expected) / (np.abs(expected) + TUNING.inertia)
    return np.clip(factors[: len(noises)] * np.fmin(step, TUNING.steepest), least, NOISIEST**2)


def likeliest_jump(states: list[int], r: Floats, n: Floats, covariance: Floats) -> Inflation | None:
    """The generalised likelihood ratio test for a step in one state, at the start of a stretch."""
    information = n.diagonal()[states] + 1e-9
    squares = r[states] ** 2 / information
    best = int(squares.argmax())
    if squares[best] < TUNING.jump:
        return None
    size = abs(r[states[best]]) / information[best]
    return Inflation(
        states[best],
        (min(size, TUNING.growth * math.sqrt(covariance[states[best], states[best]])),),
    )
