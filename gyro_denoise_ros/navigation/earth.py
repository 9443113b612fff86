"""The map as a plane: a conformal projection about the datum, which has no seams."""

import cmath
import math
from typing import Any

import numpy as np
from pyproj import Proj

from gyro_denoise_ros.compiling import kernel
from gyro_denoise_ros.samples import Floats

NEAR = 300.0
"""Metres within which the projection's scale and rotation are taken as constant."""


class Earth:
    """Places in the plane are complex: x + iy. The map's z is height above `altitude`."""

    def __init__(self, latitude: float, longitude: float, altitude: float, yaw: float) -> None:
        self.datum, self.altitude = (latitude, longitude, yaw, altitude), altitude
        self._turn = cmath.rect(1.0, yaw)
        self._origin = math.radians(latitude), math.radians(longitude)
        self._projection = Proj(proj="stere", lat_0=latitude, lon_0=longitude, ellps="WGS84")

    def __deepcopy__(self, _: dict[int, Any]) -> "Earth":
        return self

    def to_plane(self, latitude: float, longitude: float) -> complex:
        return complex(*self._projection(longitude, latitude)) / self._turn

    def east(self, latitude: float, longitude: float) -> complex:
        """One metre toward the east there, in the plane."""
        return _east(*self._origin, math.radians(latitude), math.radians(longitude)) / self._turn

    def to_globe(self, places: Floats, covariances: Floats) -> None:
        """In place: rows of x, y, z become latitude, longitude, altitude; covariances face east."""
        plane = (places[:, 0] + 1j * places[:, 1]) * self._turn
        places[:, 1], places[:, 0] = self._projection(plane.real, plane.imag, inverse=True)
        places[:, 2] += self.altitude
        _face_east(*self._origin, self._turn, places, covariances)


class MapFrame:
    """What `map` is tied to: the datum, or the frame of the poses, or as yet nothing."""

    def __init__(self, datum: tuple[float, ...]) -> None:
        self.earth: Earth | None = None
        self.has_altitude = len(datum) > 3 and math.isfinite(datum[3])
        if datum:
            yaw, altitude = datum[2] if datum[2:] else 0.0, datum[3] if self.has_altitude else 0.0
            self.earth = Earth(datum[0], datum[1], altitude, yaw)
        self.of_fixes = self.of_poses = self.by_hand = False
        """Whether fixes, poses, or a pose that was set have placed the vehicle in it."""
        self.poses_from_datum = False
        """Whether the datum is the origin of the poses' frame, and not one for fixes to come."""
        self.heading_disputed = False
        """Whether fixes have contradicted the heading that the `heading` input gave."""
        self.east = self.earth.east(*datum[:2]) if self.earth else 1 + 0j
        """One metre toward the east near the newest fix, in the plane."""
        self._near = complex(math.inf)

    @property
    def georeferenced(self) -> bool:
        placed = self.poses_from_datum if self.of_poses else self.of_fixes or self.by_hand
        return self.earth is not None and placed

    @property
    def datum(self) -> tuple[float, ...]:
        """Latitude, longitude, yaw and altitude, which is NaN until it is known."""
        if not self.earth:
            return ()
        return *self.earth.datum[:3], self.earth.altitude if self.has_altitude else math.nan

    @property
    def east_yaw(self) -> float:
        return cmath.phase(self.east)

    def locate(self, latitude: float, longitude: float, altitude: float) -> tuple[complex, float]:
        """A fix's place and height. The first sets what the datum leaves open."""
        earth = self.earth = self.earth or Earth(latitude, longitude, 0.0, 0.0)
        if not (self.has_altitude or math.isnan(altitude)):
            earth = self.earth = Earth(*earth.datum[:2], altitude, earth.datum[2])
            self.has_altitude = True
        self.of_fixes, self.of_poses = True, False
        place = earth.to_plane(latitude, longitude)
        if abs(place - self._near) > NEAR:
            self._near, self.east = place, earth.east(latitude, longitude)
        return place, altitude - earth.altitude


@kernel(error_model="numpy")
def _east(latitude_0: float, longitude_0: float, latitude: float, longitude: float) -> complex:
    """The projection's scale and rotation, taken on a sphere."""
    apart = longitude - longitude_0
    sines = math.sin(latitude_0) * math.sin(latitude)
    cosines = math.cos(latitude_0) * math.cos(latitude)
    near = max(1 + sines + cosines * math.cos(apart), 1e-9)
    along = cosines + (1 + sines) * math.cos(apart)
    across = (math.sin(latitude_0) + math.sin(latitude)) * math.sin(apart)
    return complex(along, across) * 2 / near**2


@kernel(error_model="numpy")
def _face_east(
    latitude_0: float, longitude_0: float, turn: complex, places: Floats, covariances: Floats
) -> None:
    for i in range(len(places)):
        latitude, longitude = np.radians(places[i, 0]), np.radians(places[i, 1])
        back = turn / _east(latitude_0, longitude_0, latitude, longitude)
        c = covariances[i]
        mean = (c[0, 0] + c[1, 1]) / 2 * (back.real**2 + back.imag**2)
        oval = complex((c[0, 0] - c[1, 1]) / 2, c[0, 1]) * back * back
        lean = complex(c[0, 2], c[1, 2]) * back
        c[0, 0], c[1, 1] = mean + oval.real, mean - oval.real
        c[0, 1] = c[1, 0] = oval.imag
        c[0, 2] = c[2, 0] = lean.real
        c[1, 2] = c[2, 1] = lean.imag
