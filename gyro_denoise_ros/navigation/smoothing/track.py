"""Bends odom, which is continuous and has every detail of the motion, through the knots."""

import math
from dataclasses import replace

import numpy as np
from transforms3d.quaternions import mat2quat, qconjugate, qmult

from gyro_denoise_ros.navigation.earth import MapFrame
from gyro_denoise_ros.navigation.filter import outputs
from gyro_denoise_ros.navigation.smoothing.knots import Knot
from gyro_denoise_ros.navigation.smoothing.links import ANTENNA_PLACE
from gyro_denoise_ros.samples import MODES, Flags, Floats, Poses

UNMODELLED = 0.002
"""Of the distance to the nearest fix: error that the filter cannot see."""

LASTING = 0.8
"""Of a fix's stated sigma: error that lasts too long to be averaged away."""
_AIDED, _DEAD_RECKONING, _FAULT = map(MODES.index, ("aided", "dead reckoning", "fault"))
_WXYZ, _XYZW = [3, 0, 1, 2], [1, 2, 3, 0]


class SmoothedTrack:
    """From one restart of the IMU's stream to the next. Its quaternions are w, x, y, z."""

    def __init__(self, chain: list[Knot], *, flat: bool) -> None:
        knots = [knot for knot in chain if knot.anchored]
        self._end = min((k.time for k in chain if not k.anchored), default=math.inf)
        """From when there is nothing to tie the track to the map."""
        self.anchored = bool(knots)
        if not knots:
            self._end = -math.inf
            return
        self._time = np.array([knot.time for knot in knots])
        self._aided = np.array([knot.aided for knot in knots])
        self._delay = np.array([knot.delay for knot in knots])
        self._faster = np.array(
            [[knot.velocity_correction(arriving=way) for knot in knots] for way in (False, True)]
        )
        table = np.array([knot.published.row for knot in knots])
        odom, place = table[:, : outputs.MAP_POSE], table[:, outputs.MAP_POSE : outputs.TWIST]
        place[:] = [(*knot.position, *mat2quat(knot.rotation)[_XYZW]) for knot in knots]
        self._covariance = _covariances(knots, place[:, :3], self._aided)
        antenna = np.array([knot.position + knot.rotation @ knot.arm for knot in knots])
        if flat:
            outputs.flatten(table)
            self._faster[..., 2] = 0.0
        self._position, self._odom = place[:, :3], odom[:, :3]
        orientation = place[:, 3:][:, _WXYZ]
        self._arm = _rotated(qconjugate(orientation), antenna - self._position)
        self._turn = _product(orientation, qconjugate(odom[:, 3:][:, _WXYZ]))
        """From odom's axes to the map's."""
        flips = np.cumsum(np.sum(self._turn[1:] * self._turn[:-1], axis=1) < 0) % 2
        self._turn[1:] *= 1 - 2 * flips[:, None]

    def fix_delay(self, clock: Floats) -> Floats:
        """Seconds to add to a fix's stamp."""
        if not self.anchored:
            return np.zeros(len(clock))
        return np.asarray(np.interp(clock, self._time, self._delay))

    def bend(self, poses: Poses, clock: Floats, frame: MapFrame) -> Poses:
        """The navigator's poses in hindsight. Those that cannot be smoothed stay as they are."""
        count = int(np.searchsorted(clock, self._end))
        if not count:
            return poses
        bent = self._bend(poses[:count], clock[:count], frame)
        return bent if count == len(poses) else Poses.join([bent, poses[count:]])

    def _bend(self, poses: Poses, clock: Floats, frame: MapFrame) -> Poses:
        share, before = np.modf(np.interp(clock, self._time, np.arange(len(self._time))))
        ends = before.astype(int), np.ceil(before + share).astype(int)

        def blend(first: Floats, second: Floats) -> Floats:
            return first + (share * (second - first).T).T

        def between(values: Floats) -> Floats:
            return blend(values[ends[0]], values[ends[1]])

        position = blend(
            *(
                self._position[k] + _rotated(self._turn[k], poses.odom_position - self._odom[k])
                for k in ends
            )
        )
        turn = between(self._turn)
        turn /= np.linalg.norm(turn, axis=1, keepdims=True)
        orientation = _product(turn, poses.odom_orientation[:, _WXYZ])
        correction = _product(orientation, qconjugate(poses.map_orientation[:, _WXYZ]))
        imu, twist = poses.imu.copy(), poses.twist.copy()
        imu[:, :4] = _published(_product(correction, imu[:, _WXYZ]))
        faster = blend(self._faster[0, ends[0]], self._faster[1, ends[1]])
        faster[clock < self._time[0]] = self._faster[1, 0]
        twist[:, :3] += faster * twist.any(axis=1, keepdims=True)
        beyond = clock - np.clip(clock, self._time[0], self._time[-1])
        position += _rotated(orientation, faster) * beyond[:, None]
        covariance = between(self._covariance)
        antenna = position + _rotated(orientation, between(self._arm))
        antenna_covariance = covariance[:, ANTENNA_PLACE, ANTENNA_PLACE].copy()
        if frame.earth and frame.georeferenced:
            frame.earth.to_globe(antenna, antenna_covariance)
            antenna[:, 2] += 0.0 if frame.has_altitude else math.nan
        else:
            antenna[:] = math.nan
        mode = np.where(self._aided[ends[0]] & self._aided[ends[1]], _AIDED, _DEAD_RECKONING)
        return replace(
            poses,
            twist=twist,
            map_position=position,
            map_orientation=_published(orientation),
            map_covariance=covariance[:, :6, :6],
            geodetic=antenna,
            geodetic_covariance=antenna_covariance,
            imu=imu,
            mode=np.where(poses.mode == _FAULT, _FAULT, mode),
        )


def _covariances(knots: list[Knot], positions: Floats, aided: Flags) -> Floats:
    """Of the pose and the antenna, widened as the filter's are, but by the nearer fix."""
    size = ANTENNA_PLACE.stop
    variances, axes = np.linalg.eigh([knot.scale * knot.covariance[:size, :size] for knot in knots])
    covariance = axes * np.maximum(variances, outputs.LEAST_VARIANCE)[:, None] @ axes.swapaxes(1, 2)
    driven = np.append(0, np.cumsum(np.linalg.norm(np.diff(positions, axis=0), axis=1)))
    fixed = np.concatenate([[-math.inf], driven[aided], [math.inf]])
    after = np.searchsorted(fixed, driven)
    unaided = np.minimum(np.minimum(fixed[after] - driven, driven - fixed[after - 1]), driven[-1])
    extra = (UNMODELLED * unaided) ** 2 + np.square([knot.disputed for knot in knots])
    if aided.any():
        stated = np.array([knot.fix_sigma for knot in knots])[aided]
        extra += (LASTING * np.interp(np.arange(len(knots)), np.flatnonzero(aided), stated)) ** 2
    level = [0, 1, ANTENNA_PLACE.start, ANTENNA_PLACE.start + 1]
    covariance[:, level, level] += extra[:, None]
    return np.asarray(covariance)


def _product(first: Floats, second: Floats) -> Floats:
    return np.asarray(qmult(first.T, second.T).T)


def _rotated(turns: Floats, vectors: Floats) -> Floats:
    pure = np.column_stack([np.zeros(len(vectors)), vectors])
    return _product(_product(turns, pure), qconjugate(turns))[:, 1:]


def _published(turns: Floats) -> Floats:
    return np.asarray(turns[:, _XYZW] * np.copysign(1.0, turns[:, :1]))
