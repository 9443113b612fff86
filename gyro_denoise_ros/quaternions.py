"""The yaw of one quaternion or of many, which transforms3d gives only one at a time."""

from typing import Any

import numpy as np


def yaw_of(orientation: Any) -> Any:
    """Of x, y, z and w, or of each row of them. The length does not matter."""
    x, y, z, w = np.transpose(orientation)
    return np.arctan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
