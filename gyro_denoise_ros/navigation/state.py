"""What the filter estimates, and the record that its compiled functions share.

`attitude` takes the sensor's axes to the map's, and `mount` takes them to the vehicle's. Errors
are right-invariant: the true attitude is Exp(phi) attitude, and the true velocity is
Exp(phi) velocity + xi. The position error is taken on the receiver's clock, so that driving at a
steady speed says nothing about the clock offset.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

POSITION, VELOCITY, ATTITUDE = 0, 3, 6
ODOM, ODOM_YAW = 9, 12
"""Never corrected. They are here so that `odom` has a true covariance."""
MOVING = 13
"""The states below this have dynamics."""
GYRO_BIAS, ACCEL_BIAS = 13, 16
YAW_RESPONSE = 19
"""Each gyro's error per unit of yaw rate: its scale and misalignment."""
ACCEL_SCALE = 22
"""Forward, then sideways."""
FIX_DELAY = 24
"""Seconds to add to a GNSS stamp."""
DRIVING = 25
"""The states below this enter the dynamics."""
MOUNT_PITCH, MOUNT_YAW = 25, 26
LEVER = 27
"""The sensor's place from the middle of the non-steering axle, in the vehicle's axes."""
PITCH_LEVER = 30
"""The sensor's distance ahead of the point about which the body pitches."""
SLIP, SQUAT = 31, 32
"""The angle between the body and its path, per m/s² of cornering and of speeding up."""
ANTENNA = 33
"""The antenna's place from the sensor, in the vehicle's axes."""
VELOCITY_DELAY = 36
"""Seconds to add to a GNSS velocity's stamp, beyond `FIX_DELAY`."""
WHEEL_SCALE, WHEEL_DELAY = 37, 38
SIDE_ANGLE, LIFT_ANGLE = 39, 40
"""Passing angles between the body and its path: wind, camber and load."""
FIX_ERROR = 41
"""The receiver's slow error, in units of its stated sigma."""
NET_ERROR, ECHO_ERROR = 44, 45
PAST_SPEED, PAST_SPEEDS = 46, 2
"""Speeds of the last seconds, which later fixes go on correcting."""
STATES = 48


class Prior(NamedTuple):
    """What is known of some states before any measurement."""

    sigma: tuple[float, ...]
    walk: float = 0.0
    """Per root second."""
    memory: float = 0.0
    """Seconds in which the state forgets its value. Zero: it never does."""


PRIORS = {
    GYRO_BIAS: Prior((0.02, 0.02, 0.02), 1e-5),
    ACCEL_BIAS: Prior((0.25, 0.25, 0.25), 4e-4),
    YAW_RESPONSE: Prior((0.01, 0.01, 0.01), 1e-5),
    ACCEL_SCALE: Prior((0.015, 0.015), 1e-5),
    FIX_DELAY: Prior((0.3,), 6e-4),
    MOUNT_PITCH: Prior((0.15, 0.15), 2e-5),
    LEVER: Prior((1.0, 0.3, 0.5), 1e-4),
    PITCH_LEVER: Prior((1.0,), 1e-4),
    SLIP: Prior((0.004, 0.004), 1e-6),
    ANTENNA: Prior((0.5, 0.3, 0.0), 1e-4),
    VELOCITY_DELAY: Prior((0.2,), 1e-4),
    WHEEL_SCALE: Prior((0.05,), 3e-5),
    WHEEL_DELAY: Prior((0.1,), 1e-4),
    SIDE_ANGLE: Prior((0.002, 0.001), memory=10.0),
    FIX_ERROR: Prior((1.0, 1.0, 1.0), memory=60.0),
    NET_ERROR: Prior((1.0,), memory=60.0),
    ECHO_ERROR: Prior((0.005,), memory=30.0),
}

HISTORY = 64
"""Ticks of the past at which a late measurement can be applied."""
TIME, GAINED, GAINED_SUM, TURNED, TRACE = 0, 1, 4, 7, 8
"""Columns of the history: running sums of what the IMU alone said, which no correction alters.
`GAINED` is velocity, `GAINED_SUM` its integral, and `TURNED` the yaw."""

SAMPLES = 512
"""Samples that are kept for the echo, as gyro, accelerometer and step."""

_VECTORS = (
    "base",  # the sensor's place in base_link
    # The newest sample.
    "last_gyro",
    "last_accel",
    "rate",  # corrected, in the vehicle's axes
    # Sums over the open tick, weighted by time.
    "gyro_sum",
    "accel_sum",
    "body_sum",
    "gyro_shake",
    "accel_shake",
    # Means over the last closed tick.
    "mean_rate",
    "body_lag",  # the mean velocity in the sensor's axes, less its value at the tick's end
    "force",  # smoothed, in the vehicle's axes
    "acceleration",  # smoothed, in the map's axes
)

CORE = np.dtype(
    [
        ("covariance", np.float64, (STATES, STATES)),
        ("x", np.float64, STATES),  # the entries of angles are unused
        ("attitude", np.float64, (3, 3)),
        ("mount", np.float64, (3, 3)),
        ("odom", np.float64, (3, 3)),  # the vehicle's axes to odom's
        ("walk", np.float64, STATES),  # variance per second
        ("fading", np.float64, STATES),  # per second
        ("rows", np.float64, (3, STATES)),  # the Jacobian of the last measurement model
        ("dynamics", np.float64, (MOVING, DRIVING)),
        ("work", np.float64, (MOVING, STATES)),
        ("history", np.float64, (HISTORY, TRACE)),
        ("ticks", np.int64),  # the history's row ticks % HISTORY is the present
        ("readings", np.float64, 6),  # the means of gyro and accelerometer in the last closed tick
        ("samples", np.float64, (SAMPLES, 7)),
        ("taken", np.int64),
        ("tilted", np.float64, 3),  # sums of the corrections of each tilt, and of their variances
        ("duration", np.float64),
        ("gap", np.float64),
        ("repeats", np.float64),  # seconds for which a gyro axis kept its reading, over three
        ("finest", np.float64),  # the least change of a reading, or zero
        ("credit", np.float64),  # 0 while the speed is unknown, and odom only turns; else 1
        ("speed", np.float64),  # forward, in the last closed tick, before its corrections
        ("stretch", np.float64),  # map metres per metre
        ("frozen", np.bool_),  # the vehicle stands, so odom does not move
        *((name, np.float64, 3) for name in _VECTORS),
    ],
    align=True,
)

Core = np.void
"""One record of `CORE`."""
Held = NDArray[np.void]
"""An array of that one record, which Python hands to a kernel thirty times faster."""
