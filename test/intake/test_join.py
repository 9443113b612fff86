"""Gyro and acceleration in separate messages."""

from dataclasses import replace

import numpy as np
import pytest
from support import first_seconds, in_halves

from gyro_denoise_ros.intake import Intake
from gyro_denoise_ros.samples import Imu, RawImu
from gyro_denoise_ros.settings import Settings

MARKED, ONLY_ZEROS = -1.0, 0.0


def admitted(raw, at_a_time=10**6):
    intake = Intake(Settings())
    rows = range(0, len(raw), at_a_time)
    return Imu.join([intake.process(raw[row : row + at_a_time]) for row in rows]), intake.health


def ramp(gyro_rate, accel_rate, mark=MARKED, accel_delay=0.0):
    """Two seconds of halves on their own clocks, in which acceleration along x equals the time."""
    parts = []
    for half, rate, start in (0, gyro_rate, 1.0), (1, accel_rate, 0.9993):
        time = np.arange(start, 3, 1 / rate)
        stamps = np.round(time * 1e9).astype(np.int64)
        gyro, accel = np.outer(time, [0, 0, 0.1]), np.column_stack([time, 0 * time, 0 * time + 9.8])
        arrivals = stamps + round(half * accel_delay * 1e9)
        whole = RawImu(stamps, arrivals, gyro, accel, *np.zeros((2, len(time), 3)))
        parts.append(in_halves(whole, mark)[half::2])
    raw = RawImu.join(parts)
    return raw[np.argsort(raw.arrival_ns, kind="stable")]


@pytest.mark.parametrize("gyro_first", [True, False])
def test_halves_give_the_samples_that_whole_messages_do(gyro_first):
    whole = first_seconds(3).imu
    halves = in_halves(whole)
    joined, health = admitted(halves if gyro_first else halves[np.arange(len(halves)) ^ 1])
    np.testing.assert_equal(vars(joined), vars(admitted(whole)[0]))
    assert not health.counts


@pytest.mark.parametrize("mark", [MARKED, ONLY_ZEROS])
@pytest.mark.parametrize(
    ("rates", "delay", "lag"), [((200, 63), 0, 0), ((100, 100), 0.1, 0), ((100, 400), 0, 0.005)]
)
def test_each_gyro_reading_gets_the_acceleration_at_its_stamp(mark, rates, delay, lag):
    raw = ramp(*rates, mark, delay)
    joined, health = admitted(raw)
    steady = joined[joined.stamp_ns > 1.15e9]
    assert len(steady) > 1.8 * rates[0]
    np.testing.assert_allclose(steady.gyro[:, 2], steady.stamp_ns * 1e-10)
    np.testing.assert_allclose(steady.accel[:, 0], steady.stamp_ns * 1e-9 - lag, atol=1e-3)
    assert not health.faults
    np.testing.assert_equal(vars(admitted(raw, 1)[0]), vars(joined))


def test_a_gyro_between_whole_messages_is_completed_live_as_offline():
    raw = first_seconds(1).imu
    raw = replace(raw, accel_variance=raw.accel_variance.copy())
    raw.accel_variance[1::2, 0] = MARKED
    joined, _ = admitted(raw, 1)
    np.testing.assert_allclose(joined.accel[1::2], (raw.accel[:-1:2] + raw.accel[2::2]) / 2)
    np.testing.assert_equal(vars(admitted(raw)[0]), vars(joined))


@pytest.mark.parametrize("mark", [MARKED, ONLY_ZEROS])
@pytest.mark.parametrize("field", ["gyro", "accel"])
def test_a_half_that_stops_is_a_fault(mark, field):
    raw = ramp(100, 100, mark)
    joined, health = admitted(raw[(raw.stamp_ns < 2e9) | ~getattr(raw, field).any(axis=1)])
    assert 1.9e9 < joined.stamp_ns[-1] < 2e9
    (fault,) = health.faults.values()
    assert "check the driver" in fault
