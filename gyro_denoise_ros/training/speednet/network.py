"""SpeedNet v2 in torch."""

import torch
from torch import Tensor, nn

from gyro_denoise_ros.samples import FEATURES
from gyro_denoise_ros.speed.front_end import CHANNELS
from gyro_denoise_ros.speed.uncertainty import SCALE


class SpeedNetV2(nn.Module):
    """Two convolutions, a BiLSTM read at its last step, a bottleneck and four heads.

    At the last step the backward direction has seen that step alone, so it is run on no more.
    """

    scale: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("scale", torch.tensor(SCALE))
        self.convolutions = nn.Sequential(*_convolution(CHANNELS, 32), *_convolution(32, 64))
        self.onward = nn.LSTM(64, 64)
        self.backward = nn.LSTM(64, 64)
        self.bottleneck = nn.Linear(128, FEATURES)
        self.v_fwd, self.w_yaw, self.logit_stat = _head(32), _head(32), _head(32)
        self.delta_v = _head(16)
        with torch.no_grad():
            # A ReLU that starts dead stays dead, and a forget gate that starts shut learns slowly.
            self.bottleneck.bias.fill_(0.2)
            self.get_parameter("v_fwd.2.bias").fill_(1.0)
            self.get_parameter("onward.bias_hh_l0")[64:128] = torch.linspace(0.0, 3.0, 64)

    def estimate(self, window: Tensor) -> tuple[Tensor, ...]:
        """The speed before its ReLU, the other three heads, and the features."""
        steps = self.convolutions((window / self.scale).transpose(1, 2)).permute(2, 0, 1)
        last = self.onward(steps)[1][0], self.backward(steps[-1:])[1][0]
        features = torch.relu(self.bottleneck(torch.cat(last, dim=2)[0]))
        heads = self.v_fwd, self.w_yaw, self.logit_stat, self.delta_v
        return (*[head(features)[:, 0] for head in heads], features)

    def forward(self, window: Tensor) -> tuple[Tensor, ...]:
        """`speed.speednet.OUTPUTS` for (n, WINDOW, CHANNELS) in SI units."""
        speed, *others = self.estimate(window)
        return (torch.relu(speed), *others)


def _convolution(inputs: int, outputs: int) -> list[nn.Module]:
    return [nn.Conv1d(inputs, outputs, 3, padding=1), nn.BatchNorm1d(outputs), nn.ReLU()]


def _head(width: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(FEATURES, width), nn.ReLU(), nn.Linear(width, 1))
