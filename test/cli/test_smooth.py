"""`--smooth` on the command line and in Python, and how the files mark dead reckoning."""

import json
from xml.etree import ElementTree

import numpy as np
import pytest
from rosbags.highlevel import AnyReader
from support import bag_of, first_seconds, gyro_denoise, no_room_beyond, refusal, town_drive

from gyro_denoise_ros import api
from gyro_denoise_ros.evaluation.smoothed_outages import groups, thinned
from gyro_denoise_ros.recordings.simulator import Gnss, Scenario, simulate

OUTAGES = "--outage", "0:10", "--outage", "40:20"
METRE = 1 / 111_000


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    return bag_of(first_seconds(75), tmp_path_factory.mktemp("smooth") / "drive")


@pytest.fixture
def written(capsys, bag, tmp_path):
    def run(name):
        words = "replay", bag, "--smooth", *OUTAGES, "--out", tmp_path / name
        status, _, errors = gyro_denoise(capsys, *words)
        assert status == 0, errors
        return tmp_path / name

    return run


def test_the_csv_has_attitude_and_mode_and_agrees_with_python(written, bag):
    rows = np.genfromtxt(written("track.csv"), delimiter=",", names=True)
    poses, _ = api.replay(bag, outages=[api.Outage(0, 10), api.Outage(40, 20)], smooth=True)
    truth = town_drive().truth
    truth = truth[np.searchsorted(truth.stamp_ns, poses.stamp_ns)]
    np.testing.assert_allclose(rows["map_x"], poses.map_position[:, 0], atol=1e-4)
    np.testing.assert_allclose(rows["latitude"], truth.latitude, atol=2 * METRE)
    for name in "roll", "pitch":
        assert np.std(rows[name] - getattr(truth, name)) < np.std(getattr(truth, name)) / 2
    assert rows["mode"][np.searchsorted(truth.time, [5, 35, 50, 70])].tolist() == [2, 1, 2, 1]


def test_gpx_and_geojson_mark_dead_reckoning(written):
    points = ElementTree.parse(written("track.gpx")).findall(".//{*}trkpt")
    marked = [p.findtext("{*}time") for p in points if p.findtext("{*}type") == "dead reckoning"]
    whole, first, tunnel = json.loads(written("track.geojson").read_text())["features"]
    lengths = [len(each["geometry"]["coordinates"]) for each in (whole, first, tunnel)]
    assert (lengths[0], lengths[1] + lengths[2]) == (len(points), len(marked))
    assert lengths[2] == pytest.approx(200, abs=25)
    assert (tunnel["properties"]["mode"], tunnel["properties"]["end"]) == (
        "dead reckoning",
        marked[-1],
    )


def test_a_bag_has_a_fix_with_every_pose(written):
    with AnyReader([written("outputs")]) as reader:
        counts = {topic: each.msgcount for topic, each in reader.topics.items()}
    assert counts["/gps/filtered"] == counts["/odom"] > 700
    assert counts["/imu/data_denoised"] == 7501


def test_a_full_scratch_folder_is_named(capsys, bag, tmp_path):
    with no_room_beyond(100_000):
        line = refusal(capsys, "replay", bag, "--smooth", "--out", tmp_path / "track.csv")
    assert "set TMPDIR" in line
    assert not (tmp_path / "track.csv").exists()


def test_evaluate_scores_inside_the_outages(capsys, tmp_path):
    """The receiver's clock is 0.4 s off, which is metres of driving."""
    gnss = Gnss(sigma=0.1, clock_offset=0.4)
    bag = bag_of(simulate(Scenario(seed=3, duration=110, gnss=gnss, tf=True)), tmp_path / "drive")
    out, page = tmp_path / "out.json", tmp_path / "report.html"
    words = "evaluate", bag, "--outage", "50:40", "--outage", "50:10", "--outage", "500:10"
    status, text, _ = gyro_denoise(capsys, *words, "--smooth", "--json", out, "--report", page)
    assert (status, "Median RMS error" in text) == (0, True)
    long, short, late = json.loads(out.read_text())["outages"]
    assert short["rms_error"] < long["rms_error"] < long["worst_error"] < 1.5
    assert long["error"] <= long["worst_error"]
    assert late["error"] is None
    assert "smoothed track" in page.read_text()
    assert "made with --smooth" in refusal(capsys, *words, "--baseline", out)


def test_outages_share_a_run_only_if_they_are_far_apart():
    outages = [api.Outage(start, length) for start in range(0, 300, 30) for length in (30, 120)]
    assert sorted(outage for group in groups(outages) for outage in group) == outages
    chosen = [(outage.start, outage.duration) for outage in thinned(outages, 305)]
    assert chosen == [(0, 30), (0, 120), (90, 30), (180, 30)]
