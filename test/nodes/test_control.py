"""Parameters, services, lifecycle and the calibration file, on running nodes."""

import numpy as np
import pytest
from geometry_msgs.msg import PoseWithCovarianceStamped
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import DescribeParameters, SetParameters
from rclpy.parameter import Parameter
from std_srvs.srv import Empty, Trigger

from gyro_denoise_ros.navigation.calibration import NOTHING_PROVED, load_calibration
from gyro_denoise_ros.params import FIELDS
from gyro_denoise_ros.recordings.bag import Recording


def position(rig, topic):
    return rig.track(topic)[1][-1, :2]


@pytest.mark.parametrize(
    ("name", "parameters", "words"),
    [
        ("deadreckon", {"frequncy": 30}, "'frequncy'; the nearest valid name is 'frequency'"),
        ("ekf_node", {"frequency": 5000.0}, "'frequency' is 5000.0, but must be from 1 to 1000"),
        ("denoiser_node", {"model": "missing.onnx"}, "missing.onnx"),
        ("speednet_node", {"speednet_model": __file__}, "test_control.py"),
        ("ekf_node", {"calibration_file": __file__}, "test_control.py"),
        ("ekf_node", {"calibration_file": "/no/such/car.json"}, "no folder /no/such"),
        ("ekf_node", {"remap": ["wheel/odom:=odom"]}, "wheel/odom and the output odom are both"),
        ("deadreckon", {"remap": ["imu/data_raw:=imu/filtered"]}, "the output imu/filtered are"),
        ("ekf_node", {"resume_file": "/no/such/pose"}, "cannot write resume_file /no/such/pose"),
        ("ekf_node", {"qos_overrides.odom.depth": 5}, "qos_overrides./FULL/TOPIC.publisher"),
        ("ekf_node", {"qos_overrides./tf.publisher.history": "all"}, "qos_overrides of /tf"),
    ],
)
def test_bad_input_is_refused_in_one_line(rig, name, parameters, words):
    process = rig.node_process(name, **parameters)
    assert process.wait(120) == 2
    (line,) = rig.log(process).splitlines()
    assert words in line


def test_set_pose_moves_map_but_not_odom_and_reset_starts_again(rig, stretch):
    commands = rig.node.create_publisher(PoseWithCovarianceStamped, "set_pose", 10)
    (process,) = rig.start("deadreckon")
    rig.drive(Recording(stretch(0, 3).imu))

    pose = PoseWithCovarianceStamped()
    pose.pose.pose.position.x, pose.pose.pose.position.y = 100.0, -50.0
    pose.pose.covariance = 0.01 * np.eye(6).ravel()
    for frame in ("map", "odom"):
        pose.header.frame_id = frame
        commands.publish(pose)
        pose.pose.pose.position.x = 7.0
    rig.until(lambda: "set_pose was refused: its frame is 'odom'" in rig.log(process))
    rig.drive(Recording(stretch(3, 4).imu))
    assert position(rig, "odometry/global") == pytest.approx([100, -50], abs=0.3)
    assert position(rig, "odom") == pytest.approx([0, 0], abs=0.3)

    rig.call(Empty, "reset")
    rig.until(lambda: rig.values("ekf")["mode"] == "aligning")
    rig.drive(Recording(stretch(4, 7).imu))
    assert np.linalg.norm(position(rig, "odometry/global")) < 10

    refusal = rig.call(Trigger, "save_calibration")
    assert not refusal.success
    assert "calibration_file" in refusal.message


def test_parameters_are_described_and_a_lifecycle_manager_is_obeyed(rig, stretch):
    rig.start("ekf_node", autostart=False, sensor_timeout=0.5, use_speednet=False)
    described = rig.call(DescribeParameters, "ekf/describe_parameters", names=list(FIELDS))
    by_name = {descriptor.name: descriptor for descriptor in described.descriptors}
    assert set(by_name) == set(FIELDS)
    assert all(descriptor.description for descriptor in by_name.values())
    assert by_name["frequency"].floating_point_range[0].to_value == 1000
    change = Parameter("frequency", value=10.0).to_parameter_msg()
    assert (
        not rig.call(SetParameters, "ekf/set_parameters", parameters=[change]).results[0].successful
    )

    def become(label):
        assert rig.call(ChangeState, "ekf/change_state", transition=Transition(label=label)).success

    rig.play(stretch(0, 3))
    assert rig.call(GetState, "ekf/get_state").current_state.label == "unconfigured"
    become("configure")
    assert not rig.heard.payloads["odom"]
    become("activate")
    again = Transition(id=Transition.TRANSITION_CONFIGURE)
    assert not rig.call(ChangeState, "ekf/change_state", transition=again).success
    rig.drive(stretch(3, 10), rate=5)
    become("deactivate")
    rig.play(stretch(10, 13))
    rig.says("ekf", "inactive")
    assert rig.newest_stamp("odom") < stretch(10, 13).imu.stamp_ns[0]


def test_the_calibration_is_saved_in_three_ways_and_loaded_at_the_next_start(rig, lesson, tmp_path):
    (tmp_path / "kept").mkdir()
    file = tmp_path / "kept/car.json"
    given = {"calibration_file": str(file)}
    (first,) = rig.start("deadreckon", calibration_period=1.0, **given)
    assert f"{file} does not exist yet: starting cold" in rig.log(first)
    assert rig.call(Trigger, "save_calibration").message == NOTHING_PROVED
    rig.drive(lesson, rate=40)
    rig.until(file.exists)
    load_calibration(file)
    first.kill()
    first.wait()

    (second,) = rig.start("deadreckon", **given)
    assert "starting cold" not in rig.log(second)
    rig.drive(Recording(lesson.imu[:150]))
    file.parent.rename(tmp_path / "unmounted")
    assert not rig.call(Trigger, "save_calibration").success
    rig.says("ekf", f"cannot write {file}")
    file.parent.mkdir()
    assert rig.call(Trigger, "save_calibration").success
    load_calibration(file)

    file.unlink()
    second.terminate()
    assert second.wait(30) == 0
    load_calibration(file)
