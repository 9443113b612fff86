"""The resume file's formats, and the offline commands that take it."""

import csv
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import bag_of, gyro_denoise, no_room_beyond, refusal

from gyro_denoise_ros import api
from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.recordings.simulator import Leg, Scenario, simulate
from gyro_denoise_ros.resume_file import ResumeFile, read_last_pose
from gyro_denoise_ros.settings import Settings

STORED = Path(__file__).parent / "stored"
ROUND = Scenario(
    legs=(Leg(5, 0), Leg(10, 10), Leg(8, 7, 0.25), Leg(10, 10), Leg(14, 0)), tf=True, heading=1.0
)


@pytest.fixture
def settings(tmp_path):
    return Settings(resume_file=str(tmp_path / "pose"))


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_file_opens_whole_and_is_written_in_the_newest_format(settings, version):
    shutil.copy(STORED / f"resume_format_{version}", settings.resume_file)
    file = ResumeFile(settings)
    last = file.last
    assert (last.time, last.parked, last.datum) == (1_699_950_000, True, (48, 11, 0, 500))
    assert last.odom == pytest.approx([120, -35, 1, 0, 0, np.sin(-0.5), np.cos(-0.5)])
    assert last.map == pytest.approx([300, 400, 2, 0, 0, np.sin(0.25), np.cos(0.25)])
    assert last.covariance == pytest.approx(np.diag([4, 9, 1, 1e-4, 1e-4, 4e-4]))
    file.write(last)
    assert file.path.read_bytes() == (STORED / "resume_format_2").read_bytes()


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda _: b"my notes\n", "is not a resume_file"),
        (lambda data: data[:-9], "is corrupt"),
        (lambda data: data[:60] + bytes(len(data) - 60), "is corrupt"),
        (lambda data: data.replace(b"format 2", b"format 3"), "reads formats 1 to 2"),
    ],
)
def test_another_file_is_refused_by_name_and_left_alone(settings, spoil, words):
    path = Path(settings.resume_file)
    path.write_bytes(data := spoil((STORED / "resume_format_2").read_bytes()))
    with pytest.raises(InputError, match=f"{path}.*{words}"):
        ResumeFile(settings)
    assert path.read_bytes() == data


def test_a_full_disk_is_reported_and_leaves_a_file_that_opens(settings):
    last = read_last_pose(Settings(resume_file=str(STORED / "resume_format_2")))
    file = ResumeFile(settings)
    with no_room_beyond(0):
        file.write(last)
    assert "cannot write resume_file" in file.failure
    assert read_last_pose(settings) is None


def test_replay_goes_on_from_the_file_and_keeps_it_and_the_others_only_read_it(
    settings, tmp_path, capsys
):
    params, out = tmp_path / "params.yaml", tmp_path / "track.csv"
    params.write_text(f"/**:\n  ros__parameters:\n    resume_file: {settings.resume_file}\n")
    home = simulate(ROUND)
    end = home.truth[-1:]
    origin = end.latitude[0], end.longitude[0], 500.0
    away = simulate(replace(ROUND, origin=origin, heading=end.yaw[0]))
    bags = bag_of(home, tmp_path / "home"), bag_of(away, tmp_path / "away")
    options = "--params", params, "--out", out
    assert gyro_denoise(capsys, "replay", bags[0], *options)[0] == 0
    kept = Path(settings.resume_file).read_bytes()

    (score,) = api.evaluate(bags[1], outages=[api.Outage(0, 30)], settings=settings).outages
    assert score.drift < 10
    assert gyro_denoise(capsys, "check", bags[1], "--params", params)[0] == 0
    assert "pose" in refusal(capsys, "replay", bags[1], *options[:3], settings.resume_file)
    assert Path(settings.resume_file).read_bytes() == kept

    status, said, _ = gyro_denoise(capsys, "replay", bags[1], *options, "--outage", "0:99")
    assert (status, "odom and map go on" in said) == (0, True)
    first, *_, last = csv.DictReader(out.read_text().splitlines())
    assert float(first["latitude"]) == pytest.approx(origin[0], abs=2e-5)
    assert float(last["latitude"]) == pytest.approx(away.truth.latitude[-1], abs=2e-4)
    assert read_last_pose(settings).map[0] == pytest.approx(float(last["map_x"]), abs=0.01)
