"""The executables as real processes: what they publish, and that it equals a replay."""

import math
import signal
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from pyproj import Geod
from support import shared_path

from gyro_denoise_ros.evaluation.outages import Outage, withhold
from gyro_denoise_ros.messages.decode import decode_imus, stamp_ns
from gyro_denoise_ros.navigation.calibration import keep_calibration
from gyro_denoise_ros.pipeline import Pipeline
from gyro_denoise_ros.recordings.bag import Recording, read_recording
from gyro_denoise_ros.recordings.simulator import Leg, Scenario, simulate
from gyro_denoise_ros.recordings.writer import write_recording
from gyro_denoise_ros.samples import Fix
from gyro_denoise_ros.settings import Settings

LAYOUTS = pytest.mark.parametrize(
    "names",
    [["deadreckon"], ["denoiser_node", "speednet_node", "ekf_node"]],
    ids=["composed", "separate"],
)


def fed(recording):
    """A pipeline that has taken the recording, and its output."""
    pipeline = Pipeline(Settings())
    for aid in recording.aids:
        pipeline.add(aid)
    return pipeline, pipeline.process(recording.imu)


@LAYOUTS
def test_every_topic_equals_a_replay_and_the_nodes_end_cleanly(rig, stretch, names):
    recording = stretch()
    _, offline = fed(recording)
    processes = rig.start(*names)
    rig.drive(recording)
    counts = {
        "imu/data_denoised": len(recording.imu),
        **dict.fromkeys(["odom", "odometry/global", "imu/filtered", "/tf"], len(offline.poses)),
        **{
            f"speednet/{name}": len(offline.speeds)
            for name in ("speed", "yaw_rate", "stationary", "twist")
        },
    }
    rig.until(lambda: {topic: len(rig.heard.payloads[topic]) for topic in counts} == counts)

    denoised = decode_imus(rig.heard.payloads["imu/data_denoised"], recording.imu.arrival_ns)
    np.testing.assert_array_equal(denoised.stamp_ns, recording.imu.stamp_ns)
    np.testing.assert_array_equal(denoised.gyro, offline.denoised.gyro)
    assert rig.heard.messages("imu/data_denoised", slice(1))[0].header.frame_id == "imu_link"

    odom, world = rig.heard.messages("odom"), rig.heard.messages("odometry/global")
    assert [stamp_ns(message) for message in odom] == offline.poses.stamp_ns.tolist()
    assert stamp_ns(odom[0]) - recording.imu.stamp_ns[0] < 2e9
    assert {(each.header.frame_id, each.child_frame_id) for each in odom} == {("odom", "base_link")}
    assert {(each.header.frame_id, each.child_frame_id) for each in world} == {("map", "base_link")}
    np.testing.assert_allclose(rig.track()[1], offline.poses.odom_position, atol=0.2)
    np.testing.assert_allclose(
        rig.track("odometry/global")[1], offline.poses.map_position, atol=0.2
    )

    last = rig.newest("/tf")
    links = {
        (link.header.frame_id, link.child_frame_id): link.transform for link in last.transforms
    }
    assert set(links) == {("map", "odom"), ("odom", "base_link")}
    assert links["odom", "base_link"].rotation == odom[-1].pose.pose.orientation
    assert links["odom", "base_link"].translation.x == odom[-1].pose.pose.position.x
    fix = rig.newest("gps/filtered")
    assert [fix.latitude, fix.longitude] == pytest.approx(offline.poses.geodetic[-1, :2], abs=3e-6)

    filtered = rig.newest("imu/filtered")
    turn = filtered.orientation
    assert filtered.header.frame_id == "imu_link"
    assert [turn.x, turn.y, turn.z, turn.w] == pytest.approx(offline.poses.imu[-1, :4], abs=0.01)

    speeds = [message.twist.twist.linear.x for message in rig.heard.messages("speednet/twist")]
    np.testing.assert_allclose(speeds, offline.speeds.speed, atol=0.1)
    assert rig.heard.messages("speednet/twist", slice(1))[0].header.frame_id == "base_link"

    rig.until(lambda: rig.values("ekf")["imu_samples"] == str(len(recording.imu)))
    values = rig.values("ekf")
    assert values["mode"] == "aided"
    assert float(values["position_sigma"]) < 2
    assert float(values["trust_wheels"]) > 0
    assert {"seconds_since_fix", "metres_since_fix"} <= set(values)
    assert values["drift_percent"] == "unknown"

    for process, number in zip(
        processes, [signal.SIGTERM, signal.SIGINT, signal.SIGINT], strict=False
    ):
        assert "libtorch" not in Path(f"/proc/{process.pid}/maps").read_text()
        process.send_signal(number)
        assert process.wait(30) == 0
    assert "Traceback" not in rig.logs()


def test_diagnostics_give_the_verdict_and_the_drift_of_a_replay(rig, lesson):
    verdict = fed(lesson)[0].navigator.status().verdict
    rig.start("deadreckon")
    rig.drive(lesson, rate=40)
    rig.until(lambda: rig.values("ekf")["imu_samples"] == str(len(lesson.imu)))
    values = rig.values("ekf")
    assert float(values["drift_percent"]) == pytest.approx(100 * verdict.drift, rel=0.1)
    assert values["verdict"].startswith("expect a drift of about")
    assert (verdict.level, values["mode"]) == ("ok", "aided")


def test_reversing_signs_only_the_twist_and_a_missing_altitude_stays_missing(rig):
    legs = [Leg(3, 0), Leg(8, 8), Leg(8, 8, 0.2), Leg(6, 0), Leg(2, 0), Leg(4, -3), Leg(4, -3)]
    drive = simulate(Scenario(seed=1, legs=legs, tf=True))
    aids = [replace(aid, altitude=math.nan) if isinstance(aid, Fix) else aid for aid in drive.aids]
    rig.start("deadreckon")
    rig.drive(Recording(drive.imu, aids))
    rig.next_status("ekf")
    speed = rig.newest("speednet/twist").twist.twist.linear.x
    assert speed == pytest.approx(-3, abs=1.5)
    assert rig.newest("speednet/speed").data == pytest.approx(-speed)
    fix = rig.newest("gps/filtered")
    assert fix.latitude == pytest.approx(drive.truth.latitude[-1], abs=3e-5)
    assert math.isnan(fix.altitude)


def test_speednet_alone_takes_its_axes_from_the_calibration_file(rig, lesson, tmp_path):
    calibration = fed(lesson)[0].navigator.calibration()
    keep_calibration(tmp_path / "car.npz", calibration)
    imu = lesson.imu[:600]
    warm, cold = (Pipeline(Settings(), each).sense(imu)[1] for each in (calibration, None))
    assert np.abs(warm.speed - cold.speed).max() > 0.1
    rig.start("denoiser_node", "speednet_node", calibration_file=str(tmp_path / "car.npz"))
    rig.play(Recording(imu))
    rig.until(lambda: len(rig.heard.payloads["speednet/speed"]) == len(warm))
    live = [message.data for message in rig.heard.messages("speednet/speed")]
    np.testing.assert_allclose(live, warm.speed, atol=0.01)


def test_a_real_drive_ends_an_outage_where_its_replay_does(rig):
    whole = read_recording(shared_path("data/bench/colorado"))
    outage = Outage(120.0, 60.0)
    end = whole.imu.stamp_ns[0] + outage.end * 1e9
    aids = [aid for aid in whole.aids if aid.stamp_ns < end]
    (recording,) = withhold([Recording(whole.imu[whole.imu.stamp_ns < end], aids)], [outage])
    offline = fed(recording)[1].poses
    rig.start("deadreckon")
    rig.drive(recording)
    rig.until(lambda: rig.newest_stamp("gps/filtered") == offline.stamp_ns[-1])
    rig.until(lambda: rig.values("ekf")["imu_samples"] == str(len(recording.imu)))

    assert len(rig.heard.payloads["imu/data_denoised"]) == len(recording.imu)
    assert rig.values("ekf")["mode"] == "dead reckoning"
    fix = rig.newest("gps/filtered")
    latitude, longitude, _ = offline.geodetic[-1]
    assert Geod(ellps="WGS84").inv(fix.longitude, fix.latitude, longitude, latitude)[2] < 0.5


@LAYOUTS
def test_robot_localizations_parameters_with_both_networks_off(rig, stretch, names):
    settings = {
        "use_denoiser": False,
        "use_speednet": False,
        "map_frame": "world",
        "odom_frame": "local",
        "base_link_frame": "base_footprint",
        "publish_tf": False,
        "two_d_mode": True,
        "frequency": 20,
        "datum": [48.001, 11.0, 0.0],
    }
    recording = stretch(0, 25)
    rig.start(*names, events_executor=False, **settings)
    rig.drive(recording, rate=10)

    odom, world = rig.heard.messages("odom"), rig.heard.messages("odometry/global")
    assert (odom[-1].header.frame_id, odom[-1].child_frame_id) == ("local", "base_footprint")
    assert world[-1].header.frame_id == "world"
    assert np.median(np.diff([stamp_ns(message) for message in odom])) == pytest.approx(
        5e7, rel=0.05
    )
    assert not rig.track("odometry/global")[1][:, 2].any()
    fix = rig.newest("gps/filtered")
    assert rig.track("odometry/global")[1][-1, 1] == pytest.approx(
        (fix.latitude - 48.001) * 111_190, abs=3
    )
    assert not rig.heard.payloads["/tf"] + rig.heard.payloads["speednet/speed"]
    rig.until(lambda: len(rig.heard.payloads["imu/data_denoised"]) == len(recording.imu))
    passed = decode_imus(rig.heard.payloads["imu/data_denoised"], recording.imu.arrival_ns)
    np.testing.assert_array_equal(passed.gyro, recording.imu.gyro)
    assert "SpeedNet" not in rig.status("ekf").message


def test_play_publishes_a_bag_with_its_clock_and_an_outage(rig, stretch, tmp_path):
    recording = stretch(0, 40)
    write_recording(recording, tmp_path / "bag")
    rig.start("deadreckon")
    words = ["play", tmp_path / "bag", "--rate", "20", "--outage", "30:20"]
    play = rig.spawn(
        rig.executable("gyro-denoise"), *words, "--ros-args", "-r", f"__ns:={rig.namespace}"
    )
    assert play.wait(120) == 0
    assert rig.log(play) == f"Played {len(recording.imu)} IMU samples.\n"
    rig.until(lambda: rig.values("ekf")["imu_samples"] == str(len(recording.imu)))
    assert float(rig.values("ekf")["seconds_since_fix"]) == pytest.approx(10, abs=0.5)
    assert rig.newest_stamp("/diagnostics") == pytest.approx(recording.imu.arrival_ns[-1], abs=1e9)
