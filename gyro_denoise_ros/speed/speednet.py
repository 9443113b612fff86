"""SpeedNet v2: speed, yaw rate, stops and change of speed from the last 4 s of the IMU."""

from pathlib import Path

import numpy as np

from gyro_denoise_ros.files import shipped, user_path
from gyro_denoise_ros.health import Health
from gyro_denoise_ros.networks import Network, open_network
from gyro_denoise_ros.samples import FEATURES, Floats, Imu, Mounting, Speeds
from gyro_denoise_ros.settings import Settings
from gyro_denoise_ros.speed.front_end import CHANNELS, WINDOW, FrontEnd, Singles, Windows
from gyro_denoise_ros.speed.uncertainty import Uncertainty

KIND = "speednet"
INPUT = "window"
OUTPUTS = ("v_fwd", "w_yaw", "logit_stat", "delta_v", "features")

SAMPLES_AT_ONCE = 8192
WINDOWS_AT_ONCE = 32
TICKS_BEFORE_COUNTING, TICKS_BEFORE_WARNING = 5, 100

_NOTHING = Speeds(np.zeros(0, np.int64), *[*np.zeros((5, 0)), np.zeros((0, FEATURES))])


def model_path(settings: Settings) -> Path:
    """The file that these settings choose."""
    name = settings.speednet_model
    return user_path(name) if name else shipped("models/speednet.onnx")


def open_speednet(path: Path) -> Network:
    """Open a SpeedNet, or refuse it by name."""
    network = open_network(path, KIND)
    shapes = {name: (2, FEATURES) if name == "features" else (2,) for name in OUTPUTS}
    network.require({INPUT: (2, WINDOW, CHANNELS)}, shapes)
    return network


def infer(network: Network, windows: Singles) -> list[Floats]:
    """The network's `OUTPUTS` for one or more windows."""
    if len(windows) <= WINDOWS_AT_ONCE:
        return [out.astype(np.float64) for out in network.session.run(OUTPUTS, {INPUT: windows})]
    starts = range(0, len(windows), WINDOWS_AT_ONCE)
    parts = [infer(network, windows[start : start + WINDOWS_AT_ONCE]) for start in starts]
    return [np.concatenate(column) for column in zip(*parts, strict=True)]


class SpeedNet:
    """The network as shipped. The navigator adapts its outputs to the vehicle."""

    def __init__(self, settings: Settings) -> None:
        self.health = Health()
        self._network = open_speednet(model_path(settings))
        self._uncertainty = Uncertainty.of(self._network)
        self._proved = False
        self._front_end = FrontEnd()
        self._unfamiliar_ticks = 0

    def add(self, mounting: Mounting, *, proved: bool = False) -> None:
        """Take these axes for the samples that arrive after them. Gravity or turns may overrule.

        A calibration's are `proved`, and outrank TF's.
        """
        if not self._proved:
            self._front_end.add(mounting)
        self._proved |= proved and mounting.imu_orientation is not None

    def process(self, imu: Imu) -> Speeds:
        """One row for each tick that these samples close."""
        if len(imu) > SAMPLES_AT_ONCE:
            starts = range(0, len(imu), SAMPLES_AT_ONCE)
            return Speeds.join([self.process(imu[i : i + SAMPLES_AT_ONCE]) for i in starts])
        windows = self._front_end.process(imu)
        return self._estimate(windows) if len(windows) else _NOTHING

    def _estimate(self, windows: Windows) -> Speeds:
        speed, yaw_rate, logit, delta_v, features = infer(self._network, windows.values)
        variance, stop_probability, novelty = self._uncertainty.judge(
            windows, speed, logit, features
        )
        self._report(novelty)
        return Speeds(
            windows.stamp_ns, speed, variance, yaw_rate, stop_probability, delta_v, features
        )

    def _report(self, novelty: Floats) -> None:
        for level in novelty.tolist():
            unfamiliar = level > 1
            ticks = self._unfamiliar_ticks + (1 if unfamiliar else -1)
            self._unfamiliar_ticks = min(max(ticks, 0), TICKS_BEFORE_WARNING)
            if unfamiliar and ticks >= TICKS_BEFORE_COUNTING:
                self.health.counts["speednet_unfamiliar"] += 1
            if ticks == TICKS_BEFORE_WARNING:
                self.health.warnings["unfamiliar"] = (
                    "the motion is unlike any that SpeedNet was trained on, so its speed counts "
                    "for little; run `gyro-denoise train speednet` and set speednet_model"
                )
            elif ticks == 0:
                self.health.warnings.pop("unfamiliar", None)
