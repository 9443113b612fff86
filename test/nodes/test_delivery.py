"""Every sample arrives, once and in order, whatever the publisher, middleware or executor."""

import signal
import sys
from threading import Timer

import numpy as np
import pytest
from rclpy.qos import ReliabilityPolicy
from sensor_msgs.msg import Imu

from gyro_denoise_ros.messages.decode import stamp_of
from gyro_denoise_ros.nodes.common import qos
from gyro_denoise_ros.nodes.common.receipt import Receipts
from gyro_denoise_ros.pipeline import Pipeline
from gyro_denoise_ros.recordings.bag import Recording
from gyro_denoise_ros.settings import Settings

EXECUTORS = pytest.mark.parametrize("events", [True, False], ids=["events", "plain"])
SLOW_AND_UNTOLD = """
import runpy, sys, time
from gyro_denoise_ros.denoise.denoiser import Denoiser
from gyro_denoise_ros.nodes.common import receipt
receipt.middleware_times_receipt = lambda: False
process = Denoiser.process
Denoiser.process = lambda self, imu: time.sleep(0.7) or process(self, imu)
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
"""
"""Runs a node as on Cyclone DDS, on a computer that takes 0.7 s for any batch."""


def denoised_stamps(rig, count):
    rig.until(lambda: len(rig.heard.payloads["imu/data_denoised"]) >= count)
    return [*map(stamp_of, rig.heard.payloads["imu/data_denoised"])]


def reliabilities(rig):
    readers = rig.node.get_subscriptions_info_by_topic("imu/data_raw")
    return [reader.qos_profile.reliability for reader in readers]


def test_a_reliable_publisher_loses_nothing_while_the_node_gets_no_cpu(rig, stretch):
    (process,) = rig.start("denoiser_node")
    rig.until(lambda: reliabilities(rig) == [ReliabilityPolicy.RELIABLE])
    imu = stretch(0, 30).imu
    process.send_signal(signal.SIGSTOP)
    Timer(1.0, process.send_signal, [signal.SIGCONT]).start()
    rig.play(Recording(imu))
    assert denoised_stamps(rig, len(imu)) == imu.stamp_ns.tolist()


@EXECUTORS
def test_a_fast_play_waits_for_a_filter_that_gets_no_cpu(rig, stretch, events):
    (process,) = rig.start("deadreckon", events_executor=events)
    recording = stretch(0, 30)
    pipeline = Pipeline(Settings())
    for aid in recording.aids:
        pipeline.add(aid)
    offline = pipeline.process(recording.imu).poses
    Timer(0.3, process.send_signal, [signal.SIGSTOP]).start()
    Timer(1.3, process.send_signal, [signal.SIGCONT]).start()
    rig.drive(recording)
    rig.until(lambda: len(rig.heard.payloads["odom"]) == len(offline))
    np.testing.assert_allclose(rig.track()[1], offline.odom_position, atol=0.2)


def test_a_driver_that_starts_late_is_met_without_a_gap_or_a_repeat(rig, stretch):
    rig.node.destroy_publisher(rig.player.publishers["imu/data_raw"])
    rig.start("denoiser_node")
    assert reliabilities(rig) == [ReliabilityPolicy.BEST_EFFORT]
    driver = rig.node.create_publisher(Imu, "imu/data_raw", qos.OUTPUT)
    rig.player.publishers["imu/data_raw"] = driver
    imu = stretch(0, 12).imu
    rig.play(Recording(imu), rate=4)
    rig.until(lambda: rig.newest_stamp("imu/data_denoised") == imu.stamp_ns[-1])
    stamps = denoised_stamps(rig, 1)
    assert stamps == imu.stamp_ns[-len(stamps) :].tolist()  # Discovery may cost the first.
    rig.next_status("denoiser")
    assert rig.values("denoiser")["imu_samples"] == str(len(stamps))
    rig.until(lambda: reliabilities(rig) == [ReliabilityPolicy.RELIABLE])


@EXECUTORS
def test_a_slow_node_catches_up_and_warns_without_the_times_of_receipt(rig, stretch, events):
    rig.launcher = [sys.executable, "-c", SLOW_AND_UNTOLD]
    rig.start("denoiser_node", events_executor=events)
    imu = stretch(0, 4).imu
    rig.play(Recording(imu), rate=1)
    assert denoised_stamps(rig, len(imu)) == imu.stamp_ns.tolist()
    assert any("behind" in each.status[0].message for each in rig.heard.messages("/diagnostics"))


def test_receipt_is_estimated_across_a_clock_offset_and_a_step_of_it(rig):
    receipts, second = Receipts(), 10**9
    offset = 3600 * second
    assert receipts.estimate(offset, second) == second
    assert receipts.estimate(offset + second, 5 * second) == 2 * second
    after_step = [receipts.estimate(t * second, t * second) - t * second for t in range(6, 40)]
    assert after_step[-1] == 0


def test_qos_overrides_are_honoured(rig):
    raw, denoised = (f"qos_overrides.{rig.namespace}/imu/data_{end}" for end in ("raw", "denoised"))
    overrides = {
        f"{raw}.subscription.reliability": "best_effort",
        f"{denoised}.publisher.reliability": "best_effort",
    }
    rig.start("denoiser_node", **overrides)
    rig.next_status("denoiser")
    assert reliabilities(rig) == [ReliabilityPolicy.BEST_EFFORT]
    (offer,) = rig.node.get_publishers_info_by_topic("imu/data_denoised")
    assert offer.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT
