"""The gyro denoiser: block features, a recurrent network, and the gate that it drives."""

import numpy as np

from gyro_denoise_ros.denoise.blocks import BLOCK_STATE, describe
from gyro_denoise_ros.denoise.gate import apply_gate, open_gate
from gyro_denoise_ros.denoise.model import RestNetwork
from gyro_denoise_ros.health import Health
from gyro_denoise_ros.samples import Imu
from gyro_denoise_ros.settings import Settings

_NO_BLOCKS = np.zeros(0, np.float32)


class Denoiser:
    """Removes noise and bias at rest. In motion it removes the bias alone, with no lag."""

    def __init__(self, settings: Settings) -> None:
        self.health = Health()
        self._model = settings.model
        self._network = RestNetwork(settings.model)
        self._blocks = np.zeros(1, BLOCK_STATE)
        self._gate = open_gate()

    def process(self, imu: Imu) -> Imu:
        """The same samples with `gyro`, `gyro_variance` and `removed_bias` replaced."""
        ends, features, statistics = describe(self._blocks, imu.gyro, imu.accel, imu.step)
        rest = _NO_BLOCKS
        if len(features):
            rest = self._network.rest_probability(features)
            if not np.isfinite(rest).all():
                rest = np.where(np.isfinite(rest), rest, np.float32(0))
                self.health.warnings["denoiser_model"] = (
                    f"denoiser model {self._model} gives NaN, so noise is passed: set `model`"
                )
        gyro, variance, bias = apply_gate(
            self._gate,
            imu.gyro,
            imu.gyro_variance,
            imu.step,
            imu.restart,
            ends,
            statistics,
            rest,
        )
        return Imu(**vars(imu) | {"gyro": gyro, "gyro_variance": variance, "removed_bias": bias})
