"""The streaming ONNX interface that every cell shares.

`features` (blocks, INPUTS) and `state` (1, size) give `rest` (blocks,), the probability of rest,
and `next_state`. The graph scans block by block, so any cut gives the same numbers.
"""

import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gyro_denoise_ros.denoise.blocks import INPUTS
from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.files import shipped, user_path
from gyro_denoise_ros.networks import Network, open_network

KIND = "denoiser"
SHIPPED = ("sru", "lstm", "nas")
LARGEST_STATE = 65_536


def model_path(name: str) -> Path:
    """The file of a shipped model's name, or of any other model's path."""
    if name in SHIPPED:
        return shipped(f"models/{name}.onnx")
    path = user_path(name)
    if not os.path.isfile(path):  # noqa: PTH113 - Path's own raises for a name that is too long.
        raise InputError(f"no denoiser model {name!r}: give {', '.join(SHIPPED)} or a model's path")
    return path


def open_model(name: str) -> Network:
    """Open a model by its name or path."""
    return open_network(model_path(name), KIND)


class RestNetwork:
    """A model and the state that it carries from call to call."""

    def __init__(self, name: str) -> None:
        network = open_model(name)
        size = network.metadata.get("state_size", "")
        if not (size.isdecimal() and len(size) < 9 and 0 < int(size) <= LARGEST_STATE):
            raise InputError(f"model {network.path} is corrupt: its state_size is {size!r}")
        self._state = np.zeros((1, int(size)), np.float32)
        for blocks in (1, 2):
            network.require(
                {"features": (blocks, INPUTS), "state": self._state.shape},
                {"rest": (blocks,), "next_state": self._state.shape},
            )
        self._session = network.session

    def rest_probability(self, features: NDArray[np.float32]) -> NDArray[np.float32]:
        """The probability of rest after each of one or more blocks."""
        rest, self._state = self._session.run(
            ("rest", "next_state"), {"features": features, "state": self._state}
        )
        return rest
