"""Bags from other writers, and with drivers' own messages, give the standard recording."""

import sqlite3
import struct
from contextlib import closing
from dataclasses import replace

import lz4.frame
import numpy as np
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from support import first_seconds, in_halves, shared_path

from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.inputs import FIX, IMU
from gyro_denoise_ros.intake import Intake
from gyro_denoise_ros.recordings.bag import Recording, read_recording
from gyro_denoise_ros.recordings.inputs import input_messages
from gyro_denoise_ros.recordings.storage import typestore
from gyro_denoise_ros.recordings.writer import writing_bag
from gyro_denoise_ros.samples import Fix
from gyro_denoise_ros.settings import Settings

OWN_TYPES = {
    "vendor/msg/Reading": "string NAME=it's ours\nstring raw\nstd_msgs/Header header\n"
    "sensor_msgs/Imu imu",
    "vendor/msg/Solution": "uint8 mode\nsensor_msgs/NavSatFix fix",
    "vendor/msg/State": "vendor/Reading reading\nvendor/Solution solution",
    "gps_msgs/msg/GPSStatus": "uint16 satellites_used\nint32[] satellite_used_prn\nint16 status",
    "gps_msgs/msg/GPSFix": "std_msgs/Header header\ngps_msgs/GPSStatus status\nfloat64 latitude\n"
    "float64 longitude\nfloat64 altitude\nfloat64 track\nfloat64[9] position_covariance\n"
    "uint8 position_covariance_type",
}


@pytest.fixture(scope="module")
def short():
    drive = first_seconds(3)
    return Recording(drive.imu, [aid for aid in drive.aids if isinstance(aid, Fix)])


def assert_same(read, written):
    np.testing.assert_equal(vars(read.imu), vars(written.imu))
    assert read.aids == written.aids
    assert read.warnings == []


def record(opcode, *parts):
    content = b"".join(
        struct.pack("<I", len(part)) + part.encode() if isinstance(part, str) else part
        for part in parts
    )
    return struct.pack("<BQ", opcode, len(content)) + content


def mcap(path, recording, profile, summary, qos="- history: 3"):
    """One lz4 chunk, and the summary's records of the kinds named."""
    ros1, messages = profile == "ros1", list(input_messages(recording))
    topics = {topic: msgtype for topic, msgtype, *_ in messages}
    keys = {topic: struct.pack("<H", key) for key, topic in enumerate(topics, 1)}
    parts = {"schemas": b"", "channels": b""}
    for topic, msgtype in topics.items():
        name, encoding = (msgtype.replace("/msg", ""), "ros1") if ros1 else (msgtype, "cdr")
        metadata = record(0, "offered_qos_profiles", qos)[9:].decode()
        parts["schemas"] += record(3, keys[topic], name, "ros1msg" if ros1 else "ros2msg", "")
        parts["channels"] += record(4, keys[topic] * 2, topic, encoding, metadata)
    data = parts["schemas"] + parts["channels"]
    for topic, msgtype, time, payload in messages:
        stored = bytes(typestore().cdr_to_ros1(payload, msgtype)) if ros1 else payload
        data += record(5, keys[topic], struct.pack("<IQQ", 0, time, time), stored)
    magic, packed = b"\x89MCAP0\r\n", lz4.frame.compress(data)
    span = struct.pack("<QQ", messages[0][2], messages[-1][2])
    head = magic + record(1, profile, "")
    sizes = struct.pack("<QI", len(data), 0), "lz4", struct.pack("<Q", len(packed))
    body = head + record(6, span, *sizes, packed) + record(15, bytes(4))
    counts = b"".join(keys[t] + struct.pack("<Q", sum(m[0] == t for m in messages)) for t in topics)
    totals = struct.pack("<QHIIII", len(messages), 2, 2, 0, 0, 1)
    parts["counts"] = record(11, totals, span, struct.pack("<I", len(counts)), counts)
    parts["totals"] = record(11, totals, span, bytes(4))
    parts["index"] = record(8, span, struct.pack("<Q", len(head)), bytes(40))
    footer = record(2, struct.pack("<QQI", len(body) if summary else 0, 0, 0)) + magic
    path.write_bytes(body + b"".join(parts[name] for name in summary.split()) + footer)
    return path


@pytest.mark.parametrize("profile", ["ros1", "ros2", ""])
@pytest.mark.parametrize(
    "summary",
    [
        "schemas channels counts index",
        "schemas channels totals index",
        "schemas channels index",
        "schemas channels counts",
        "schemas counts index",
        "channels counts index",
        "",
    ],
)
def test_mcap_of_any_profile_with_any_part_of_its_summary(tmp_path, short, profile, summary):
    assert_same(read_recording(mcap(tmp_path / "a.mcap", short, profile, summary)), short)


def save_as(path, recording, wrap):
    """`wrap` takes the types and a standard message, and gives topics and what to send on them."""
    ros1 = path.suffix == ".bag"
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_JAZZY)
    for name, text in OWN_TYPES.items():
        store.register(get_types_from_msg(text, name))
    plugin = rosbag2.StoragePlugin["SQLITE3" if path.name == "sqlite" else "MCAP"]
    opened = (
        rosbag1.Writer(path) if ros1 else rosbag2.Writer(path, version=9, storage_plugin=plugin)
    )
    links = {}
    with opened as writer:
        for _, msgtype, time, payload in input_messages(recording):
            if ros1:
                message = store.deserialize_ros1(typestore().cdr_to_ros1(payload, msgtype), msgtype)
            else:
                message = store.deserialize_cdr(payload, msgtype)
            for topic, sent in wrap(store.types, message).items():
                kind = sent.__msgtype__
                if topic not in links:
                    links[topic] = writer.add_connection(topic, kind, typestore=store)
                serialize = store.serialize_ros1 if ros1 else store.serialize_cdr
                writer.write(links[topic], time, serialize(sent, kind))
    return path


def wrapped(types, message):
    """Only the outer header is filled in."""
    if message.__msgtype__ == FIX:
        return {"/gps": types["vendor/msg/Solution"](1, message)}
    never = replace(message.header.stamp, sec=0, nanosec=0)
    inner = replace(message, header=replace(message.header, stamp=never, frame_id=""))
    return {"/imu": types["vendor/msg/Reading"]("$VNYMR", message.header, inner)}


def as_gps_fix(types, m, status=0):
    if m.__msgtype__ == IMU:
        return {"/imu": m}
    state = types["gps_msgs/msg/GPSStatus"](2, np.array([4, 9], np.int32), status)
    fields = m.latitude, m.longitude, m.altitude, 0.0, m.position_covariance
    return {"/gps": types["gps_msgs/msg/GPSFix"](m.header, state, *fields, 2)}


@pytest.mark.parametrize("wrap", [wrapped, as_gps_fix])
@pytest.mark.parametrize("name", ["mcap", "sqlite", "ros1.bag"])
def test_a_drivers_own_messages_are_read_by_their_stored_definition(tmp_path, short, name, wrap):
    read = read_recording(save_as(tmp_path / name, short, wrap))
    assert_same(read, short)
    assert read.imu_frame == "imu_link"


@pytest.mark.parametrize(("sent", "read"), [(-1, -1), (18, 2)])
def test_the_status_of_a_gps_fix(tmp_path, short, sent, read):
    bag = save_as(tmp_path / "mcap", short, lambda *both: as_gps_fix(*both, sent))
    assert {fix.status for fix in read_recording(bag).aids} == {read}


def test_a_standard_topic_is_preferred_and_the_other_can_be_named(tmp_path, short):
    def both(types, message):
        plain = {"/fix": replace(message, altitude=-1.0)} if message.__msgtype__ == FIX else {}
        return as_gps_fix(types, message) | plain

    bag = save_as(tmp_path / "mcap", short, both)
    assert {fix.altitude for fix in read_recording(bag).aids} == {-1}
    assert_same(read_recording(bag, None, "gps"), short)


def test_one_message_that_holds_an_imu_and_a_fix(tmp_path, short):
    latest = {}

    def state(types, message):
        latest.update(wrapped(types, message))
        whole = len(latest) == 2 and message.__msgtype__ == IMU
        return {"/ins": types["vendor/msg/State"](latest["/imu"], latest["/gps"])} if whole else {}

    read = read_recording(save_as(tmp_path / "mcap", short, state), "/ins.reading.imu")
    np.testing.assert_equal(read.imu.gyro[-200:], short.imu.gyro[-200:])
    assert {fix.latitude for fix in read.aids} == {fix.latitude for fix in short.aids}


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        ("DROP TABLE message_definitions", "no definition of gps_msgs/msg/GPSFix"),
        ("UPDATE message_definitions SET encoded_message_definition = '?!'", "cannot be used"),
    ],
)
def test_a_gps_fix_without_a_usable_definition_is_named(tmp_path, short, spoil, said):
    bag = save_as(tmp_path / "sqlite", short, as_gps_fix)
    with closing(sqlite3.connect(bag / "sqlite.db3")) as database:
        database.executescript(spoil)
    assert said in read_recording(bag).warnings[0]


def assert_joined(read, whole):
    joined, wanted = (Intake(Settings()).process(each.imu) for each in (read, whole))
    np.testing.assert_equal(vars(joined), vars(wanted))


@pytest.mark.parametrize("mark", [-1.0, 0.0])
def test_gyro_and_acceleration_on_two_topics(tmp_path, short, mark):
    with writing_bag(tmp_path / "bag") as write:
        for row, (_, *rest) in enumerate(input_messages(Recording(in_halves(short.imu, mark)))):
            write(("camera/b", "camera/a")[row % 2], *rest)
    assert_joined(read_recording(tmp_path / "bag"), short)


def test_two_topics_of_vectors_are_joined_when_they_are_named(tmp_path, short):
    def vectors(types, m):
        stamped = types["geometry_msgs/msg/Vector3Stamped"]
        halves = {"/rate": m.angular_velocity, "/force": m.linear_acceleration}
        return {topic: stamped(m.header, vector) for topic, vector in halves.items()}

    bag = save_as(tmp_path / "mcap", Recording(short.imu), vectors)
    with pytest.raises(InputError, match=r"no Imu messages.*/rate \(Vector3Stamped"):
        read_recording(bag)
    assert_joined(read_recording(bag, "/rate+force"), short)


def test_real_samples_are_the_same_wrapped_or_on_two_topics():
    one, two = (
        read_recording(shared_path(f"data/logs/{n}")) for n in ("wrapped_imu", "two_imu_topics")
    )
    assert (len(one.imu), len(one.aids)) == (2999, 29)
    assert_joined(two, one)
