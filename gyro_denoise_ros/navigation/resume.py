"""Puts the vehicle at a pose that is given: by hand, or by the run before this one."""

import math
from typing import NamedTuple

import numpy as np

from gyro_denoise_ros.navigation.filter.layout import POSITION
from gyro_denoise_ros.navigation.fusion import TURN_RATE, Fusion
from gyro_denoise_ros.quaternions import yaw_of
from gyro_denoise_ros.samples import STANDING, Floats, Poses

KNOWN_HEADING = 0.5
"""rad: the largest sigma with which a heading that is given counts as an alignment."""
LONGEST_ABSENCE = 600.0
"""Seconds: a vehicle that was not parked is taken to have driven on for at most this long."""
PATIENCE = 3.0
"""Seconds in which a vehicle that was left parked must be seen to stand."""
PARKED_TURN_RATE = 0.02
"""rad/s."""
PUSH = 0.7
"""m/s², as a sigma, while no filter ran."""


class LastPose(NamedTuple):
    """What a run had last published."""

    time: float
    """Its stamp in seconds."""
    speed: float
    turn_rate: float
    odom: Floats
    """Position and quaternion, as is `map`."""
    map: Floats
    covariance: Floats
    """(6, 6) in the map."""
    datum: tuple[float, ...]
    """Empty unless the pose had a latitude."""

    @classmethod
    def of(cls, poses: Poses, fusion: Fusion) -> "LastPose":
        """From the newest of these poses."""
        frame, covariance = fusion.context.frame, poses.map_covariance[-1].copy()
        if not fusion.filter.aligned:
            covariance[5, 5] = math.pi**2
        return cls(
            poses.stamp_ns.item(-1) * 1e-9,
            poses.twist.item(-1, 0),
            poses.twist.item(-1, 5),
            np.concatenate((poses.odom_position[-1], poses.odom_orientation[-1])),
            np.concatenate((poses.map_position[-1], poses.map_orientation[-1])),
            covariance,
            frame.datum if frame.georeferenced else (),
        )

    @property
    def parked(self) -> bool:
        return abs(self.speed) < STANDING and abs(self.turn_rate) < PARKED_TURN_RATE

    def fits(self, datum: tuple[float, ...]) -> bool:
        """Whether it is in the map that this setting asks for."""
        return not datum or (*datum, 0.0)[:3] == self.datum[:3]

    def summary(self, datum: tuple[float, ...]) -> str:
        """What becomes of it, with this setting."""
        kept = "odom and map go" if self.fits(datum) else "the datum is another, so only odom goes"
        return f"{kept} on from the pose"


def place(fusion: Fusion, position: Floats, yaw: float, covariance: Floats) -> None:
    """Put `base_link` here in the map, so that this (6, 6) covariance is what is published."""
    sigma = math.sqrt(covariance[5, 5])
    shares = np.array([1.0, 1.0, 1.0, 1 / max(sigma, 1.0)])
    values, axes = np.linalg.eigh(covariance[np.ix_((0, 1, 2, 5), (0, 1, 2, 5))])
    root = shares[:, None] * axes * np.sqrt(np.maximum(values, 0.0))
    fusion.filter.aligned, fusion.monitor.metres = sigma <= KNOWN_HEADING, 0.0
    fusion.filter.set_pose(position, yaw, root @ root.T / fusion.widening()[0])
    if sigma > KNOWN_HEADING:
        fusion.lose_heading(sigma)
    fusion.context.frame.by_hand = True


def resume(fusion: Fusion, last: LastPose, waited: float) -> bool:
    """At each tick, `waited` seconds after the filter has levelled, until this gives true.

    Until it is seen to stand, even a vehicle that was left parked may have been driven since.
    """
    ekf, yaw = fusion.filter, yaw_of(last.map[3:])
    stands = last.parked and ekf.stopped
    if not fusion.monitor.source:
        if stands:
            place(fusion, last.map[:3], yaw, last.covariance)
        elif not waited:
            _drive_on(fusion, last, yaw)
    elif stands and not ekf.aligned and (sigma := last.covariance[5, 5] ** 0.5) < KNOWN_HEADING:
        reach = 3 * math.sqrt(2 * ekf.sigma(POSITION) ** 2 + last.covariance[:2, :2].trace())
        if math.dist(ekf.base_position()[:2], last.map[:2]) < reach:
            ekf.set_heading(yaw, sigma)
    return stands or not last.parked or waited > PATIENCE


def _drive_on(fusion: Fusion, last: LastPose, yaw: float) -> None:
    """At its last speed and heading, for as long as those say anything."""
    ekf = fusion.filter
    absence = ekf.time - last.time
    absence = absence if 0 <= absence < LONGEST_ABSENCE else LONGEST_ABSENCE
    turn, change = math.hypot(TURN_RATE, last.turn_rate) * absence, PUSH * absence
    position, speed = last.map[:3].copy(), abs(last.speed)
    reach = absence * max(speed, ekf.usual_speed.item(0))
    if turn < KNOWN_HEADING:
        position[:2] += last.speed * absence * np.array([math.cos(yaw), math.sin(yaw)])
        reach = absence * math.hypot(speed * turn, change) / 2
    if not ekf.stopped and change**2 < ekf.speed_variance:
        ekf.set_speed(last.speed, change)
    sigmas = np.array([reach, reach, reach / 10, 0.0, 0.0, min(turn, math.pi)])
    place(fusion, position, yaw, last.covariance + np.diag(sigmas**2))
