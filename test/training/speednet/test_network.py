import numpy as np
import pytest
import torch

from gyro_denoise_ros.files import shipped
from gyro_denoise_ros.speed.speednet import infer, open_speednet
from gyro_denoise_ros.speed.uncertainty import SCALE, Uncertainty
from gyro_denoise_ros.training.speednet import weights
from gyro_denoise_ros.training.speednet.network import SpeedNetV2

SHIPPED = shipped("models/speednet.onnx")
WINDOWS = (np.random.default_rng(0).standard_normal((50, 40, 6)) * SCALE).astype(np.float32)


def test_it_has_the_published_number_of_parameters():
    assert sum(tensor.numel() for tensor in SpeedNetV2().parameters()) == 89_220


@torch.no_grad()
def test_it_equals_a_whole_bidirectional_lstm_read_at_its_last_step():
    network, whole = SpeedNetV2().eval(), torch.nn.LSTM(64, 64, bidirectional=True)
    backward = {f"{name}_reverse": value for name, value in network.backward.state_dict().items()}
    whole.load_state_dict(network.onward.state_dict() | backward)
    windows = torch.tensor(WINDOWS)
    steps = network.convolutions((windows / network.scale).transpose(1, 2)).permute(2, 0, 1)
    features = torch.relu(network.bottleneck(whole(steps)[0][-1]))
    torch.testing.assert_close(network(windows)[-1], features)


@pytest.mark.parametrize("fresh", [False, True])
@torch.no_grad()
def test_onnx_equals_torch(tmp_path, fresh):
    path, network = SHIPPED, weights.load(SHIPPED)
    if fresh:
        path, network = tmp_path / "new.onnx", SpeedNetV2()
        weights.export(network, Uncertainty.of(open_speednet(SHIPPED)), path)
    expected = network(torch.tensor(WINDOWS))
    for got, wanted in zip(infer(open_speednet(path), WINDOWS), expected, strict=True):
        np.testing.assert_allclose(got, wanted, rtol=1e-3, atol=1e-3)
