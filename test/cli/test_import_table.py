import re
import zipfile

import numpy as np
import pytest
from support import refusal, shared_path

from gyro_denoise_ros.samples import GRAVITY, Fix, GnssVelocity, WheelSpeed

EUROC = """\
#timestamp [ns],w_RS_S_x [rad s^-1],w_RS_S_y [rad s^-1],w_RS_S_z [rad s^-1],\
a_RS_S_x [m s^-2],a_RS_S_y [m s^-2],a_RS_S_z [m s^-2]
1600000000000000001,0.01,-0.02,0.25,0.5,-0.125,9.75
1600000000005000002,0.02,-0.03,0.35,0.6,-0.225,9.85
1600000000010000003,0.03,-0.04,0.45,0.7,-0.325,9.95
"""
HEAD, *ROWS = EUROC.splitlines(keepends=True)
TABLE = """\
t,gx,gy,gz,ax,ay,az,lat,lon,wheel (km/h)
1000,0,0,90,0,0,1,48.1,11.5,36
1010,0,0,90,0,0,1,48.1,11.5,
1020,0,0,90,0,0,1,48.2,11.5,-18
"""
NAMED = "--time", "T", "--gyro", "gx", "gy", "gz", "--accel", "ax", "ay", "az"
UNITS = "--time-unit", "ms", "--gyro-unit", "deg/s", "--accel-unit", "g"


@pytest.mark.parametrize(
    "text",
    [
        EUROC,
        "\ufeff" + EUROC.replace("\n", "\r\n"),
        EUROC.replace(",", ";").replace(".", ","),
        EUROC.replace(",", "\t"),
        EUROC.replace(",", " , "),
        EUROC.upper(),
        "My log; of 1 May, 2024\n\n" + EUROC,
        EUROC.replace("\n", "\n\n,,,,,,\n"),
        "".join(
            '"' + row.replace(",", '","').replace(".", ",") + '"\n' for row in EUROC.splitlines()
        ),
        HEAD + "".join(ROWS[::-1]),
        HEAD + ROWS[0] + HEAD + "".join(ROWS[1:]),
        EUROC + "1600000000015000004,0.0",
        EUROC + ",0.1,0.1,0.1,0.1,0.1,9.8\n",
        EUROC.replace("[", "\uff08").replace("]", "\uff09"),
        re.sub(r" \[.*?]", "", HEAD) + ",".join(re.findall(r"\[.*?]", HEAD)) + "\n" + "".join(ROWS),
    ],
    ids=range(15),
)
def test_a_file_gives_the_same_bag_however_it_was_saved(imported, text):
    imu = imported(text)[0].imu
    assert (imu.stamp_ns - 16 * 10**17).tolist() == [1, 5000002, 10000003]
    assert imu.gyro[2].tolist() == [0.03, -0.04, 0.45]
    assert imu.accel[0].tolist() == [0.5, -0.125, 9.75]


def test_another_encoding_is_read_when_it_is_named(imported):
    assert len(imported(EUROC.encode("utf-16"), "--encoding", "utf-16")[0].imu) == 3


def test_named_columns_are_converted_and_the_units_are_said(imported):
    fix = "--latitude", "lat", "--longitude", "lon"
    recording, said = imported(TABLE, *NAMED, *UNITS, *fix, "--wheel-speed", "wheel")
    assert recording.imu.stamp_ns.tolist() == [1_000_000_000, 1_010_000_000, 1_020_000_000]
    assert recording.imu.gyro[0] == pytest.approx([0, 0, np.pi / 2])
    assert recording.imu.accel[0] == pytest.approx([0, 0, GRAVITY])
    assert [aid.latitude for aid in recording.aids if isinstance(aid, Fix)] == [48.1, 48.2]
    assert [a.speed for a in recording.aids if isinstance(a, WheelSpeed)] == pytest.approx([10, -5])
    assert "'lat' of log.csv, in deg (assumed)" in said
    assert "in km/h (as the header says)" in said


def test_a_unit_that_gravity_contradicts_is_warned_of(imported):
    assert "warning: check the units" in imported(TABLE, *NAMED, *UNITS[:5], "m/s^2")[1]


def test_dates_and_a_table_of_fixes(imported, tmp_path):
    (tmp_path / "gps.csv").write_text("when;lat;lon\n2024-05-01T14:00:00.010+02:00;48,5;11\n")
    gnss = "--gnss", tmp_path / "gps.csv", "--gnss-time", "when"
    fix = "--latitude", "lat", "--longitude", "lon"
    text = TABLE.replace("\n1", "\n2024-05-01 12:00:00.")
    recording, _ = imported(text, *NAMED, *UNITS, "--time-unit", "iso", *gnss, *fix)
    (aid,) = recording.aids
    assert aid.stamp_ns == recording.imu.stamp_ns[1] == 1_714_564_800_010_000_000
    assert aid.latitude == 48.5


BY_NUMBER = "--time", 1, "--gyro", 2, 3, 4, "--accel", 5, 6, 7
SI = "--gyro-unit", "rad/s", "--accel-unit", "m/s^2"
BARE = "1,0,0,0.5,0,0,9.5\n1.01,0,0,0.25,0,0,9.75\n"


@pytest.mark.parametrize(
    "text",
    [
        BARE,
        BARE.replace(",", ";").replace(".", ","),
        BARE.replace(",", "  ").replace(".", ","),
        BARE.replace(",", ", "),
        BARE.replace("\n", ",\n"),
        "MPU6050 ready, 100 Hz\n\n" + BARE,
        "0,9.5\n" + BARE,
        "t,a,b,c,d,e,f\n" + BARE,
    ],
    ids=range(8),
)
def test_columns_by_number(imported, text):
    imu = imported(text, *BY_NUMBER, *SI, "--time-unit", "s")[0].imu
    assert imu.stamp_ns.tolist() == [1_000_000_000, 1_010_000_000]
    assert (imu.gyro[:, 2].tolist(), imu.accel[:, 2].tolist()) == ([0.5, 0.25], [9.5, 9.75])


def test_a_header_of_numbers_gives_names(imported):
    words = "--time", 0, "--gyro", 1, 2, 3, "--accel", 4, 5, 6, *SI, "--time-unit", "s"
    assert imported("0,1,2,3,4,5,6\n" + BARE, *words)[0].imu.gyro[:, 2].tolist() == [0.5, 0.25]


def test_words_in_brackets_that_are_not_units(imported):
    names = "t [ms] (uptime),g(x),g(y),g(z),ax (raw) [g],ay (raw) [g],az (raw) [g],"
    text = names + "lat (WGS84),lon (WGS84),alt (MSL)\n" + TABLE.split("\n", 1)[1]
    words = *NAMED, "--gyro", "g(x)", "g(y)", "g(z)", *UNITS[2:4], "--altitude", "alt"
    recording, said = imported(text, *words, "--latitude", "lat", "--longitude", "lon")
    assert recording.imu.accel[0] == pytest.approx([0, 0, GRAVITY])
    assert (recording.aids[0].latitude, recording.aids[0].altitude) == (48.1, 36)
    assert "'alt (MSL)' of log.csv, in m (assumed)" in said


def dated(*moments):
    return "".join(f"{moment};0;0;0;0;0;9.8\n" for moment in moments)


@pytest.mark.parametrize(
    ("spelling", "words"),
    [
        ("2024-05-13T14:00:07.{}Z", ()),
        ("2024-05-13 09:00:07.{} -0500", ()),
        ("2024/05/13 14:00:07,{}", ()),
        ("2024-05-13_14:00:07:{}", ()),
        ("20240513T140007.{}", ()),
        ("13.05.2024 14:00:07.{}", ()),
        ("5/13/2024 2:00:07.{} PM", ()),
        ("13-May-2024 16:00:07.{} GMT+02:00", ()),
        ("Mon May 13 14:00:07.{} UTC 2024", ()),
        ("24/05/13 14:00:07.{}", ("--date-order", "ymd")),
        ("13/05/24 14:00:07.{}", ("--date-order", "dmy")),
    ],
)
def test_spellings_of_a_date(imported, spelling, words):
    text = dated(spelling.format("250"), spelling.format("260"))
    stamps = imported(text, *BY_NUMBER, *SI, *words)[0].imu.stamp_ns
    assert stamps.tolist() == [1_715_608_807_250_000_000, 1_715_608_807_260_000_000]


@pytest.mark.parametrize("days", [("31/05/2024 ", "01/06/2024 "), ("", "")])
def test_a_log_that_runs_past_midnight(imported, days):
    text = dated(days[0] + "23:59:59.990000001", days[1] + "00:00:00")
    assert np.diff(imported(text, *BY_NUMBER, *SI)[0].imu.stamp_ns).tolist() == [9_999_999]


def test_the_date_in_a_column_of_its_own(imported):
    text = "".join(f"14:00:07.2{i} 0 0 0 0 0 9.8 2024-05-13\n" for i in range(2))
    imu = imported(text, *BY_NUMBER, *SI, "--date", 8)[0].imu
    assert imu.stamp_ns[1] == 1_715_608_807_210_000_000


def test_io_vnbd_as_it_is_described(imported):
    names = [
        "GPS LATITUDE (degrees)",
        " GPS LONGITUDE (degrees)",
        "GPS ALTITUDE (m)",
        " GPS SPEED (Kmh)",
        "GPS  ACCURACY (m)",
        "TIME SINCE START (ms) ",
        *[f" ACCELEROMETER {axis} (m/s²) " for axis in "XYZ"],
        *[f"GYROSCOPE {angle} (rad/s)" for angle in ("Yaw", "Pitch", "Roll")],
    ]
    rows = [f"52.4{i // 10},-1.5,90,12,3,{100 * i + 7},0,0,9.8,0.01,0.3,0.02" for i in range(20)]
    recording, _ = imported("\n".join([",".join(names), *rows]).encode("cp1252"))
    assert recording.imu.gyro[0].tolist() == [0.01, 0.02, 0.3]
    assert [(aid.latitude, aid.variance[0]) for aid in recording.aids] == [(52.40, 9), (52.41, 9)]


def test_a_phyphox_zip_with_each_sensor_on_its_own_times(imported, tmp_path):
    def table(word, unit, rows):
        names = ["Time (s)", *[f"{word} {axis} ({unit})" for axis in "xyz"]]
        return "\n".join(",".join(map(str, row)) for row in [names, *rows])

    with zipfile.ZipFile(tmp_path / "drive.zip", "w") as archive:
        rates = [(t, 0, 0, 0.1) for t in (0.005, 0.015, 0.025)]
        archive.writestr("Gyroscope.csv", table("Gyroscope", "rad/s", rates))
        forces = [(i / 100, i, 0, 9.8) for i in range(3)]
        archive.writestr("accelerometer.csv", table("Acceleration", "m/s^2", forces))
        archive.writestr(
            "Location.csv",
            "Time (s),Latitude (°),Longitude (°),Velocity (m/s),Direction (°)\n"
            "0.01,48,11,5,-1\n0.02,48,11,5,90\n",
        )
    recording, _ = imported(tmp_path / "drive.zip")
    assert recording.imu.accel[:, 0] == pytest.approx([0.5, 1.5])
    assert recording.imu.stamp_ns[0] == 1_005_000_000
    (velocity,) = [aid for aid in recording.aids if isinstance(aid, GnssVelocity)]
    assert velocity.velocity == pytest.approx((5, 0, 0))


@pytest.mark.parametrize(
    ("name", "samples"), [("phyphox_car", 11969), ("euroc_format_imu.csv", 2000)]
)
def test_real_exports(imported, name, samples):
    recording, said = imported(shared_path(f"data/csv/{name}"))
    assert len(recording.imu) == samples
    assert "warning" not in said


@pytest.mark.parametrize(
    ("text", "words", "cause"),
    [
        (TABLE, (), "--time, --gyro and --accel; line 1 has 't', 'gx'"),
        (TABLE, NAMED, "give --time-unit"),
        (TABLE, NAMED + UNITS[:4], "give --accel-unit"),
        (TABLE, (*NAMED, *UNITS, "--time-unit", "s"), "0.1 Hz: check --time-unit"),
        (TABLE, (*NAMED, *UNITS, "--time", "stamp"), "no column 'stamp'"),
        (TABLE, (*NAMED, *UNITS, "--time", "gx"), "two things"),
        (TABLE.replace("lat", "GX"), NAMED + UNITS, "more than one column 'gx'"),
        (TABLE.replace("1020", "-9000") + TABLE[-34:], NAMED + UNITS, "line 4: time turns back"),
        (
            TABLE.replace("48.", "4807."),
            (*NAMED, *UNITS, "--latitude", "lat", "--longitude", "lon"),
            "decimal degrees",
        ),
        (EUROC.replace("0.35", "oops"), (), "line 3, column 'w_RS_S_z [rad s^-1]': 'oops'"),
        (EUROC.replace("0.35", '"1,234"'), (), "thousands separator"),
        (EUROC.replace(".", ","), (), "line 2: 13 cells, where the header has 7"),
        (EUROC.replace("0.35,", ""), (), "line 3: 6 cells"),
        (EUROC.replace("[ns]", "[s]"), (), "check --time-unit"),
        (HEAD + "1.6E+18,0,0,0,0,0,9\n" * 3, (), "spreadsheet"),
        (HEAD, (), "fewer than two rows"),
        ("", (), "no table"),
        (BARE, (), "names or numbers"),
        (BARE, (*BY_NUMBER, *SI, "--time", 8), "no column '8'; its rows have 7 cells"),
        (dated("01/02/2024 10:00:00"), BY_NUMBER + SI, "2 January 2024 or 1 February 2024: give"),
        (dated("2024-02-01 10:00:00 CST"), BY_NUMBER + SI, "write it as an offset"),
        (dated("2024-02-31 10:00:00"), BY_NUMBER + SI, "is not a date"),
        (dated("00:07.3"), (*BY_NUMBER, *SI, "--time-unit", "iso"), "not a time with seconds"),
        (
            TABLE.replace("lat", "lat (1e-7 deg)"),
            (*NAMED, *UNITS, "--latitude", "lat", "--longitude", "lon"),
            "unit of column 'lat (1e-7 deg)' is not known",
        ),
        ("a\0,\0b\0", (), "--encoding"),
    ],
    ids=range(25),
)
def test_what_cannot_be_read_for_certain_is_refused(capsys, tmp_path, text, words, cause):
    (tmp_path / "log.csv").write_text(text)
    assert cause in refusal(
        capsys, "import", tmp_path / "log.csv", "--out", tmp_path / "bag", *words
    )
    assert not (tmp_path / "bag").exists()
