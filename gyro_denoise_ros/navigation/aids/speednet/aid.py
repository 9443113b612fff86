"""Fits the head while the speed is known, examines it, and fuses it at the weight it has earned."""

import math
import zlib
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from gyro_denoise_ros.navigation.aid import Aid, Context, Report, Role
from gyro_denoise_ros.navigation.aids.common.speed import Errors, speed_measurement
from gyro_denoise_ros.navigation.aids.speednet.bands import follow_bands, new_bank
from gyro_denoise_ros.navigation.aids.speednet.head import NET_SPEED, ONE, TERMS, VIBRATION, Head
from gyro_denoise_ros.navigation.filter.layout import Block
from gyro_denoise_ros.navigation.filter.state import LOG_TICKS
from gyro_denoise_ros.navigation.filter.steps import Smoothed, Step
from gyro_denoise_ros.navigation.filter.view import View
from gyro_denoise_ros.samples import FEATURES, STANDING, TICK, Floats, NetOutputs
from gyro_denoise_ros.speed.speednet import model_path


@dataclass(frozen=True)
class Tuning:
    lag: int = 5
    """Ticks by which vibration and the network's window trail the speed."""
    stranger: float = 4.0
    """On the network's own variance, on a vehicle that it has not been examined on."""
    exams: int = 2
    """Stretches after which the examined variance replaces the network's."""
    familiar: float = 3.0
    """A leverage, or a multiple of the network's usual variance, beyond which variance grows."""
    margin: float = 1.5
    """On the examined variances: an outage lasts longer than the wait for an exam."""


TUNING = Tuning()
ERROR = Block("speednet_error", (1.0,), memory=40.0)
"""The head's lasting error, in sigmas."""
LESSON_TICKS, PERIOD = 5, 10
"""Ticks between lessons, and between measurements."""


class SpeedNetAid(Aid):
    name, order, role, switch = "speednet", 60, Role.PUPIL, "use_speednet"
    takes: ClassVar = {NetOutputs: ""}
    blocks = (ERROR,)

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.speed = self.variance = math.nan
        """The best estimate, with its sign."""
        path = model_path(context.settings)
        self._own_network = zlib.crc32(path.read_bytes()) if path.is_file() else 0
        self._network = np.array([self._own_network])
        self._bank, self._terms, self._period = new_bank(), np.ones(TERMS + 1), 0.0
        self._outputs: NetOutputs | None = None
        self._raw, self._usual, self._stopped_ticks = math.nan, 0.0, 0
        self._examples: deque[tuple[int, float, Floats]] = deque(maxlen=LOG_TICKS)
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._head, self._errors, self._older = Head(), Errors(), None
        self._habits = np.array([20.0, 1.0, 0.0])
        """Lessons driven forward and in reverse, and the mean of the network's variance."""

    def parts(self) -> dict[str, Any]:
        learned = {"weights": self._head.weights, "moments": self._head.moments}
        return learned | {
            "network": self._network,
            "errors": self._errors.record,
            "habits": self._habits,
        }

    def loaded(self) -> None:
        if self._network.item() != self._own_network:
            self._network[0] = self._own_network
            self._start_afresh()
        self._head.solve()

    def receive(self, message: NetOutputs, time: float) -> None:
        self._outputs = message

    def measure(self, view: View) -> Iterator[Step]:
        tick, terms, outputs, self._outputs = view.tick, self._terms, self._outputs, None
        if not tick.gap:
            period = tick.duration / len(tick.samples)
            self._period += (period - self._period) * (0.02 if self._period else 1.0)
        if self._period:
            follow_bands(self._bank, tick.samples, self._period, terms[VIBRATION:TERMS])
        if outputs is None or not math.isfinite(outputs.speed + outputs.speed_variance):
            return
        terms[:FEATURES], terms[NET_SPEED], self._raw = (
            outputs.features,
            outputs.speed,
            outputs.speed,
        )
        self._usual = view.usual_speed.item(0)
        speed, slow, white = self._estimate(outputs)
        odds = self._forward_odds(view)
        self.speed, self.variance = math.copysign(speed, odds), slow + white / 4
        self._stopped_ticks = self._stopped_ticks + 1 if view.stopped else 0
        if view.ticks % LESSON_TICKS == 0 and self._stopped_ticks < LOG_TICKS / 3:
            self._examples.append((view.ticks - TUNING.lag, outputs.speed_variance, terms.copy()))
        if view.ticks % PERIOD == PERIOD // 2 and not view.stopped:
            sign, state = math.tanh(odds / 2), self.context.layout[ERROR]
            residual = sign * speed - view.speed_before((TUNING.lag + 0.5) * TICK)
            white += (1 - sign**2) * speed**2
            yield speed_measurement(
                view, "speednet", residual, {state: sign * math.sqrt(slow)}, white
            )

    def _estimate(self, outputs: NetOutputs) -> tuple[float, float, float]:
        """The unsigned speed, and the variances of its lasting and its passing error."""
        speed, leverage = self._head.predict(self._terms)
        if self._errors.count < TUNING.exams:
            variance = TUNING.stranger * outputs.speed_variance
            return outputs.speed, variance, 2 * variance
        usual = self._habits.item(2) or outputs.speed_variance
        strange = max(leverage, outputs.speed_variance / usual, TUNING.familiar) / TUNING.familiar
        size = TUNING.margin * (strange * self._size(speed)) ** 2
        slow, passing, within = self._errors.variances()
        white = max(PERIOD * passing, 2 * within)
        return speed, size * slow, size * white

    def _size(self, speed: Any) -> Any:
        """Errors are taken to be in proportion to this."""
        return speed + self._usual + STANDING

    def _forward_odds(self, view: View) -> float:
        """The push at each start gives the filter the sign; failing that, habit does."""
        offset, variance = view.unaided(view.axle_rows[0])
        habit = math.log(self._habits.item(0) / self._habits.item(1))
        own = 1.7 * (view.speed + offset) / math.sqrt(variance)
        return own + min(habit, 4.0)

    def learn(self, smoothed: Smoothed) -> None:
        known, first = smoothed.taught, smoothed.first_tick
        examples = [each for each in self._examples if each[0] >= first and known[each[0] - first]]
        self._examples.clear()
        if len(examples) < LOG_TICKS / LESSON_TICKS / 3:
            return
        ticks, variances, rows = zip(*examples, strict=True)
        table, speeds = np.array(rows), smoothed.speed[np.array(ticks) - first]
        table[:, TERMS] = np.abs(speeds)
        head, habits = self._head, self._habits
        if self._older is not None:
            guesses = np.maximum(table[:, :TERMS] @ self._older, 0.0)
            errors = np.clip((guesses - table[:, TERMS]) / self._size(guesses), -1, 1)
            self._errors.learn(float(errors.mean()), float(errors.var()))
        head.learn(table)
        self._older = head.weights.copy()
        habits[:2] += (speeds > STANDING).sum(), (speeds < -STANDING).sum()
        habits[2] += (np.mean(variances) - habits[2]) * len(table) / head.moments[ONE, ONE]

    def report(self, view: View) -> Report:
        trust = 1 / (1 + self.variance / (0.1 * abs(self.speed) + STANDING) ** 2)
        speeds = {"speednet": self._raw, "speednet_adapted": self.speed}
        return Report(0.0 if math.isnan(trust) else trust, speeds)
