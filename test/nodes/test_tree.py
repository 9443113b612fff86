"""One tree of frames: URDFs, other publishers, and two robots on one network."""

import math
from dataclasses import replace

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import TransformStamped
from nav_msgs.msg import Odometry
from tf2_msgs.msg import TFMessage

from gyro_denoise_ros.messages.decode import stamp_ns
from gyro_denoise_ros.messages.encode import TYPES
from gyro_denoise_ros.nodes.common import qos
from gyro_denoise_ros.nodes.trial.listener import Listener
from gyro_denoise_ros.recordings.bag import Recording


def link(parent, child, z=0.0, yaw=0.0):
    stamped = TransformStamped(child_frame_id=child)
    stamped.header.frame_id, stamped.transform.translation.z = parent, z
    turn = stamped.transform.rotation
    turn.z, turn.w = math.sin(yaw / 2), math.cos(yaw / 2)
    return stamped


def publish_static(rig, *links):
    publisher = rig.node.create_publisher(TFMessage, "/tf_static", qos.LATCHED)
    publisher.publish(TFMessage(transforms=list(links)))
    return publisher


def edges(rig):
    links = [each for message in rig.heard.messages("/tf") for each in message.transforms]
    return {(each.header.frame_id, each.child_frame_id) for each in links}


def test_the_root_of_a_urdf_is_attached_and_each_rival_is_named(rig, stretch):
    urdf = publish_static(rig, link("base_footprint", "base_link", z=0.3))
    others = rig.node.create_publisher(TFMessage, "/tf", 10)
    rig.start("deadreckon")
    rig.until(urdf.get_subscription_count)
    rig.drive(stretch(0, 12))
    rig.until(
        lambda: rig.newest("/tf").transforms[0].header.stamp == rig.newest("odom").header.stamp
    )
    assert edges(rig) == {("map", "odom"), ("odom", "base_footprint")}
    ground, correction = rig.newest("/tf").transforms
    height = rig.newest("odom").pose.pose.position.z - ground.transform.translation.z
    assert height == pytest.approx(0.3, abs=0.01)
    assert stamp_ns(correction) - stamp_ns(ground) == 100_000_000

    def rival(publisher, message, words):
        rig.until(lambda: publisher.publish(message) or words in rig.status("ekf").message)
        assert rig.status("ekf").level == DiagnosticStatus.ERROR
        return rig.status("ekf").message

    others.publish(TFMessage(transforms=[link("base_link", "wheel")]))
    rig.next_status("ekf", 2)
    assert "also publishes" not in rig.status("ekf").message
    me = f"{rig.namespace}/rig also publishes"
    amcl = TFMessage(transforms=[link("map", "odom")])
    assert "set publish_map_tf to false" in rival(others, amcl, f"{me} map to odom")
    base = TFMessage(transforms=[link("odom", "base_link")])
    assert "publish_tf to false" in rival(others, base, f"{me} odom to base_link")
    driver = rig.node.create_publisher(Odometry, "odom", 10)
    assert "remap" in rival(driver, Odometry(), f"{me} {rig.namespace}/odom")


def test_a_second_instance_is_an_error_though_it_publishes_the_same(rig, stretch):
    rig.start("deadreckon")
    rig.node_process("ekf_node", ["__node:=twin"], use_sim_time=True)
    rig.meet("twin")
    rig.next_status("ekf", 2)
    rig.drive(stretch(0, 5), rate=5)
    assert "frame_prefix" in rig.says("ekf", "/twin also publishes odom to base_link").message
    rig.says("twin", f"/ekf also publishes {rig.namespace}/odom")


def test_two_robots_keep_their_own_frames_and_mountings(rig, stretch):
    """One IMU feeds both, but the second has it facing backwards: so that one reverses."""
    imu = stretch(0, 12).imu
    forward = np.array([[0, 1, 0], [1, 0, 0], [0, 0, -1]])  # Undoes the drive's own mounting.
    imu = replace(imu, gyro=imu.gyro @ forward, accel=imu.accel @ forward)
    publish_static(rig, link("a/base_link", "a/imu_link"))
    publish_static(rig, link("b/base_link", "b/imu_link", yaw=math.pi))
    remap = ["__node:=second", "odom:=b/odom", "odometry/global:=b/global"]
    others = "gps/filtered", "gps/datum", "imu/filtered", "speednet/adapted"
    remap += [f"{topic}:=b/{topic}" for topic in others]
    rig.node_process("ekf_node", remap, use_sim_time=True, frame_prefix="b", use_speednet=False)
    with Listener(rig.other_node(), {"b/odom": TYPES["odom"]}) as second:
        rig.start("deadreckon", frame_prefix="a/")
        rig.meet("second")
        rig.drive(Recording(imu), rate=5)
        rig.until(lambda: len(second.payloads["b/odom"]) > 500)
    assert rig.newest("odom").twist.twist.linear.x > 3
    assert second.messages("b/odom")[-1].twist.twist.linear.x < -3
    assert edges(rig) == {
        (f"{robot}/{parent}", f"{robot}/{child}")
        for robot in "ab"
        for parent, child in (("map", "odom"), ("odom", "base_link"))
    }
    for node in ("ekf", "second"):
        assert "also publishes" not in rig.next_status(node).message
