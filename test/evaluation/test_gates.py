"""Every gate catches one bad bag among good ones."""

from pathlib import Path
from xml.etree import ElementTree

import pytest

from gyro_denoise_ros import api
from gyro_denoise_ros.evaluation.drive import DriveResult
from gyro_denoise_ros.evaluation.scores import Score

STORED = Path(__file__).with_name("format_1.json")


def drive(name, drifts, inside=True):
    return DriveResult(
        name,
        [
            Score(name, 30 + 5 * row, 10, distance=100, error=drift, drift=drift, inside=inside)
            for row, drift in enumerate(drifts)
        ],
    )


GOOD = [drive("car", [1.0] * 20), drive("van", [1.0] * 20)]
MIXED = api.Evaluation([*GOOD, drive("bus", [14.0, 15.0], inside=False)])


@pytest.mark.parametrize(
    ("check", "limit"),
    [(api.check_max_drift, 2), (api.check_max_p90, 2), (api.check_min_inside, 90)],
)
def test_limits_hold_for_each_bag(check, limit):
    assert MIXED.summary.p90_drift < 2
    assert MIXED.summary.inside_95 > 90
    assert check(api.Evaluation(GOOD), limit).passed
    gate = check(MIXED, limit)
    assert not gate.passed
    assert str(gate).startswith(f"FAIL {gate.gate}: bus: ")
    assert "car" not in gate.reason
    unread = DriveResult("broken", failure="it is empty")
    assert not check(api.Evaluation([*GOOD, unread]), limit).passed


def test_the_90th_percentile_sees_what_the_median_does_not():
    evaluation = api.Evaluation([drive("car", [1, 1, 1, 9, float("inf")])])
    assert api.check_max_drift(evaluation, 2).passed
    assert not api.check_max_p90(evaluation, 1000).passed


def test_a_baseline_holds_for_each_bag(tmp_path):
    api.Evaluation([*GOOD, drive("bus", [1.0, 1.0])]).write_json(tmp_path / "old.json")
    baseline = api.read_baseline(tmp_path / "old.json")
    gate = api.check_baseline(MIXED, baseline, 10)
    assert [name for name, bag in gate.bags.items() if not bag.passed] == ["bus"]
    assert "bus: 2 of its 2" in api.check_baseline(api.Evaluation(GOOD), baseline, 10).reason


def test_a_stored_baseline_of_format_1_opens():
    baseline = api.read_baseline(STORED)
    drifts = pytest.approx({(30, 10): 0.79830, (35, 10): 0.30653}, abs=1e-5)
    assert baseline == {"car": drifts, "van": drifts}
    drives = [drive("car", [0.8, 0.3]), drive("van", [0.8, 0.5]), drive("new", [9.0])]
    gate = api.check_baseline(api.Evaluation(drives), baseline, 10)
    assert [bag.passed for bag in gate.bags.values()] == [True, False, True]


def test_junit_has_each_gate_on_each_bag(tmp_path):
    gates = [api.check_max_drift(MIXED, 2), api.check_max_p90(MIXED, 20)]
    api.write_junit(tmp_path / "junit.xml", MIXED, gates)
    suite = ElementTree.parse(tmp_path / "junit.xml").find("testsuite")
    assert [suite.get(count) for count in ("tests", "failures", "errors")] == ["9", "1", "0"]
    (failed,) = suite.findall("testcase[failure]")
    assert failed.attrib == {"classname": "gates.bus", "name": "max-drift"}
