"""The checks that every IMU sample passes: units, bad values and a steady clock."""

import math
from typing import Any

import numpy as np

from gyro_denoise_ros.compiling import kernel
from gyro_denoise_ros.health import Health
from gyro_denoise_ros.intake import reasons
from gyro_denoise_ros.intake.clock import CLOCK, FIRST_PERIOD, advance
from gyro_denoise_ros.intake.freeze import FREEZE, seconds_frozen
from gyro_denoise_ros.intake.join import ABSENT, Joiner
from gyro_denoise_ros.intake.values import LONGEST_SPIKE, VALUES, is_real, unit_faults
from gyro_denoise_ros.samples import GRAVITY, TICK_NS, Floats, Imu, Ints, RawImu
from gyro_denoise_ros.settings import Settings

DROPS_BEFORE_FAULT = 20
LEAP_WARNING = 10.0
"""Seconds for which a leap of the clock is reported."""
LONGEST_PERIOD = 0.12
FROZEN_BEFORE_FAULT = 1.0
"""Seconds."""

_STATE = np.dtype(
    [
        ("clock", CLOCK),
        ("values", VALUES),
        ("freeze", FREEZE),
        ("gyro_scale", "f8"),
        ("accel_scale", "f8"),
        ("counts", "i8", len(reasons.COUNTS)),
        ("conditions", "i8"),
        ("dropped", "i8"),  # Samples in a row, as is `unstamped`.
        ("unstamped", "i8"),
        ("leap_warning", "f8"),
        ("tick", "i8"),
        ("flowing", "?"),
    ],
    align=True,
)


class Intake:
    """Turns what a driver sends into samples that are safe to integrate.

    A node that reads `imu/data_denoised`, which is SI already, passes default settings.
    Without `needs_gravity`, an IMU whose driver has removed gravity passes too.
    """

    def __init__(self, settings: Settings, *, needs_gravity: bool = True) -> None:
        self.health = Health()
        self._state = np.zeros(1, _STATE)
        self._state["gyro_scale"] = math.radians(1.0) if settings.gyro_unit == "deg/s" else 1.0
        self._state["accel_scale"] = GRAVITY if settings.accel_unit == "g" else 1.0
        self._state["values"]["needs_gravity"] = needs_gravity
        self._joiner = Joiner()
        self._news = 0, 0

    def process(self, raw: RawImu) -> Imu:
        """The usable samples of `raw`, in the same order. An unknown variance becomes zero."""
        raw = self._joiner.process(raw)
        news, columns = _admit(
            self._state,
            raw.stamp_ns,
            raw.arrival_ns,
            raw.gyro,
            raw.accel,
            raw.gyro_variance,
            raw.accel_variance,
        )
        if news != self._news:
            self._news = news
            self._report(news[0])
        return Imu(*columns)

    def _report(self, conditions: int) -> None:
        health = self.health
        health.faults = dict(said for bit, said in reasons.FAULTS.items() if bit & conditions)
        health.warnings = dict(said for bit, said in reasons.WARNINGS.items() if bit & conditions)
        for name, count in zip(reasons.COUNTS, self._state["counts"][0].tolist(), strict=True):
            if count:
                health.counts[name] = count


@kernel
def _admit(
    states: Any,
    stamp_ns: Ints,
    arrival_ns: Ints,
    gyro: Floats,
    accel: Floats,
    gyro_variance: Floats,
    accel_variance: Floats,
) -> tuple[tuple[int, int], tuple[Any, ...]]:
    """The conditions and the sum of the counts, then the columns of an `Imu`."""
    state, size = states[0], len(stamp_ns)
    stamps, arrivals = np.empty(size, np.int64), np.empty(size, np.int64)
    rates, forces = np.empty((size, 3)), np.empty((size, 3))
    rate_noise, force_noise = np.empty((size, 3)), np.empty((size, 3))
    clock, step = np.empty(size), np.empty(size)
    closes_tick, restart = np.empty(size, np.bool_), np.empty(size, np.bool_)
    n = 0
    for i in range(size):
        for c in range(3):
            rates[n, c] = gyro[i, c] * state.gyro_scale
            forces[n, c] = accel[i, c] * state.accel_scale
            rate_noise[n, c] = _known(gyro_variance[i, c]) * state.gyro_scale**2
            force_noise[n, c] = _known(accel_variance[i, c]) * state.accel_scale**2
        stamps[n], arrivals[n] = stamp_ns[i] or arrival_ns[i], arrival_ns[i]
        state.unstamped = 0 if stamp_ns[i] else state.unstamped + 1
        if gyro_variance[i, 0] == ABSENT or accel_variance[i, 0] == ABSENT:
            state.counts[reasons.ABSENT] += 1
            _drop(state, reasons.NO_GYRO if gyro_variance[i, 0] == ABSENT else reasons.NO_ACCEL)
        elif not is_real(state.values, rates[n], forces[n]):
            state.counts[reasons.ABSURD] += 1
            _drop(state, reasons.ALL_ABSURD)
        elif not _is_frozen(state, rates[n], forces[n]):
            step[n], restart[n] = _place(state, stamps[n], arrivals[n])
            if step[n]:
                tick = stamps[n] // TICK_NS
                closes_tick[n] = tick > state.tick and not restart[n]
                state.tick = tick if restart[n] else max(tick, state.tick)
                clock[n] = state.clock.newest_ns * 1e-9 - state.clock.lag
                n += 1
    counted = 0
    for count in state.counts:
        counted += count
    return (state.conditions, counted), (
        stamps[:n],
        arrivals[:n],
        rates[:n],
        forces[:n],
        rate_noise[:n],
        force_noise[:n],
        clock[:n],
        step[:n],
        closes_tick[:n],
        restart[:n],
        np.zeros((n, 3)),
        rates[:n].copy(),
    )


@kernel
def _known(variance: float) -> float:
    return variance if 0 < variance < 1e9 else 0.0


@kernel
def _drop(state: Any, fault: int) -> None:
    """A fault already found stands, since a wrong unit also makes samples absurd."""
    state.dropped += 1
    first = state.clock.period == 0 and fault != reasons.ALL_ABSURD
    if (first or state.dropped >= DROPS_BEFORE_FAULT) and not state.values.faults:
        state.conditions = fault


@kernel
def _is_frozen(state: Any, gyro: Floats, accel: Floats) -> bool:
    """Frozen samples never reach the clock, which so finds a gap in their place."""
    seconds = seconds_frozen(state.freeze, gyro, accel, state.clock.period or FIRST_PERIOD)
    if seconds:
        state.counts[reasons.FROZEN] += 1
        state.dropped += 1
    if seconds >= FROZEN_BEFORE_FAULT:
        state.conditions = reasons.ALL_FROZEN
    return seconds > 0


@kernel
def _place(state: Any, stamp_ns: int, arrival_ns: int) -> tuple[float, bool]:
    """`advance` for a real sample, which is dropped too while the units are wrong."""
    clock, started = state.clock, state.clock.period > 0
    samples = 1 + state.dropped if state.dropped <= LONGEST_SPIKE and not clock.stray_ns else 1
    step, restart = advance(clock, stamp_ns, arrival_ns, samples, state.counts)
    if not step:
        _drop(state, reasons.STUCK)
        return 0.0, False
    state.dropped = 0
    if restart:  # The driver may have been started again, with other units.
        state.values.in_radians = 0.0
    state.leap_warning = LEAP_WARNING if restart and started else state.leap_warning - step
    faults = unit_faults(state.values, min(step, LONGEST_PERIOD))
    state.conditions = faults
    if state.unstamped > 1:
        state.counts[reasons.ZERO] += 1
        state.conditions |= reasons.NO_STAMPS
    if state.leap_warning > 0:
        state.conditions |= reasons.LEAPT
    if clock.spans > 2 and clock.period > LONGEST_PERIOD:
        state.conditions |= reasons.SLOW
    restart, state.flowing = restart or not state.flowing, not faults
    if faults:
        state.counts[reasons.WRONG_UNIT] += 1
        return 0.0, False
    return step, restart
