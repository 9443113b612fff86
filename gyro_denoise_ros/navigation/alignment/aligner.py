"""Decides when the filter should start again from the recent past, and from what."""

import math
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
from transforms3d.quaternions import quat2mat

from gyro_denoise_ros.axes import AxesFinder, axes_from
from gyro_denoise_ros.health import Health
from gyro_denoise_ros.navigation.alignment.chords import fix_table, scatter
from gyro_denoise_ros.navigation.alignment.fit import Fit, fit_alignment
from gyro_denoise_ros.navigation.alignment.window import (
    ACCEL,
    DURATION,
    TICKS,
    Interval,
    first_push,
    known_speed_from,
    new_window,
    summaries,
)
from gyro_denoise_ros.navigation.filter.layout import FIX_DELAY
from gyro_denoise_ros.navigation.fusion import Fusion, Sensor
from gyro_denoise_ros.samples import FASTEST, TICK, Floats, Message, Mounting


@dataclass(frozen=True)
class Tuning:
    levelling: float = 0.75
    """Seconds of samples from which the first tilt is taken."""
    unaligned_pause: float = 0.1
    """Between fits, as a share of the time that they have failed for."""
    pause: float = 8.0
    """Seconds between fits that check an aligned filter."""
    same: float = 0.4
    """rad within which two mountings or headings are the same one."""
    scarred: float = 0.2
    """rad of mounting, or seconds of clock offset, that the filter's linear model can take up."""
    toppled: float = 0.9
    """rad of tilt that no vehicle keeps up, and that no TF to the nearest axis is off by."""
    hardest_push: float = 7.0
    """m/s², likewise."""
    patience: float = 3.0
    """Seconds."""
    better: float = 0.7
    """The misfit by which a rival must beat a filter that has proved itself."""


TUNING = Tuning()


class Proposal(NamedTuple):
    intervals: list[Interval]
    sensor: Sensor
    up: Floats
    """At their start, in the sensor's axes."""
    fit: Fit | None = None
    margin: float = -math.inf
    """The misfit by which it must beat the running filter."""


def agree(one: Sensor, other: Sensor, sigma: float = 0.0) -> bool:
    """Whether what was learned with one holds for the other."""
    forward, _, up = np.sum(one.mount * other.mount, axis=1).tolist()
    gains = one.accel_gain == other.accel_gain and abs(one.gyro_gain / other.gyro_gain - 1) < 0.15
    facing = forward >= math.cos(min(TUNING.same + 2 * sigma, math.pi))
    return bool(gains and facing and up > math.cos(TUNING.same))


def _needs_guess(fusion: Fusion) -> bool:
    """Whether the forward axis must come from the IMU alone. A given heading does not show it."""
    return not (fusion.forward_known or (fusion.filter.aligned and fusion.monitor.source))


def _informed(fit: Fit, fusion: Fusion) -> Fit:
    """Keep the forward axis that was felt in pulling away, where a few chords cannot show one."""
    ekf, sensor = fusion.filter, fit.sensor
    if fit.forward_sigma <= 1 or sensor[1:3] != ekf.gains:
        return fit
    mount = axes_from(sensor.mount[2], ekf.mount[0].copy())
    return fit._replace(sensor=sensor._replace(mount=mount))


class Aligner:
    def __init__(self, health: Health) -> None:
        self.window = new_window()
        self.tf: Mounting | None = None
        self.unaligned_for = self.fix_scatter = 0.0
        self._health, self._axes = health, AxesFinder()
        self._next = self._toppled = self._failed_for = 0.0
        self._confirmed_for = 0.0
        """Seconds for which an aligned and untroubled filter needs no fit."""
        self._told = self._unread = self._pulled_away = False

    def tell(self, tf: Mounting) -> None:
        self._told |= tf.imu_orientation != (self.tf and self.tf.imu_orientation)
        self.tf = tf

    def interrupt(self) -> None:
        """What is in the window does not lead up to what comes next."""
        self.window.clear()
        self._axes = AxesFinder()
        self._next = self._toppled = self._failed_for = 0.0

    def follow(self, fusion: Fusion, messages: list[tuple[Message, float]]) -> None:
        """Keep the tick that has just been fused."""
        ekf = fusion.filter
        tick, (gyro_gain, accel_gain) = ekf.tick, ekf.gains
        (p, q, r), (x, y, z) = tick.gyro, tick.accel
        readings = (
            p / gyro_gain,
            q / gyro_gain,
            r / gyro_gain,
            x * accel_gain,
            y * accel_gain,
            z * accel_gain,
        )
        summary = ekf.time, tick.duration, *readings, not ekf.stopped
        self.window.append(Interval(summary, tick.samples, messages, fusion.sightings))
        self._unread |= bool(fusion.sightings)
        fusion.sightings = []
        self._next -= tick.duration
        self._confirmed_for -= tick.duration
        if _needs_guess(fusion):
            known = ekf.taught and fusion.running
            speed, rate = (
                (ekf.speed, (ekf.gained[-1] - ekf.gained[-2]) / TICK) if known else (math.nan, 0.0)
            )
            self._axes.update(np.array(tick.accel), np.array(tick.gyro), tick.duration, speed, rate)
        driving = fusion.monitor.hearing and ekf.surely_moves()
        self.unaligned_for = 0.0 if ekf.aligned else self.unaligned_for + tick.duration * driving

    def toppled(self, fusion: Fusion) -> bool:
        """Whether the filter's motion has for seconds been that of no vehicle."""
        ekf = fusion.filter
        upright = ekf.axis(2)[2] > math.cos(TUNING.toppled)
        upright = upright and math.hypot(*ekf.tick.acceleration) < TUNING.hardest_push
        self._toppled = max(self._toppled + ekf.tick.duration * (-1 if upright else 1), 0.0)
        return self._toppled > TUNING.patience or not abs(ekf.speed) < FASTEST

    def propose(self, fusion: Fusion, saved: Sensor | None, offset: float) -> Proposal | None:
        """`saved` and `offset` are from the calibration."""
        if not fusion.running:
            if len(self.window) * TICK < TUNING.levelling:
                return None
            return self._from_gravity(saved)
        if self._told:
            self._told = False
            if not fusion.forward_known:
                return self._from_gravity(saved)
            self.check_tf(fusion.sensor)
        if _needs_guess(fusion) and (found := self._guess(fusion)):
            return self._from_gravity(found)
        return self._from_fixes(fusion, saved, offset) if self._unread and self._next <= 0 else None

    def _guess(self, fusion: Fusion) -> Sensor | None:
        """Another forward axis, from the IMU alone: by its turns, or else by pulling away."""
        sensor = fusion.sensor
        if self._axes.knows_forward:
            mount = axes_from(sensor.mount[2], self._axes.rotation()[0])
            found = sensor._replace(mount=mount, forward_known=True)
            fusion.forward_known = agree(found, sensor)
            return None if fusion.forward_known else found
        if self._pulled_away or fusion.filter.stopped:
            return None
        push = first_push(summaries(list(islice(reversed(self.window), 50))[::-1]))
        if push is None:
            return None
        self._pulled_away = True
        found = sensor._replace(mount=axes_from(sensor.mount[2], sensor.accel_gain * push))
        return None if agree(found, sensor) else found

    def _from_gravity(self, saved: Sensor | None) -> Proposal | None:
        intervals, table = self._recent()
        up = table[:, DURATION] @ table[:, ACCEL]
        if not np.linalg.norm(up) > 1e-3:
            return None
        prior = self._prior(up, saved)
        up *= prior.accel_gain if prior else 1.0
        mount = axes_from(up, prior.mount[0] if prior else np.zeros(3))
        sensor = prior._replace(mount=mount) if prior else Sensor(mount)
        self.check_tf(sensor)
        return Proposal(intervals, sensor, mount[2])

    def fit(self, fusion: Fusion, saved: Sensor | None, offset: float) -> Proposal | None:
        """A start from the likeliest alignment, if the window's fixes show one."""
        intervals, table = self._recent()
        found = [each.position for interval in intervals for each in interval.sightings]
        positions = [each for each in found if each.source == fusion.monitor.source]
        if len(positions) <= 2:
            return None
        fixes = fix_table(positions)
        self.fix_scatter = scatter(fixes) / float(np.median(fixes[:, 3]))
        prior = self._prior(table[:, DURATION] @ table[:, ACCEL], saved, strict=False)
        proved = prior is not None and prior is saved
        if not (fit := fit_alignment(table, fixes, prior, offset, proved=proved)):
            return None
        fit = fit if fusion.filter.aligned else _informed(fit, fusion)
        fit = fit if prior else fit.facing(positions[-1].yaw)
        start = known_speed_from(table, fit.time)
        return Proposal(intervals[start:], fit.sensor, fit.sensor.mount[2], fit)

    def _from_fixes(self, fusion: Fusion, saved: Sensor | None, offset: float) -> Proposal | None:
        ekf = fusion.filter
        self._unread, self._next = False, TUNING.pause
        if ekf.aligned and self._confirmed_for > 0 and fusion.monitor.trouble_began() is None:
            return None
        proposal = self.fit(fusion, saved, offset)
        if proposal and proposal.fit:
            self._failed_for = 0.0
            return self._challenge(fusion, proposal, proposal.fit) if ekf.aligned else proposal
        pause = max(TUNING.unaligned_pause * self._failed_for, 0.5)
        self._failed_for += pause * (not ekf.stopped)
        if not (ekf.aligned and fusion.forward_known):
            self._next = min(pause, TUNING.pause) + 1.5 * ekf.stopped
        return None

    def _challenge(self, fusion: Fusion, proposal: Proposal, fit: Fit) -> Proposal | None:
        """Whether an aligned filter is to have a rival, and by how much that must be better."""
        ekf, trouble = fusion.filter, fusion.monitor.trouble_began()
        turned = abs(math.remainder(fit.newest_heading - ekf.heading(), math.tau))
        same = agree(fit.sensor, fusion.sensor, fit.forward_sigma)
        same = same and turned < TUNING.same + 3 * fit.heading_sigma
        same = same and abs(fit.offset - ekf.x[FIX_DELAY]) < TUNING.same + TICK
        mirrored = turned > math.pi / 2 and ekf.mount[0] @ fit.sensor.mount[0] < 0
        if mirrored and ekf.speed < 0 and fit.sensor[1:3] == ekf.gains:
            # Backward in reverse fits just as well as forward, so only their priors can decide.
            return proposal._replace(margin=-TUNING.better / 3)
        if trouble is not None or (not same and fusion.self_test.passed > 2):
            self._next *= 1 + (len(self.window) == TICKS)  # A full window takes long to run.
            return proposal._replace(margin=TUNING.better / (1 if trouble is None else 3))
        # A filter that began far from where it has ended was linearised badly, and keeps the scars.
        began, delay = fusion.beginning
        moved = min(began[0] @ ekf.mount[0], ekf.mount[0] @ fit.sensor.mount[0]) < math.cos(
            TUNING.scarred
        )
        scarred = len(self.window) < TICKS and (moved or abs(delay - fit.offset) > TUNING.scarred)
        if not same or scarred or fit.sensor.forward_known > fusion.forward_known:
            self._next = max(self._next, len(self.window) * TICK / 4)
            if not fusion.forward_known and fit.sensor[1:3] == ekf.gains:
                return proposal._replace(margin=-TUNING.better / 3)
            return proposal._replace(margin=0.0 if same else TUNING.better / 3)
        # Until half of the window is new, another fit would only say the same.
        lasting = math.inf if fit.decisive else TICKS * TICK / 2
        self._confirmed_for = lasting if len(self.window) == TICKS else 0.0
        return None

    def _recent(self) -> tuple[list[Interval], Floats]:
        intervals = list(self.window)
        return intervals, summaries(intervals)

    def _prior(self, accel: Floats, saved: Sensor | None, *, strict: bool = True) -> Sensor | None:
        """The calibration, or else TF, unless gravity contradicts it."""
        up = accel / np.linalg.norm(accel)
        if saved and saved.accel_gain * saved.mount[2] @ up > math.cos(TUNING.same):
            return saved
        if (mount := self._tf_mount()) is not None:
            # Upside down, it may yet be right about an accelerometer that is negated.
            cosine = mount[2] @ up if strict else abs(mount[2] @ up)
            return Sensor(mount, forward_known=True) if cosine > math.cos(TUNING.toppled) else None
        return None

    def _tf_mount(self) -> Floats | None:
        turn = self.tf and self.tf.imu_orientation
        return quat2mat(np.roll(turn, 1)) if turn else None

    def check_tf(self, sensor: Sensor) -> None:
        """Warn of a transform that the evidence has overruled."""
        self._health.warnings.pop("tf", None)
        if (mount := self._tf_mount()) is None:
            return
        forward, _, up = np.sum(mount * sensor.mount, axis=1) < math.cos(TUNING.toppled + 0.1)
        if up or (forward and sensor.forward_known):
            witness = "gravity" if up else "the direction of driving"
            self._health.warnings["tf"] = (
                f"the IMU's transform on /tf_static contradicts {witness}, so it is ignored: "
                "correct it, or check the signs of the driver's axes"
            )
