"""Guards the drift on real drives, which show what the simulator does not."""

import numpy as np
import pytest
from navigation.driving import GEOD
from support import shared_path

from gyro_denoise_ros import api
from gyro_denoise_ros.evaluation.outage_lists import read_outages
from gyro_denoise_ros.pipeline import Pipeline
from gyro_denoise_ros.recordings.bag import read_recording
from gyro_denoise_ros.samples import Fix, GnssVelocity
from gyro_denoise_ros.settings import Settings


def evaluated(name, durations=(30, 60, 120, 300)):
    """A recording's listed outages of these lengths, without wheels."""
    bag = shared_path(f"data/{name}")
    listed = read_outages(bag.with_suffix(".outages.csv"))
    outages = [each for each in listed if each.duration in durations]
    return api.evaluate(bag, settings=Settings(use_wheels=False), outages=outages)


@pytest.mark.parametrize(
    ("name", "median", "p90"),
    [
        ("colorado", 0.5, 1.4),
        ("boston_2024", 1.5, 4.5),
        ("stuttgart_highway", 1.4, 5.5),
        ("rc_car_j", 0.9, 1.5),
    ],
)
def test_the_drift_has_not_grown(name, median, p90):
    summary = evaluated(f"bench/{name}").summary
    assert summary.median_drift < median
    assert summary.p90_drift < p90


@pytest.mark.parametrize(
    ("name", "median", "p90", "inside"),
    [
        ("wild/garage", 6.0, 14.0, 80),
        ("wild/phone_10hz", 6.5, 25.0, 90),
        ("wild/robot_warthog_1", 7.5, 13.5, 90),
    ],
)
def test_nor_in_short_outages_on_other_vehicles(name, median, p90, inside):
    summary = evaluated(name, (30, 60)).summary
    assert summary.median_drift < median
    assert summary.p90_drift < p90
    assert summary.inside_95 >= inside


@pytest.mark.parametrize(
    ("name", "loss", "limit"),
    [
        ("bench/boston_2019", 945, 4),
        ("bench/kitti_0028", 360, 2),
        ("wild/robot_enav", 240, 4),
        ("wild/phone_metro", 105, 30),
    ],
)
def test_a_cold_start_under_way_without_tf(name, loss, limit):
    """A minute with fixes, and then the error in metres after 30 s without."""
    recording = read_recording(shared_path(f"data/{name}"))
    imu = recording.imu
    aids = [aid for aid in recording.aids if isinstance(aid, Fix | GnssVelocity)]
    start, lost, end = (imu.stamp_ns.item(0) + (loss + late) * 10**9 for late in (-60, 0, 30))
    pipeline = Pipeline(Settings())
    for aid in aids:
        if start < aid.stamp_ns < lost:
            pipeline.add(aid)
    pipeline.process(imu[(imu.stamp_ns > start) & (imu.stamp_ns < end)])
    fixes = [(aid.stamp_ns, aid.longitude, aid.latitude) for aid in aids if isinstance(aid, Fix)]
    stamps, *places = np.transpose(fixes)
    latitude, longitude, _ = pipeline.navigator.pose_at(end).geodetic[0]
    assert (
        GEOD.inv(longitude, latitude, *(np.interp(end, stamps, each) for each in places))[2] < limit
    )


def test_a_car_that_rolls_through_its_stops():
    """The mean error in metres after each minute without fixes."""
    assert np.mean([each.error for each in evaluated("bench/beijing_0320", (60,)).outages]) < 4.15
