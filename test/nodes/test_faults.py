"""What drivers and the system itself do to running nodes."""

import heapq
import math
import time
from dataclasses import replace
from operator import itemgetter

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import TwistWithCovarianceStamped, Vector3Stamped
from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Imu
from support import in_halves

from gyro_denoise_ros.messages.decode import stamp_ns
from gyro_denoise_ros.nodes.common.timing import time_message
from gyro_denoise_ros.recordings.bag import Recording
from gyro_denoise_ros.recordings.inputs import input_messages
from gyro_denoise_ros.recordings.simulator import Leg, Scenario, simulate
from gyro_denoise_ros.samples import GRAVITY, Fix, Mounting, RawImu, WheelSpeed

SEPARATE = ("denoiser_node", "speednet_node", "ekf_node")


def error_at_the_end(rig, drive):
    fix = rig.newest("gps/filtered")
    row = np.searchsorted(drive.truth.stamp_ns, stamp_ns(fix))
    north, east = (
        fix.latitude - drive.truth.latitude[row],
        fix.longitude - drive.truth.longitude[row],
    )
    return 111_190 * math.hypot(north, east * math.cos(math.radians(fix.latitude)))


def test_silent_topics_are_named_and_nothing_stale_is_published(rig, stretch):
    (process,) = rig.start("deadreckon", sensor_timeout=0.5)
    never = rig.says("denoiser", f"nothing has arrived on {rig.namespace}/imu/data_raw")
    assert never.level == DiagnosticStatus.ERROR
    assert "nothing has arrived on /clock" in never.message
    rig.says("ekf", f"nothing has arrived on {rig.namespace}/gps/fix")

    rig.drive(stretch(0, 20))
    published = len(rig.heard.payloads["odom"])
    rig.says("denoiser", f"{rig.namespace}/imu/data_raw stopped")
    rig.says("ekf", f"{rig.namespace}/gps/fix stopped")
    rig.says("ekf", f"{rig.namespace}/wheel/twist stopped")
    assert rig.values("ekf")["mode"] == "fault"
    assert len(rig.heard.payloads["odom"]) <= published + 2
    assert rig.log(process).count("/imu/data_raw") <= 2

    # That was a paused simulation: it goes on where it stopped.
    rig.drive(stretch(20, 25))
    stamps, _ = rig.track()
    assert np.diff(stamps).max() < 5e7
    assert rig.longest_step() < 0.5


def test_a_best_effort_driver_with_bad_samples_late_tf_and_wheel_odometry(rig, drive, stretch):
    rig.player.publishers["imu/data_raw"] = rig.node.create_publisher(
        Imu, "imu/data_raw", qos_profile_sensor_data
    )
    wheels = rig.node.create_publisher(Odometry, "wheel/odom", 100)
    rig.start("deadreckon")

    whole = stretch()
    imu = RawImu.join([whole.imu])
    imu.gyro[2000], imu.accel[2100], imu.gyro[2200] = np.nan, np.inf, 3e4
    imu.gyro_variance[:], imu.accel_variance[:] = np.nan, np.nan
    imu.stamp_ns[[2300, 2401, 2400]] = imu.stamp_ns[[2299, 2400, 2401]]
    aids = [aid for aid in whole.aids if not isinstance(aid, Mounting)]
    aids[300:300] = [Fix(aids[300].stamp_ns, aids[300].arrival_ns, math.nan, 0, 0, (0, 0, 0), -1)]
    (mounting,) = [aid for aid in whole.aids if isinstance(aid, Mounting)]
    aids.insert(50, replace(mounting, arrival_ns=aids[50].arrival_ns))
    speeds = iter([aid for aid in aids if isinstance(aid, WheelSpeed)])

    class AsOdometry:
        def publish(self, _):
            aid, message = next(speeds), Odometry()
            message.header.stamp, message.twist.twist.linear.x = (
                time_message(aid.stamp_ns),
                aid.speed,
            )
            wheels.publish(message)

    rig.player.publishers["wheel/twist"] = AsOdometry()
    rig.drive(Recording(imu, aids))

    assert error_at_the_end(rig, drive) < 3
    assert rig.longest_step() < 1
    rig.until(lambda: rig.values("denoiser")["imu_samples"] == str(len(imu)))
    rig.until(lambda: float(rig.values("ekf").get("trust_wheels", 0)) > 0)
    assert any(
        key.startswith("imu_") and key not in ("imu_samples", "imu_publishers")
        for key in rig.values("denoiser")
    )
    for message in rig.heard.messages("imu/data_denoised", slice(1900, 2300)):
        assert abs(message.angular_velocity.z) < 1
        assert np.isfinite(message.linear_acceleration_covariance).all()
        assert np.isfinite(message.angular_velocity_covariance).all()


def test_gyro_and_acceleration_in_separate_messages_are_joined(rig, drive, stretch):
    rig.start("deadreckon")
    whole = stretch(0, 25)
    halves = in_halves(whole.imu)
    gyros = input_messages(Recording(halves[::2], whole.aids))
    accels = input_messages(Recording(halves[1::2], imu_frame="accel_link"))
    rig.player.play(heapq.merge(gyros, accels, key=itemgetter(2)), rate=10)
    rig.until(lambda: rig.newest_stamp("odom") > whole.imu.stamp_ns[-5])
    assert error_at_the_end(rig, drive) < 3
    for topic in ("imu/data_denoised", "imu/filtered"):
        assert {each.header.frame_id for each in rig.heard.messages(topic)} == {"imu_link"}

    rig.drive(replace(stretch(25, 27), imu_frame="renamed"))
    rig.until(lambda: rig.newest("imu/data_denoised").header.frame_id == "renamed")


def test_a_bag_that_loops_and_a_clock_that_leaps_never_move_odom(rig, stretch):
    rig.start("deadreckon")
    lap, years = stretch(0, 25), 10**17
    rig.drive(lap)
    rig.drive(stretch(0, 20))
    later = replace(
        lap.imu, stamp_ns=lap.imu.stamp_ns + years, arrival_ns=lap.imu.arrival_ns + years
    )
    rig.drive(Recording(later))
    assert rig.longest_step() < 1


@pytest.mark.parametrize("names", [["deadreckon"], SEPARATE], ids=["composed", "separate"])
def test_zero_stamps_take_the_time_of_arrival(rig, stretch, names):
    rig.start(*names, use_sim_time=False)
    imu, start = stretch(0, 3).imu, time.time_ns()
    rig.play(Recording(replace(imu, stamp_ns=np.zeros_like(imu.stamp_ns))), rate=1)
    rig.says("denoiser", "stamp")
    rig.until(lambda: rig.newest_stamp("odom"))
    assert start < rig.newest_stamp("odom") < time.time_ns()


def test_acceleration_in_g_gives_no_odometry_until_its_unit_is_set(rig, drive, stretch):
    recording = stretch(0, 30)
    recording = replace(recording, imu=replace(recording.imu, accel=recording.imu.accel / GRAVITY))
    (wrong,) = rig.start("deadreckon", sensor_timeout=0.5)
    rig.play(replace(recording, imu=recording.imu[:500], aids=[]))
    assert rig.says("denoiser", "accel_unit").level == DiagnosticStatus.ERROR
    assert not rig.heard.payloads["odom"]
    wrong.terminate()
    wrong.wait(30)

    rig.start("deadreckon", accel_unit="g")
    rig.drive(recording)
    assert error_at_the_end(rig, drive) < 3


def test_the_other_twist_type_is_taken_and_a_wrong_type_or_a_mirrored_gyro_is_named(rig):
    wheels = rig.node.create_publisher(TwistWithCovarianceStamped, "base/twist", 10)
    rig.node.create_publisher(Vector3Stamped, "vel", 10)
    rig.start("deadreckon", remap=["wheel/twist:=base/twist", "gps/vel:=vel"])
    rig.says("ekf", "/vel is a Vector3Stamped, but must be a TwistStamped or")
    rig.until(wheels.get_subscription_count)
    rig.until(
        lambda: (
            wheels.publish(TwistWithCovarianceStamped())
            or rig.values("ekf")["wheel/twist messages"] != "0"
        )
    )

    slalom = simulate(Scenario(legs=[Leg(8, 10), *[Leg(5, 6, 0.3), Leg(5, 12, -0.2)] * 3]))
    rig.drive(Recording(replace(slalom.imu, gyro=slalom.imu.gyro * [1, 1, -1]), slalom.aids))
    status = rig.says("ekf", "opposite way to the GNSS course")
    assert (status.level, status.message.count("opposite")) == (DiagnosticStatus.ERROR, 1)


def test_the_filter_goes_on_without_the_other_nodes_and_they_rejoin(rig, drive, stretch):
    denoiser, speednet, _ = rig.start(*SEPARATE, sensor_timeout=0.5)
    rig.drive(stretch(0, 20), rate=10)

    speednet.kill()
    rig.drive(stretch(20, 25), rate=10)
    rig.says("ekf", "going on without SpeedNet")

    denoiser.kill()
    rig.drive(stretch(25, 40), rate=10)
    rig.says("ekf", f"using {rig.namespace}/imu/data_raw")

    rig.start("denoiser_node", "speednet_node")
    rig.drive(stretch(40), rate=10)
    rig.until(lambda: "using" not in rig.status("ekf").message)
    assert rig.newest_stamp("speednet/twist") > drive.imu.stamp_ns[-300]
    rig.until(lambda: rig.values("ekf")["imu_samples"] == str(len(drive.imu)))
    stamps, _ = rig.track()
    assert 0 < np.diff(stamps).min() <= np.diff(stamps).max() < 5e7
    assert rig.longest_step() < 0.5
    assert error_at_the_end(rig, drive) < 3


def test_a_killed_filter_goes_on_from_its_last_pose_in_the_same_map(rig, drive, stretch, tmp_path):
    given = {"resume_file": str(tmp_path / "pose")}
    (first,) = rig.start("deadreckon", **given)
    rig.drive(stretch(0, 30))
    first.kill()
    first.wait()
    before = len(rig.heard.payloads["odom"])

    rig.start("deadreckon", **given)
    rig.drive(stretch(30))
    assert rig.longest_step() < 1
    turns = [each.pose.pose.orientation.z for each in rig.heard.messages("odom")]
    assert turns[before + 2] == pytest.approx(turns[before - 1], abs=0.02)
    assert error_at_the_end(rig, drive) < 3
    north = 111_190 * (drive.truth.latitude[-1] - drive.truth.latitude[0])
    assert rig.track("odometry/global")[1][-1, 1] == pytest.approx(north, abs=8)
