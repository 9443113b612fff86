"""The shipped denoisers, on simulated sensors and on the real ones."""

from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import shared_path, town_drive

from gyro_denoise_ros.denoise.denoiser import Denoiser
from gyro_denoise_ros.denoise.model import SHIPPED
from gyro_denoise_ros.evaluation.allan.comparison import figures
from gyro_denoise_ros.intake import Intake
from gyro_denoise_ros.recordings.bag import read_recording
from gyro_denoise_ros.recordings.simulator import (
    CAR,
    MOTORWAY_CAR,
    ROBOT,
    ImuModel,
    Leg,
    Scenario,
    simulate,
)
from gyro_denoise_ros.samples import Imu
from gyro_denoise_ros.settings import Settings


def taken_in(raw):
    return Intake(Settings()).process(raw)


def denoised(imu, model=Settings.model, added=0.0):
    return Denoiser(Settings(model=model)).process(replace(imu, gyro=imu.gyro + added))


def between(imu, start, end=np.inf):
    seconds = imu.clock - imu.clock[0]
    return (seconds >= start) & (seconds < end)


def untouched(imu, out):
    return (out.gyro == imu.gyro - out.removed_bias).all(axis=1)


@cache
def resting(rate=100.0):
    scenario = Scenario(legs=[Leg(90, 0)], vehicle=ROBOT, imu=ImuModel(rate=rate), gnss=None)
    return taken_in(simulate(scenario).imu)


@pytest.mark.parametrize("model", SHIPPED)
@pytest.mark.parametrize("rate", [10.0, 33.0, 100.0, 1000.0])
def test_noise_and_bias_go_at_rest_and_a_slow_turn_stays(model, rate):
    imu = resting(rate)
    later, turning = between(imu, 10), between(imu, 25, 85)
    out = denoised(imu, model).gyro[later]
    assert (out.std(axis=0) < 0.1 * imu.gyro[later].std(axis=0)).all()
    assert np.linalg.norm(out.mean(axis=0)) < 0.01 * np.linalg.norm(imu.gyro.mean(axis=0))
    turn = np.radians([0, 0, 0.3])
    out = denoised(imu, model, np.outer(turning, turn)).gyro
    assert out[turning, 2].mean() == pytest.approx(turn[2], rel=0.05)


def test_a_turn_passes_from_its_first_sample():
    imu = resting()
    turning = between(imu, 20.03, 21)
    added = np.outer(turning, [0, 0.05, 0])
    assert untouched(replace(imu, gyro=imu.gyro + added), denoised(imu, added=added))[turning].all()


@pytest.mark.parametrize("model", SHIPPED)
def test_in_motion_the_output_is_exactly_raw_less_the_bias(model):
    drive = town_drive()
    imu = taken_in(drive.imu)
    out, moving = denoised(imu, model), np.abs(drive.truth.speed) > 0.3
    assert untouched(imu, out)[moving].all()
    assert not untouched(imu, out)[~moving].all()
    assert np.degrees(np.abs(imu.step @ (out.gyro + out.removed_bias - imu.gyro))).max() < 0.2


@pytest.mark.parametrize(
    ("vehicle", "speed", "roughness"),
    [(CAR, 0.1, 1.0), (ROBOT, 0.03, 0.1), (ROBOT, 0.0, 0.0), (MOTORWAY_CAR, 30.0, 0.0)],
    ids=["creeping car", "creeping robot", "on the spot", "glassy motorway"],
)
def test_a_gentle_turn_is_not_swallowed(vehicle, speed, roughness):
    legs = [Leg(15, 0), Leg(90, speed, np.radians(0.2))]
    drive = simulate(Scenario(legs=legs, vehicle=vehicle, roughness=roughness, slope=0, gnss=None))
    imu = taken_in(drive.imu)
    turned = imu.step @ denoised(imu).gyro[:, 2]
    assert turned == pytest.approx(imu.step @ drive.truth.yaw_rate, rel=0.05)


def test_a_steady_tilt_from_the_first_sample_is_not_taken_for_bias():
    imu = resting()
    rate = np.radians(0.5)
    angle = rate * (imu.clock - imu.clock[0])
    lean = 9.81 * np.column_stack([0 * angle, np.sin(angle), np.cos(angle) - 1])
    out = denoised(replace(imu, accel=imu.accel + lean), added=np.array([rate, 0, 0]))
    assert not out.removed_bias.any()


def test_a_turn_that_was_taken_for_bias_is_unlearned():
    imu = taken_in(simulate(Scenario(legs=[Leg(150, 0)], vehicle=ROBOT, gnss=None)).imu)
    out = denoised(imu, added=np.outer(between(imu, 0, 20), np.radians([0, 0, 2])))
    assert np.abs(out.gyro[between(imu, 140)].mean(axis=0)).max() < 1e-5


def test_a_turn_that_cancels_the_bias_is_still_a_turn():
    imu = taken_in(simulate(Scenario(legs=[Leg(160, 0)], vehicle=ROBOT, gnss=None)).imu)
    turning, bias = between(imu, 100), np.radians([0, 0, 0.3])
    out = denoised(imu, added=np.outer(~turning, bias) - imu.gyro.mean(axis=0))
    assert out.gyro[turning, 2].mean() == pytest.approx(-bias[2], rel=0.05)


@pytest.mark.parametrize("rate", [10.0, 100.0, 1000.0])
def test_the_variance_is_true_at_rest_and_in_motion(rate):
    imu = resting(rate)
    moving = between(imu, 40, 70)
    swing = 0.4 * np.sin(np.outer(imu.clock, [3, 4, 5])) * moving[:, None]
    out = denoised(imu, added=swing)
    for rows in (between(imu, 10, 40), moving):
        ratio = np.sqrt(np.mean((out.gyro - swing)[rows] ** 2 / out.gyro_variance[rows]))
        assert 0.7 < ratio < 1.3


@pytest.mark.parametrize("step", [0.01, 1.0], ids=["coarse", "reads zero"])
def test_the_variance_has_a_floor(step):
    imu = resting()
    out = denoised(replace(imu, gyro=np.round(imu.gyro / step) * step))
    assert np.isfinite(out.gyro).all()
    assert (out.gyro_variance > 0).all()


def test_nothing_is_held_back_across_a_gap():
    imu = resting()
    imu = replace(imu, step=imu.step.copy())
    imu.step[3000] = 2.0
    passed = untouched(imu, denoised(imu))
    assert not passed[2999]
    assert passed[3000:3050].all()


@settings(max_examples=12, deadline=None, derandomize=True, database=None)
@given(st.sampled_from(SHIPPED), st.lists(st.integers(0, 4000), max_size=8), st.integers(0, 3700))
def test_cutting_the_stream_changes_nothing(model, cuts, singles):
    imu = taken_in(town_drive().imu[:4000])
    edges = sorted([0, *cuts, *range(singles, singles + 300), 4000])
    denoiser = Denoiser(Settings(model=model))
    pieces = Imu.join([denoiser.process(imu[start:end]) for start, end in pairwise(edges)])
    for name, column in vars(denoised(imu, model)).items():
        np.testing.assert_array_equal(getattr(pieces, name), column)


@pytest.mark.parametrize(
    ("sensor", "slowest"),
    [("adis16405", 1.5), ("ch104", 0.3), ("stim300", 0.3), ("xsens_dot", 0.3)],
)
def test_real_sensors_at_rest(sensor, slowest):
    bag = shared_path(f"data/gyro/rest_{sensor}")
    imu = taken_in(read_recording(bag, aids=False).imu[:52_000])
    later, rate = between(imu, 10), 1 / np.median(imu.step)
    raw, out = (figures(each.gyro[later], rate) for each in (imu, denoised(imu)))
    for name, most in (("standard deviation", 0.1), ("angle random walk", 0.3)):
        assert (out[name] < most * raw[name]).all()
    assert (out["attitude error"] < 0.05 * raw["attitude error"]).all()
    turning, turn = between(imu, 30, 90), np.radians(slowest)
    passed = denoised(imu, added=turn * turning[:, None]).gyro[turning].mean(axis=0)
    assert passed == pytest.approx([turn] * 3, rel=0.05)
