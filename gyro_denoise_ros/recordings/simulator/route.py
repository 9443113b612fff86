"""What the driver does: speed and turn rate against time."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from gyro_denoise_ros.recordings.simulator.scenario import Leg, Scenario, Vehicle
from gyro_denoise_ros.recordings.simulator.signals import wander
from gyro_denoise_ros.samples import Floats

STEERING_TIME = 1.5
TOWN_SPEED = 20.0


def drive_route(
    scenario: Scenario, time: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Signed speed and yaw rate at each time. On a random route the driver is never steady."""
    vehicle = scenario.vehicle
    if scenario.legs:
        return _follow(scenario.legs, time, vehicle)
    legs, total = [], 0.0
    for leg in _random_legs(vehicle, rng):
        legs.append(leg)
        total += leg.duration
        if total > time[-1]:
            break
    speed, yaw_rate = _follow(legs, time, vehicle)
    unsteady = np.tanh(speed / (4 * vehicle.acceleration)) * vehicle.acceleration
    speed += vehicle.surge * unsteady * wander(rng, time, 3.0)
    weave = vehicle.weave * vehicle.cornering * speed / (speed**2 + 4 * vehicle.cornering**2)
    return speed, yaw_rate + weave * wander(rng, time, min(1.2, 0.4 + vehicle.wheelbase / 2))


def _follow(legs: Sequence[Leg], time: Floats, vehicle: Vehicle) -> tuple[Floats, Floats]:
    duration, speed, yaw_rate = np.array([(x.duration, x.speed, x.yaw_rate) for x in legs]).T
    start = np.cumsum(duration) - duration
    leg = np.maximum(np.searchsorted(start, time, side="right") - 1, 0)
    previous = np.maximum(leg - 1, 0)

    def ease(target: Floats, wanted: Floats | float) -> Floats:
        done = np.clip((time - start[leg]) / np.minimum(wanted, duration)[leg], 0, 1)
        return target[leg] - (target[leg] - target[previous]) * (1 - done**2 * (3 - 2 * done))

    change = np.abs(np.diff(speed, prepend=speed[0]))
    return ease(speed, _ramp_time(change, vehicle)), ease(yaw_rate, STEERING_TIME)


def _ramp_time(change: Floats, vehicle: Vehicle) -> Floats:
    return 0.5 + 1.2 * change / vehicle.acceleration


def _random_legs(vehicle: Vehicle, rng: np.random.Generator) -> Iterator[Leg]:
    """Cruising, with a junction, a stop or some manoeuvring between one stretch and the next."""
    speed, direction = 0.0, 1
    walking = min(1.5, 0.4 * vehicle.top_speed)

    def reach(target: float, hold: float = 0.0) -> Leg:
        nonlocal speed
        ramp = float(_ramp_time(np.array(abs(target - speed)), vehicle))
        speed = target
        return Leg(ramp + hold, target)

    def turn(angle: float, effort: float) -> Leg:
        radius = max(vehicle.turning_radius, vehicle.wheelbase, speed**2 / vehicle.cornering)
        rate = effort * (abs(speed) / radius if speed else 0.8)
        duration = min(max(angle / rate, STEERING_TIME), 15.0)
        return Leg(duration, speed, rate * rng.choice((-1, 1)))

    yield Leg(rng.uniform(6, 12), 0.0)
    while True:
        if vehicle.reversing and speed == 0:
            direction = -1 if rng.random() < vehicle.reversing else 1
        cruise = rng.uniform(vehicle.slowest_cruise, 1.0) * vehicle.top_speed
        for _ in range(rng.integers(1, 3) + 3 * (cruise > TOWN_SPEED)):
            yield reach(direction * cruise * rng.uniform(0.85, 1.0), rng.uniform(1, 8))
            yield turn(rng.uniform(0.1, 0.7), rng.uniform(0.1, 0.6))
        event = rng.random()
        if event < 0.55:
            yield reach(direction * min(cruise, rng.uniform(3, 8)))
            yield turn(math.pi / 2 * rng.uniform(0.7, 1.2), rng.uniform(0.6, 1.0))
            continue
        yield reach(0.0, rng.uniform(3, 20))
        if event > 0.8 and vehicle.turning_radius == 0:
            yield turn(rng.uniform(0.5, 3.0), rng.uniform(0.3, 1.0))
            yield reach(0.0, 2.0)
        elif event > 0.75:
            backward = event > 0.88 or vehicle.turning_radius == 0
            yield reach(walking * rng.uniform(0.3, 1.0) * (-1 if backward else 1), 3.0)
            yield turn(rng.uniform(0.2, 1.0), rng.uniform(0.3, 1.0))
            yield reach(speed, 1.0)
            yield reach(0.0, rng.uniform(1, 5))
