from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import yaml
from support import bag_of, gyro_denoise, refusal, town_drive

from gyro_denoise_ros.params import load_settings
from gyro_denoise_ros.recordings.simulator import ROBOT, ImuModel, Leg, Scenario, simulate


@cache
def robot(*legs):
    return simulate(Scenario(legs=legs, vehicle=ROBOT, imu=ImuModel(rate=50.0), gnss=None))


def test_a_resting_sensor_gives_a_table_a_plot_and_parameters(tmp_path, capsys):
    bag = bag_of(robot(Leg(200, 0)), tmp_path / "$a_{b$")
    names = {"plot": "a.png", "csv": "a.csv", "yaml": "a.yaml", "kalibr": "imu.yaml"}
    words = [word for kind, name in names.items() for word in (f"--{kind}", tmp_path / name)]
    status, table, warnings = gyro_denoise(capsys, "allan", bag, *words)
    assert status == 0

    (walk,) = [line for line in table.splitlines() if line.startswith("angle random walk")]
    per_root_hour = np.degrees(ImuModel.gyro_noise) * 60
    expected = [per_root_hour] * 3 + [0.02 * per_root_hour] * 3
    assert [float(word) for word in walk.split()[-6:]] == pytest.approx(expected, rel=0.1)
    assert "too short to show the gyro's" in warnings
    assert "moved" not in warnings

    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    curve = np.genfromtxt(tmp_path / "a.csv", delimiter=",", names=True)[0]
    assert curve["gyro_z"] * curve["tau"] ** 0.5 == pytest.approx(ImuModel.gyro_noise, rel=0.05)
    settings = load_settings(tmp_path / "a.yaml")
    assert settings.gyro_noise_density == pytest.approx(ImuModel.gyro_noise, rel=0.1)
    assert settings.accel_noise_density == pytest.approx(ImuModel.accel_noise, rel=0.1)
    assert settings.gyro_random_walk == 0.0
    kalibr = yaml.safe_load((tmp_path / "imu.yaml").read_text())
    assert kalibr["gyroscope_noise_density"] == settings.gyro_noise_density
    assert kalibr["gyroscope_random_walk"] > ImuModel.gyro_walk
    assert (kalibr["rostopic"], kalibr["update_rate"]) == ("/imu/data_raw", 50.0)


def test_motion_is_reported_and_left_out(tmp_path, capsys):
    bag = bag_of(robot(Leg(20, 0), Leg(10, 0.5, 0.2), Leg(80, 0)), tmp_path / "bag")
    status, _, warnings = gyro_denoise(capsys, "allan", bag, "--yaml", tmp_path / "a.yaml")
    assert status == 0
    assert "the sensor moved" in warnings
    found = load_settings(tmp_path / "a.yaml").gyro_noise_density
    assert found == pytest.approx(ImuModel.gyro_noise, rel=0.1)


def test_a_gap_is_reported_and_left_out(tmp_path, capsys):
    drive = robot(Leg(200, 0))
    bag = bag_of(replace(drive, imu=drive.imu[np.r_[:500, 1000:4000]]), tmp_path / "bag")
    assert "gaps, the first at 10 s" in gyro_denoise(capsys, "allan", bag)[2]


def test_a_gyro_that_reads_zero(tmp_path, capsys):
    drive = robot(Leg(200, 0))
    imu = replace(drive.imu[:2000], gyro=np.zeros((2000, 3)))
    bag = bag_of(replace(drive, imu=imu), tmp_path / "bag")
    status, table, _ = gyro_denoise(capsys, "allan", bag, "--plot", tmp_path / "a.svg")
    assert status == 0
    assert " nan" not in table


def test_refusals(tmp_path, capsys):
    drive = town_drive()
    driving = bag_of(replace(drive, imu=drive.imu[:9000]), tmp_path / "driving", [])
    assert "the sensor moved" in refusal(capsys, "allan", driving)
    short = bag_of(robot(Leg(12, 0)), tmp_path / "short")
    assert "it takes 30 s at rest" in refusal(capsys, "allan", short)
    assert ".png" in refusal(capsys, "allan", short, "--plot", tmp_path / "a.doc")
    assert "overwrite" in refusal(capsys, "allan", short, "--yaml", short / "metadata.yaml")
