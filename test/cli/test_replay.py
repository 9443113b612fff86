"""`gyro-denoise replay`, from bag to file."""

import csv
import json
import re
import shutil
import tracemalloc
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from pyproj import Geod
from rosbags.highlevel import AnyReader
from support import (
    bag_of,
    first_seconds,
    gyro_denoise,
    no_room_beyond,
    refusal,
    shared_path,
    town_drive,
)

from gyro_denoise_ros.messages.encode import TYPES
from gyro_denoise_ros.recordings import bag as reading
from gyro_denoise_ros.recordings.bag import Recording, read_recording
from gyro_denoise_ros.recordings.inputs import input_messages
from gyro_denoise_ros.recordings.writer import writing_bag

METRE = 1 / 111_000


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    return bag_of(first_seconds(60), tmp_path_factory.mktemp("replay") / "drive")


@pytest.fixture
def replay(capsys, tmp_path):
    def run(bag, name, *options):
        status, _, errors = gyro_denoise(capsys, "replay", bag, "--out", tmp_path / name, *options)
        assert status == 0, errors
        return tmp_path / name

    return run


def table(path):
    return np.genfromtxt(path, delimiter=",", names=True)


def params(folder, **values):
    (folder / "params.yaml").write_text(json.dumps({"/**": {"ros__parameters": values}}))
    return "--params", folder / "params.yaml"


def assert_ends_at_the_truth(latitude, longitude):
    truth = town_drive().truth
    expected = truth.latitude[6000], truth.longitude[6000]
    assert (float(latitude), float(longitude)) == pytest.approx(expected, abs=4 * METRE)


def test_csv(replay, bag, tmp_path):
    out = replay(bag, "track.csv", "--outage", "0:3", *params(tmp_path, frequency=2.0))
    rows = list(csv.DictReader(out.read_text().splitlines()))
    assert (rows[0]["latitude"], rows[0]["longitude"]) == ("", "")
    assert re.fullmatch(r"17000000(59\.9\d|60\.00)0{7}", rows[-1]["stamp"])
    assert np.diff(table(out)["stamp"]).max() < 0.101
    assert_ends_at_the_truth(rows[-1]["latitude"], rows[-1]["longitude"])


@pytest.mark.parametrize("frame", ["map", "odom"])
def test_tum_agrees_with_csv(replay, bag, frame):
    rows = table(replay(bag, "track.csv"))
    tum = np.loadtxt(replay(bag, "track.tum", "--frame", frame))
    np.testing.assert_equal(tum[:, :3].T, [rows["stamp"], rows[f"{frame}_x"], rows[f"{frame}_y"]])
    np.testing.assert_allclose(np.linalg.norm(tum[:, 4:], axis=1), 1, atol=1e-8)


def test_gpx_and_geojson(replay, bag):
    points = ElementTree.parse(replay(bag, "track.GPX")).findall(".//{*}trkpt")
    assert_ends_at_the_truth(points[-1].get("lat"), points[-1].get("lon"))
    assert re.fullmatch(r"2023-11-14T22:14:(19\.9|20\.0)\d0Z", points[-1].findtext("{*}time"))
    (feature,) = json.loads(replay(bag, "track.geojson").read_text())["features"]
    assert_ends_at_the_truth(*feature["geometry"]["coordinates"][-1][::-1])
    assert len(feature["geometry"]["coordinates"]) == len(points)


def test_a_bag_of_all_output_topics(replay, bag):
    with AnyReader([replay(bag, "outputs")]) as reader:
        assert set(reader.topics) == {"/" + topic.lstrip("/") for topic in TYPES}
        assert reader.topics["/imu/data_denoised"].msgcount == 6001
        last = {c.topic: (data, c.msgtype) for c, _, data in reader.messages()}
        last = {topic: reader.deserialize(*message) for topic, message in last.items()}
    assert last["/imu/data_denoised"].header.frame_id == "imu_link"
    assert_ends_at_the_truth(last["/gps/filtered"].latitude, last["/gps/filtered"].longitude)


def test_a_bags_tf_attaches_the_root_of_the_static_tree(replay, tmp_path):
    drive = first_seconds(5)
    urdf = Recording(drive.imu[:0], drive.aids[:1], imu_frame="base_link")
    with writing_bag(tmp_path / "urdf") as write:
        for message in *input_messages(urdf, "base_footprint"), *input_messages(drive):
            write(*message)
    with AnyReader([replay(tmp_path / "urdf", "outputs")]) as reader:
        *_, (connection, _, data) = reader.messages(reader.topics["/tf"].connections)
        links = reader.deserialize(data, connection.msgtype).transforms
    assert [link.child_frame_id for link in links] == ["base_footprint", "odom"]


def test_without_gnss_there_is_odom_but_no_map_file(replay, capsys, tmp_path):
    bag = bag_of(first_seconds(60), tmp_path / "blind", aids=[])
    rows = table(replay(bag, "track.csv"))
    assert np.isfinite(rows["odom_x"]).all()
    assert np.isnan(rows["latitude"]).all()
    assert "never georeferenced" in refusal(capsys, "replay", bag, "--out", tmp_path / "a.gpx")
    assert not (tmp_path / "a.gpx").exists()


def test_a_fault_that_leaves_no_output_spares_the_old_file(replay, capsys, tmp_path):
    drive = first_seconds(60)
    bag = bag_of(
        replace(drive, imu=replace(drive.imu, accel=drive.imu.accel / 9.81)), tmp_path / "g"
    )
    out = replay(bag, "track.csv", *params(tmp_path, accel_unit="g"))
    before = out.read_bytes()
    assert "accel_unit" in refusal(capsys, "replay", bag, "--out", out)
    assert out.read_bytes() == before


@pytest.mark.parametrize(
    ("name", "status", "words"),
    [
        ("empty", 2, "topics found: none"),
        ("no_imu_messages", 2, "/imu/data (Imu, 0)"),
        ("ros1_no_gravity.bag", 2, "gravity"),
        ("um7_ublox_car", 2, "--imu-topic"),
        ("imu_stops_early", 0, "/imu/data stops after"),
        ("no_fix", 0, "no latitude"),
        ("ros1_slash_frame.bag", 0, "no latitude"),
        ("ros1_upside_down.bag", 0, "no latitude"),
    ],
)
def test_bags_from_the_field(capsys, tmp_path, name, status, words):
    bag, out = shared_path(f"data/field/{name}"), tmp_path / "track.csv"
    found, _, errors = gyro_denoise(capsys, "replay", bag, "--out", out)
    assert (found, out.exists()) == (status, not status)
    assert words in errors


def test_the_real_car_from_the_field_follows_its_rtk_fixes(replay):
    bag = shared_path("data/field/um7_ublox_car")
    rows = table(replay(bag, "track.csv", "--imu-topic", "/imu/data"))
    fixes = read_recording(bag, "/imu/data").aids[10:-10]
    stamp, *places = np.array([(f.stamp_ns / 1e9, f.longitude, f.latitude) for f in fixes]).T
    estimates = [np.interp(stamp, rows["stamp"], rows[name]) for name in ("longitude", "latitude")]
    assert np.nanquantile(Geod(ellps="WGS84").inv(*places, *estimates)[2], 0.99) < 0.5
    assert np.isfinite(estimates).mean() > 0.9


def test_dropped_samples_are_a_warning(capsys, tmp_path):
    drive = first_seconds(60)
    gyro = drive.imu.gyro.copy()
    gyro[3000] = np.nan
    bag = bag_of(replace(drive, imu=replace(drive.imu, gyro=gyro)), tmp_path / "bag")
    status, _, errors = gyro_denoise(capsys, "replay", bag, "--out", tmp_path / "track.csv")
    assert status == 0
    assert "warning: inputs dropped" in errors


@pytest.mark.parametrize("name", ["track.csv", "track.gpx"])
def test_a_full_disk_spares_the_old_file(replay, capsys, bag, tmp_path, name):
    old = replay(bag, name, "--outage", "30:20").read_text()
    with no_room_beyond(20_000):
        line = refusal(capsys, "replay", bag, "--out", tmp_path / name)
    assert "cannot write" in line
    assert [file.read_text() for file in tmp_path.iterdir()] == [old]


def test_inputs_are_never_overwritten(capsys, bag, tmp_path):
    settings = params(tmp_path, frequency=20.0)
    (tmp_path / "alias.csv").symlink_to(bag / "drive.mcap")
    before = {file: file.read_bytes() for file in [*bag.iterdir(), settings[1]]}
    for out in (bag, bag.parent, *before, tmp_path / "alias.csv"):
        assert "overwrite" in refusal(capsys, "replay", bag, *settings, "--out", out)
    words = "--out", tmp_path / "a.csv", "--save-calibration", bag / "drive.mcap"
    assert "overwrite" in refusal(capsys, "replay", bag, *words)
    assert before == {file: file.read_bytes() for file in before}


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--outage", "90", "START:DURATION"),
        ("--outage", "90:-5", "positive"),
        ("--outage", "900:5", "ends after 60 s"),
        ("--calibration", "absent.npz", "absent.npz"),
        ("--params", "absent.yaml", "absent.yaml"),
        ("--imu-topic", "/absent", "/imu/data_raw"),
        ("--out", "absent/track.csv", "no folder"),
    ],
)
def test_bad_options(capsys, bag, tmp_path, option, value, cause):
    assert cause in refusal(capsys, "replay", bag, "--out", tmp_path / "a.csv", option, value)


def test_a_drive_that_proves_nothing_leaves_the_calibration_file_alone(replay, bag, tmp_path):
    saved = shutil.copy(Path(__file__).parents[1] / "navigation/format_1.calibration", tmp_path)
    before = Path(saved).read_bytes()
    replay(bag, "track.csv", "--outage", "20:40", "--save-calibration", saved)
    assert Path(saved).read_bytes() == before


def test_calibration_is_saved_and_starts_the_next_drive_warm(replay, tmp_path):
    bag = bag_of(first_seconds(150), tmp_path / "long")
    saved, kept = tmp_path / "saved", tmp_path / "kept"
    cold = replay(bag, "cold.csv", "--save-calibration", saved).read_text()
    warm = replay(bag, "warm.csv", "--calibration", saved).read_text()
    assert warm != cold
    setting = params(tmp_path, calibration_file=str(kept))
    assert replay(bag, "first.csv", *setting).read_text() == cold
    assert replay(bag, "second.csv", *setting).read_text() == warm


def test_memory_follows_neither_length_nor_cameras(replay, bag, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "PIECE", 1000)
    drive = first_seconds(120)
    with writing_bag(tmp_path / "long") as write:
        for index, message in enumerate(input_messages(Recording(drive.imu, drive.aids))):
            write(*message)
            if index % 100 == 0:
                write("camera", "sensor_msgs/msg/Image", message[2], bytes(500_000))
    replay(bag, "warm_up.csv")
    peaks = []
    for path in (bag, tmp_path / "long"):
        tracemalloc.start()
        replay(path, "track.csv")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 3e6
