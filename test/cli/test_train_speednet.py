from dataclasses import replace

import pytest
from support import bag_of, gyro_denoise, refusal, town_drive

from gyro_denoise_ros.samples import WheelSpeed
from gyro_denoise_ros.settings import Settings
from gyro_denoise_ros.speed.speednet import SpeedNet
from gyro_denoise_ros.training.speednet import fit


@pytest.fixture
def train(capsys, tmp_path, monkeypatch):
    monkeypatch.setattr(fit, "CALIBRATION_WINDOWS", 1000)

    def run(aids, *words):
        bag, model = bag_of(town_drive(), tmp_path / "bag", aids), tmp_path / "mine.onnx"
        words = "train", "speednet", bag, "--out", model, "--simulated", 0, *words
        status, said, _ = gyro_denoise(capsys, *words)
        assert status == 0
        SpeedNet(Settings(speednet_model=str(model)))
        return said

    return run


def test_the_shipped_weights_learn_a_vehicle_that_is_slower_than_it_feels(train):
    wheels = [aid for aid in town_drive().aids if isinstance(aid, WheelSpeed)]
    said = train([replace(aid, speed=aid.speed / 2) for aid in wheels], "--steps", 80)
    row = next(line for line in said.splitlines() if line.startswith("all")).split()
    assert float(row[3]) < float(row[1]) / 2
    assert "labels from wheels" in said
    assert "set speednet_model" in said


def test_a_worse_model_is_called_so(train):
    said = train(None, "--from-scratch", "--steps", 2, "--labels", "gnss")
    assert "labels from GNSS velocity" in said
    assert "WORSE" in said


def test_the_shipped_recipe_runs_and_skips_a_bag_with_too_few_labels(capsys, tmp_path, monkeypatch):
    monkeypatch.setattr(fit, "CALIBRATION_WINDOWS", 1000)
    drive, model = town_drive(), tmp_path / "mine.onnx"
    bags = [
        bag_of(replace(drive, imu=drive.imu[:rows]), tmp_path / name)
        for name, rows in (("first", 5000), ("short", 2000), ("other", 6000))
    ]
    words = "--from-scratch", "--steps", 4, "--simulated", 1, "--aliased", "--unseen", bags[2]
    status, said, warned = gyro_denoise(capsys, "train", "speednet", *bags, "--out", model, *words)
    assert status == 0
    assert f"skipped {bags[1]}" in warned
    assert [line.split()[0] for line in said.splitlines()[-4:-1]] == ["first", "other", "all"]
    SpeedNet(Settings(speednet_model=str(model)))


@pytest.mark.parametrize(
    ("rows", "aids", "words", "cause"),
    [
        (6000, [], (), "no labels"),
        (2500, None, (), "at least 30 s"),
        (100, [], ("--hold-out", 0.9), "--hold-out"),
    ],
)
def test_too_little_to_train_on_is_refused(capsys, tmp_path, rows, aids, words, cause):
    bag = bag_of(replace(town_drive(), imu=town_drive().imu[:rows]), tmp_path / "bag", aids)
    assert cause in refusal(capsys, "train", "speednet", bag, "--out", tmp_path / "m.onnx", *words)
