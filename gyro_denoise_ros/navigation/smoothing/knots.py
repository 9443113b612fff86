"""The filter's estimate about once a second, and stretches of these that await later evidence."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from transforms3d.axangles import axangle2mat
from transforms3d.quaternions import quat2mat

from gyro_denoise_ros.navigation.filter import outputs
from gyro_denoise_ros.navigation.filter.layout import CAPACITY, FIX_DELAY
from gyro_denoise_ros.navigation.fusion import Fusion
from gyro_denoise_ros.navigation.smoothing import links
from gyro_denoise_ros.navigation.smoothing.links import ROWS, Link
from gyro_denoise_ros.samples import Floats

VELOCITY = slice(outputs.TWIST, outputs.TWIST + 3)
_NO_SLOW_COLUMNS = np.zeros(outputs.WIDTH)


class Published(NamedTuple):
    """What the navigator gave at a knot's time."""

    row: Floats
    """The `pose_row`."""
    arriving: Floats
    """The velocity that it had before that tick's corrections."""


def pose_row(fusion: Fusion) -> Floats:
    """Its pose's columns in `outputs`, as far as the antenna's."""
    row = np.empty(outputs.WIDTH)
    outputs.write_pose(fusion.filter.cores, 0.0, 0.0, _NO_SLOW_COLUMNS, row)
    return row[: outputs.IMU].copy()


def yaw_of(rotation: Floats) -> float:
    return math.atan2(rotation[1, 0], rotation[0, 0])


@dataclass(slots=True)
class Knot:
    """`base_link` at the end of a tick."""

    time: float
    published: Published
    position: Floats
    rotation: Floats
    arm: Floats
    """To the antenna, in the vehicle's axes, as is `velocity`."""
    velocity: Floats
    delay: float
    scale: float
    """On the variances, as the self-tests ask."""
    disputed: float
    """Metres, likewise."""
    fix_sigma: float
    """What the fixes have stated of late."""
    stopped: bool
    aided: bool
    """Whether fixes were being fused."""
    anchored: bool
    """Whether its place and its heading are known in the map."""
    covariance: Floats
    """Of the rows in `links`."""

    @classmethod
    def of(cls, fusion: Fusion, published: Published, fix_sigma: float) -> "Knot":
        ekf, own = fusion.filter, pose_row(fusion)
        position, rotation = ekf.base_position(), ekf.attitude @ ekf.mount.T
        return cls(
            ekf.time,
            published,
            position,
            rotation,
            (own[outputs.ANTENNA_PLACE :] - position) @ rotation,
            np.array(links.velocity(ekf.cores)),
            ekf.x.item(FIX_DELAY),
            fusion.widening()[0],
            fusion.self_test.disputed,
            fix_sigma,
            ekf.stopped,
            fusion.monitor.hearing,
            anchored(fusion),
            np.zeros(0),
        )

    def correct(self, error: Floats, covariance: Floats) -> None:
        antenna = self.position + self.rotation @ self.arm + error[links.ANTENNA_PLACE]
        if angle := math.hypot(*error[links.TURN]):
            self.rotation = axangle2mat(error[links.TURN], angle) @ self.rotation
        self.position = self.position + error[links.PLACE]
        self.arm = (antenna - self.position) @ self.rotation
        self.velocity = self.velocity + error[links.BODY_VELOCITY]
        self.delay += error.item(links.DELAY)
        self.covariance = covariance

    @property
    def odom_rotation(self) -> Floats:
        x, y, z, w = self.published.row[outputs.ODOM_POSE + 3 : outputs.MAP_POSE]
        return np.asarray(quat2mat((w, x, y, z)))

    @property
    def speed_sigma(self) -> float:
        variance = self.covariance.diagonal()[links.BODY_VELOCITY][:2].sum()
        return 0.0 if self.stopped else math.sqrt(max(self.scale * variance, 0.0))

    def velocity_correction(self, *, arriving: bool) -> Floats:
        """To add to the twist that was published just before it, or else just after."""
        twist = self.published.arriving if arriving else self.published.row[VELOCITY]
        return (self.velocity - twist) * (not self.stopped)


def anchored(fusion: Fusion) -> bool:
    return fusion.filter.aligned and bool(fusion.monitor.source or fusion.context.frame.by_hand)


class Stretch:
    """Knots of one fusion, each smoothed as far as the newest. All are anchored, or none is."""

    def __init__(self, size: int) -> None:
        self.knots: list[Knot] = []
        self.link = Link.empty(size)
        """From the knot before its first to its newest."""
        self.jacobian = np.zeros((ROWS, size))
        """Of the newest knot."""
        self.seam = False
        """Whether the filter may have stepped before its next knot, and the log not say why."""
        self._errors, self._covariances = np.zeros((0, ROWS)), np.zeros((0, ROWS, ROWS))
        self._shared = np.zeros((0, ROWS, size))
        """The covariance of each knot with the state at the newest."""

    def add(self, knot: Knot, link: Link, fusion: Fusion) -> None:
        """`link` leads to `knot`, which is the present state of `fusion`."""
        size, rows = len(link.r), np.zeros((ROWS, CAPACITY))
        links.write_jacobian(fusion.filter.cores, rows)
        self.jacobian = rows[:, :size]
        shared = self.jacobian @ fusion.filter.covariance[:size, :size]
        errors, covariances = self.smoothed(link.r, link.n)
        self._errors = np.concatenate([errors, np.zeros((1, ROWS))])
        self._covariances = np.concatenate([covariances, [shared @ self.jacobian.T]])
        self._shared = np.concatenate([self._shared @ link.transition.T, [shared]])
        self.link = self.link.then(link)
        self.knots.append(knot)

    def smoothed(self, r: Floats, n: Floats) -> tuple[Floats, Floats]:
        """Each knot's error and its covariance, given `r` and `n` at the newest."""
        shared = self._shared
        return self._errors + shared @ r, self._covariances - shared @ n @ shared.swapaxes(1, 2)

    def sensitivity(self, n: Floats) -> Floats:
        """The Jacobian of the newest knot's smoothed error, by the filter's error there."""
        return np.asarray(self.jacobian - self._shared[-1] @ n)
