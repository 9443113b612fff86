"""The door that every IMU sample comes through: units, bad values and a steady clock."""

import math

import numpy as np
from numba import njit

from gyro_denoise_ros.health import Health
from gyro_denoise_ros.samples import GRAVITY, TICK_NS, Flags, Floats, Imu, Ints, RawImu
from gyro_denoise_ros.settings import Settings

MAX_RATE = 40.0
MAX_ACCEL = 400.0
LONGEST_BRIDGED_GAP = 2.5
LONGEST_STEP_BACK = 1.0
CLOCK_SETTLING = 0.3

_CLOCK, _PERIOD, _JITTER, _SEEN, _TICK = range(5)


class Intake:
    """Turns what a driver sends into samples that are safe to integrate.

    A node that reads `imu/data_denoised`, which is SI already, passes default settings.
    """

    def __init__(self, settings: Settings) -> None:
        self.health = Health()
        self._gyro_scale = math.radians(1.0) if settings.gyro_unit == "deg/s" else 1.0
        self._accel_scale = GRAVITY if settings.accel_unit == "g" else 1.0
        self._timing = np.zeros(5)

    def process(self, raw: RawImu) -> Imu:
        """The usable samples of `raw`, in the same order."""
        gyro, accel = raw.gyro * self._gyro_scale, raw.accel * self._accel_scale
        usable = ((np.abs(gyro) < MAX_RATE) & (np.abs(accel) < MAX_ACCEL)).all(axis=1)
        if not usable.all():
            self.health.counts["imu_absurd"] += int((~usable).sum())
            raw, gyro, accel = raw[usable], gyro[usable], accel[usable]
        return Imu(
            raw.stamp_ns,
            raw.arrival_ns,
            gyro,
            accel,
            raw.gyro_variance * self._gyro_scale**2,
            raw.accel_variance * self._accel_scale**2,
            *_steady_clock(self._timing, raw.stamp_ns),
            np.zeros_like(gyro),
        )


@njit(cache=True)
def _steady_clock(timing: Floats, stamps: Ints) -> tuple[Floats, Floats, Flags, Flags]:
    """Lock a clock to the stamps: sensors sample evenly, however unevenly drivers stamp."""
    n = len(stamps)
    clock, step = np.empty(n), np.empty(n)
    closes_tick, restart = np.zeros(n, np.bool_), np.zeros(n, np.bool_)
    for i in range(n):
        stamp, tick = stamps[i] * 1e-9, stamps[i] // TICK_NS
        elapsed = stamp - timing[_CLOCK]
        period = timing[_PERIOD] if timing[_SEEN] > 1 else min(max(elapsed, 1e-3), 0.1)
        late = elapsed - period
        if timing[_SEEN] == 0 or not -LONGEST_STEP_BACK < elapsed < LONGEST_BRIDGED_GAP:
            restart[i] = True
            step[i] = period if timing[_SEEN] > 1 else 0.01
            timing[_CLOCK], timing[_TICK] = stamp, tick
            timing[_SEEN] = max(timing[_SEEN], 1)
        else:
            if late > 0.1 + 5 * timing[_JITTER]:
                step[i] = elapsed
            else:
                gain = max(min(period / CLOCK_SETTLING, 1.0), 1 / timing[_SEEN])
                step[i] = max(period + gain * late, 0.25 * period)
                timing[_PERIOD] = period + (step[i] - period) * max(1 / timing[_SEEN], gain / 8)
                timing[_JITTER] += (abs(late) - timing[_JITTER]) * gain / 8
                timing[_SEEN] += 1
            timing[_CLOCK] += step[i]
            closes_tick[i] = tick > timing[_TICK]
            timing[_TICK] = max(tick, timing[_TICK])
        clock[i] = timing[_CLOCK]
    return clock, step, closes_tick, restart
