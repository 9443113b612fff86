import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from navigation.driving import BLOCK, run, town
from transforms3d.euler import euler2mat
from transforms3d.quaternions import quat2mat

from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.health import Health
from gyro_denoise_ros.navigation.aid import Context
from gyro_denoise_ros.navigation.aids import state_layout
from gyro_denoise_ros.navigation.aids.speednet.head import ONE
from gyro_denoise_ros.navigation.calibration import (
    Calibration,
    calibration_of,
    load_calibration,
    recall,
    save_calibration,
)
from gyro_denoise_ros.navigation.earth import MapFrame
from gyro_denoise_ros.navigation.fusion import Fusion
from gyro_denoise_ros.navigation.migration import FORMAT_1_NAMES
from gyro_denoise_ros.navigation.navigator import Navigator
from gyro_denoise_ros.pipeline import Pipeline
from gyro_denoise_ros.recordings.simulator import ImuModel, Leg
from gyro_denoise_ros.samples import Mounting
from gyro_denoise_ros.settings import Settings

ASKEW = ImuModel(mounting=(0.1, 0.15, 2.0), gyro_noise=5e-4)
NEXT_DAY = {"legs": (Leg(4, 0), Leg(15, 10), Leg(45, 13), Leg(45, 9)), "tunnels": ((19, 999),)}


@pytest.fixture(scope="module")
def learned():
    return run(town(legs=(Leg(6, 0), *BLOCK * 3), imu=ASKEW, tf=False)).navigator.calibration()


def test_a_file_gives_back_what_was_saved_and_the_next_drive_starts_warm(learned, tmp_path):
    save_calibration(tmp_path / "car.calibration", learned)
    loaded = load_calibration(tmp_path / "car.calibration")
    assert all((part == loaded.parts[name]).all() for name, part in learned.parts.items())
    drive = town(imu=ASKEW, tf=False, **NEXT_DAY)
    warm = run(drive, loaded)
    assert warm.drift(19, 108) < min(2.5, run(drive).drift(19, 108) / 2)
    assert not warm.counts["imu_moved"]


def test_a_file_of_format_1_opens_whole():
    """It was saved after a simulated drive, and must never be made again."""
    path = Path(__file__).with_name("format_1.calibration")
    loaded = load_calibration(path)
    with np.load(path) as stored:
        head = {"net_fit", "net_moments", "net_record", "net_errors"}
        assert set(stored) == {"gyro_denoise_ros_calibration", *FORMAT_1_NAMES, *head}
        for old, new in FORMAT_1_NAMES.items():
            np.testing.assert_array_equal(loaded.parts[new], stored[old], old)
        assert (loaded.parts["speednet/weights"][:66] == stored["net_fit"][:66]).all()
        fusion = Fusion(Context(Settings(), state_layout(), MapFrame(()), Health()), loaded.sensor)
        recall(fusion, loaded)
        again = calibration_of(fusion).parts
        for old in "mount", "echo_sums", "echo_evidence", "stops_weights":
            np.testing.assert_array_equal(again[FORMAT_1_NAMES[old]], stored[old])
        assert (again["filter/lever"][0] == stored["lever"][0]).all()


def test_a_file_of_format_2_opens_whole():
    """It was saved by 0.2.0, and must never be made again."""
    path = Path(__file__).with_name("format_2.calibration")
    loaded = load_calibration(path)
    fusion = Fusion(Context(Settings(), state_layout(), MapFrame(()), Health()), loaded.sensor)
    recall(fusion, loaded)
    again = calibration_of(fusion).parts
    with np.load(path) as stored:
        for name in set(stored) - {"gyro_denoise_ros_calibration"}:
            np.testing.assert_array_equal(loaded.parts[name], stored[name], name)
        assert set(stored) - set(again) == {
            "gyro_denoise_ros_calibration",
            "wheels/wheel_slip_noise",
        }
        assert (again["filter/lever"][0] == stored["filter/lever"][0]).all()


def test_a_missing_section_means_its_prior(learned, tmp_path):
    parts = {name: part for name, part in learned.parts.items() if name.startswith("filter/")}
    save_calibration(tmp_path / "car", Calibration(parts))
    drive = town(imu=ASKEW, tf=False, **NEXT_DAY)
    kept = calibration_of(run(drive, load_calibration(tmp_path / "car")).navigator.fusion).parts
    assert kept["filter/mount"] == pytest.approx(learned.parts["filter/mount"], abs=0.02)
    assert kept["echo/lessons"].sum() < learned.parts["echo/lessons"].sum() / 5


def test_nothing_is_saved_until_it_has_proved_itself(learned):
    short = town(legs=(Leg(6, 0), Leg(20, 10)), imu=ASKEW, tf=False)
    assert not run(short).navigator.calibration().parts
    assert run(short, learned).navigator.calibration() is learned


def test_a_drive_with_a_broken_gyro_leaves_the_calibration_alone(learned):
    drive = town(imu=ASKEW, tf=False)
    noise = np.random.default_rng(0).normal(0, 0.02, (len(drive.imu) // 300 + 1, 3))
    gyro = drive.imu.gyro + 10 * np.repeat(noise, 300, axis=0)[: len(drive.imu)]
    pipeline = Pipeline(Settings(), learned)
    for aid in drive.aids:
        pipeline.add(aid)
    pipeline.process(replace(drive.imu, gyro=gyro))
    assert pipeline.navigator.calibration() is learned


def test_impossible_values_are_not_loaded(learned):
    scale = np.array([[-5.03, 0.0], [0.05, 0.01]])
    poisoned = Calibration({**learned.parts, "filter/accel_scale": scale})
    navigator = Navigator(Settings(), poisoned)
    assert "impossible accel_scale" in navigator.health.warnings["calibration"]
    assert not navigator.calibration().parts


@pytest.mark.parametrize("late_tf", [False, True])
def test_it_outlasts_reversing_and_a_wrong_tf(learned, late_tf):
    drive = town(legs=(Leg(5, 0), Leg(40, -2.0, 0.02)), imu=ASKEW, tf=False)
    if late_tf:
        when = int(drive.imu.stamp_ns[150])
        tf = Mounting(when, when, (0.0, 0.0, 0.0, 1.0))
        drive = replace(drive, aids=sorted([tf, *drive.aids], key=lambda aid: aid.arrival_ns))
    result = run(drive, learned)
    assert not result.counts["imu_moved"]
    assert result.speed_error(10) < 0.4


@pytest.mark.parametrize("mounting", [(1.7, 0.15, 2.0), (0.1, 0.15, 2.3), (0.1, 0.15, 0.2)])
def test_a_moved_imu_is_noticed_and_relearned(learned, mounting):
    result = run(
        town(imu=replace(ASKEW, mounting=mounting), tf=False, tunnels=((170, 45),)), learned
    )
    learned = quat2mat(np.roll(result.navigator.status().mounting, 1))
    assert learned[0] @ euler2mat(*mounting)[0] > np.cos(0.03)
    assert result.drift(170, 215) < 2


def test_a_fit_to_another_speednet_is_dropped_and_the_rest_is_kept(learned):
    other = Calibration(
        {**learned.parts, "speednet/network": learned.parts["speednet/network"] + 1}
    )
    kept = run(town(legs=(Leg(3, 0),), imu=ASKEW, tf=False), other).navigator.fusion
    kept = calibration_of(kept).parts
    assert learned.parts["speednet/moments"].any()
    assert not kept["speednet/moments"].any()
    assert (kept["echo/sums"] == learned.parts["echo/sums"]).all()


def archive(**arrays):
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()


def test_a_bad_file_is_refused_by_name(learned, tmp_path):
    path, version = tmp_path / "car", {"gyro_denoise_ros_calibration": 2}
    with pytest.raises(InputError, match=r"cannot read calibration .*car"):
        load_calibration(path)
    save_calibration(path, learned)
    whole = path.read_bytes()
    cases = {
        b"": "not a calibration",
        whole[: len(whole) // 2]: "corrupt",
        whole[:5000] + bytes(50) + whole[5050:]: "corrupt",
        archive(**version, mount=np.array([print], object)): "not a calibration",
        archive(gyro_denoise_ros_calibration=3): "version 3",
        archive(**version | learned.parts | {"echo/version": np.array(2)}): "echo/version 2",
        archive(
            **version | learned.parts | {"filter/lever": np.zeros(2)}
        ): "lever has the wrong shape",
        archive(
            **version | learned.parts | {"filter/mount": np.full((3, 3), np.nan)}
        ): "not finite",
        archive(**version | learned.parts | {"filter/mount": np.ones((3, 3))}): "not a rotation",
    }
    for content, words in cases.items():
        path.write_bytes(content)
        with pytest.raises(InputError, match=words) as refusal:
            load_calibration(path)
        assert str(path) in str(refusal.value)


def test_a_long_stop_does_not_crowd_out_what_speednet_learned_in_driving():
    short, long = (
        run(town(legs=(Leg(6, 0), *BLOCK, Leg(seconds, 0)))).navigator.fusion
        for seconds in (30, 300)
    )
    before, after = (
        calibration_of(each).parts["speednet/moments"][ONE, ONE] for each in (short, long)
    )
    assert after < 1.2 * before
