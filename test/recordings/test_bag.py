"""Bags as users really save them give the same recording, or say what was not read."""

import shutil
import sqlite3
from dataclasses import replace

import numpy as np
import pytest
from rosbags import rosbag2
from support import first_seconds

from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.recordings import bag as reading
from gyro_denoise_ros.recordings.bag import Recording, read_recording, stream_recording
from gyro_denoise_ros.recordings.inputs import input_messages
from gyro_denoise_ros.recordings.storage import find_bags, typestore
from gyro_denoise_ros.recordings.writer import write_recording, writing_bag
from gyro_denoise_ros.samples import Fix, Mounting, RawImu

MCAP, SQLITE = rosbag2.StoragePlugin.MCAP, rosbag2.StoragePlugin.SQLITE3
MODES = rosbag2.CompressionMode
ZSTD_FRAME = b"\x28\xb5\x2f\xfd"


def without_tf(seconds):
    drive = first_seconds(seconds)
    return Recording(drive.imu, [aid for aid in drive.aids if not isinstance(aid, Mounting)])


@pytest.fixture(scope="module")
def short():
    return without_tf(3)


def save(path, messages, plugin=MCAP, mode=MODES.NONE):
    writer = rosbag2.Writer(path, version=9, storage_plugin=plugin)
    writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
    links = {}
    with writer:
        for topic, msgtype, arrival, payload in messages:
            if topic not in links:
                known = msgtype in typestore().fielddefs
                how = {"typestore": typestore()} if known else {"msgdef": "?!", "rihs01": "none"}
                links[topic] = writer.add_connection(f"/{topic}", msgtype, **how)
            writer.write(links[topic], arrival, payload)
    return path


def renamed(recording, **names):
    """The messages, with each topic that ends in a key under each of that key's names."""
    return [
        (name, *rest)
        for topic, *rest in input_messages(recording)
        for name in names.get(topic.split("/")[-1], [topic])
    ]


def assert_same(read, written):
    np.testing.assert_equal(vars(read.imu), vars(written.imu))
    assert set(read.aids) == set(written.aids)
    assert [aid.arrival_ns for aid in read.aids] == [aid.arrival_ns for aid in written.aids]


@pytest.mark.parametrize("name", ["folder", "one.mcap", "one.db3", "ros1.bag", "run #2 ? 50%.db3"])
def test_round_trip(tmp_path, short, name):
    write_recording(short, tmp_path / name)
    read = read_recording(tmp_path / name)
    assert_same(read, short)
    assert read.warnings == []


@pytest.mark.parametrize(
    ("plugin", "mode"),
    [(MCAP, MODES.STORAGE), (MCAP, MODES.FILE), (SQLITE, MODES.FILE), (SQLITE, MODES.MESSAGE)],
)
@pytest.mark.parametrize("metadata", ["kept", "missing", "garbled"])
def test_compressed_with_or_without_metadata(tmp_path, short, plugin, mode, metadata):
    bag = save(tmp_path / "bag", input_messages(short), plugin, mode)
    if metadata == "missing":
        (bag / "metadata.yaml").unlink()
    elif metadata == "garbled":
        (bag / "metadata.yaml").write_text("rosbag2_bagfile_information: {rel")
    read = read_recording(bag)
    assert_same(read, short)
    assert ("metadata.yaml" in "".join(read.warnings)) == (metadata != "kept")


@pytest.fixture
def split(tmp_path, short):
    bag, messages = tmp_path / "drive", list(input_messages(short))
    bag.mkdir()
    for part, rows in enumerate(np.array_split(np.arange(len(messages)), 12)):
        folder = save(tmp_path / f"drive_{part}", [messages[row] for row in rows])
        (folder / f"drive_{part}.mcap").rename(bag / f"drive_{part}.mcap")
        shutil.rmtree(folder)
    return bag


def test_split_files_are_read_in_numeric_order(split, short):
    assert find_bags(split.parent) == [split]
    assert_same(read_recording(split), short)


def test_a_missing_part_is_named(split, short):
    names = [f"drive_{part}.mcap" for part in range(12)]
    (split / "metadata.yaml").write_text(
        f"rosbag2_bagfile_information:\n  relative_file_paths: {names}"
    )
    (split / "drive_5.mcap").unlink()
    read = read_recording(split)
    assert 0.85 * len(short.imu) < len(read.imu) < len(short.imu)
    assert "drive_5.mcap" in read.warnings[0]


@pytest.mark.parametrize("plugin", [MCAP, SQLITE])
def test_cut_off_is_read_as_far_as_it_goes(tmp_path, plugin):
    whole = without_tf(70)
    bag = save(tmp_path / "bag", input_messages(whole), plugin)
    (file,) = bag.glob("bag.*")
    data = file.read_bytes()
    file.write_bytes(data[: len(data) * 9 // 10])
    read = read_recording(bag)
    assert len(whole.imu) / 2 < len(read.imu) < len(whole.imu)
    np.testing.assert_equal(read.imu.gyro, whole.imu.gyro[: len(read.imu)])
    assert "cut off" in read.warnings[0]
    for size in (0, 5, 8, 30, 2000):
        file.write_bytes(data[:size])
        with pytest.raises(InputError, match=file.name):
            read_recording(bag)


def test_a_damaged_chunk_costs_only_itself(tmp_path):
    whole = without_tf(70)
    file = save(tmp_path / "bag", input_messages(whole), mode=MODES.STORAGE) / "bag.mcap"
    data = bytearray(file.read_bytes())
    start = data.index(ZSTD_FRAME, data.index(ZSTD_FRAME) + 1)
    data[start : start + 50] = bytes(50)
    file.write_bytes(data)
    read = read_recording(file)
    assert len(whole.imu) / 2 < len(read.imu) < len(whole.imu)
    np.testing.assert_equal(read.imu.stamp_ns[[0, -1]], whole.imu.stamp_ns[[0, -1]])
    assert "damaged" in read.warnings[0]


def test_a_power_cut_that_leaves_zeros(tmp_path):
    whole = without_tf(70)
    file = save(tmp_path / "bag", input_messages(whole), mode=MODES.STORAGE) / "bag.mcap"
    data = file.read_bytes()
    file.write_bytes(data[: data.rindex(ZSTD_FRAME) + 100].ljust(len(data), b"\0"))
    read = read_recording(file)
    assert len(whole.imu) / 2 < len(read.imu) < len(whole.imu)
    assert "cut off" in read.warnings[0]


def test_a_cut_off_ros1_bag_is_read_as_far_as_it_goes(tmp_path):
    whole = without_tf(70)
    write_recording(whole, file := tmp_path / "old.bag")
    data = file.read_bytes()
    (active := tmp_path / "old.bag.active").write_bytes(data[: len(data) * 9 // 10])
    read = read_recording(active)
    assert len(whole.imu) / 2 < len(read.imu) < len(whole.imu)
    np.testing.assert_equal(read.imu.gyro, whole.imu.gyro[: len(read.imu)])
    assert "cut off" in read.warnings[0]
    file.write_bytes(data[:50_000])
    with pytest.raises(InputError, match=r"old\.bag is cut off"):
        read_recording(file)


@pytest.mark.parametrize("name", ["one.mcap", "one.db3", "ros1.bag"])
def test_a_script_that_wrote_one_topic_after_another(tmp_path, name):
    whole = without_tf(40)
    with writing_bag(tmp_path / name) as write:
        for message in sorted(input_messages(whole), key=lambda message: message[0]):
            write(*message)
    assert_same(read_recording(tmp_path / name), whole)


@pytest.mark.parametrize("chunked", [True, False])
def test_mcap_written_without_indexes(tmp_path, short, chunked):
    data = (save(tmp_path / "bag", input_messages(short)) / "bag.mcap").read_bytes()
    start = 17 + int.from_bytes(data[9:17], "little")
    end = start + 9 + int.from_bytes(data[start + 1 : start + 9], "little")
    footer = b"\2\x14" + bytes(27) + data[:8]
    file = tmp_path / "fast.mcap"
    file.write_bytes(data[:start] + data[start + (0 if chunked else 49) : end] + footer)
    read = read_recording(file)
    assert_same(read, short)
    assert read.warnings == []


def test_an_unmerged_sqlite_journal_is_named(tmp_path, short):
    write_recording(short, file := tmp_path / "live.db3")
    recorder = sqlite3.connect(file)
    recorder.executescript("PRAGMA journal_mode = WAL; DELETE FROM messages WHERE id = 1;")
    assert "live.db3-wal" in read_recording(file).warnings[0]
    recorder.close()


@pytest.mark.parametrize("plugin", [MCAP, SQLITE])
def test_unknown_types_are_passed_over(tmp_path, short, plugin):
    vendor = ("status", "vendor_msgs/msg/Status", int(short.imu.arrival_ns[0]), b"\xff\xff")
    bag = save(tmp_path / "bag", [vendor, *input_messages(short)], plugin)
    (file,) = bag.glob("bag.*")
    # What `ros2 bag record` writes when it cannot find a type's definition.
    file.write_bytes(file.read_bytes().replace(b"ros2msg", b"unknown"))
    read = read_recording(bag)
    assert_same(read, short)
    assert read.warnings == []


def test_malformed_messages_cost_only_themselves(tmp_path, short):
    messages = list(input_messages(short))
    for topic in ("imu/data_raw", "gps/fix"):
        for index in [i for i, m in enumerate(messages) if m[0] == topic][:4:3]:
            messages[index] = (*messages[index][:3], messages[index][3][:40])
    read = read_recording(save(tmp_path / "bag", messages))
    assert (len(read.imu), len(read.aids)) == (len(short.imu) - 2, len(short.aids) - 2)
    assert "/gps/fix" in "".join(read.warnings)


def test_empty_and_foreign_files_are_refused_by_name(tmp_path, short):
    (tmp_path / "notes.txt").write_text("text")
    (tmp_path / "fake.mcap").write_text("text")
    (tmp_path / "bare").mkdir()
    save(tmp_path / "empty", [])
    save(tmp_path / "blind", renamed(short, data_raw=[]))
    for name, cause in {
        "absent": "does not exist",
        "notes.txt": "a bag is",
        "fake.mcap": "not an MCAP",
        "bare": "not a bag",
        "empty": "topics found: none",
        "blind": r"no Imu messages.*/gps/fix \(NavSatFix",
    }.items():
        with pytest.raises(InputError, match=f"{name}.*{cause}"):
            read_recording(tmp_path / name)


def test_two_imu_topics_need_a_choice_unless_one_is_standard(tmp_path, short):
    bag = save(tmp_path / "two", renamed(short, data_raw=["front/imu", "rear/imu"]))
    with pytest.raises(InputError, match="/front/imu and /rear/imu with --imu-topic"):
        read_recording(bag)
    with pytest.raises(InputError, match=r"no Imu messages on /gps/fix.*/rear/imu"):
        read_recording(bag, "/gps/fix")
    assert_same(read_recording(bag, "rear/imu"), short)
    standard = save(tmp_path / "standard", renamed(short, data_raw=["imu/data", "imu/data_raw"]))
    assert_same(read_recording(standard), short)


def test_a_topic_that_stops_early_is_named(tmp_path):
    drive = without_tf(20)
    write_recording(Recording(drive.imu[:1001], drive.aids), tmp_path / "bag")
    (warning,) = read_recording(tmp_path / "bag").warnings
    assert "/imu/data_raw stops after 10 s" in warning


def test_speed_topics_with_other_names_are_taken_when_asked_for(tmp_path, short):
    bag = save(tmp_path / "bag", renamed(short, vel=["fix_velocity"], twist=["encoders"]))
    assert {type(aid) for aid in read_recording(bag).aids} == {Fix}
    (piece,) = stream_recording(bag, None, None, "fix_velocity", "/encoders")
    assert_same(piece, short)


def test_topics_in_a_namespace_are_found(tmp_path, short):
    messages = [(f"rover/{topic}", *rest) for topic, *rest in input_messages(short)]
    assert_same(read_recording(save(tmp_path / "bag", messages)), short)


@pytest.mark.parametrize("delay", [-1, 2], ids=["before the sensors", "late"])
def test_tf_static_is_used_whenever_it_comes(tmp_path, short, delay):
    time = int(short.imu.arrival_ns[0]) + delay * 10**9
    mounting = Mounting(time, time, (1.0, 0.0, 0.0, 0.0), (1.0, 2.0, 3.0), (0.0, 0.0, 1.5))
    aids = sorted([mounting, *short.aids], key=lambda aid: aid.arrival_ns)
    write_recording(Recording(short.imu, aids, "/imu"), tmp_path / "bag")
    found = [a for a in read_recording(tmp_path / "bag").aids if isinstance(a, Mounting)]
    assert found[0].arrival_ns == max(time, short.imu.arrival_ns[0])
    assert replace(found[-1], stamp_ns=time, arrival_ns=time) == mounting


def test_pieces_never_part_messages_that_arrived_together(tmp_path, short, monkeypatch):
    monkeypatch.setattr(reading, "PIECE", 7)
    bursts = replace(short.imu, arrival_ns=short.imu.arrival_ns // 50_000_000 * 50_000_000)
    fixes = [aid for aid in short.aids if isinstance(aid, Fix)]
    write_recording(Recording(bursts, fixes), tmp_path / "bag")
    pieces = list(stream_recording(tmp_path / "bag"))
    times = [[*p.imu.arrival_ns, *(aid.arrival_ns for aid in p.aids)] for p in pieces]
    assert len(pieces) > 20
    assert all(max(times[i]) < min(times[i + 1]) for i in range(len(times) - 1))
    np.testing.assert_equal(vars(RawImu.join([p.imu for p in pieces])), vars(bursts))
