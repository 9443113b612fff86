"""The few numbers of a pose that scoring needs, kept small enough for a day of driving."""

from array import array
from dataclasses import dataclass

import numpy as np

from gyro_denoise_ros.quaternions import yaw_of
from gyro_denoise_ros.samples import Floats, Poses

GEODETIC, POSITION = slice(0, 2), slice(6, 8)
LONGITUDE, YAW, WIDTH = 1, 12, 13
"""Of the columns that `columns_of` gives."""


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

    @classmethod
    def of(cls, time: Floats, rows: Floats, datum: tuple[float, ...]) -> "Track":
        """From rows as `columns_of` gives them."""
        geodetic, position = rows[:, 2:6].reshape(-1, 2, 2), rows[:, 8:12].reshape(-1, 2, 2)
        return cls(
            time, rows[:, GEODETIC], geodetic, rows[:, POSITION], position, rows[:, YAW], datum
        )

    def row_at(self, time: float) -> int | None:
        """The row for exactly this time, if there was an estimate then."""
        row = int(np.searchsorted(self.time, time))
        return row if row < len(self.time) and self.time[row] == time else None


def columns_of(poses: Poses) -> Floats:
    """A row for each pose, of all that a `Track` keeps but its time."""
    return np.column_stack(
        [
            poses.geodetic[:, :2],
            poses.geodetic_covariance[:, :2, :2].reshape(-1, 4),
            poses.map_position[:, :2],
            poses.map_covariance[:, :2, :2].reshape(-1, 4),
            yaw_of(poses.map_orientation),
        ]
    )


class TrackLog:
    """Collects a `Track`."""

    def __init__(self, datum: tuple[float, ...] = ()) -> None:
        self._values = array("d")
        self._datum = datum

    def add(self, time: float, pose: Poses) -> None:
        """Take a batch of one pose, or of none."""
        if len(pose):
            self._values.extend([time, *columns_of(pose)[0].tolist()])

    def track(self) -> Track:
        """All that was added."""
        rows = np.array(self._values).reshape(-1, 1 + WIDTH)
        return Track.of(rows[:, 0], rows[:, 1:], self._datum)
