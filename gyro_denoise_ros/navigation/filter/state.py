"""The one record that the filter's compiled functions share."""

import numpy as np
from numpy.typing import NDArray

from gyro_denoise_ros.navigation.filter.layout import CAPACITY, DRIVING, MOVING

MAIN, TEST, LANES = 0, 1, 2
"""Two covariances run side by side: the filter's, and that of a self-test, which gets no fixes.
The test's estimate is kept as its difference from the filter's."""

HISTORY = 64
"""Ticks of the past at which a late measurement can be applied."""
TIME, GAINED, GAINED_SUM, TURNED, TRACE = 0, 1, 4, 7, 8
"""Columns of the history: running sums of what the IMU alone said, which no correction alters.
`GAINED` is velocity, `GAINED_SUM` its integral, and `TURNED` the yaw."""

SAMPLES, STEP, CLOCK = 512, 6, 7
"""The most samples kept of one tick; and their columns after gyro and accelerometer."""

PREDICTION, UPDATE, SHEAR, RESET, PROBE = range(5)
ENTRY = np.dtype(
    [
        ("kind", np.int64),
        ("index", np.int64),  # a prediction's transition, an update's noise, a reset's first state
        ("values", np.float64, 3),
        ("first", np.float64, CAPACITY),
        ("second", np.float64, CAPACITY),
    ]
)
"""One step of the log: see where `kalman` writes each kind."""
LOG_TICKS, LOG_ENTRIES = 100, 2000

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
    "axle",  # the axle's velocity along and across its path
    "axle_variance",
)

CORE = np.dtype(
    [
        ("covariance", np.float64, (LANES, CAPACITY, CAPACITY)),
        ("error", np.float64, (LANES, CAPACITY)),  # each lane's estimate, less `x`
        ("x", np.float64, CAPACITY),  # the entries of angles are unused
        ("attitude", np.float64, (3, 3)),
        ("mount", np.float64, (3, 3)),
        ("odom", np.float64, (3, 3)),  # the vehicle's axes to odom's
        ("walk", np.float64, CAPACITY),  # variance per second
        ("walk_noise", np.int64, CAPACITY),
        ("fading", np.float64, CAPACITY),  # per second
        ("factor", np.float64, CAPACITY),  # on each noise's variance
        ("axle_jacobian", np.float64, (3, CAPACITY)),
        ("work", np.float64, (MOVING, CAPACITY)),
        ("history", np.float64, (HISTORY, TRACE)),
        ("readings", np.float64, 6),  # the means of gyro and accelerometer in the last closed tick
        ("samples", np.float64, (SAMPLES, 8)),
        ("log", ENTRY, LOG_ENTRIES),
        ("transitions", np.float64, (LOG_TICKS, MOVING, DRIVING)),  # each less the identity
        ("size", np.int64),
        ("lanes", np.int64),
        ("ticks", np.int64),  # the history's row ticks % HISTORY is the present
        ("taken", np.int64),
        ("logged", np.int64),
        ("logged_ticks", np.int64),
        ("gyro_gain", np.float64),  # on the readings, for a driver with a wrong scale or sign
        ("accel_gain", np.float64),
        ("duration", np.float64),
        ("gap", np.float64),
        ("speed", np.float64),  # forward, in the last closed tick, before its corrections
        ("stretch", np.float64),  # map metres per metre
        *((name, np.float64, 3) for name in _VECTORS),
        ("speed_known", np.bool_),  # or else odom only turns
        ("placed", np.bool_),  # or else map is odom
        ("stopped", np.bool_),  # so odom does not move
    ],
    align=True,
)

Core = np.void
"""One record of `CORE`."""
Cores = NDArray[np.void]
"""An array of that one record, which Python hands to a kernel thirty times faster."""
