"""Where the vehicle really was, and how far an estimated track is from that.

Points in the plane are complex numbers, east + i north, so that a rotation is a product.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pyproj import Geod

from gyro_denoise_ros.evaluation.track import Track
from gyro_denoise_ros.samples import Flags, Floats

Points = NDArray[np.complex128]

LONGEST_GAP = 3.0
"""Seconds between reference samples beyond which it is not interpolated."""
CHI_SQUARED_95 = 5.991
SPEED_METRES = 1.0
"""The least distance over which the reference's speed should be taken."""
SOUND_SPEED, SOUND_ANGLE = 0.5, np.pi / 3
"""How far an estimated step may be from the true length, as a share, and from the heading."""

_WGS84 = Geod(ellps="WGS84")


@dataclass(frozen=True)
class Comparison:
    """An estimated track beside the reference. NaN wherever either has nothing to say."""

    time: Floats
    estimate: Points
    """In the reference's plane, as is `truth`."""
    truth: Points
    error: Points
    """Estimate less truth, in the axes of `covariance`."""
    covariance: Floats
    yaw: Floats
    true_yaw: Floats

    @property
    def bound(self) -> Floats:
        """The longer half-axis of the stated 95 % ellipse."""
        (xx, xy), (_, yy) = self.covariance.transpose(1, 2, 0)
        return np.sqrt(CHI_SQUARED_95 * ((xx + yy) / 2 + np.hypot((xx - yy) / 2, xy)))

    def __getitem__(self, rows: Flags) -> "Comparison":
        return Comparison(*[column[rows] for column in vars(self).values()])

    def directions(self) -> Points:
        """The estimate's line of travel from each row to the next, as a unit vector.

        Its own step shows that best, bends and slip included. But where the speed is far off, a
        step is mostly corrections, or backward, and the heading stands in for it.
        """
        facing = np.exp(1j * self.yaw)
        heading = np.angle(facing[1:] + facing[:-1])
        step, length = np.diff(self.estimate), np.abs(np.diff(self.truth))
        sound = np.abs(np.abs(step) - length) < SOUND_SPEED * length
        sound &= np.abs(np.sin(np.angle(step) - heading)) < np.sin(SOUND_ANGLE)
        backward = np.cos(np.angle(step) - heading) < 0
        return np.exp(1j * np.where(sound, np.angle(step) + np.pi * backward, heading))


class Reference(ABC):
    """A path in a plane, at rising times in seconds from the first IMU stamp."""

    geographic = False
    """Whether the plane's axes are east and north."""
    sigma: float | None = None
    """The typical accuracy that it states for itself, if any."""

    def __init__(self, name: str, time: Floats, points: Points) -> None:
        self.name, self.time, self.points = name, time, points
        self._padded = np.concatenate([[-np.inf], time, [np.inf]])
        # Measured once a second: between closer samples, noise would count as driving.
        kept = np.unique(np.floor(time), return_index=True)[1]
        kept = np.union1d(kept, np.arange(len(time))[-1:])
        self._coarse_time, self._coarse = time[kept], points[kept]
        self._driven = np.cumsum(np.abs(np.diff(self._coarse, prepend=self._coarse[:1])))

    @abstractmethod
    def compare(self, track: Track, aided: Track) -> Comparison:
        """`track` is one outage's from its start, and `aided` the whole drive's with GNSS."""

    def scores(self, start: float, end: float) -> bool:
        """Whether it can score an outage: it has both the distance driven and the end."""
        return bool(self.covers(end) and self.time[0] <= start + LONGEST_GAP)

    def seconds(self, length: float) -> Floats:
        """The whole seconds from 0 to `length` in which there is a sample."""
        seconds = np.unique(np.floor(self.time))
        return seconds[(seconds >= 0) & (seconds <= length)]

    def covers(self, time: Floats | float) -> Flags:
        """Whether there are samples close enough on both sides."""
        padded = self._padded
        before = padded[np.searchsorted(padded, time, "right") - 1]
        return padded[np.searchsorted(padded, time, "left")] - before <= LONGEST_GAP

    def at(self, time: Floats) -> Points:
        """The interpolated position."""
        return self._interpolate(time, self.points)

    def driven(self, time: Floats | float) -> Floats:
        """Metres since the first sample. Gaps count as straight lines."""
        return np.asarray(np.interp(time, self._coarse_time, self._driven))

    def speed(self, time: Floats) -> Floats:
        """Unsigned, over a second; or over up to four, where noise would swamp a slow drive."""
        seconds = np.ptp(self._coarse_time) if len(self.time) else 0
        window = np.clip(SPEED_METRES * seconds / self._driven.max(initial=1e-3), 1, 4)
        return np.abs(self.at(time + window / 2) - self.at(time - window / 2)) / window

    def direction(self, time: float, over: float) -> complex:
        """The unit vector of travel in the `over` metres before `time`."""
        end = float(self.driven(time))
        earlier, now = np.interp([end - over, end], self._driven, self._coarse)
        return complex(np.exp(1j * np.angle(now - earlier)))

    def _interpolate(self, time: Floats, values: NDArray[Any]) -> NDArray[Any]:
        if not len(values):
            return np.full(len(time), np.nan, values.dtype)
        return np.where(self.covers(time), np.interp(time, self.time, values), np.nan)


class FixReference(Reference):
    """The receiver's own fixes. Nothing is aligned, and the error is a geodesic's length."""

    geographic = True

    def __init__(self, time: Floats, geodetic: Floats, sigma: float | None = None) -> None:
        self.sigma = sigma
        self._origin = geodetic[:1] if len(geodetic) else np.zeros((1, 2))
        super().__init__("the withheld fixes", time, _offsets(self._origin, geodetic))

    def compare(self, track: Track, aided: Track) -> Comparison:
        """The antenna against the fixes, east and north."""
        truth = self.at(track.time)
        latitude, longitude = np.broadcast_to(self._origin, (len(truth), 2)).T
        azimuth = 90 - np.angle(truth, deg=True)
        longitude, latitude, _ = _WGS84.fwd(longitude, latitude, azimuth, np.abs(truth))
        error = _offsets(np.column_stack([latitude, longitude]), track.geodetic)
        estimate, unknown = _offsets(self._origin, track.geodetic), np.full(len(truth), np.nan)
        yaw = self._yaw_of(track) if track.datum else unknown
        return Comparison(
            track.time, estimate, truth, error, track.geodetic_covariance, yaw, unknown
        )

    def _yaw_of(self, track: Track) -> Floats:
        """In this plane, whatever the map's datum."""
        latitude, longitude, map_yaw = track.datum[:3]
        southward = _WGS84.fwd(longitude, latitude, 180, 1.0)[1::-1]
        here, south = _offsets(self._origin, np.array([(latitude, longitude), southward]))
        return track.yaw + map_yaw + np.angle((here - south) / 1j)


class PoseReference(Reference):
    """Poses of `base_link` in any level frame. Each outage is aligned with them at its start."""

    is_map = False
    """Whether the filter had these poses, so that `map` is their frame already."""

    def __init__(self, name: str, time: Floats, points: Points, yaw: Floats | None) -> None:
        super().__init__(name, time, points)
        self._yaw = None if yaw is None else np.unwrap(yaw)

    def compare(self, track: Track, aided: Track) -> Comparison:
        """Without attitude, the frames' rotation is the one that best fits the aided track."""
        truth, points = self.at(track.time), np.asarray(track.position @ [1, 1j], complex)
        if self._yaw is None:
            true_yaw = np.full(len(truth), np.nan)
            angle = self._fitted_rotation(aided)
        else:
            true_yaw = self._interpolate(track.time, self._yaw)
            angle = float((true_yaw - track.yaw)[0]) if len(truth) else np.nan
        angle = 0.0 if self.is_map else angle
        turn = np.exp(1j * angle)
        estimate = points if self.is_map else truth[:1] + (points - points[:1]) * turn
        matrix = np.array([[turn.real, -turn.imag], [turn.imag, turn.real]])
        covariance = matrix @ track.covariance @ matrix.T
        return Comparison(
            track.time, estimate, truth, estimate - truth, covariance, track.yaw + angle, true_yaw
        )

    def scores(self, start: float, end: float) -> bool:
        """It needs the start too, to align there."""
        return bool(self.covers(start) and self.covers(end))

    def skew(self) -> float:
        """The typical angle from the poses' x axis to their direction of travel."""
        steps = np.diff(self._coarse)
        if self._yaw is None or not steps.any():
            return 0.0
        middle = (self._coarse_time[:-1] + self._coarse_time[1:]) / 2
        ahead = steps * np.exp(-1j * np.interp(middle, self.time, self._yaw))
        return float(np.angle(ahead.sum()))

    def _fitted_rotation(self, aided: Track) -> float:
        truth, points = self.at(aided.time), aided.position @ [1, 1j]
        usable = np.isfinite(truth)
        if (georeferenced := usable & np.isfinite(aided.geodetic[:, 0])).any():
            usable = georeferenced
        if not usable.any():
            return np.nan
        truth, points = truth[usable], points[usable]
        return float(np.angle(np.vdot(points - points.mean(), truth - truth.mean())))


def _offsets(origins: Floats, targets: Floats) -> Points:
    """East and north from each (latitude, longitude) to its target, along the geodesic."""
    origins = np.broadcast_to(origins, targets.shape)
    azimuth, _, length = _WGS84.inv(origins[:, 1], origins[:, 0], targets[:, 1], targets[:, 0])
    return np.asarray(length * np.exp(1j * np.radians(90 - azimuth)))
