"""Where `map` lies on the Earth, for other nodes: `gps/datum`, `fromLL` and `toLL`."""

import cmath
import math
from typing import Any

import numpy as np
from sensor_msgs.msg import NavSatFix, NavSatStatus

from gyro_denoise_ros.navigation.earth import Earth
from gyro_denoise_ros.nodes.common import qos
from gyro_denoise_ros.nodes.common.stage import StageNode
from gyro_denoise_ros.nodes.common.timing import time_message

try:
    from robot_localization.srv import FromLL, ToLL
except ImportError:
    FromLL = ToLL = None


class Datum:
    """The services exist only while `map` has a datum, since their replies cannot say "unknown".

    Nav2 waits for a missing service, but would drive to a reply of zeros.
    """

    def __init__(self, node: StageNode) -> None:
        self._node = node
        self._publisher = qos.publisher(node, NavSatFix, "gps/datum", qos.NEWEST)
        self._datum: tuple[float, ...] = ()
        self._services: list[Any] = []

    def update(self, datum: tuple[float, ...]) -> None:
        """Take `Navigator.datum()`. Until that is known, the setting stands, without altitude."""
        node = self._node
        if not datum and node.settings.datum:
            datum = (*node.settings.datum, math.nan)
        if np.array_equal(datum, self._datum, equal_nan=True):
            return
        self._datum = datum
        if not datum:
            while self._services:
                node.destroy_service(self._services.pop())
            return
        latitude, longitude, yaw, altitude = datum
        self._earth = Earth(latitude=latitude, longitude=longitude, altitude=altitude, yaw=yaw)
        fix = NavSatFix(latitude=latitude, longitude=longitude, altitude=altitude)
        fix.header.frame_id = node.settings.map_frame
        fix.header.stamp = time_message(node.timing.now_ns())
        fix.status.status = NavSatStatus.STATUS_FIX
        self._publisher.publish(fix)
        if FromLL and not self._services:
            self._services = [
                node.create_service(FromLL, "fromLL", self._from_ll),
                node.create_service(ToLL, "toLL", self._to_ll),
            ]

    def _from_ll(self, request: Any, response: Any) -> Any:
        given, point = request.ll_point, response.map_point
        place = self._earth.to_plane(given.latitude, given.longitude)
        if not cmath.isfinite(place):
            place = complex(math.nan, math.nan)
            self._node.get_logger().warning(
                f"fromLL: {given.latitude}, {given.longitude} is not a latitude and longitude"
            )
        height = given.altitude - self._earth.altitude
        flat = self._node.settings.two_d_mode or not math.isfinite(height)
        point.x, point.y, point.z = place.real, place.imag, 0.0 if flat else height
        return response

    def _to_ll(self, request: Any, response: Any) -> Any:
        given, point = request.map_point, response.ll_point
        places = np.array([[given.x, given.y, given.z]])
        self._earth.to_globe(places, np.zeros((1, 3, 3)))
        point.latitude, point.longitude, point.altitude = places[0].tolist()
        return response
