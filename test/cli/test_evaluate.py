"""`gyro-denoise evaluate` on one bag: its figures, references and gates."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from pyproj import Geod
from support import bag_of, first_seconds, gyro_denoise, refusal, town_drive

from gyro_denoise_ros.recordings.bag import Recording
from gyro_denoise_ros.recordings.inputs import input_messages
from gyro_denoise_ros.recordings.storage import typestore
from gyro_denoise_ros.recordings.writer import writing_bag
from gyro_denoise_ros.samples import Fix, RawImu

POSE = "geometry_msgs/msg/PoseStamped"
SECONDS = 75


def true_poses(turn=1.0, skew=0.0):
    """As TUM rows at 10 Hz, in a frame turned and shifted from the map's."""
    truth = town_drive().truth[: 100 * SECONDS + 1 : 10]
    points = (truth.position[:, :2] @ [1, 1j]) * np.exp(1j * turn) + (500 - 20j)
    half, zero = (truth.yaw + turn + skew) / 2, 0 * truth.yaw
    columns = points.real, points.imag, zero, zero, zero, np.sin(half), np.cos(half)
    return np.column_stack([truth.stamp_ns / 1e9, *columns])


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    path, drive = tmp_path_factory.mktemp("evaluate") / "drive", first_seconds(SECONDS)
    pose = typestore().deserialize_cdr(b"\0\1\0\0" + bytes(8) + b"\1" + bytes(63), POSE)
    with writing_bag(path) as write:
        for message in input_messages(drive):
            write(*message)
        for stamp, row in zip(drive.imu.stamp_ns[::10].tolist(), true_poses(), strict=True):
            pose.header.stamp.sec, pose.header.stamp.nanosec = divmod(stamp, 10**9)
            pose.pose.position.x, pose.pose.position.y = row[1:3]
            pose.pose.orientation.z, pose.pose.orientation.w = row[6:]
            write("truth", POSE, stamp, bytes(typestore().serialize_cdr(pose, POSE)))
    return path


@pytest.fixture
def listed(tmp_path):
    (tmp_path / "list.csv").write_text("start,duration\n30,20\n40,30\n")
    return "--outages", tmp_path / "list.csv"


@pytest.fixture
def evaluate(capsys, tmp_path):
    def run(*words, status=0):
        out = tmp_path / "out.json"
        found, run.text, run.errors = gyro_denoise(capsys, "evaluate", *words, "--json", out)
        assert found == status, run.errors
        return json.loads(out.read_text())

    return run


def test_the_figures_agree_with_the_simulated_truth(evaluate, bag, listed):
    document, truth = evaluate(bag, *listed), town_drive().truth
    assert [(o["start"], o["duration"]) for o in document["outages"]] == [(30, 20), (40, 30)]
    for outage in document["outages"]:
        start, end = (
            round(100 * outage["start"]),
            round(100 * (outage["start"] + outage["duration"])),
        )
        *_, error = Geod(ellps="WGS84").inv(
            outage["longitude"], outage["latitude"], truth.longitude[end], truth.latitude[end]
        )
        assert outage["error"] == pytest.approx(error, abs=2)
        assert outage["distance"] == pytest.approx(np.ptp(truth.distance[start:end]), rel=0.03)
        assert outage["drift"] < 3
        assert np.linalg.eigvalsh(outage["covariance"]).min() > 0
    assert f"{document['summary']['median_drift']:.2f}" in evaluate.text


def test_chosen_outages_and_results_are_the_same_every_time(evaluate, bag):
    first = evaluate(bag)
    assert first["summary"]["count"] >= 1
    assert evaluate(bag) == first


def test_a_topic_and_a_tum_file_give_the_same_scores(evaluate, bag, listed, tmp_path):
    np.savetxt(tmp_path / "truth.tum", true_poses(turn=-2.0), header="stamp x y z qx qy qz qw")
    topic = evaluate(bag, *listed, "--reference", "/truth")
    file = evaluate(bag, *listed, "--reference", tmp_path / "truth.tum")
    assert file["summary"] == pytest.approx(topic["summary"], abs=0.02)
    assert topic["summary"]["median_drift"] < 3
    assert topic["summary"]["median_heading_error"] < 2
    assert 0 < topic["bags"][0]["relative_error"]["translation_percent"] < 3
    assert "x axis" not in evaluate.errors


def test_a_reference_for_a_turned_sensor_is_noticed(evaluate, bag, listed, tmp_path):
    np.savetxt(tmp_path / "truth.tum", true_poses(skew=np.pi / 2))
    evaluate(bag, *listed, "--reference", tmp_path / "truth.tum")
    assert "-90° off its own x axis" in evaluate.errors


def test_max_drift_and_junit(evaluate, bag, listed, tmp_path):
    junit = tmp_path / "junit.xml"
    for limit, status in (("50%", 0), ("0.001", 1)):
        evaluate(bag, *listed, "--max-drift", limit, "--junit", junit, status=status)
        suite = ElementTree.parse(junit).find("testsuite")
        assert (suite.get("tests"), suite.get("failures")) == ("2", str(status))
        assert len(suite.findall("testcase[@name='max-drift']/failure")) == status


@pytest.mark.parametrize(("p90", "inside", "status"), [(50, 0, 0), (0.001, 0, 1), (50, 100, 1)])
def test_max_p90_and_min_inside(evaluate, bag, listed, tmp_path, p90, inside, status):
    stretched = true_poses() * [1, 1.2, 1.2, 1, 1, 1, 1, 1]
    np.savetxt(tmp_path / "truth.tum", stretched)
    gates = "--max-p90", p90, "--min-inside", inside
    evaluate(bag, *listed, "--reference", tmp_path / "truth.tum", *gates, status=status)


def test_scoring_nothing_is_status_2_and_the_estimates_are_kept(evaluate, tmp_path):
    drive = first_seconds(SECONDS)
    bag = bag_of(drive, tmp_path / "bag", first_seconds(45).aids)
    outputs = "--report", tmp_path / "report.html"
    (outage,) = evaluate(bag, "--outage", "40:20", *outputs, status=2)["outages"]
    assert outage["latitude"] == pytest.approx(town_drive().truth.latitude[6000], abs=1e-3)
    assert "nothing was scored" in evaluate.errors.splitlines()[-1]


def test_baseline(evaluate, capsys, bag, listed, tmp_path):
    old, file = evaluate(bag, *listed), tmp_path / "old.json"
    file.write_text(json.dumps(old))
    evaluate(bag, *listed, "--baseline", file, "--tolerance", 0)
    for outage in old["outages"]:
        outage["drift"] /= 1.2
    file.write_text(json.dumps(old))
    evaluate(bag, *listed, "--baseline", file, status=1)
    evaluate(bag, *listed, "--baseline", file, "--tolerance", 25)
    listed[1].write_text("start,duration\n30,20\n")
    evaluate(bag, *listed, "--baseline", file, "--tolerance", 1000, status=1)
    assert "not scored this time" in evaluate.text
    file.write_text(json.dumps(old | {"format_version": 99}))
    assert "version 99" in refusal(capsys, "evaluate", bag, "--baseline", file)


def test_ablation_equals_separate_runs(evaluate, bag, listed):
    together = evaluate(bag, *listed, "--without", "echo", "--ablate", "--jobs", 1)
    alone = evaluate(bag, *listed, "--without", "echo", "--without", "wheels")
    assert list(together["ablation"]) == ["denoiser", "speednet", "wheels"]
    assert together["ablation"]["wheels"] == alone["summary"] != together["summary"]


def test_it_starts_cold_unless_given_a_calibration(evaluate, capsys, bag, listed, tmp_path):
    words = "--out", tmp_path / "track.csv", "--save-calibration", tmp_path / "learned"
    assert gyro_denoise(capsys, "replay", bag, *words)[0] == 0
    cold = evaluate(bag, *listed)
    warm = evaluate(bag, *listed, "--calibration", tmp_path / "learned")
    assert (cold["calibration"], warm["calibration"]) == (None, "learned")
    assert cold["summary"] != warm["summary"]


def test_a_clock_that_leaps_by_decades_at_boot(evaluate, tmp_path):
    drive, leap = first_seconds(SECONDS), 1_699_999_000 * 10**9
    early = drive.imu.stamp_ns[100]
    stamps = np.where(drive.imu.stamp_ns < early, drive.imu.stamp_ns - leap, drive.imu.stamp_ns)
    leaping = replace(drive, imu=replace(drive.imu, stamp_ns=stamps))
    summary = evaluate(bag_of(leaping, tmp_path / "bag"), "--report", tmp_path / "a.html")[
        "summary"
    ]
    assert summary["count"] >= 1
    assert summary["median_drift"] < 3


def test_only_the_first_lap_of_a_looping_bag_is_scored(evaluate, bag, listed, tmp_path):
    drive, lap = first_seconds(SECONDS), (SECONDS + 1) * 10**9
    again = replace(drive.imu, arrival_ns=drive.imu.arrival_ns + lap)[:3000]
    astray = [
        replace(aid, stamp_ns=aid.stamp_ns + 1, arrival_ns=aid.arrival_ns + lap, latitude=47.0)
        for aid in drive.aids
        if isinstance(aid, Fix)
    ]
    looped = Recording(RawImu.join([drive.imu, again]), drive.aids + astray)
    summary = evaluate(bag_of(looped, tmp_path / "looped"), *listed)["summary"]
    assert f"leap back after {SECONDS} s" in evaluate.errors
    assert summary == evaluate(bag, *listed)["summary"]


@pytest.mark.parametrize(
    ("option", "content", "cause"),
    [
        ("--outages", "start,duration\n1700000100,30\n", "from the first IMU stamp"),
        ("--outages", "start,duration\n#DIV/0!,30\n30,20\n", "line 2"),
        ("--baseline", "[1, 2]", "evaluate --json"),
        ("--reference", "1 2 3\n", "line 1"),
        ("--reference", "5 0 0 0 0 0 0 1\n", "no pose stamped"),
        ("--calibration", "text", "given.txt"),
        ("--params", "/**: {ros__parameters: {use_eco: false}}", "use_echo"),
    ],
)
def test_bad_files_get_one_line(capsys, bag, tmp_path, option, content, cause):
    (tmp_path / "given.txt").write_text(content)
    assert cause in refusal(capsys, "evaluate", bag, option, tmp_path / "given.txt")


def test_inputs_are_never_overwritten(capsys, bag, listed):
    for output in (listed[1], bag / "drive.mcap", bag / "metadata.yaml"):
        assert "overwrite" in refusal(capsys, "evaluate", bag, *listed, "--json", output)


def test_outages_are_given_as_in_replay_and_a_bag_by_its_metadata(evaluate, bag, listed):
    given = evaluate(bag / "metadata.yaml", "--outage", "30:20", "--outage", "40:30")
    assert given == evaluate(bag, *listed)


def test_a_link_is_written_through_and_a_pipe_or_folder_is_left_alone(capsys, bag, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "folder").mkdir()
    for name in "pipe", "folder":
        assert "ordinary file" in refusal(capsys, "evaluate", bag, "--json", tmp_path / name)
    (tmp_path / "link").symlink_to("folder/kept.json")
    assert gyro_denoise(capsys, "evaluate", bag, "--json", tmp_path / "link")[0] == 0
    assert json.loads((tmp_path / "folder/kept.json").read_text())["outages"]


def test_the_pytest_example_passes(tmp_path):
    example = Path(__file__).parents[2] / "examples" / "test_drift.py"
    (tmp_path / example.name).write_text(example.read_text())
    words = [sys.executable, "-m", "pytest", "-q"]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
    assert "3 passed" in done.stdout, done.stdout
