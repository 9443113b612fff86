from dataclasses import replace

import numpy as np
import pytest
from pyproj import Geod
from transforms3d.axangles import axangle2mat
from transforms3d.euler import euler2mat, quat2euler

from gyro_denoise_ros.recordings.simulator import (
    CAR,
    MOTORWAY_CAR,
    PERFECT_IMU,
    ROBOT,
    SKID_STEER,
    SLOW_ROBOT,
    TWO_WHEELER,
    Gnss,
    HeadingSource,
    Leg,
    PoseSource,
    Scenario,
    Wheels,
    simulate,
)
from gyro_denoise_ros.samples import (
    GRAVITY,
    Fix,
    GnssVelocity,
    Heading,
    Mounting,
    PoseFix,
    WheelSpeed,
)


@pytest.mark.parametrize("rate", [50.0, 200.0])
def test_a_perfect_imu_integrates_to_the_truth(rate):
    model = replace(PERFECT_IMU, rate=rate, mounting=(2.0, 0.3, -1.0), position=(1.0, 0.3, 0.5))
    legs = [Leg(2, 0), Leg(12, 12), Leg(8, 8, 0.25), Leg(8, -2)]
    drive = simulate(Scenario(legs=legs, imu=model, vehicle=replace(CAR, idle=0.0)))
    truth, mat_bs = drive.truth, euler2mat(*model.mounting)
    mat_ws = euler2mat(truth.roll[0], truth.pitch[0], truth.yaw[0]) @ mat_bs
    lever = mat_bs.T @ model.position
    position, velocity = mat_ws @ lever, np.zeros(3)
    for gyro, accel in zip(drive.imu.gyro[1:], drive.imu.accel[1:], strict=True):
        half = axangle2mat(gyro + 1e-30, np.linalg.norm(gyro) / rate / 2)
        change = (mat_ws @ half @ accel - (0, 0, GRAVITY)) / rate
        position += (velocity + change / 2) / rate
        velocity += change
        mat_ws = mat_ws @ half @ half
    assert truth.distance[-1] > 150
    assert position - mat_ws @ lever == pytest.approx(truth.position[-1], abs=0.1)


def test_the_seed_decides_and_sensors_leave_the_route_alone():
    scenario = Scenario(seed=3, duration=40)
    first = simulate(scenario)
    assert np.array_equal(first.imu.gyro, simulate(scenario).imu.gyro)
    assert np.array_equal(
        first.truth.position, simulate(replace(scenario, gnss=None)).truth.position
    )
    assert not np.array_equal(first.imu.gyro, simulate(replace(scenario, seed=4)).imu.gyro)


def test_random_routes_hold_every_manoeuvre():
    car = simulate(Scenario(seed=1, duration=1500, vehicle=MOTORWAY_CAR, gnss=None)).truth
    robot = simulate(Scenario(seed=1, duration=900, vehicle=ROBOT, gnss=None)).truth
    assert car.speed.max() > 30
    assert min(car.speed.min(), robot.speed.min()) < -0.1
    assert np.abs(car.speed * car.yaw_rate).max() < 5
    assert (car.speed == 0).any()
    assert not car.yaw_rate[car.speed == 0].any()
    assert np.abs(robot.yaw_rate[robot.speed == 0]).max() > 0.2


def test_the_rear_axle_echoes_the_front_one():
    drive = simulate(Scenario(legs=[Leg(120, 9.0)], gnss=None))
    spectrum = np.abs(np.fft.rfft(np.diff(drive.imu.gyro[:, 1])))
    likeness = np.fft.irfft(np.log(spectrum))[15:60]
    assert (15 + np.argmin(likeness)) / 100 == pytest.approx(CAR.wheelbase / 9.0, abs=0.011)


def test_aids_follow_the_truth_on_their_own_clock():
    gnss = Gnss(sigma=0.01, velocity_sigma=0.01, clock_offset=0.4, latency=0.2, antenna=(1, 0, 1))
    scenario = Scenario(
        legs=[Leg(30, 10, 0.1)], gnss=gnss, wheels=Wheels(), tf=True, tunnels=[(10, 5)]
    )
    drive = simulate(scenario)
    fixes, velocities, wheels = (
        [aid for aid in drive.aids if isinstance(aid, kind)]
        for kind in (Fix, GnssVelocity, WheelSpeed)
    )
    assert isinstance(drive.aids[0], Mounting)
    assert len(fixes) == len(velocities) == 125
    for fix in fixes:
        row = np.searchsorted(drive.truth.stamp_ns, fix.stamp_ns + 399_000_000)
        place = drive.truth.longitude[row], drive.truth.latitude[row]
        assert Geod(ellps="WGS84").inv(fix.longitude, fix.latitude, *place)[2] < 0.05
        assert fix.arrival_ns - fix.stamp_ns == pytest.approx(6e8, abs=2)
    east, north, _ = velocities[-1].velocity
    assert np.angle((east + 1j * north) / np.exp(1j * drive.truth.yaw[-1])) == pytest.approx(
        0, abs=0.03
    )
    assert np.mean([wheel.speed for wheel in wheels]) == pytest.approx(10.2, abs=0.01)


def test_a_skid_steer_slides_outward_and_its_wheels_over_read_in_a_turn():
    scenario = Scenario(
        legs=[Leg(10, 1, 0.5)], vehicle=SKID_STEER, gnss=None, wheels=Wheels(scale=1)
    )
    drive = simulate(scenario)
    velocity = np.gradient(drive.truth.position[:, :2] @ (1, 1j), drive.truth.time)
    assert np.mean((velocity / np.exp(1j * drive.truth.yaw)).imag) == pytest.approx(
        -0.125, abs=0.01
    )
    assert np.mean([wheel.speed for wheel in drive.aids]) == pytest.approx(1.15, abs=0.01)


def test_a_slow_robot_cruises_backward_if_it_may():
    vehicle = replace(SLOW_ROBOT, reversing=0.5)
    speed = simulate(Scenario(duration=600, vehicle=vehicle, gnss=None)).truth.speed
    assert np.abs(speed).max() < 0.6
    assert min(np.mean(speed < -0.1), np.mean(speed > 0.1)) > 0.15


def test_a_two_wheeler_feels_no_side_force():
    drive = simulate(Scenario(legs=[Leg(10, 6, 0.3)], vehicle=TWO_WHEELER, imu=PERFECT_IMU))
    assert drive.truth.roll == pytest.approx(-0.18, abs=0.01)
    assert drive.imu.accel[:, 1].mean() == pytest.approx(0, abs=0.05)


def test_an_aliased_imu_keeps_the_vibration_that_a_filter_removes():
    filtered, aliased = (
        simulate(Scenario(legs=[Leg(20, 0)], imu=replace(PERFECT_IMU, rate=10.0, aliased=choice)))
        for choice in (False, True)
    )
    assert aliased.imu.accel[:, 2].std() > 5 * filtered.imu.accel[:, 2].std()


def test_poses_and_headings_follow_the_truth_in_their_own_frames():
    poses = PoseSource(
        sigma=1e-3, yaw_sigma=1e-3, latency=0.1, frame_position=(5, 0, 1), frame_yaw=1
    )
    headings = HeadingSource(sigma=1e-3, offset=0.3)
    legs = [Leg(30, 2, 0.2)]
    drive = simulate(
        Scenario(legs=legs, gnss=None, poses=poses, headings=headings, tunnels=[(10, 5)])
    )
    assert [sum(isinstance(aid, kind) for aid in drive.aids) for kind in (PoseFix, Heading)] == [
        250,
        125,
    ]
    for aid in drive.aids:
        row = np.searchsorted(drive.truth.stamp_ns, aid.stamp_ns - 1000)
        if isinstance(aid, PoseFix):
            place = euler2mat(0, 0, 1) @ drive.truth.position[row] + (5, 0, 1)
            assert aid.position == pytest.approx(place, abs=0.01)
            assert aid.arrival_ns - aid.stamp_ns == pytest.approx(1e8, abs=2)
            yaw = quat2euler(np.roll(aid.orientation, 1))[2] - 1
        else:
            yaw = aid.yaw - 0.3
        assert np.exp(1j * yaw) == pytest.approx(np.exp(1j * drive.truth.yaw[row]), abs=0.01)
