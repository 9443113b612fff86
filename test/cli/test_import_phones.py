"""Each phone app's export of the same motion gives the same samples."""

import shutil

import numpy as np
import pytest
from support import refusal, shared_path

from gyro_denoise_ros.recordings.bag import read_recording
from gyro_denoise_ros.samples import GRAVITY, Fix

START_NS = 1_715_608_800 * 10**9
STAMPS = [START_NS + 10**7 * row for row in range(3)]
GYRO = np.array([[0.01, 0.02, 0.1], [0.02, 0.03, 0.2], [0.03, 0.04, 0.3]])
ACCEL = np.array([[0.5, -0.25, 9.75], [0.75, 0.25, 9.5], [1.0, 0.5, 10.0]])
UP = np.tile([0.5, 0, 9.79], (3, 1))


def table(header, rows):
    return "\n".join([header, *[",".join(map(str, row)) for row in rows]]) + "\n"


def export(folder, **files):
    folder.mkdir()
    for name, text in files.items():
        (folder / f"{name.replace('_', ' ')}.csv").write_text(text)
    return folder


def assert_the_motion(imu):
    np.testing.assert_allclose(imu.gyro, GYRO)
    np.testing.assert_allclose(imu.accel, ACCEL)


def logged(values):
    return table("time,seconds_elapsed,z,y,x", zip(STAMPS, range(3), *values.T[::-1], strict=True))


def metadata(platform, standardised):
    return f"version,device name,platform,standardisation\n3,phone,{platform},{standardised}\n"


ANDROID = {"Accelerometer": logged(ACCEL - UP), "Gravity": logged(UP)}
IOS = {"Accelerometer": logged(UP - ACCEL), "Gravity": logged(-UP)}


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"Accelerometer": logged(ACCEL - UP), "TotalAcceleration": logged(ACCEL)}, ()),
        (ANDROID | {"Metadata": metadata("android", "false")}, ()),
        (ANDROID | {"Metadata": metadata("ios", "true")}, ()),
        (IOS | {"Metadata": metadata("ios", "false"), "TotalAcceleration": ""}, ()),
        (IOS, ("--gravity-reads", "down")),
        ({"AccelerometerUncalibrated": logged(-ACCEL / GRAVITY)}, ("--gravity-reads", "down")),
        ({"AccelerometerUncalibrated": logged(ACCEL), "Metadata": metadata("ios", "true")}, ()),
    ],
    ids=range(7),
)
def test_sensor_logger_on_each_platform(imported, tmp_path, files, words):
    place = "time,seconds_elapsed,verticalAccuracy,horizontalAccuracy,longitude,latitude"
    location = table(place, [[STAMPS[1], 0.01, 5, 3, 11.5, 48.1]])
    folder = export(tmp_path / "app", Gyroscope=logged(GYRO), Location=location, **files)
    recording, said = imported(folder, *words)
    assert_the_motion(recording.imu)
    assert recording.imu.stamp_ns.tolist() == STAMPS
    assert [(fix.latitude, fix.variance) for fix in recording.aids] == [(48.1, (9, 9, 25))]
    assert "format: sensor-logger" in said


@pytest.mark.parametrize(
    ("files", "cause"),
    [(IOS, "--gravity-reads"), ({"Accelerometer": logged(ACCEL - UP)}, "record Gravity")],
    ids=["sign", "gravity"],
)
def test_sensor_logger_without_what_it_needs(capsys, tmp_path, files, cause):
    folder = export(tmp_path / "app", Gyroscope=logged(GYRO), **files)
    assert cause in refusal(capsys, "import", folder, "--out", tmp_path / "bag")


@pytest.mark.parametrize("fused", [False, True])
def test_sensorlog_with_late_rows_that_repeat_readings(imported, fused):
    sensor, rate = ("motion", "RotationRate") if fused else ("gyro", "Rotation")
    names = ["loggingTime(txt)", f"{sensor}Timestamp_sinceReboot(s)"]
    names += [f"{sensor}{rate}{axis}(rad/s)" for axis in "XYZ"]
    if fused:
        names += [f"motion{part}{a}(G)" for part in ("UserAcceleration", "Gravity") for a in "XYZ"]
        forces = np.c_[UP - ACCEL, -UP] / GRAVITY
    else:
        names += ["accelerometerTimestamp_sinceReboot(s)"]
        names += [f"accelerometerAcceleration{axis}(G)" for axis in "XYZ"]
        forces = np.c_[[81.0, 81.01, 81.02], -ACCEL / GRAVITY]
    names += [
        "locationTimestamp_since1970(s)",
        "locationLatitude(WGS84)",
        "locationLongitude(WGS84)",
    ]
    fixes = [[0, 0, 0], *[[1715608800.015, 48.1, 11.5]] * 2]
    rows = [
        [
            f"2024-05-13 16:00:00.{late:03} +0200",
            f"81.0{row}",
            *GYRO[row],
            *forces[row],
            *fixes[row],
        ]
        for row, late in [(0, 4), (0, 9), (1, 10), (2, 27), (2, 29)]
    ]
    recording, _ = imported(table(",".join(names), rows))
    assert_the_motion(recording.imu)
    assert recording.imu.stamp_ns.tolist() == STAMPS
    assert [fix.stamp_ns for fix in recording.aids] == [START_NS + 15_000_000]


def measured(*parts):
    names = [name.format(axis) for name, _ in parts for axis in "xyz"]
    return table(
        ",".join(["t (s)", *names]), np.column_stack([[1, 1.01, 1.02], *[v for _, v in parts]])
    )


RATE, FORCE = ("Rotation {} (rad/s)", GYRO), ("a_{} (m/s^2)", ACCEL)


@pytest.mark.parametrize(
    "files",
    [
        {"Raw_Data": measured(("Linear Acceleration {} (m/s^2)", ACCEL - UP), FORCE, RATE)},
        {
            "Gyroscope_rotation_rate": measured(RATE),
            "Acceleration_with_g": measured(FORCE),
            "Location": "Time (s),Latitude (°),Longitude (°)\n",
            "Acceleration_without_g": measured((FORCE[0], ACCEL - UP)),
        },
        {"Gyroskop": measured(RATE), "Beschleunigung": measured(FORCE), "Notizen": "Fahrt\n"},
    ],
    ids=range(3),
)
def test_phyphox_experiments_with_their_own_names(imported, tmp_path, files):
    export(tmp_path / "app", **files)
    archive = shutil.make_archive(tmp_path / "app", "zip", tmp_path, "app")
    assert_the_motion(imported(tmp_path / archive)[0].imu)


@pytest.mark.parametrize(
    ("names", "cause"),
    [(["Linear_Acceleration"], "(with g)"), (["One", "Two"], "name the right file")],
)
def test_phyphox_without_one_clear_accelerometer(capsys, tmp_path, names, cause):
    forces = dict.fromkeys(names, measured(FORCE))
    folder = export(tmp_path / "app", Gyroscope=measured(RATE), **forces)
    assert cause in refusal(capsys, "import", folder, "--out", tmp_path / "bag")


@pytest.mark.parametrize(
    "name", ["sensor_logger", "sensorlog_ios.csv", "fixes.nmea", "fixes.pos", "fixes.gpx"]
)
def test_every_layout_of_one_real_drive_gives_the_same_samples(imported, name):
    logs = shared_path("data/logs")
    columns = (
        "--time 1 --gyro 2 3 4 --accel 5 6 7 --time-unit s --gyro-unit rad/s --accel-unit m/s^2"
    )
    apart = logs / "imu_no_header.csv", *columns.split(), "--gnss"
    read, said = imported(*apart if name.startswith("fixes") else (), logs / name)
    wanted = read_recording(logs / "wrapped_imu")
    np.testing.assert_array_equal(read.imu.stamp_ns, wanted.imu.stamp_ns)
    np.testing.assert_allclose(read.imu.gyro, wanted.imu.gyro, atol=1e-6)
    np.testing.assert_allclose(read.imu.accel, wanted.imu.accel, atol=1e-5)
    fixes = [aid for aid in read.aids if isinstance(aid, Fix)]
    for fix, same in zip(fixes, wanted.aids, strict=True):
        assert fix.stamp_ns == same.stamp_ns
        assert (fix.latitude, fix.longitude) == pytest.approx(
            (same.latitude, same.longitude), abs=1e-8
        )
        assert fix.altitude == pytest.approx(same.altitude, abs=0.01)
    assert "warning" not in said
