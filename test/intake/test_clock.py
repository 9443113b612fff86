"""The steady clock, judged by the rotation that its steps add up to."""

import numpy as np
import pytest

from gyro_denoise_ros.health import Health
from gyro_denoise_ros.intake import Intake
from gyro_denoise_ros.samples import GRAVITY, Imu, RawImu
from gyro_denoise_ros.settings import Settings

START = 1_700_000_000_000_000_000
YEAR = 3e7


def stream(time, stamps=None, arrivals=None):
    """A turn rate of 0.5 sin(t / 2), sampled at `time`."""
    stamps = time if stamps is None else stamps
    arrivals = time if arrivals is None else arrivals
    gyro = np.outer(0.5 * np.sin(time / 2), [0, 0, 1])
    accel = np.tile([0.0, 0.0, GRAVITY], (len(time), 1))
    stamp_ns, arrival_ns = (START + np.round(t * 1e9).astype(np.int64) for t in (stamps, arrivals))
    return RawImu(stamp_ns, arrival_ns, gyro, accel, *np.zeros((2, len(time), 3)))


def admit(raw):
    intake = Intake(Settings())
    return intake.process(raw), intake.health


def heading_errors(imu, settled=5.0):
    """In degrees, from `settled` seconds on. Arrival is the true time."""
    time = (imu.arrival_ns - START) * 1e-9
    mean_rate = (imu.gyro[1:, 2] + imu.gyro[:-1, 2]) / 2
    error = (np.cumsum(mean_rate * imu.step[1:]) + np.cos(time[1:] / 2))[time[1:] >= settled]
    return np.degrees(error - error[0])


def worst_heading_error(imu, settled=5.0):
    return np.abs(heading_errors(imu, settled)).max()


def times(rate=100, seconds=60):
    return np.arange(0, seconds, 1 / rate)


@pytest.mark.parametrize("rate", [10, 40, 104.3, 1000])
def test_even_stamps_are_the_clock(rate):
    imu, health = admit(stream(times(rate)))
    assert imu.step[1:] == pytest.approx(1 / rate, rel=1e-5)
    assert imu.clock == pytest.approx(imu.stamp_ns * 1e-9, abs=1e-6, rel=0)
    assert imu.closes_tick.sum() == 599
    assert health == Health()


DISORDERS = {
    "late": lambda t, rng: np.maximum.accumulate(t + rng.exponential(0.01, len(t))),
    "either way": lambda t, rng: t + rng.normal(0, 0.004, len(t)),
    "in pairs": lambda t, _: t[np.arange(len(t)) | 1],
    "bursts of 5": lambda t, _: (np.arange(len(t)) // 5 + 1) * 0.05 + t * 1e-4,
    "bursts of 20": lambda t, _: (np.arange(len(t)) // 20 + 1) * 0.2 + t * 1e-4,
    "whole seconds": lambda t, _: np.floor(t + 1e-9),
}


@pytest.mark.parametrize("kind", DISORDERS)
def test_uneven_stamps_lose_no_sample_and_no_rotation(kind):
    time = times()
    imu, health = admit(stream(time, DISORDERS[kind](time, np.random.default_rng(0))))
    assert len(imu) >= len(time) - 5 * (kind == "whole seconds")
    assert imu.restart.sum() == 1
    assert worst_heading_error(imu, settled=12) < 0.3
    assert np.quantile(imu.step[1200:], [0.01, 0.99]) == pytest.approx(0.01, rel=0.02)
    assert health.counts


@pytest.mark.parametrize("shift", [-YEAR, -5, -0.5, -0.03, 0.03, 0.5, 5, YEAR])
def test_one_wrong_stamp_is_not_believed(shift):
    time = times()
    imu, health = admit(stream(time, time + shift * (np.arange(len(time)) == 1600)))
    assert imu.restart.sum() == 1
    assert abs(heading_errors(imu)[-1]) < 0.05
    assert health.counts


@pytest.mark.parametrize(("share", "degrees"), [(0.005, 0.3), (0.1, 1.5)])
def test_the_time_of_lost_samples_is_made_up(share, degrees):
    time = times()
    imu, _ = admit(stream(time[np.random.default_rng(0).random(len(time)) > share]))
    assert worst_heading_error(imu) < degrees


@pytest.mark.parametrize("at", [0.005, 0.5, 20])
@pytest.mark.parametrize("gap", [0.1, 0.5, 2.0])
def test_a_short_gap_is_one_long_step(gap, at):
    time = times()
    imu, _ = admit(stream(time[(time < at) | (time > at + gap)]))
    assert imu.restart.sum() == 1
    assert imu.step.max() == pytest.approx(gap + 0.01, abs=0.011)
    assert imu.step[-3000:] == pytest.approx(0.01, rel=0.01)


@pytest.mark.parametrize("leap", [3, 20, YEAR, -0.5, -30, -YEAR])
def test_a_leap_restarts_and_is_reported_for_a_while(leap):
    time = times()
    raw = stream(time, time + leap * (time >= 30))
    intake = Intake(Settings())
    imu = intake.process(raw[:3500])
    assert imu.restart.sum() == 2
    assert imu.step.max() < 0.011
    assert "realigns" in intake.health.warnings["imu_leap"]
    assert intake.process(raw[3500:]).closes_tick.sum() == 250
    assert not intake.health.warnings


def test_a_paused_simulation_that_goes_on_publishing_adds_no_rotation():
    time = times()
    raw = stream(np.insert(time, 1600, np.full(1000, time[1599])))
    intake = Intake(Settings())
    first = intake.process(raw[:2600])
    assert "do not advance" in intake.health.faults["imu_stamps"]
    imu = Imu.join([first, intake.process(raw[2600:])])
    assert not intake.health.faults
    assert imu.restart.sum() == 1
    assert np.degrees(imu.gyro[:, 2] @ imu.step - 1 + np.cos(time[-1] / 2)) == pytest.approx(
        0, abs=1.0
    )


@pytest.mark.parametrize(("before", "after"), [(100, 400), (200, 10)])
def test_a_change_of_rate_is_followed(before, after):
    imu, _ = admit(stream(np.append(times(before, 20), 20 + times(after, 40))))
    assert imu.step[-10 * after :] == pytest.approx(1 / after, rel=0.01)
    assert worst_heading_error(imu) < 1.0


def test_a_slow_imu_is_reported():
    assert "under 10 Hz" in admit(stream(times(5)))[1].warnings["imu_rate"]


def test_cutting_the_stream_changes_nothing():
    rng = np.random.default_rng(1)
    time = np.delete(times(seconds=20), np.s_[700:750])
    raw = stream(time, time + rng.exponential(0.01, len(time)) - 100 * (time > 15))
    raw.gyro[rng.integers(len(raw), size=20)] = np.nan
    whole, health = admit(raw)
    intake = Intake(Settings())
    pieces = Imu.join([intake.process(raw[i : i + 1]) for i in range(len(raw))])
    np.testing.assert_equal(vars(pieces), vars(whole))
    assert intake.health == health
