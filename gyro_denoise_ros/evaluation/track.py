"""The few numbers of a pose that scoring needs, kept small enough for a day of driving."""

from array import array
from dataclasses import dataclass

import numpy as np

from gyro_denoise_ros.recordings.exports import yaw_of
from gyro_denoise_ros.samples import Floats, Poses


@dataclass(frozen=True)
class Track:
    """Planar estimates at rising times, in seconds from the first IMU stamp."""

    time: Floats
    geodetic: Floats
    """(n, 2) the antenna's latitude and longitude; NaN until georeferenced."""
    geodetic_covariance: Floats
    """(n, 2, 2) east, north."""
    position: Floats
    """(n, 2) of `base_link` in `map`."""
    covariance: Floats
    yaw: Floats
    datum: tuple[float, ...] = ()
    """The origin of `map`, as `Navigator.datum` gives it."""

    def row_at(self, time: float) -> int | None:
        """The row for exactly this time, if there was an estimate then."""
        row = int(np.searchsorted(self.time, time))
        return row if row < len(self.time) and self.time[row] == time else None


class TrackLog:
    """Collects a `Track`."""

    def __init__(self, datum: tuple[float, ...] = ()) -> None:
        self._values = array("d")
        self._datum = datum

    def add(self, time: float, pose: Poses) -> None:
        """Take a batch of one pose, or of none."""
        if len(pose):
            self._values.extend(
                [
                    time,
                    *pose.geodetic[0, :2],
                    *pose.geodetic_covariance[0, :2, :2].flat,
                    *pose.map_position[0, :2],
                    *pose.map_covariance[0, :2, :2].flat,
                    *pose.map_orientation[0],
                ]
            )

    def track(self) -> Track:
        """All that was added."""
        rows = np.array(self._values).reshape(-1, 17)
        return Track(
            rows[:, 0],
            rows[:, 1:3],
            rows[:, 3:7].reshape(-1, 2, 2),
            rows[:, 7:9],
            rows[:, 9:13].reshape(-1, 2, 2),
            yaw_of(rows[:, 13:]),
            self._datum,
        )
