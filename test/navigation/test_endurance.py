"""Three simulated hours: nine laps from rest to rest, each from where the last ended."""

import pickle
from dataclasses import replace

import numpy as np
from navigation.driving import BLOCK, GEOD, drive_of

from gyro_denoise_ros.pipeline import Pipeline
from gyro_denoise_ros.recordings.simulator import Gnss, ImuModel, Leg, Scenario
from gyro_denoise_ros.samples import Fix
from gyro_denoise_ros.settings import Settings

LAP, LAPS = 1200, 9
LEGS = (Leg(10, 0), *(*BLOCK * 2, Leg(14, 0)) * 8, Leg(22, 0))
SCENARIO = Scenario(
    seed=5,
    legs=LEGS,
    imu=ImuModel(rate=25),
    gnss=Gnss(rate=1.0),
    slope=0.0,
    tunnels=((700, 90),),
    origin=(0.0, 11.0, 0.0),
    heading=0.0,
)


def flat(latitude, longitude):
    azimuth, _, metres = GEOD.inv(11.0, 0.0, longitude, latitude)
    return metres * np.exp(1j * np.radians(90 - azimuth))


def on_globe(place):
    return GEOD.fwd(11.0, 0.0, 90 - np.degrees(np.angle(place)), abs(place))[1::-1]


def test_a_long_run_keeps_memory_flat_and_the_covariance_positive_definite():
    drive = drive_of.__wrapped__(SCENARIO)
    assert drive.truth.time[-1] == LAP
    lap, fixes = drive.imu[:-1], [aid for aid in drive.aids if isinstance(aid, Fix)]
    places = [flat(fix.latitude, fix.longitude) for fix in fixes]
    pipeline, start, turn, sizes = Pipeline(Settings(frequency=1.0)), 1000 + 0j, 1 + 0j, []
    for count in range(LAPS):
        later = count * LAP * 10**9
        for fix, place in zip(fixes, places, strict=True):
            stamp, where = fix.stamp_ns + later, on_globe(start + turn * place)
            pipeline.add(Fix(stamp, stamp, *where, fix.altitude, fix.variance))
        stamps = lap.stamp_ns + later
        poses = pipeline.process(replace(lap, stamp_ns=stamps, arrival_ns=stamps)).poses
        start += turn * complex(*drive.truth.position[-1, :2])
        turn *= np.exp(1j * drive.truth.yaw[-1])
        assert abs(flat(*poses.geodetic[-1, :2]) - start) < 3
        assert np.linalg.eigvalsh(poses.map_covariance).min() > 0
        covariance = pipeline.navigator.fusion.filter.covariance
        covariance = covariance[: (size := pipeline.navigator.fusion.filter.layout.size), :size]
        sigmas = np.sqrt(covariance.diagonal())
        np.linalg.cholesky(covariance / np.outer(sigmas, sigmas))
        sizes.append(len(pickle.dumps(pipeline.navigator)))
    assert max(sizes) < 1.02 * sizes[1]
    assert not pipeline.navigator.health.counts["position_reset"]
