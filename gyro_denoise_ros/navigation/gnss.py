"""Fixes and velocities: aligns the filter to them, fuses them, and takes them back after a loss."""

import cmath
import math

from gyro_denoise_ros.health import Health
from gyro_denoise_ros.navigation.course import Chord, Course
from gyro_denoise_ros.navigation.earth import Earth
from gyro_denoise_ros.navigation.filter import SKIP, Filter, Tick
from gyro_denoise_ros.navigation.geometry import Vector
from gyro_denoise_ros.navigation.lag import LONGEST_LAG, Lag
from gyro_denoise_ros.navigation.measurements import antenna_position, antenna_velocity
from gyro_denoise_ros.navigation.noise import Scatter, tempered
from gyro_denoise_ros.navigation.screening import OLDEST, has_altitude, stated_sigma
from gyro_denoise_ros.navigation.state import (
    ATTITUDE,
    FIX_DELAY,
    FIX_ERROR,
    POSITION,
    VELOCITY_DELAY,
)
from gyro_denoise_ros.samples import Fix, GnssVelocity

GATE = 36.0
"""The largest sum of two squared residuals, in sigmas, that is fused."""
PATIENCE = 3.4
"""Seconds of rejected fixes after which it is the filter that is wrong."""
FASTEST_REVERSE = 6.0
DOUBT, MOST_DOUBT, DOUBT_MEMORY = 0.2, 3.0, 5.0
"""After a reset, a fix's sigma grows by this share of the miss, up to metres, for seconds."""
FALSE_START = 15.0
"""Seconds after aligning in which a reset shows that the alignment was wrong."""
FRESH = 2.5
FROZEN = 0.8
"""Metres that the vehicle must surely have driven for an unchanged fix to be stale."""
SURPRISE = 0.35
"""The mean squared residual aimed at. Below 1, since a receiver's errors are not white."""
VELOCITY_SPAN = 0.5
"""Seconds for which a velocity's error lasts."""
REFRESH_DISTANCE = 300.0
UNKNOWN_HEADING = math.pi / math.sqrt(3)


class Receiver:
    """Until it is `aligned`, the fixes give the filter a position and nothing else."""

    def __init__(self, datum: tuple[float, ...], health: Health) -> None:
        self.earth: Earth | None = None
        self.aligned = False
        self.course, self.lag = Course(), Lag()
        self.seconds = self.metres = 0.0
        """Since the last accepted fix."""
        self.trust = 0.0
        self.confounded = False
        """The fixes have shown that the filter was far wrong."""
        self.recoveries = 0.0
        """Of late: how often the filter had to be put right."""
        self._datum, self._health = datum, health
        self._white = Scatter(0.3, 0.03, 20.0)
        self._white_up = Scatter(0.3, 0.03, 20.0)
        self._velocity = Scatter(0.2, 0.03, 3.0)
        self._climb = Scatter(0.4, 0.05, 3.0)
        self._last = (math.nan, math.nan)
        self._rejected_since = self._velocity_time = self._fix_time = -math.inf
        self._aligned_at, self._miss, self._doubt = -math.inf, 0.0, 0.0
        self._rejecting, self._unchanged_for = False, 0.0
        self._refreshed, self._east = complex(math.inf), 1 + 0j

    @property
    def hearing(self) -> bool:
        """Whether a fix was accepted just now."""
        return self.earth is not None and self.seconds < FRESH

    @property
    def aiding(self) -> bool:
        """Whether the filter's speed now rests on GNSS."""
        return self.aligned and self.hearing and not self._rejecting

    @property
    def troubled(self) -> bool:
        """Whether the filter has had to be put right more than once of late."""
        return self.recoveries > 1.2

    def pass_time(self, ekf: Filter, tick: Tick, *, still: bool) -> None:
        """`still`: the IMU says that the vehicle stands, whatever the filter thinks."""
        speed = abs(ekf.speed)
        self.seconds += tick.duration
        self.metres += speed * tick.duration
        surely = max(speed - 2 * math.sqrt(ekf.speed_variance), 0.0) * tick.duration
        self._unchanged_for = 0.0 if still else self._unchanged_for + surely
        self._doubt *= 1 - min(tick.duration / DOUBT_MEMORY, 1.0)
        self.recoveries *= 1 - min(tick.duration / 60, 1.0)

    def lose_heading(self, ekf: Filter, sigma: float = UNKNOWN_HEADING) -> None:
        """The next fixes are to align the filter afresh."""
        self.aligned = self._rejecting = False
        self.course.interrupt()
        ekf.widen(ATTITUDE + 2, (sigma,))

    def take_fix(self, ekf: Filter, tick: Tick, fix: Fix, age: float, *, stopped: bool) -> None:
        """Use a fix that was stamped `age` seconds before the tick."""
        if reason := self._unusable(fix, age):
            self._health.counts[reason] += 1
            return
        first = self.earth is None
        if self.earth is None:
            here = (*self._last, 0.0, fix.altitude if has_altitude(fix) else 0.0)
            latitude, longitude, yaw, altitude = *self._datum, *here[len(self._datum) :]
            self.earth = Earth(latitude, longitude, altitude, yaw)
        place, sigma = self.earth.to_plane(*self._last), stated_sigma(fix)
        height = fix.altitude - self.earth.altitude if has_altitude(fix) else math.nan
        if abs(place - self._refreshed) > REFRESH_DISTANCE:
            self._refresh(ekf, self.earth, place)
        time, late = ekf.time - age, age - float(ekf.x[FIX_DELAY])
        turned = ekf.turned_before(late)
        chord = self.course.add(time, place, sigma[0], turned, ekf.speed_before(late))
        if chord:
            self.lag.add(ekf, chord)
        pause, self._fix_time = abs(time - self._fix_time), time
        measured = place.real, place.imag, height

        if first:
            self._jump(ekf, measured, sigma, age)
        elif not self.aligned and chord and self.course.is_steady:
            self._align(ekf, tick, chord)
            self._aligned_at = time
            self._jump(ekf, measured, sigma, age)
        elif not self._fuse(ekf, measured, sigma, age, 0.0 if stopped else pause):
            self._health.counts["fix_rejected"] += 1
            self.trust *= 0.9
            if not self._rejecting or pause > 3 * PATIENCE:
                self._rejecting, self._rejected_since = True, time
            if time - self._rejected_since < PATIENCE:
                return
            self._recover(ekf, tick)
            self._jump(ekf, measured, sigma, age)
        self.seconds = self.metres = 0.0
        self._rejecting = False
        self.trust += 0.1 * (1 - self.trust)

    def take_velocity(self, ekf: Filter, message: GnssVelocity, age: float) -> None:
        """Use a velocity. An upward part of exactly zero was not measured."""
        east, north, up = message.velocity
        if not (math.hypot(east, north) < 200 and -OLDEST < age < OLDEST):
            self._health.counts["gnss_velocity_unusable"] += 1
            return
        if not self.aiding:
            return
        self.course.add_speed(ekf.time, math.hypot(east, north))
        pause, self._velocity_time = abs(ekf.time - self._velocity_time), ekf.time
        level = complex(east, north) * self._east / abs(self._east)
        (x, y, z), spreads = antenna_velocity(ekf.held, age)
        miss, spread = level - complex(x, y), (spreads[0] + spreads[1]) / 2
        square = abs(miss) ** 2 / 2
        surprise = square / (spread + self._velocity.variance)
        pace, repeats = min(pause, 1.0) / 30, max(VELOCITY_SPAN / max(pause, 0.1), 1.0)
        self._velocity.learn(surprise / SURPRISE, pace)
        if surprise > GATE / 2:
            self._health.counts["gnss_velocity_rejected"] += 1
            return
        variance, climb = tempered(self._velocity.variance, spread, square) * repeats, SKIP
        if 0 < abs(up) < 50:
            square = (up - z) ** 2
            self._climb.learn(square / (spreads[2] + self._climb.variance) / SURPRISE, pace)
            climb = tempered(self._climb.variance, spreads[2], square) * repeats
        ekf.correct((miss.real, miss.imag, up - z), (variance, variance, climb))

    def _unusable(self, fix: Fix, age: float) -> str:
        if not -OLDEST < age < OLDEST:
            return "fix_too_late"
        if (fix.latitude, fix.longitude) != self._last:
            self._last, self._unchanged_for = (fix.latitude, fix.longitude), 0.0
        return "fix_frozen" if self._unchanged_for > FROZEN else ""

    def _fuse(self, ekf: Filter, measured: Vector, sigma: Vector, age: float, pause: float) -> bool:
        if not self.aligned:
            reach = min(pause, 1e4) * (2 * abs(ekf.speed) + 2 * math.sqrt(ekf.speed_variance))
            doubt = math.sqrt(ekf.covariance[POSITION, POSITION] + reach**2)
            ekf.reopen(POSITION, (doubt, doubt, doubt + sigma[2]))
        predicted, spreads = antenna_position(ekf.held, age, sigma)
        residuals = (
            measured[0] - predicted[0],
            measured[1] - predicted[1],
            measured[2] - predicted[2],
        )
        white = self._white.variance * sigma[0] ** 2 + self._doubt**2
        surprise = residuals[0] ** 2 / (spreads[0] + white) + residuals[1] ** 2 / (
            spreads[1] + white
        )
        pace = min(max(pause, 0.1), 1.0) / 30
        if self.aligned and (surprise < GATE or not self._rejecting):
            self._white.learn(surprise / 2 / SURPRISE, pace)
        if surprise > GATE:
            self._miss = math.hypot(*residuals[:2])
            return False
        spread = (spreads[0] + spreads[1]) / 2
        variance, up = tempered(white, spread, surprise / 2 * (spread + white)), SKIP
        if not math.isnan(residuals[2]):
            up, square = self._white_up.variance * sigma[2] ** 2, residuals[2] ** 2
            self._white_up.learn(square / (spreads[2] + up) / SURPRISE, pace)
            if square > GATE * (spreads[2] + up):
                ekf.widen(POSITION + 2, (abs(residuals[2]),))
            else:
                up = tempered(up, spreads[2], square)
        if not self.aligned:
            ekf.rows[:, POSITION + 3 : FIX_ERROR] = 0.0
        ekf.correct(residuals, (variance, variance, up))
        for index in (FIX_DELAY, VELOCITY_DELAY):
            if abs(ekf.x[index]) > LONGEST_LAG:
                ekf.forget(index)
        return True

    def _jump(self, ekf: Filter, measured: Vector, sigma: Vector, age: float) -> None:
        """Take this fix for the position, whatever the filter thought."""
        ekf.forget(FIX_ERROR)
        predicted, _ = antenna_position(ekf.held, age, sigma)
        for axis in range(3):
            if not math.isnan(measured[axis]):
                ekf.x[POSITION + axis] += measured[axis] - predicted[axis]
        ekf.reopen(POSITION, (1000.0,) * 3)
        if not self.aligned:
            ekf.rows[:, POSITION + 3 : FIX_ERROR] = 0.0
        white = self._white.variance * sigma[0] ** 2
        ekf.correct((0.0, 0.0, 0.0), (white, white, SKIP if math.isnan(measured[2]) else 4 * white))

    def _align(self, ekf: Filter, tick: Tick, chord: Chord) -> None:
        """Turn the filter onto the chord, and put its speed right if that disagrees."""
        reversing = abs(chord.own_speed + chord.speed) < chord.speed / 2
        reversing = reversing and 2 * math.sqrt(ekf.speed_variance) < chord.speed < FASTEST_REVERSE
        heading = chord.direction + tick.turned + math.pi * reversing
        ekf.turn_by(heading - ekf.heading(), 2 * chord.sigma)
        error = (-chord.speed if reversing else chord.speed) - chord.own_speed
        sigma = 0.2 + 2 * chord.sigma * chord.speed
        self.confounded |= abs(error) > 3 * math.sqrt(sigma**2 + ekf.speed_variance)
        if abs(error) > 2 * sigma or ekf.speed_variance > sigma**2:
            ekf.widen(ATTITUDE, (0.05, 0.05))
            ekf.doubt_biases(0.002, 0.05)
            ekf.set_speed(ekf.speed + error, 2 * sigma)
        self.aligned = True

    def _recover(self, ekf: Filter, tick: Tick) -> None:
        self._health.counts["position_reset"] += 1
        if not self.aligned:
            return
        self.recoveries += 1
        self.confounded = ekf.time - self._aligned_at < FALSE_START
        sudden = self.seconds < 2 * PATIENCE  # So the receiver is the likelier culprit.
        self._doubt = min(DOUBT * self._miss, MOST_DOUBT) * sudden
        chord = self.course.chord if self.course.is_steady else None
        if chord and chord.time > self._rejected_since - 1 and (self.troubled or not sudden):
            own = cmath.rect(chord.own_speed, ekf.heading() - tick.turned)
            if abs(cmath.rect(chord.speed, chord.direction) - own) > 3 * chord.sigma * chord.speed:
                self._align(ekf, tick, chord)
                return
        ekf.widen_speed(0.1 + 0.03 * abs(ekf.speed), 0.1)
        ekf.widen(ATTITUDE, (0.003, 0.003, 0.03))

    def _refresh(self, ekf: Filter, earth: Earth, place: complex) -> None:
        """The map's scale and its east change slowly with the place."""
        self._refreshed, self._east = place, earth.east(*self._last)
        ekf.core["stretch"] = abs(self._east)
