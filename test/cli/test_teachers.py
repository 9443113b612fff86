"""Poses and a heading in the offline commands."""

import csv
from dataclasses import replace

import pytest
from support import bag_of, gyro_denoise

from gyro_denoise_ros import api
from gyro_denoise_ros.recordings.simulator import HeadingSource, Leg, PoseSource, Scenario, simulate
from gyro_denoise_ros.recordings.simulator.scenario import ROBOT

LAP = Leg(9, 1.2), Leg(4, 0.6, 0.4), Leg(8, 1.4), Leg(3, 0), Leg(7, 0.9, -0.2)
INDOORS = Scenario(legs=(Leg(5, 0), *LAP * 3), vehicle=ROBOT, gnss=None, tf=True)


def rows_of(capsys, bag, *words):
    out = bag.with_suffix(".csv")
    status, _, errors = gyro_denoise(capsys, "replay", bag, "--out", out, *words)
    assert status == 0
    return list(csv.DictReader(out.read_text().splitlines())), errors


def assert_nothing_to_fix(capsys, *words):
    status, said, _ = gyro_denoise(capsys, "check", *words)
    assert status == 0
    assert "warning" not in said.lower()


def test_poses_are_followed_scored_and_found_normal(capsys, tmp_path):
    drive = simulate(replace(INDOORS, poses=PoseSource(frame_position=(30.0, -12.0, 0.0))))
    bag = bag_of(drive, tmp_path / "bag")
    rows, errors = rows_of(capsys, bag)
    assert float(rows[-1]["map_x"]) == pytest.approx(drive.truth.position[-1, 0] + 30, abs=0.3)
    assert "GNSS" not in errors
    (score,) = api.evaluate(bag, outages=[api.Outage(75, 20)]).outages
    assert (score.drift < 10, score.inside) == (True, True)
    assert_nothing_to_fix(capsys, bag)


def test_no_gnss_is_normal_once_it_is_turned_off(capsys, tmp_path):
    bag = bag_of(simulate(INDOORS), tmp_path / "bag")
    params = tmp_path / "params.yaml"
    params.write_text("/**:\n  ros__parameters:\n    use_gnss: false\n")
    assert "GNSS" not in rows_of(capsys, bag, "--params", params)[1]
    assert_nothing_to_fix(capsys, bag, "--params", params)


def test_a_heading_gives_an_outage_from_standstill_its_course(capsys, tmp_path):
    scenario = Scenario(
        legs=(Leg(10, 0), Leg(15, 8)), heading=2.5, headings=HeadingSource(), tf=True
    )
    drive = simulate(scenario)
    bag = bag_of(drive, tmp_path / "bag")
    rows, _ = rows_of(capsys, bag, "--outage", "9:20")
    assert float(rows[-1]["map_y"]) == pytest.approx(drive.truth.position[-1, 1], rel=0.2)
    (score,) = api.evaluate(bag, outages=[api.Outage(9, 15)]).outages
    assert (score.drift < 20, score.inside) == (True, True)
    assert_nothing_to_fix(capsys, bag)
