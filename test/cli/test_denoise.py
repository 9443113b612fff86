from dataclasses import replace

import numpy as np
import pytest
from support import bag_of, gyro_denoise, refusal, town_drive

from gyro_denoise_ros.denoise.denoiser import Denoiser
from gyro_denoise_ros.denoise.model import model_path
from gyro_denoise_ros.intake import Intake
from gyro_denoise_ros.recordings.bag import read_recording
from gyro_denoise_ros.settings import Settings


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    return bag_of(town_drive(), tmp_path_factory.mktemp("denoise") / "drive", [])


def expected(model):
    return Denoiser(Settings(model=model)).process(Intake(Settings()).process(town_drive().imu))


@pytest.mark.parametrize("model", ["sru", "nas", str(model_path("lstm"))], ids=str)
def test_csv_is_what_the_node_computes(bag, tmp_path, capsys, model):
    out = tmp_path / "gyro.CSV"
    assert gyro_denoise(capsys, "denoise", bag, "--out", out, "--model", model)[0] == 0
    header, *rows = (line.split(",") for line in out.read_text().splitlines())
    imu = expected(model)
    assert header == ["stamp", "wx", "wy", "wz"]
    assert [int(row[0].replace(".", "")) for row in rows] == imu.stamp_ns.tolist()
    np.testing.assert_allclose(np.array(rows, float)[:, 1:], imu.gyro, rtol=0, atol=1e-12)


def test_any_other_name_gives_a_bag(bag, tmp_path, capsys):
    assert gyro_denoise(capsys, "denoise", bag, "--out", tmp_path / "out")[0] == 0
    written, imu = read_recording(tmp_path / "out", "imu/data_denoised"), expected(Settings.model)
    assert written.imu_frame == "imu_link"
    for name in ("stamp_ns", "gyro", "gyro_variance", "accel"):
        np.testing.assert_array_equal(getattr(written.imu, name), getattr(imu, name))


def test_refusals_leave_the_old_file(bag, tmp_path, capsys):
    out = tmp_path / "gyro.csv"
    gyro_denoise(capsys, "denoise", bag, "--out", out)
    old = out.read_text()
    drive = town_drive()
    spoiled = replace(drive, imu=replace(drive.imu[:50], gyro=np.full((50, 3), np.nan)))
    assert "NaN" in refusal(capsys, "denoise", bag_of(spoiled, tmp_path / "nan", []), "--out", out)
    assert "'gru'" in refusal(capsys, "denoise", bag, "--out", out, "--model", "gru")
    assert "does not exist" in refusal(capsys, "denoise", tmp_path / "absent", "--out", out)
    assert "overwrite" in refusal(capsys, "denoise", bag, "--out", bag)
    assert out.read_text() == old
