"""Runs simulated drives through the whole pipeline, and compares the track with the truth."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from pyproj import Geod

from gyro_denoise_ros.pipeline import Pipeline
from gyro_denoise_ros.recordings.simulator import Drive, Leg, Scenario, simulate
from gyro_denoise_ros.samples import Poses
from gyro_denoise_ros.settings import Settings

GEOD = Geod(ellps="WGS84")
BLOCK = (
    Leg(12, 11), Leg(6, 6, 0.25), Leg(14, 14), Leg(6, 7, -0.25), Leg(10, 9), Leg(6, 5, 0.3),
    Leg(12, 12),
)  # fmt: skip
TOWN = Scenario(seed=1, legs=(Leg(6, 0), *BLOCK, Leg(14, 0), *BLOCK, *BLOCK), tf=True)
"""218 s, which starts at rest and stops once, from about 80 to 86 s."""


@cache
def drive_of(scenario):
    return simulate(scenario)


def town(**changes):
    return drive_of(replace(TOWN, **changes))


def yaw_of(quaternions):
    x, y, z, w = quaternions.T
    return np.unwrap(np.arctan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z)))


def seconds(drive, message):
    return (message.stamp_ns - drive.truth.stamp_ns[0]) / 1e9


def with_changed(drive, kind, change, start=-np.inf, end=np.inf):
    """The drive with `change` applied to these messages. It may give None, to drop one."""
    aids = [
        change(aid) if isinstance(aid, kind) and start <= seconds(drive, aid) < end else aid
        for aid in drive.aids
    ]
    return replace(drive, aids=[aid for aid in aids if aid])


def mapped(field, change):
    """A change to one field of a message."""
    return lambda aid: replace(aid, **{field: change(getattr(aid, field))})


def with_imu(drive, **columns):
    return replace(drive, imu=replace(drive.imu, **columns))


def shifted(metres):
    def change(fix):
        longitude, latitude, _ = GEOD.fwd(fix.longitude, fix.latitude, 60, metres)
        return replace(fix, latitude=latitude, longitude=longitude)

    return change


@dataclass
class Run:
    drive: Drive
    pipeline: Pipeline
    poses: Poses

    def __post_init__(self):
        rows = np.searchsorted(self.drive.truth.stamp_ns, self.poses.stamp_ns)
        self.truth = self.drive.truth[rows]
        self.time = self.truth.time
        self.navigator = self.pipeline.navigator
        self.counts, self.warnings = self.navigator.health.counts, self.navigator.health.warnings

    @property
    def verdict(self):
        return self.navigator.status().verdict

    def sigmas(self, time):
        """The Mahalanobis distance of the truth from the antenna."""
        row = np.flatnonzero(self.between(0, time))[-1]
        miss = self.misses()[row]
        return np.sqrt(miss @ np.linalg.solve(self.poses.geodetic_covariance[row, :2, :2], miss))

    def mean_speed_error(self, start):
        return np.abs(self.poses.twist[:, 0] - self.truth.speed)[self.between(start)].mean()

    def between(self, start, end=np.inf):
        rows = (self.time >= start) & (self.time <= end)
        assert rows.any()
        return rows

    def misses(self):
        """East and north of the antenna from the truth."""
        latitude, longitude, _ = self.poses.geodetic.T
        azimuth, _, metres = GEOD.inv(
            self.truth.longitude, self.truth.latitude, longitude, latitude
        )
        return (metres * [np.sin(np.radians(azimuth)), np.cos(np.radians(azimuth))]).T

    def error(self, start, end=np.inf):
        """The worst distance from the truth."""
        return np.hypot(*self.misses()[self.between(start, end)].T).max()

    def drift(self, start, end):
        """In percent of the distance driven."""
        driven = np.ptp(self.truth.distance[self.between(start, end)])
        return 100 * self.error(end - 0.2, end - 0.05) / driven

    def speed_error(self, start, end=np.inf):
        misses = self.poses.twist[:, 0] - self.truth.speed
        return np.abs(misses[self.between(start, end)]).max()

    def odom_error(self, start, end=np.inf):
        """The error in the step from `start` to `end`, seen from the pose at `start`."""
        rows = self.between(start, end)

        def step(position, yaw):
            return complex(*(position[rows][-1] - position[rows][0])[:2]) / np.exp(
                1j * yaw[rows][0]
            )

        ours = step(self.poses.odom_position, yaw_of(self.poses.odom_orientation))
        return abs(ours - step(self.truth.position, self.truth.yaw))

    def assert_smooth(self):
        """Odom is finite, and moves only as its twist says."""
        poses = self.poses
        assert all(
            np.isfinite(part).all() for name, part in vars(poses).items() if name != "geodetic"
        )
        steps = np.linalg.norm(np.diff(poses.odom_position, axis=0), axis=1)
        speeds = np.linalg.norm(poses.twist[:, :3], axis=1)
        intervals = np.diff(self.time)
        assert (steps <= (np.maximum(speeds[1:], speeds[:-1]) + 0.5) * intervals * 1.1).all()
        assert (np.abs(np.diff(yaw_of(poses.odom_orientation))) <= 1.2 * intervals).all()


def run(drive, calibration=None, last=None, **settings):
    pipeline = Pipeline(Settings(**settings), calibration)
    pipeline.navigator.resume(last)
    for aid in drive.aids:
        pipeline.add(aid)
    result = Run(drive, pipeline, pipeline.process(drive.imu).poses)
    result.assert_smooth()
    return result
