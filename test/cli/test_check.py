from dataclasses import replace

import numpy as np
import pytest
from support import bag_of, gyro_denoise, refusal, shared_path

from gyro_denoise_ros.recordings.simulator import Gnss, ImuModel, Scenario, simulate
from gyro_denoise_ros.samples import GRAVITY


@pytest.fixture(scope="module")
def drive():
    upside_down = ImuModel(rate=50, mounting=(np.pi, 0, np.pi / 2))
    gnss = Gnss(clock_offset=0.3, velocity_sigma=0.1)
    return simulate(Scenario(seed=3, duration=120, imu=upside_down, gnss=gnss))


def line_on(subject, report):
    return next(line for line in report.splitlines() if line[8:].startswith(subject))


def test_a_good_bag_is_described(capsys, tmp_path, drive):
    gapped = replace(drive, imu=drive.imu[np.delete(np.arange(len(drive.imu)), np.s_[200:224])])
    status, report, _ = gyro_denoise(capsys, "check", bag_of(gapped, tmp_path / "bag"))
    assert status == 0
    assert "50.0 Hz" in line_on("rate", report)
    assert "1 bridged, of up to 0.50 s" in line_on("gaps", report)
    assert "every 0.20 s" in line_on("GNSS", report)
    mounting = line_on("mounting", report)
    assert "-z is up" in mounting
    assert int(mounting.split("yaw ")[1].split()[0]) == pytest.approx(90, abs=3)
    assert int(line_on("clock", report).split("need ")[1].split()[0]) == pytest.approx(300, abs=80)


def test_the_parameters_that_it_prints_correct_wrong_units(capsys, tmp_path, drive):
    imu = replace(drive.imu, accel=drive.imu.accel / GRAVITY, gyro=np.degrees(drive.imu.gyro))
    words = "check", bag_of(replace(drive, imu=imu), tmp_path / "bag"), "--minutes", 0.5
    status, report, _ = gyro_denoise(capsys, *words)
    assert status == 1
    assert "accel_unit: g\n    gyro_unit: deg/s" in report
    assert "for 30.0 s" in report
    (tmp_path / "params.yaml").write_text(report[report.index("/**:") :])
    assert gyro_denoise(capsys, *words, "--params", tmp_path / "params.yaml")[0] == 0


def test_a_bag_with_no_fixes_works_with_a_warning(capsys, tmp_path, drive):
    bag = bag_of(replace(drive, imu=drive.imu[:500]), tmp_path / "bag", aids=[])
    status, report, _ = gyro_denoise(capsys, "check", bag)
    assert status == 0
    assert line_on("GNSS", report).startswith("warning")


def test_a_real_imu_that_is_waved_by_hand_will_not_work(capsys):
    bag = shared_path("data/field/ros1_slash_frame.bag")
    status, report, _ = gyro_denoise(capsys, "check", bag)
    assert status == 1
    assert "wheeled vehicle" in line_on("run", report[report.index("\nfault") :])


def test_a_real_bag_with_no_gravity_will_not_work(capsys):
    status, report, _ = gyro_denoise(capsys, "check", shared_path("data/field/ros1_no_gravity.bag"))
    assert status == 1
    assert "reads no gravity" in line_on("run", report)
    assert "imu_topic:=/gps/imu" in report


def test_a_missing_bag_is_refused(capsys, tmp_path):
    assert "nothing" in refusal(capsys, "check", tmp_path / "nothing")


def test_an_imu_that_freezes_for_good_is_a_fault(capsys, tmp_path, drive):
    frozen = drive.imu[np.arange(len(drive.imu))]
    frozen.gyro[-500:], frozen.accel[-500:] = frozen.gyro[-500], frozen.accel[-500]
    bag = bag_of(replace(drive, imu=frozen), tmp_path / "bag")
    status, report, _ = gyro_denoise(capsys, "check", bag)
    assert status == 1
    assert "fault   run       the gyro or the accelerometer is frozen" in report
