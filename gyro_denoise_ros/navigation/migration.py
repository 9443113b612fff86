"""Calibrations of earlier formats, in the terms of the present one."""

from collections.abc import Mapping

import numpy as np

from gyro_denoise_ros.navigation.aids.speednet.head import ONE, TERMS, VIBRATION
from gyro_denoise_ros.samples import Floats

_FILTER = (
    "mount", "gyro_bias", "accel_bias", "yaw_response", "accel_scale", "fix_delay", "mount_error",
    "lever", "pitch_lever", "slip_and_squat", "antenna",
)  # fmt: skip
_ECHO = "matrix", "moments", "count", "sums", "counts", "lessons", "evidence", "period"
FORMAT_1_NAMES = {
    **{name: f"filter/{name}" for name in _FILTER},
    **{f"echo_{name}": f"echo/{name}" for name in _ECHO},
    "velocity_delay": "gnss/velocity_delay",
    "wheel_scale": "wheels/wheel_scale",
    "wheel_delay": "wheels/wheel_delay",
    "stops_weights": "stops/weights",
    "stops_doubt": "stops/covariance",
    "stops_idle": "stops/idle",
    "network": "speednet/network",
}


def from_format_1(old: Mapping[str, Floats]) -> dict[str, Floats]:
    """The head's fit had no vibration terms, so it is used as it is until the next lessons."""
    parts = {new: old[name] for name, new in FORMAT_1_NAMES.items()}
    weights = np.zeros(TERMS)
    weights[:VIBRATION] = old["net_fit"][:VIBRATION]
    exams, square, usual = old["net_record"]
    # Exams came twice a second, and their errors were relative to about 0.65 of today's size.
    stretches, square = exams / 20, 0.65**2 * square
    lessons = old["net_moments"][ONE, ONE]
    return parts | {
        "speednet/weights": weights,
        "speednet/errors": np.array([stretches, square, square, square]),
        "speednet/habits": np.array([20.0 + lessons, 1.0, 0.0]),
        "filter/usual_speed": np.array([usual, 1.0] if exams else [7.0, 0.0]),
    }
