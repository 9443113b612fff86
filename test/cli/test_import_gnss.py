"""`import --gnss`: receivers' own files, and clocks that differ."""

from functools import reduce
from operator import xor

import numpy as np
import pytest
from pyproj import Transformer
from support import first_seconds, refusal

from gyro_denoise_ros.samples import Fix, GnssVelocity

MIDNIGHT_NS = 1_715_644_800 * 10**9
"""14 May 2024. Each file has a fix a second before it, and one at it."""
COLUMNS = "--time", 1, "--gyro", 2, 3, 4, "--accel", 5, 6, 7
IMU_WORDS = *COLUMNS, "--time-unit", "ns", "--gyro-unit", "rad/s", "--accel-unit", "m/s^2"
PARKED = "".join(f"{MIDNIGHT_NS + i * 10**8},0,0,0,0,0,9.8\n" for i in range(-15, 5))


def nmea(*sentences):
    return "".join(f"${text}*{reduce(xor, text.encode()):02X}\r\n" for text in sentences)


PLACE = "3330.000000,S,07015.000000,W"
GGA = [f"GNGGA,{time},{PLACE},4,12,0.8,480.0,M,20.0,M,," for time in ("235959.00", "000000.00")]
RMC = f"GNRMC,000000.00,A,{PLACE},19.438445,90.0,140524,,,R"
POS = (
    "% program : RTKPOST\n"
    "%  GPST   latitude(deg) longitude(deg)  height(m)   Q  ns   sdn(m)   sde(m)   sdu(m)\n"
    "2024/05/14 00:00:17.000  -33.5  -70.25  500.0  1  12  0.5  0.25  2.0\n"
    "2024/05/14 00:00:18.000  -33.5  -70.25  500.0  1  12  0.5  0.25  2.0\n"
)
TO_ECEF = Transformer.from_crs("EPSG:4979", "EPSG:4978")
ECEF = (
    POS.replace("latitude(deg) longitude(deg)  height(m)", "x-ecef(m) y-ecef(m) z-ecef(m)")
    .replace("-33.5  -70.25  500.0", "{} {} {}".format(*TO_ECEF.transform(-33.5, -70.25, 500)))
    .replace("sdn(m)   sde(m)   sdu(m)", "sdx(m) sdy(m) sdz(m)")
)
POINT = '<trkpt lat="-33.5" lon="-70.25"><ele>500</ele>{}</trkpt>'
GPX = (
    '<?xml version="1.0" encoding="UTF-8"?>\n'
    '<gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1"><trk><trkseg>'
    + POINT.format("<time>2024-05-13T23:59:59Z</time>")
    + POINT.format("")
    + POINT.format("<time>2024-05-14T02:00:00+02:00</time>")
    + "</trkseg></trk></gpx>"
)
FILES = {
    "NMEA": nmea(*GGA, RMC),
    "NMEA with no date": nmea(*GGA),
    "NMEA dated by ZDA": nmea(*GGA, "GNZDA,000000.00,14,05,2024,00,00"),
    "NMEA among other things": "\xb5b\x01\x07\0"
    + nmea("GNRMC,235950.00,V,,,,,,,060180,,,N", "GNGGA,,,,,,0,00,99.99,,,,,,")
    + nmea(GGA[0].replace("235959", "235958")).replace("3330", "3830")
    + nmea(GGA[0].replace("235959", "235957").replace(",4,", ",6,"))
    + nmea(*GGA, "GPGSV,1,1,00", RMC).replace("$", "NMEA,$").replace("\r", ",17156448"),
    "GPS time": POS,
    "UTC": POS.replace("GPST", "UTC").replace("14 00:00:17", "13 23:59:59").replace(":18", ":00"),
    "GPS weeks": POS.replace("2024/05/14 00:00:", "2314 1728").replace("  -", ",-"),
    "unfinished": POS + "2024/05/14 00:00:19.000  -33.5  -7",
    "ECEF": ECEF,
    "GPX": GPX,
}


@pytest.fixture
def with_fixes(imported, tmp_path):
    def run(text, *words, imu=PARKED):
        (tmp_path / "fixes").write_text(text)
        return imported(imu, *IMU_WORDS, "--gnss", tmp_path / "fixes", *words)

    return run


@pytest.mark.parametrize("name", FILES)
def test_each_kind_of_file_gives_the_same_fixes(with_fixes, name):
    fixes = [aid for aid in with_fixes(FILES[name])[0].aids if isinstance(aid, Fix)]
    assert [fix.stamp_ns - MIDNIGHT_NS for fix in fixes] == [-(10**9), 0]
    for fix in fixes:
        assert (fix.latitude, fix.longitude, fix.altitude) == pytest.approx((-33.5, -70.25, 500))


@pytest.mark.parametrize(
    "text",
    [
        nmea(RMC, "GNGST,000000.00,1.0,,,,0.5,0.25,2.0"),
        nmea(GGA[1], "GNVTG,90.0,T,,M,19.438445,N,36.0,K,D", "GNGST,000000.00,1.0,,,,0.5,0.25,2.0"),
        POS.replace("sdu(m)", "sdu(m) vn(m/s) ve(m/s)").replace("2.0\n", "2.0 0 10\n"),
    ],
    ids=["RMC", "VTG", "RTKLIB"],
)
def test_velocity_and_accuracy(with_fixes, text):
    *_, fix, velocity = with_fixes(text)[0].aids
    assert fix.variance == (0.25, 0.25, 4)
    assert isinstance(velocity, GnssVelocity)
    assert velocity.velocity == pytest.approx((10, 0, 0), abs=1e-6)


def test_an_imu_with_only_the_time_of_day_takes_the_date_of_the_fixes(with_fixes):
    imu = "23:59:59.5,0,0,0,0,0,9.8\n23:59:59.6,0,0,0,0,0,9.8\n"
    assert with_fixes(GPX, imu=imu)[0].imu.stamp_ns[0] == MIDNIGHT_NS - 500_000_000


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("lat,lon\n1,2\n", "give --latitude and --longitude"),
        (GPX[:-20], "cannot read"),
        (GPX.replace("time>", "name>"), "no fix with a time"),
        (POS.replace("latitude(deg)", "e-baseline(m)"), "latitude and longitude in degrees"),
        (POS.replace("0.5  0.25", "0.5", 1), "line 3 does not match"),
        (POS.replace("2024", "2023"), "--clock-offset"),
    ],
    ids=range(6),
)
def test_fixes_that_cannot_be_used_are_refused(capsys, tmp_path, text, cause):
    (imu := tmp_path / "imu.csv").write_text(PARKED)
    (fixes := tmp_path / "fixes").write_text(text)
    words = "import", imu, *IMU_WORDS, "--gnss", fixes, "--out", tmp_path / "bag"
    assert cause in refusal(capsys, *words)


def drive_on_two_clocks(behind, seconds=200):
    """The IMU's table, on its side and `behind` by so many seconds, and a table of fixes."""
    drive = first_seconds(seconds)
    imu = drive.imu[::4]
    stamps, values = imu.stamp_ns - round(behind * 1e9), np.c_[imu.gyro, imu.accel]
    rows = zip(stamps.tolist(), *values[:, [2, 0, 1, 5, 3, 4]].T.tolist(), strict=True)
    fixes = [aid for aid in drive.aids if isinstance(aid, Fix)]
    places = [("t", "lat", "lon"), *[(f.stamp_ns / 1e6, f.latitude, f.longitude) for f in fixes]]
    return ["".join(",".join(map(str, row)) + "\n" for row in each) for each in (rows, places)]


TABLE_WORDS = (
    "--gnss-time",
    "t",
    "--gnss-time-unit",
    "ms",
    "--latitude",
    "lat",
    "--longitude",
    "lon",
)


@pytest.mark.parametrize(
    ("behind", "words", "said", "error"),
    [
        (0, (), "they agree within 1 s", 0),
        (-18, (), "the receiver's is -1", 0.2),
        (1e9, (), "was added to the IMU's times", 0.2),
        (3600.5, ("--clock-offset", "3600.5"), "", 0),
    ],
)
def test_the_offset_between_the_clocks_is_found_and_said(with_fixes, behind, words, said, error):
    imu, fixes = drive_on_two_clocks(behind)
    recording, output = with_fixes(fixes, *TABLE_WORDS, *words, imu=imu)
    assert abs(recording.imu.stamp_ns[0] - first_seconds(1).imu.stamp_ns[0]) <= error * 1e9
    assert said in output


def test_no_offset_is_made_up_from_fixes_of_other_motion(with_fixes):
    imu, fixes = drive_on_two_clocks(0)
    head, *rows = fixes.splitlines()
    times, places = zip(*[row.split(",", 1) for row in rows], strict=True)
    backwards = "\n".join([head, *map(",".join, zip(times, places[::-1], strict=True))])
    assert "the motion does not tell" in with_fixes(backwards, *TABLE_WORDS, imu=imu)[1]
