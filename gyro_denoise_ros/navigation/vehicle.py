"""Everything that is learned about one vehicle and outlives a drive."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gyro_denoise_ros.navigation import state
from gyro_denoise_ros.navigation.echo.aid import Echo
from gyro_denoise_ros.navigation.filter import Filter
from gyro_denoise_ros.navigation.net_aid import NetAid
from gyro_denoise_ros.navigation.stops import Stops
from gyro_denoise_ros.samples import Floats

LASTING = {
    "gyro_bias": (state.GYRO_BIAS, 1.0),
    "accel_bias": (state.ACCEL_BIAS, 0.3),
    "yaw_response": (state.YAW_RESPONSE, 0.1),
    "accel_scale": (state.ACCEL_SCALE, 0.2),
    "fix_delay": (state.FIX_DELAY, 0.5),
    "mount_error": (state.MOUNT_PITCH, 0.15),
    "lever": (state.LEVER, 0.1),
    "pitch_lever": (state.PITCH_LEVER, 0.1),
    "slip_and_squat": (state.SLIP, 0.1),
    "antenna": (state.ANTENNA, 0.1),
    "velocity_delay": (state.VELOCITY_DELAY, 0.2),
    "wheel_scale": (state.WHEEL_SCALE, 0.1),
    "wheel_delay": (state.WHEEL_DELAY, 0.2),
}
"""The filter's states that are kept, and the share of their prior sigma that a new start adds."""


class Vehicle:
    """The learners, and a copy of the filter's lasting states."""

    def __init__(self, network: int = 0) -> None:
        self.stops, self.net, self.echo = Stops(), NetAid(), Echo()
        self._network = np.array([network])
        """A checksum of the SpeedNet that `net` was fitted to."""
        self._mount = np.zeros((3, 3))
        self._states = {
            name: np.array([np.zeros(len(sigma := state.PRIORS[index].sigma)), sigma])
            for name, (index, _) in LASTING.items()
        }

    @property
    def mount(self) -> Floats | None:
        """The sensor's axes to the vehicle's, if they have been learned."""
        return self._mount if self._mount.any() else None

    def parts(self) -> dict[str, Any]:
        """All that is saved, as arrays that may be overwritten."""
        parts = {"network": self._network, "mount": self._mount, **self._states}
        learned = {"stops": self.stops.parts(), "net": self.net.parts(), "echo": self.echo.parts()}
        for name, own in learned.items():
            parts |= {f"{name}_{key}": part for key, part in own.items()}
        return parts

    def load(self, parts: Mapping[str, Any]) -> None:
        """Take saved parts, but not a fit to another SpeedNet."""
        same_network = parts["network"] == self._network
        for name, part in self.parts().items():
            if same_network or not name.startswith("net"):
                part[...] = parts[name]

    def note(self, ekf: Filter) -> None:
        """Copy the filter's lasting states."""
        self._mount[:] = ekf.mount
        sigmas = np.sqrt(ekf.covariance.diagonal())
        for name, (index, _) in LASTING.items():
            kept = self._states[name]
            kept[:] = ekf.x[index : index + kept.shape[1]], sigmas[index : index + kept.shape[1]]

    def recall(self, ekf: Filter) -> None:
        """Start the filter's lasting states from the copy."""
        for name, (index, share) in LASTING.items():
            values, sigmas = self._states[name]
            prior = np.array(state.PRIORS[index].sigma)
            ekf.x[index : index + len(values)] = values
            ekf.reopen(index, np.minimum(np.hypot(sigmas, share * prior), prior))
