"""`train denoiser` and `search`, on budgets far too small to be of use."""

import re
from dataclasses import replace

import pytest
from support import bag_of, gyro_denoise, refusal, town_drive

from gyro_denoise_ros.denoise.model import RestNetwork, model_path, open_model
from gyro_denoise_ros.recordings.simulator import ROBOT, ImuModel, Leg, Scenario, simulate
from gyro_denoise_ros.training.denoiser import paper, search


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    return bag_of(town_drive(), tmp_path_factory.mktemp("train") / "drive")


def train(capsys, *words):
    status, text, _ = gyro_denoise(capsys, "train", "denoiser", *words)
    assert status == 0
    return text


def losses(text):
    return [float(loss) for loss in re.findall(r"(?:before|after): +loss ([\d.]+)", text)]


def test_a_poor_model_is_called_worse_and_training_on_improves_it(bag, tmp_path, capsys):
    poor, again, better = (tmp_path / f"{name}.onnx" for name in ("poor", "again", "better"))
    first = train(capsys, bag, "--out", poor, "--cell", "sru", "--layers", 2, "--steps", 1)
    assert "labelled from wheels" in first
    assert "WORSE" in first
    train(capsys, bag, "--out", again, "--cell", "sru", "--layers", 2, "--steps", 1)
    assert again.read_bytes() == poor.read_bytes()

    second = train(capsys, bag, "--out", better, "--model", poor, "--steps", 40)
    before, after, *_ = losses(second)
    assert before == losses(first)[1]
    assert after < before
    assert "WORSE" not in second
    assert open_model(str(better)).metadata["layers"] == "2"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--steps", 0], "--steps"),
        (["--seed", -1], "--seed"),
        (["--cell", "gru"], "sru, lstm, nas"),
        (["--layers", 0], "layers must be"),
        (["--out", model_path("sru"), "--model", "sru"], "overwrite"),
        (["--recipe", "paper"], "the sensor moved"),
    ],
)
def test_refusals(bag, tmp_path, capsys, words, cause):
    assert cause in refusal(capsys, "train", "denoiser", bag, "--out", tmp_path / "m.onnx", *words)


def test_a_short_bag_is_refused(tmp_path, capsys):
    short = bag_of(replace(town_drive(), imu=town_drive().imu[:500]), tmp_path / "short", [])
    assert "needs 20 s" in refusal(capsys, "train", "denoiser", short, "--out", tmp_path / "m.onnx")


def test_the_papers_predictors_win_at_rest_and_lose_the_turn(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(paper, "SRU_LENGTHS", (200,))
    monkeypatch.setattr(paper, "NAS_STEPS", 10)
    still = simulate(Scenario(legs=[Leg(60, 0)], vehicle=ROBOT, imu=ImuModel(rate=50.0), gnss=None))
    out = tmp_path / "table.md"
    train(capsys, bag_of(still, tmp_path / "still"), "--recipe", "paper", "--out", out)
    rows = [line.strip("| ").split(" | ") for line in out.read_text().splitlines()[4:]]
    deviation, turn = ({row[0]: float(row[k].split(",")[2]) for row in rows} for k in (1, -1))
    assert deviation["mean of 10"] == pytest.approx(100 * (10**-0.5 - 1), abs=4)
    for method in ("SRU, 200 samples", "NAS", "LSTM"):
        assert deviation[method] < -60
        assert abs(turn[method]) < 50
    for method in ("shipped sru", "shipped lstm", "shipped nas"):
        assert deviation[method] < -90
        assert turn[method] == pytest.approx(100, abs=2)


def test_search_resumes_and_exports_its_winner(bag, tmp_path, capsys, monkeypatch):
    for name, value in (("TRIAL_STEPS", 2), ("TRIAL_CLIPS", 20), ("VALIDATION_CLIPS", 10)):
        monkeypatch.setattr(search, name, value)
    out = tmp_path / "found.onnx"
    words = "search", bag, "--out", out, "--steps", 1
    assert gyro_denoise(capsys, *words, "--minutes", 1e-9)[0] == 0
    status, text, _ = gyro_denoise(capsys, *words, "--cells", 2)
    assert status == 0
    assert "after 1 cells" in text
    assert "controller: 2 cells" in text
    assert "random: 2 cells" in text
    finalists = re.findall(r"(\w+) +([0-9a-f]{34})  loss ([\d.]+)", text)
    assert {source for source, _, _ in finalists} == {"controller", "random", "published"}
    assert open_model(str(out)).metadata["cell"] == min(finalists, key=lambda row: float(row[2]))[1]
    RestNetwork(str(out))
    assert "another seed" in refusal(capsys, *words, "--seed", 1)
