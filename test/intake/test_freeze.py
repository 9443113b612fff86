"""Readings that repeat, because the sensor is frozen or for a good reason."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
from support import first_seconds

from gyro_denoise_ros.intake import Intake
from gyro_denoise_ros.samples import GRAVITY, RawImu
from gyro_denoise_ros.settings import Settings

START = 3000


def frozen(seconds, fields=("gyro", "accel")):
    raw = deepcopy(first_seconds(40).imu)
    for field in fields:
        getattr(raw, field)[START : START + round(100 * seconds)] = getattr(raw, field)[START]
    return raw


@pytest.mark.parametrize("fields", [("gyro", "accel"), ("gyro",), ("accel",)])
def test_a_freeze_is_a_gap_then_a_fault_until_it_ends(fields):
    raw, intake = frozen(5, fields), Intake(Settings())
    assert len(intake.process(raw[: START + 50])) < START + 15
    assert not intake.health.faults
    assert not len(intake.process(raw[START + 50 : START + 500]))
    assert "frozen" in intake.health.faults["imu_frozen"]
    after = intake.process(raw[START + 500 :])
    assert (len(after), after.restart[0]) == (len(raw) - START - 500, True)
    assert not intake.health.faults


def test_a_short_freeze_is_one_long_step():
    assert Intake(Settings()).process(frozen(0.5)).step.max() == pytest.approx(0.45, abs=0.05)


def noiseless_robot():
    """At rest, speeding up, cruising, in a steady turn, and cruising again."""
    time = np.arange(0, 30, 0.01)
    speed = np.clip(time - 5, 0, 1)
    turn = 0.3 * (np.clip(time - 12, 0, 1) - np.clip(time - 20, 0, 1))
    gyro = np.outer(turn, [0, 0, 1])
    accel = np.column_stack([np.gradient(speed, time), speed * turn, 0 * time + GRAVITY])
    stamps = 10**9 + 10**7 * np.arange(len(time))
    return RawImu(stamps, stamps, gyro, accel, *np.zeros((2, len(time), 3)))


def shaken_only_while_moving():
    raw, rng = noiseless_robot(), np.random.default_rng(0)
    raw.gyro[500:2500] += rng.normal(0, 0.002, (2000, 3))
    raw.accel[500:2500] += rng.normal(0, 0.05, (2000, 3))
    return raw


def parked(gyro_step, gyro_noise, bias=0.0):
    raw, rng = noiseless_robot(), np.random.default_rng(0)
    gyro = np.round(rng.normal(bias, gyro_noise, raw.gyro.shape) / gyro_step) * gyro_step
    return replace(raw, gyro=gyro, accel=rng.normal([0, 0, GRAVITY], 0.02, raw.gyro.shape))


def zeroed_at_rest():
    raw = deepcopy(first_seconds(40).imu)
    raw.gyro[START:] = 0
    return raw


def polled_too_fast():
    raw = first_seconds(40).imu
    rows = np.arange(len(raw)) // 10 * 10
    return replace(raw, gyro=raw.gyro[rows], accel=raw.accel[rows])


@pytest.mark.parametrize(
    "make",
    [
        noiseless_robot,
        shaken_only_while_moving,
        lambda: parked(0.01, 0.002),
        lambda: parked(0.001, 0.0004, bias=0.02),
        zeroed_at_rest,
        polled_too_fast,
    ],
)
def test_readings_that_repeat_for_a_good_reason_all_pass(make):
    raw = make()
    assert len(Intake(Settings()).process(raw)) == len(raw)
