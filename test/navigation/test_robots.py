"""Slow, smooth and skid-steered vehicles, and wheels with no fixes."""

from dataclasses import replace

import numpy as np
import pytest
from navigation.driving import drive_of, run, seconds, with_changed, with_imu
from transforms3d.euler import euler2mat

from gyro_denoise_ros.recordings.simulator import (
    ROBOT,
    SKID_STEER,
    SLOW_ROBOT,
    Gnss,
    ImuModel,
    Leg,
    Scenario,
    Wheels,
)
from gyro_denoise_ros.samples import Fix, WheelSpeed

CHEAP = ImuModel(rate=20, aliased=True, gyro_noise=1e-3)
RTK = Gnss(sigma=0.02)


def robot(**changes):
    return drive_of(replace(Scenario(seed=3, vehicle=ROBOT, gnss=RTK, tf=True), **changes))


def test_the_speed_cannot_run_away_on_a_slow_robot_with_a_cheap_imu():
    legs = (Leg(5, 0), *(Leg(40, 0.2), Leg(10, 0.18, 0.1)) * 3, Leg(150, 0.2))
    drive = robot(
        legs=legs, vehicle=replace(SLOW_ROBOT, rattle=0.5), imu=CHEAP, tunnels=((155, 999),)
    )
    assert run(drive, use_speednet=False).drift(155, 300) < 15


def test_speednet_cuts_the_drift_of_a_robot_whose_speed_varies():
    drive = robot(
        duration=520, imu=CHEAP, vehicle=replace(ROBOT, rattle=0.6), tunnels=((400, 999),)
    )
    errors = [run(drive, use_speednet=on).mean_speed_error(400) for on in (True, False)]
    assert errors[0] < 0.85 * errors[1]


def test_speednet_knows_forward_from_reverse():
    drive = robot(duration=420, vehicle=SKID_STEER, tunnels=((300, 999),))
    pipeline = run(replace(drive, imu=drive.imu[:30000])).pipeline
    output = pipeline.process(drive.imu[30000:])
    truth = drive.truth.speed[30000:][output.denoised.closes_tick]
    fast = np.abs(truth) > 0.4
    assert (truth[fast] < 0).any()
    assert np.mean(np.sign(output.speeds.speed[fast]) == np.sign(truth[fast])) > 0.95


def test_the_wide_variance_of_unfamiliar_input_survives_adaptation():
    drive = robot(duration=420, vehicle=SKID_STEER, tunnels=((300, 999),))
    pipeline = run(replace(drive, imu=drive.imu[:29000])).pipeline
    imu, raw = pipeline.sense(drive.imu[29000:29500])
    strange = replace(raw, speed_variance=raw.speed_variance * 100)
    usual, wide = (pipeline.navigator.fork().process(imu, rows)[1] for rows in (raw, strange))
    assert np.median(wide.speed_variance / usual.speed_variance) > 25


@pytest.mark.parametrize("speed", [1.0, 0.26, 0.12])
def test_a_simulators_smooth_robot_with_exact_fixes(speed):
    lap = Leg(4, 0), Leg(10, speed), Leg(5, speed, 0.3), Leg(11, speed)
    smooth = replace(ROBOT, rattle=0.0, weave=0.0, wheel_runout=0.0)
    drive = robot(
        legs=lap * 8,
        vehicle=smooth,
        roughness=0.0,
        slope=0.0,
        gnss=Gnss(sigma=0.0),
        tunnels=((180, 99),),
    )
    result = run(with_changed(drive, Fix, lambda fix: replace(fix, variance=(0.0,) * 3)))
    assert result.error(90, 180) < 0.3
    assert result.error(239) < 1 + 0.05 * 52 * speed
    cruising = result.between(90) & (result.truth.speed > 0.9 * speed)
    assert np.mean(result.poses.twist[cruising, 0] == 0) < 0.05


def test_with_wheels_alone_their_scale_stays_and_odom_stays_level_and_map_stays_on_odom():
    imu = ImuModel(accel_bias=0.25, accel_scale=0.03)
    result = run(robot(gnss=None, wheels=Wheels(scale=1.0), slope=0.0, imu=imu))
    poses = result.poses
    driven = np.linalg.norm(np.diff(poses.odom_position[:, :2], axis=0), axis=1).sum()
    assert driven == pytest.approx(result.truth.distance[-1], rel=0.01)
    assert np.abs(poses.odom_position[:, 2]).max() < 0.7
    assert (poses.map_position == poses.odom_position).all()


def test_when_the_wheels_fall_silent_the_speed_that_they_taught_carries_on():
    drive = robot(duration=420, gnss=None, wheels=Wheels(scale=1.0), imu=CHEAP)
    aids = [a for a in drive.aids if not isinstance(a, WheelSpeed) or seconds(drive, a) < 300]
    taught, untaught = run(replace(drive, aids=aids)), run(drive, use_wheels=False)
    assert taught.mean_speed_error(300) < min(0.15, 0.7 * untaught.mean_speed_error(300))


@pytest.mark.parametrize("kind", ["turntable", "rocked"])
def test_a_parked_car_that_is_turned_or_rocked_stays_put(kind):
    drive = drive_of(Scenario(legs=(Leg(80, 0),), gnss=None, tf=True, slope=0.0))
    time, gyro, accel = drive.truth.time, drive.imu.gyro.copy(), drive.imu.accel.copy()
    during = np.clip(time - 15, 0, 1) * np.clip(70 - time, 0, 1)
    if kind == "turntable":
        gyro[:, 2] += 0.15 * during
    else:
        roll = 0.015 * np.sin(2 * np.pi * 1.2 * time) * during
        gyro[:, 0] += np.gradient(roll, time)
        accel = np.array([each @ euler2mat(r, 0, 0) for each, r in zip(accel, roll, strict=True)])
        accel[:, 1] -= 0.5 * np.gradient(np.gradient(roll, time), time)
    result = run(with_imu(drive, gyro=gyro, accel=accel))
    assert np.ptp(result.poses.odom_position, axis=0).max() < 0.5


def test_with_wheels_alone_a_sensor_that_is_pitched_does_not_make_it_climb():
    imu = ImuModel(mounting=(0.0, 0.1, 0.0), accel_bias=0.2)
    scenario = Scenario(
        seed=1,
        legs=(Leg(3, 0), Leg(100, 1.0)),
        vehicle=ROBOT,
        imu=imu,
        gnss=None,
        wheels=Wheels(),
        slope=0.0,
    )
    assert np.ptp(run(drive_of(scenario)).poses.odom_position[:, 2]) < 0.5
