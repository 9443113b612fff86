"""What was there before survives a writer that fails or is killed."""

import signal
import subprocess
import sys

import pytest
from rosbags.highlevel import AnyReader
from support import no_room_beyond, town_drive

from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.recordings.bag import Recording, read_recording
from gyro_denoise_ros.recordings.writer import write_recording

KILLED_WHILE_WRITING = """
import os, signal, sys
from pathlib import Path
from gyro_denoise_ros.recordings.writer import writing_bag
with writing_bag(Path(sys.argv[1])) as write:
    write("big", "std_msgs/msg/String", 1, os.urandom(3_000_000))
    os.kill(os.getpid(), signal.SIGKILL)
"""


def samples(count):
    return Recording(town_drive().imu[:count], town_drive().aids[:20])


@pytest.mark.parametrize("name", ["folder", "one.mcap", "one.db3", "ros1.bag"])
def test_other_tools_can_read_it(tmp_path, name):
    write_recording(samples(50), tmp_path / name)
    with AnyReader([tmp_path / name]) as reader:
        messages = [reader.deserialize(data, c.msgtype) for c, _, data in reader.messages()]
        assert {"/imu/data_raw", "/tf_static", "/gps/fix"} <= set(reader.topics)
    assert len(messages) == 70


def test_only_a_bag_written_here_is_replaced(tmp_path):
    bag = tmp_path / "bag"
    for count in (10, 20):
        write_recording(samples(count), bag)
    metadata = bag / "metadata.yaml"
    metadata.write_text(metadata.read_text().replace("gyro_denoise_ros", "a recorder"))
    (tmp_path / "drive.mcap").write_text("precious")
    for path in (bag, tmp_path, tmp_path / "drive.mcap"):
        with pytest.raises(InputError, match="exists"):
            write_recording(samples(30), path)
    assert len(read_recording(bag).imu) == 20
    assert (tmp_path / "drive.mcap").read_text() == "precious"


def test_killed_while_writing(tmp_path):
    write_recording(samples(10), tmp_path / "bag")
    child = subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, tmp_path / "bag"])
    assert child.returncode == -signal.SIGKILL
    assert len(read_recording(tmp_path / "bag").imu) == 10


@pytest.mark.parametrize("name", ["bag", "new.mcap", "new.db3", "new.bag"])
def test_disk_full(tmp_path, name):
    write_recording(samples(10), tmp_path / "bag")
    with pytest.raises(InputError, match=f"cannot write .*{name}"), no_room_beyond(50_000):
        write_recording(samples(2000), tmp_path / name)
    assert [path.name for path in tmp_path.iterdir()] == ["bag"]
    assert len(read_recording(tmp_path / "bag").imu) == 10
