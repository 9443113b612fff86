from dataclasses import replace

import numpy as np
import pytest

from gyro_denoise_ros.denoise.denoiser import Denoiser
from gyro_denoise_ros.intake import Intake
from gyro_denoise_ros.recordings.simulator import TWO_WHEELER, ImuModel, Leg, Scenario, simulate
from gyro_denoise_ros.samples import GRAVITY, RawImu
from gyro_denoise_ros.settings import Settings
from gyro_denoise_ros.speed.front_end import DELAY, FrontEnd, Windows


def windows_of(raw):
    return FrontEnd().process(Intake(Settings()).process(raw))


def passed(rate, hertz):
    """The share of a vertical vibration that reaches the network."""
    time = np.arange(20 * rate) / rate
    accel = np.outer(GRAVITY + np.sin(2 * np.pi * hertz * time + 1), [0, 0, 1])
    stamps = 10**9 + np.round(time * 1e9).astype(np.int64)
    raw = RawImu(stamps, stamps, 0 * accel, accel, 0 * accel, 0 * accel)
    return np.sqrt(2) * windows_of(raw).values[-1, :, 2].std()


@pytest.mark.parametrize("rate", [40, 104, 1000])
def test_motion_passes_and_vibration_does_not_alias(rate):
    assert passed(rate, 1.0) == pytest.approx(1, abs=0.03)
    for hertz in 9.0, 10.5, 11.0, 19.0, rate / 2 - 1.3:
        assert passed(rate, hertz) < 0.01


@pytest.mark.parametrize("mounting", [(0, 0, 0), (np.pi, 0, 2.0), (np.pi / 2, 0.3, -1.0)])
def test_any_mounting_gives_vehicle_axes_without_gravity_or_bias(mounting):
    legs = [
        Leg(8, 0),
        Leg(10, 8),
        *[Leg(6, 8, 0.2), Leg(6, 8, -0.2)] * 3,
        Leg(6, 8),
        Leg(3, 8, 0.2),
    ]
    imu = ImuModel(mounting=mounting, gyro_bias=0.02)
    drive = simulate(Scenario(legs=legs, imu=imu, slope=0.0, roughness=0.1))
    denoised = Denoiser(Settings()).process(Intake(Settings()).process(drive.imu))
    newest = FrontEnd().process(denoised).values[-1, -10:].mean(axis=0)
    assert newest[:3] == pytest.approx([0, 1.6, 0], abs=0.4)
    assert newest[3:] == pytest.approx([0, 0, 0.2], abs=0.015)


def test_a_bias_that_the_denoiser_has_left_does_not_tilt_gravity():
    drive = simulate(Scenario(legs=[Leg(60, 8)], imu=ImuModel(gyro_bias=0.02), slope=0.0))
    assert np.abs(windows_of(drive.imu).values[-1, :, :2].mean(axis=0)).max() < 0.2


def test_leaning_into_turns_is_not_taken_for_a_gyro_bias():
    legs = [Leg(3, 5), *[Leg(2, 5, 0.6), Leg(2, 5, -0.6)] * 15]
    drive = simulate(Scenario(legs=legs, vehicle=TWO_WHEELER, gnss=None, slope=0.0))
    assert np.abs(windows_of(drive.imu).values[-1, :, :3].mean(axis=0)).max() < 0.6


def test_tf_gives_forward_from_its_arrival_however_the_stream_is_cut():
    legs, sideways = [Leg(5, 0), Leg(3, 4)], ImuModel(mounting=(0, 0, -np.pi / 2))
    drive = simulate(Scenario(legs=legs, imu=sideways, gnss=None, tf=True, slope=0.0))
    imu = Intake(Settings()).process(drive.imu)
    late = replace(drive.aids[0], arrival_ns=int(imu.arrival_ns[655]))
    whole, cut = FrontEnd(), FrontEnd()
    whole.add(late)
    windows = whole.process(imu)
    assert windows.values[64, -1, 1] > 1 > abs(windows.values[64, -1, 0])
    assert windows.values[65, -1, 0] > 1 > abs(windows.values[65, -1, 1])
    first = cut.process(imu[:655])
    cut.add(late)
    np.testing.assert_equal(vars(Windows.join([first, cut.process(imu[655:])])), vars(windows))


def test_the_delay_is_as_stated():
    time = np.arange(2000) / 200
    gyro = np.outer(0.1 + 0.05 * time, [0, 0, 1])
    stamps = 10**9 + np.round(time * 1e9).astype(np.int64)
    raw = RawImu(stamps, stamps, gyro, 0 * gyro + [0, 0, GRAVITY], 0 * gyro, 0 * gyro)
    assert windows_of(raw).values[-1, -1, 5] == pytest.approx(0.1 + 0.05 * (9.9 - DELAY), abs=3e-4)


def test_a_window_says_how_much_of_it_follows_a_gap():
    raw = simulate(Scenario(duration=12, gnss=None)).imu
    filled = windows_of(raw[np.delete(np.arange(len(raw)), np.s_[601:700])]).filled
    assert filled[[0, 59, 60, -1]].tolist() == [1 / 40, 1, 1 / 40, 1]
