"""The example parameter files of docs/recipes.md, and the nodes alone."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Point
from pyproj import Geod
from sensor_msgs.msg import NavSatFix
from std_srvs.srv import Empty

from gyro_denoise_ros.messages.decode import decode_imus, stamp_of
from gyro_denoise_ros.nodes.common import qos
from gyro_denoise_ros.params import load_settings
from gyro_denoise_ros.pipeline import Pipeline
from gyro_denoise_ros.recordings.bag import Recording
from gyro_denoise_ros.samples import Fix

CONFIG = Path(__file__).parents[2] / "config"


@pytest.fixture(autouse=True)
def _home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))


@pytest.fixture
def services():
    return pytest.importorskip("robot_localization.srv", reason="needs robot_localization's types")


def from_ll(rig, services, latitude, longitude, altitude=0.0):
    place = services.FromLL.Request().ll_point
    place.latitude, place.longitude, place.altitude = latitude, longitude, altitude
    return rig.call(services.FromLL, "fromLL", ll_point=place).map_point


def test_a_car(rig, lesson, tmp_path):
    (process,) = rig.start("deadreckon", file=CONFIG / "car.yaml")
    rig.drive(lesson, rate=40)
    rig.next_status("ekf", 2)
    assert rig.values("ekf")["mode"] == "aided"
    process.terminate()
    assert process.wait(30) == 0
    assert (tmp_path / "car_calibration.npz").exists()


def test_under_nav2_waypoints_convert_once_map_has_a_datum(rig, stretch, services):
    client = rig.node.create_client(services.FromLL, "fromLL")
    rig.start("deadreckon", file=CONFIG / "outdoor_nav2.yaml")
    assert not client.service_is_ready()
    recording = stretch(0, 25)
    rig.drive(recording)

    fix, robot = rig.newest("gps/filtered"), rig.newest("odometry/global").pose.pose.position
    point = from_ll(rig, services, fix.latitude, fix.longitude)
    assert [point.x, point.y, point.z] == pytest.approx([robot.x, robot.y, 0], abs=1)
    back = rig.call(services.ToLL, "toLL", map_point=point).ll_point
    assert [back.latitude, back.longitude] == pytest.approx([fix.latitude, fix.longitude], abs=1e-9)
    assert math.isnan(from_ll(rig, services, 91.0, 0.0).x)

    datums = []
    rig.node.create_subscription(NavSatFix, "gps/datum", datums.append, qos.NEWEST)
    rig.until(lambda: datums)
    origin = rig.call(services.ToLL, "toLL", map_point=Point()).ll_point
    assert datums[0].header.frame_id == "map"
    for name in ("latitude", "longitude", "altitude"):
        assert getattr(datums[0], name) == pytest.approx(getattr(origin, name), abs=1e-9)

    rig.call(Empty, "reset")
    rig.until(lambda: not client.service_is_ready())


def test_a_datum_that_is_set_serves_before_any_fix_with_its_yaw(rig, services):
    rig.start("ekf_node", datum=[48.0, 11.0, math.pi / 2])
    longitude, latitude, _ = Geod(ellps="WGS84").fwd(11.0, 48.0, 0.0, 100.0)
    point = from_ll(rig, services, latitude, longitude, 500.0)
    assert [point.x, point.y, point.z] == pytest.approx([100, 0, 0], abs=0.01)


def test_indoors_no_gnss_is_normal_and_map_is_left_to_the_localiser(rig, stretch):
    rig.start("deadreckon", file=CONFIG / "indoor.yaml")
    rig.next_status("ekf", 3)
    recording = stretch(0, 10)
    aids = [aid for aid in recording.aids if not isinstance(aid, Fix)]
    rig.drive(Recording(recording.imu, aids))
    rig.until(lambda: rig.next_status("ekf").level == DiagnosticStatus.OK)
    links = [each for message in rig.heard.messages("/tf") for each in message.transforms]
    assert {(each.header.frame_id, each.child_frame_id) for each in links} == {
        ("odom", "base_link")
    }


def test_the_denoiser_alone_takes_an_imu_without_gravity(rig, stretch):
    rig.start("denoiser_node", file=CONFIG / "denoiser.yaml")
    imu = stretch(0, 10).imu
    imu = replace(imu, accel=imu.accel - imu.accel[:100].mean(axis=0))
    rig.play(Recording(imu))
    rig.until(lambda: len(rig.heard.payloads["imu/data_denoised"]) == len(imu))
    denoised = decode_imus(rig.heard.payloads["imu/data_denoised"], imu.arrival_ns)
    assert (denoised.gyro[200:450].std(axis=0) < imu.gyro[200:450].std(axis=0)).all()
    rig.until(lambda: rig.next_status("denoiser").level == DiagnosticStatus.OK)


def test_in_place_of_a_madgwick_filter_each_sample_has_an_orientation(rig, stretch):
    rig.start("deadreckon", use_gnss=False, publish_tf=False, frequency=1000.0)
    imu = stretch(0, 4).imu
    rig.play(Recording(imu))
    rig.until(lambda: rig.newest_stamp("imu/filtered") == imu.stamp_ns[-1])
    stamps = [*map(stamp_of, rig.heard.payloads["imu/filtered"])]
    assert len(stamps) > 200
    assert stamps == imu.stamp_ns[-len(stamps) :].tolist()


def test_speednet_alone_takes_the_raw_imu(rig, stretch):
    rig.start("speednet_node", sensor_timeout=0.5)
    imu = stretch(0, 25).imu
    rig.play(Recording(imu), rate=10)
    rig.until(lambda: rig.newest_stamp("speednet/twist") > imu.stamp_ns[-20])
    assert len(rig.heard.payloads["speednet/twist"]) >= 240
    assert any(each.status[0].message == "ok" for each in rig.heard.messages("/diagnostics"))


def test_a_section_for_one_node_reaches_the_others_as_in_a_replay(rig, stretch, tmp_path):
    file = tmp_path / "params.yaml"
    file.write_text(
        "/**/ekf:\n  ros__parameters: {model: lstm}\n"
        "/**:\n  ros__parameters: {model: nas, gyro_unit: deg/s}\n"
    )
    rig.start("denoiser_node", file=file, gyro_unit="rad/s")
    imu = stretch(0, 5).imu
    rig.play(Recording(imu))
    rig.until(lambda: len(rig.heard.payloads["imu/data_denoised"]) == len(imu))
    live = decode_imus(rig.heard.payloads["imu/data_denoised"], imu.arrival_ns)
    settings = replace(load_settings(file), gyro_unit="rad/s")
    assert settings.model == "lstm"
    np.testing.assert_array_equal(live.gyro, Pipeline(settings).sense(imu)[0].gyro)
