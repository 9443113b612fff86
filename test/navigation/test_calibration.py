import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from navigation.driving import BLOCK, run, town

from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.navigation.calibration import Calibration, load_calibration, save_calibration
from gyro_denoise_ros.navigation.navigator import Navigator
from gyro_denoise_ros.recordings.simulator import ImuModel, Leg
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
    opened = Navigator(Settings(), load_calibration(path)).calibration().parts
    with np.load(path) as stored:
        names = set(stored) - {"gyro_denoise_ros_calibration"}
        fitted = {name for name in names if name.startswith("net")}
        same_network = opened["network"] == stored["network"]
        assert stored["mount"].any()
        for name in names if same_network else names - fitted:
            np.testing.assert_array_equal(opened[name], stored[name], name)


@pytest.mark.parametrize("mounting", [(1.7, 0.15, 2.0), (0.1, 0.15, 2.3), (0.1, 0.15, 0.2)])
def test_a_moved_imu_is_noticed_and_relearned(learned, mounting):
    result = run(
        town(imu=replace(ASKEW, mounting=mounting), tf=False, tunnels=((170, 45),)), learned
    )
    assert result.counts["imu_moved"] + result.counts["remounted"] > 0
    assert result.drift(170, 215) < 2


def test_a_fit_to_another_speednet_is_dropped_and_the_rest_is_kept(learned):
    other = Calibration({**learned.parts, "network": learned.parts["network"] + 1})
    kept = run(town(legs=(Leg(3, 0),), imu=ASKEW, tf=False), other).navigator.calibration().parts
    assert learned.parts["net_moments"].any()
    assert not kept["net_moments"].any()
    assert (kept["echo_sums"] == learned.parts["echo_sums"]).all()


def archive(**arrays):
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()


def test_a_bad_file_is_refused_by_name(learned, tmp_path):
    path, version = tmp_path / "car", {"gyro_denoise_ros_calibration": 1}
    with pytest.raises(InputError, match=r"cannot read calibration .*car"):
        load_calibration(path)
    save_calibration(path, learned)
    whole = path.read_bytes()
    cases = {
        b"": "not a calibration",
        whole[: len(whole) // 2]: "corrupt",
        whole[:5000] + bytes(50) + whole[5050:]: "corrupt",
        archive(**version, mount=np.array([print], object)): "not a calibration",
        archive(gyro_denoise_ros_calibration=2): "version 2",
        archive(**version | learned.parts | {"lever": np.zeros(2)}): "lever has the wrong shape",
        archive(**version | learned.parts | {"mount": np.full((3, 3), np.nan)}): "not finite",
        archive(**version | learned.parts | {"mount": np.ones((3, 3))}): "not a rotation",
    }
    for content, words in cases.items():
        path.write_bytes(content)
        with pytest.raises(InputError, match=words) as refusal:
            load_calibration(path)
        assert str(path) in str(refusal.value)
