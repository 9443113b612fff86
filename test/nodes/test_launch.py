"""The launch file, as installed in a ROS workspace."""

import pytest

# Not `launch`: the project's launch/ folder imports under that name.
pytest.importorskip("launch_ros", reason="launch_ros comes only with a ROS installation")
launch_pytest = pytest.importorskip("launch_pytest", reason="needs launch_pytest from ROS")

import psutil
from ament_index_python.packages import get_package_share_path
from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription
from launch_pytest.actions import ReadyToTest

from gyro_denoise_ros.recordings.writer import write_recording

OPTIONS = "vel", "pose", "heading"


@pytest.fixture(params=["true", "false"], ids=["composed", "separate"])
def composed(request):
    return request.param


@launch_pytest.fixture
def description(rig, composed):
    file = get_package_share_path("gyro_denoise_ros") / "launch/deadreckon.launch.py"
    arguments = {
        "namespace": rig.namespace,
        "use_sim_time": "true",
        "composed": composed,
        "imu_topic": "driver/imu",
        **{f"{option}_topic": f"driver/{option}" for option in OPTIONS},
    }
    included = IncludeLaunchDescription(str(file), launch_arguments=arguments.items())
    return LaunchDescription([included, ReadyToTest()])


@pytest.mark.launch(fixture=description)
def test_the_launched_nodes_give_odometry_and_killed_ones_rejoin(rig, stretch, composed):
    driver = rig.node.create_publisher(
        rig.player.publishers["imu/data_raw"].msg_type, "driver/imu", 1000
    )
    rig.player.publishers["imu/data_raw"] = driver
    rig.meet("denoiser", "speednet", "ekf")
    rig.until(
        lambda: all(
            rig.node.count_subscribers(f"{rig.namespace}/driver/{each}") for each in OPTIONS
        )
    )
    rig.drive(stretch(0, 20), rate=10)

    children = psutil.Process().children()
    assert len(children) == (1 if composed == "true" else 3)
    victims = [child for child in children if "/speednet_node" not in " ".join(child.cmdline())]
    for victim in victims:
        victim.kill()
    rig.until(lambda: not any(child.is_running() for child in victims))
    rig.meet("denoiser", "ekf")
    assert rig.values("ekf")["imu_samples"] == "0"

    rest = stretch(20, 35)
    rig.drive(rest, rate=10)
    rig.until(lambda: rig.newest_stamp("imu/data_denoised") == rest.imu.stamp_ns[-1])
    assert rig.newest_stamp("speednet/twist") > rest.imu.stamp_ns[0]
    assert rig.longest_step() < 1


def launched(rig, *arguments):
    """The status and the output of `ros2 launch`, run to its end."""
    words = ["gyro_denoise_ros", "deadreckon.launch.py", f"namespace:={rig.namespace}", *arguments]
    process = rig.spawn("ros2", "launch", *words)
    return process.wait(120), rig.log(process)


def test_a_bag_is_played_to_its_end_without_an_error_line(rig, stretch, tmp_path, composed):
    write_recording(stretch(0, 30), tmp_path / "bag")
    arguments = f"bag:={tmp_path / 'bag'}", "rate:=5", "frame_prefix:=r1", f"composed:={composed}"
    status, output = launched(rig, *arguments)
    assert status == 0, output
    assert "ERROR" not in output
    assert rig.newest("odom").child_frame_id == "r1/base_link"


def test_an_unknown_argument_is_refused(rig):
    status, output = launched(rig, "imu_topc:=raw")
    assert status == 1
    assert "'imu_topc'; the nearest valid name is 'imu_topic'" in output


@pytest.mark.parametrize(
    ("library", "words"),
    [("raise OSError('no such library')", "no such library"), ("import os; os.abort()", "-6")],
)
def test_a_node_that_dies_before_it_is_ready_ends_the_launch(
    rig, tmp_path, monkeypatch, library, words
):
    (tmp_path / "numba.py").write_text(library)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    status, output = launched(rig)
    assert status == 1
    assert output.count("process started") == 1
    (reason,) = [line for line in output.splitlines() if "before it was ready" in line]
    assert words in reason
