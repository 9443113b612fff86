"""Whatever goes wrong, the covariance covers it or the verdict names it."""

from dataclasses import replace

import numpy as np
import pytest
from navigation.driving import BLOCK, run, seconds, shifted, town, with_changed, with_imu
from transforms3d.axangles import axangle2mat

from gyro_denoise_ros.recordings.simulator import Gnss, ImuModel, Leg, Wheels
from gyro_denoise_ros.samples import Fix, WheelSpeed

TUNNEL = ((160, 99),)
LONG = (Leg(6, 0), *BLOCK * 5)


def test_the_self_tests_foretell_the_drift():
    good, poor = (
        run(town(legs=LONG, imu=imu, tunnels=((300, 99),)), use_echo=False)
        for imu in (ImuModel(), ImuModel(gyro_noise=6e-3, accel_noise=0.1))
    )
    assert good.verdict.drift < 0.01 < poor.verdict.drift
    assert good.drift(300, 330) < 1
    assert f"{100 * good.verdict.drift:.1f} %" in good.verdict.summary


@pytest.mark.parametrize(("column", "sigma"), [("gyro", 0.02), ("accel", 0.4)])
def test_noise_that_no_vibration_shows_is_found_from_the_innovations(column, sigma):
    """It changes once a second, so the samples look as smooth as ever."""
    drive, squares = town(legs=LONG, tunnels=((270, 99),)), []
    for seed in range(3):
        noise = np.random.default_rng(seed).normal(0, sigma, (len(drive.imu) // 100 + 2, 3))
        smooth = [np.interp(drive.truth.time, np.arange(len(noise)), axis) for axis in noise.T]
        result = run(with_imu(drive, **{column: getattr(drive.imu, column) + np.transpose(smooth)}))
        assert result.verdict.usable
        squares.append(result.sigmas(330) ** 2 / 2)
    assert 0.1 < np.mean(squares) < 3


def test_a_gyro_that_warms_up():
    drive = town(legs=LONG, tunnels=((270, 99),))
    ramp = np.outer(drive.truth.time / 300, np.radians([0.5, -0.5, 0.5]))
    result = run(with_imu(drive, gyro=drive.imu.gyro + ramp))
    assert result.drift(270, 330) < 5
    assert result.sigmas(330) < 4


@pytest.mark.parametrize("metres", [10, 30])
def test_multipath_that_creeps_in_before_the_loss(metres):
    drive = town(tunnels=TUNNEL)

    def ramp(fix):
        return shifted(metres * (seconds(drive, fix) - 140) / 20)(fix)

    result = run(with_changed(drive, Fix, ramp, 140, 160))
    assert max(result.sigmas(165), result.sigmas(215)) < 4
    assert np.sqrt(result.poses.geodetic_covariance[-1, 0, 0]) < 150


@pytest.mark.parametrize("axis", [(0, 0, 1), (0, 1, 0)])
def test_a_knock_in_an_outage(axis):
    drive = town(tunnels=TUNNEL)
    angles = np.radians(10) * np.clip((drive.truth.time - 172) / 0.3, 0, 1)
    gyro, accel = drive.imu.gyro.copy(), drive.imu.accel.copy()
    for angle in np.unique(angles):
        for part in gyro, accel:
            part[angles == angle] = part[angles == angle] @ axangle2mat(axis, angle)
    gyro[1:] += np.outer(np.diff(angles) * 100, axis)
    result = run(with_imu(drive, gyro=gyro, accel=accel))
    assert result.counts["mounting_reset"] == 1
    assert result.drift(160, 215) < 5
    assert result.sigmas(215) < 3


@pytest.mark.parametrize("ramp", [10, 30])
def test_wheels_that_creep_in_an_outage(ramp):
    drive = town(wheels=Wheels(), tunnels=TUNNEL)
    aids = [
        replace(
            aid, speed=aid.speed * (1 + 0.1 * np.clip((seconds(drive, aid) - 165) / ramp, 0, 1))
        )
        if isinstance(aid, WheelSpeed)
        else aid
        for aid in drive.aids
    ]
    assert run(replace(drive, aids=aids)).sigmas(215) < 4


def test_fixes_that_are_noise_are_a_fault_and_are_not_believed():
    rng = np.random.default_rng(0)
    result = run(with_changed(town(), Fix, lambda fix: shifted(rng.normal(0, 5e4))(fix)))
    assert result.verdict.level == result.navigator.status().mode == "fault"
    assert "jump about" in result.verdict.advice[0]
    assert np.sqrt(result.poses.geodetic_covariance[-1].trace()) > result.error(215) / 10
    assert not result.navigator.calibration().parts


def test_an_input_that_is_never_used_is_never_ok():
    drive = town(wheels=Wheels())
    aids = [replace(a, speed=np.nan) if isinstance(a, WheelSpeed) else a for a in drive.aids]
    verdict = run(replace(drive, aids=aids)).verdict
    assert "wheels messages could be used" in verdict.summary
    assert not verdict.usable


def test_one_fix_that_is_100_m_too_high_is_rejected():
    result = run(
        with_changed(town(), Fix, lambda f: replace(f, altitude=f.altitude + 100), 120, 120.5)
    )
    heights = (result.poses.map_position - result.truth.position)[result.between(110, 130), 2]
    assert np.ptp(heights) < 2


def test_an_altitude_that_was_never_measured_is_not_invented():
    result = run(with_changed(town(), Fix, lambda fix: replace(fix, altitude=np.nan)))
    assert np.isnan(result.poses.geodetic[:, 2]).all()
    assert result.error(30) < 3


def test_a_receiver_that_holds_its_fix_at_a_stop_is_not_taken_for_frozen():
    legs = (Leg(6, 0), *BLOCK, Leg(70, 0), *BLOCK)
    drive = town(legs=legs, gnss=Gnss(rate=1.0), imu=ImuModel(gyro_noise=6e-3, accel_noise=0.05))
    last = next(aid for aid in drive.aids[1:] if seconds(drive, aid) >= 84)

    def held(fix):
        return replace(fix, latitude=last.latitude, longitude=last.longitude)

    result = run(with_changed(drive, Fix, held, 84, 142), use_speednet=False)
    assert not result.counts["fix_frozen"]
    assert result.error(84, 142) < 3


@pytest.mark.parametrize("seed", [1, 2, 7])
def test_an_inverted_pitch_gyro_is_named(seed):
    drive = town(seed=seed, legs=LONG, slope=0.05)
    result = run(with_imu(drive, gyro=drive.imu.gyro * [1, -1, 1]))
    assert "y axis is inverted" in result.verdict.summary
    assert result.verdict.level == "fault"


def test_fixes_that_drag_the_filter_in_steps_are_not_believed_outright():
    drive = town(gnss=Gnss(sigma=0.02), tunnels=TUNNEL)

    def steps(fix):
        return shifted(7 * ((seconds(drive, fix) - 136) // 4))(fix)

    assert run(with_changed(drive, Fix, steps, 140, 160)).sigmas(215) < 4
