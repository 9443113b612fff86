"""The speed aids: each must help, and none may mislead."""

from dataclasses import replace

import numpy as np
import pytest
from navigation.driving import BLOCK, drive_of, mapped, run, town, with_changed

from gyro_denoise_ros.navigation.aids.common.speed import Errors
from gyro_denoise_ros.recordings.simulator import ROBOT, ImuModel, Leg, Scenario, Wheels
from gyro_denoise_ros.samples import WheelSpeed

STRAIGHT = (Leg(6, 0), *BLOCK * 2, Leg(40, 12), Leg(40, 9), Leg(40, 13))
"""Nothing in its last two minutes shows the filter its speed."""
NOISY = ImuModel(gyro_noise=5e-4, accel_walk=1e-3)
ALONE = {"use_echo": False, "use_speednet": False}


@pytest.mark.parametrize(("rate", "limit"), [(50, 2.0), (100, 0.8), (400, 0.8)])
def test_the_echo_holds_the_speed_on_a_straight_road(rate, limit):
    drive = town(legs=STRAIGHT, imu=replace(NOISY, rate=rate), tunnels=((138, 999),))
    result = run(drive, use_speednet=False)
    assert result.navigator.status().trust["echo"] > 0
    assert result.speed_error(138) < min(limit, 0.6 * run(drive, **ALONE).speed_error(138))


def test_the_echo_earns_no_trust_from_noise():
    drive = town(roughness=0.0, vehicle=replace(Scenario().vehicle, wheel_runout=0.0, idle=0.0))
    assert run(drive).navigator.status().trust["echo"] <= 0.06


def test_a_steady_hum_does_not_pass_for_an_echo():
    """As from a lidar or a fan. It has one frequency at any speed."""
    legs = (Leg(6, 0), *BLOCK, Leg(72, 12), Leg(30, 10.5), Leg(30, 13))
    drive = town(legs=legs, imu=NOISY, tunnels=((138, 999),))
    hum = np.sin(2 * np.pi * 10.3 * drive.truth.time)[:, None] * (0.3, 0.2, 0.5)
    drive = replace(drive, imu=replace(drive.imu, accel=drive.imu.accel + hum))
    assert run(drive, use_speednet=False).speed_error(138) < 0.6


def test_speednet_owns_up_to_speeds_that_it_was_not_fitted_at():
    legs = (Leg(6, 0), *BLOCK * 2, Leg(30, 34), Leg(40, 34))
    drive = town(legs=legs, tunnels=((138, 999),))
    pipeline = run(replace(drive, imu=drive.imu[:17000])).pipeline
    speeds = pipeline.process(drive.imu[17000:]).speeds
    assert np.mean((speeds.speed - 34) ** 2 / speeds.speed_variance) < 4


def test_speednet_adapts_to_a_robot_and_its_variance_is_honest():
    drive = drive_of(Scenario(seed=4, duration=400, vehicle=ROBOT, tf=True, tunnels=((300, 999),)))
    pipeline = run(replace(drive, imu=drive.imu[:30000])).pipeline
    imu, raw = pipeline.sense(drive.imu[30000:])
    fitted = pipeline.navigator.process(imu, raw)[1]
    truth = drive.truth.speed[30000:][imu.closes_tick]
    assert np.abs(fitted.speed - truth).mean() < np.abs(raw.speed - abs(truth)).mean()
    assert 0.2 < np.mean((fitted.speed - truth) ** 2 / fitted.speed_variance) < 3


@pytest.mark.parametrize("scale", [0.93, 1.3, 3.6, -1.0])
def test_the_wheels_scale_is_learned(scale):
    drive = town(legs=STRAIGHT, imu=NOISY, wheels=Wheels(scale=scale), tunnels=((138, 999),))
    result = run(drive, **ALONE)
    assert result.speed_error(138) < 0.2
    assert result.navigator.status().trust["wheels"] > 0.9


@pytest.mark.parametrize(
    ("length", "change"), [(3, lambda speed: 1.5 * speed), (5, lambda _: 0.0), (40, lambda _: 0.0)]
)
def test_wheels_that_slip_or_stick_are_rejected(length, change):
    drive = with_changed(
        town(wheels=Wheels(), tunnels=((150, 99),)),
        WheelSpeed,
        mapped("speed", change),
        160,
        160 + length,
    )
    result = run(drive)
    assert result.counts["wheel_rejected"] > 9 * length
    assert result.speed_error(150) < 0.5
    assert result.navigator.status().trust["wheels"] > 0.9


def test_wheels_can_be_turned_off():
    with_them, without = run(town(wheels=Wheels()), use_wheels=False), run(town())
    assert (with_them.poses.map_position == without.poses.map_position).all()


def test_part_of_a_learned_speeds_error_is_taken_to_last_though_none_has_yet():
    errors = Errors()
    for mean in [0.1, -0.1] * 10:
        errors.learn(mean, 0.0)
    lasting, passing, _ = errors.variances()
    assert lasting + passing == pytest.approx(0.1**2)
    assert lasting > passing / 4
