"""Builds a new fusion from an aligner's proposal, and hands the running one's place over to it."""

from dataclasses import replace

import numpy as np

from gyro_denoise_ros.health import Health
from gyro_denoise_ros.navigation.aid import Context, Role
from gyro_denoise_ros.navigation.alignment.aligner import Proposal
from gyro_denoise_ros.navigation.alignment.fit import Fit
from gyro_denoise_ros.navigation.alignment.window import DURATION, TIME
from gyro_denoise_ros.navigation.calibration import Calibration, recall
from gyro_denoise_ros.navigation.filter.layout import (
    ANTENNA,
    ATTITUDE,
    FIX_DELAY,
    POSITION,
)
from gyro_denoise_ros.navigation.filter.steps import Align
from gyro_denoise_ros.navigation.fusion import Fusion
from gyro_denoise_ros.samples import Mounting

TILT_SIGMA = 0.06
"""rad: of gravity's direction, from a short mean on a vehicle that may be moving."""
UNKNOWN_SPEED = 10.0
"""m/s, as a sigma."""


def begin(
    context: Context, proposal: Proposal, known: Calibration | None, tf: Mounting | None
) -> Fusion:
    """At the start of the proposal's intervals. What it reports goes to a health of its own."""
    saved = known and known.sensor
    fusion = Fusion(replace(context, health=Health()), saved or proposal.sensor)
    ekf, fit, first = fusion.filter, proposal.fit, proposal.intervals[0]
    place_sensors(fusion, tf)
    if known:
        recall(fusion, known)
    ekf.restart_history(first.summary[TIME] - first.summary[DURATION], first.samples[0])
    ekf.level(proposal.up, TILT_SIGMA)
    if fit and (not known or abs(fit.offset - known.offset) > 0.5):
        ekf.reset(FIX_DELAY, ekf.layout.prior[FIX_DELAY], (fit.offset,))
    fusion.beginning = ekf.mount.copy(), ekf.x.item(FIX_DELAY)
    if fit:
        fusion.allow_any_forward()
    if fit and (wait := fit.time - ekf.time) < 3:
        ekf.set_speed(fit.speed, _speed_sigma(fit) + wait)
    else:
        ekf.set_speed(0.0, UNKNOWN_SPEED)
    return fusion


def _speed_sigma(fit: Fit) -> float:
    return 0.1 + 0.2 * abs(fit.speed)


def align(fusion: Fusion, fit: Fit) -> None:
    """At the fit's time."""
    ekf, sigma = fusion.filter, _speed_sigma(fit)
    fusion.apply(Align(fit.heading, 2 * fit.heading_sigma + 0.05), Role.TEACHER)
    if abs(ekf.speed - fit.speed) > 2 * sigma or ekf.speed_variance > sigma**2:
        ekf.inflate(ATTITUDE, (TILT_SIGMA / 2,) * 2)
        ekf.set_speed(fit.speed, 2 * sigma)
    ekf.inflate(POSITION, (4 * sigma,) * 2)


def place_sensors(fusion: Fusion, tf: Mounting | None) -> None:
    """Take the IMU's and the antenna's places from TF."""
    base = np.array(tf.imu_position if tf and tf.imu_position else (0.0, 0.0, 0.0))
    fusion.filter.set_base(base)
    if tf and tf.antenna_position and not fusion.monitor.source:
        fusion.filter.reset(ANTENNA, (0.1, 0.1, 0.0), tf.antenna_position - base)


def hand_over(old: Fusion, new: Fusion) -> None:
    """Odom goes on without a step. So does the map, unless fixes have placed the new filter."""
    before, ekf = old.filter, new.filter
    ekf.continue_odom(before)
    if not new.monitor.source:
        ekf.set_heading(before.heading(), before.sigma(ATTITUDE + 2))
        ekf.set_condition(aligned=before.aligned, aided=False, taught=ekf.taught)
        sigmas = [before.sigma(POSITION + axis) for axis in range(3)]
        ekf.place(before.base_position(), sigmas, placed=before.placed)
        new.monitor, new.heading_sigma = old.monitor, old.heading_sigma
