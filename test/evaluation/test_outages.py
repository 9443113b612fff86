"""Which messages an outage takes away, and how lists of outages are read."""

from dataclasses import replace

import pytest
from support import town_drive

from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.evaluation.outage_lists import read_outages
from gyro_denoise_ros.evaluation.outages import Outage, withhold
from gyro_denoise_ros.recordings.bag import Recording
from gyro_denoise_ros.samples import Fix, GnssVelocity


def lost_rows(imu, aids):
    (kept,) = withhold([Recording(imu, aids)], [Outage(50, 10)])
    remaining = set(map(id, kept.aids))
    return [row for row, aid in enumerate(aids) if id(aid) not in remaining]


def test_gnss_stamped_in_the_outage_is_withheld_and_wheels_go_on():
    drive = town_drive()
    lost = [drive.aids[row] for row in lost_rows(drive.imu, drive.aids)]
    times = [(aid.stamp_ns - drive.imu.stamp_ns[0]) / 1e9 for aid in lost]
    assert {type(aid) for aid in lost} == {Fix, GnssVelocity}
    assert (min(times), max(times), len(lost)) == (50, 60, 2 * 51)


@pytest.mark.parametrize("fault", ["gnss on another epoch", "imu stamps zero"])
def test_useless_stamps_fall_back_on_arrival(fault):
    drive = town_drive()
    imu, aids = drive.imu, drive.aids
    if fault == "imu stamps zero":
        imu = replace(imu, stamp_ns=0 * imu.stamp_ns)
    else:
        aids = [replace(aid, stamp_ns=aid.stamp_ns + 18 * 10**9) for aid in aids]
    times = [(aids[row].arrival_ns - imu.arrival_ns[0]) / 1e9 for row in lost_rows(imu, aids)]
    assert (min(times), max(times)) == pytest.approx((50, 60), abs=0.3)


def test_one_wild_imu_stamp_lets_no_fix_through():
    drive = town_drive()
    stamps = drive.imu.stamp_ns.copy()
    stamps[5000:6000:5] += 10**17
    wild = replace(drive.imu, stamp_ns=stamps)
    assert lost_rows(wild, drive.aids) == lost_rows(drive.imu, drive.aids)


@pytest.mark.parametrize(
    "text",
    [
        "start,duration\n90.5,30\n",
        "\ufeffnote, Duration, START\r\n\r\nbridge, 30, 90.5\r\n,,\r\n",
        "start;duration\n90,5;30\n",
        "Tunnels, May\n\nStart (s),Duration (s)\n90.5,30\n90.5,30\n",
        "name,start,duration\n# a remark\n#1,90.5,30\nTotal,500,30\n",
        '"start"\t"duration"\n90.5\t30',
    ],
)
def test_csv_as_spreadsheets_save_it(tmp_path, text):
    (tmp_path / "list.csv").write_bytes(text.encode())
    assert read_outages(tmp_path / "list.csv") == [Outage(90.5, 30)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no table"),
        ("90,30\n", "no column 'start'"),
        ("start,duration\n", "no outages"),
        ("start,duration\n\n90,soon\n", "line 3"),
        ("start,duration\n90\n", "fewer cells"),
        ("start (min),duration\n2,30\n", "in seconds"),
        ("start,duration\n90,nan\n", "line 2.*positive duration"),
        ("start,duration\n90,5,30\n", "line 2: 3 cells"),
        ('start,duration\n"1,200",30\n', "1,200 is ambiguous"),
        ("start;duration\n1.200;30\n", r"1\.200 is ambiguous"),
    ],
)
def test_bad_csv_names_the_cause(tmp_path, text, cause):
    (tmp_path / "list.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_outages(tmp_path / "list.csv")
