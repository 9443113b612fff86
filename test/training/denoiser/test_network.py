import numpy as np
import pytest
import torch
from support import town_drive

from gyro_denoise_ros.denoise.blocks import BLOCK_STATE, describe
from gyro_denoise_ros.denoise.model import SHIPPED, RestNetwork
from gyro_denoise_ros.training.denoiser.cells import Sru, make_cell
from gyro_denoise_ros.training.denoiser.network import RestNet, export, restore
from gyro_denoise_ros.training.denoiser.tree import OPTIONS, Tree


def assert_agree(net, model):
    raw = town_drive().imu[:6000]
    features = describe(np.zeros(1, BLOCK_STATE), raw.gyro, raw.accel, np.full(6000, 0.01))[1]
    with torch.no_grad():
        expected = torch.sigmoid(net(torch.tensor(features)[:, None])[0][:, 0]).numpy()
    network = RestNetwork(model)
    streamed = np.concatenate(
        [network.rest_probability(part) for part in np.array_split(features, 7)]
    )
    assert np.ptp(expected) > 1e-3
    np.testing.assert_allclose(streamed, expected, atol=2e-4)


@pytest.mark.parametrize("model", SHIPPED)
def test_shipped_onnx_equals_torch(model):
    net = restore(model)
    assert net.cell == model
    assert_agree(net, model)


@pytest.mark.parametrize(
    ("cell", "layers"), [("sru", 3), ("lstm", 2), ("1313121310030113001113031003031053", 1)]
)
def test_an_export_equals_torch_and_can_be_restored(tmp_path, cell, layers):
    torch.manual_seed(0)
    net, path = RestNet(cell, layers), tmp_path / "model.onnx"
    export(net, path)
    assert_agree(net, str(path))
    torch.testing.assert_close(restore(str(path)).state_dict(), net.state_dict())


def test_the_sru_follows_the_published_equations():
    torch.manual_seed(0)
    cell, x, c = Sru(4), torch.randn(1, 4), torch.randn(1, 4)
    f, r = torch.sigmoid(cell.gates(x)).chunk(2, dim=1)
    memory = f * c + (1 - f) * cell.candidate(x)
    expected = (r * torch.tanh(memory) + (1 - r) * x)[None], memory
    torch.testing.assert_close(cell(x[None], c), expected)


def test_the_nas_cell_follows_the_published_equations():
    torch.manual_seed(0)
    cell, (x, m, c) = make_cell("nas", 4), torch.randn(3, 1, 4)
    p, q = cell.from_input(x).chunk(8, dim=1), cell.from_output(m).chunk(8, dim=1)
    tanh, sigmoid, relu = torch.tanh, torch.sigmoid, torch.relu
    a = [
        f(p[k] * q[k] if k == 3 else p[k] + q[k])
        for k, f in enumerate([sigmoid, relu, sigmoid, relu, tanh, sigmoid, tanh, sigmoid])
    ]
    memory = tanh(tanh(a[0] * a[1]) + c) * tanh(a[2] + a[3])
    output = tanh(memory * tanh(tanh(a[4] * a[5]) + sigmoid(a[6] + a[7])))
    expected = output[None], torch.cat([output, memory], dim=1)
    torch.testing.assert_close(cell(x[None], torch.cat([m, c], dim=1)), expected)


def test_a_tree_is_known_by_its_name():
    tree = Tree(tuple(np.random.default_rng(0).integers(OPTIONS).tolist()))
    assert Tree.parse(tree.name) == tree
    with pytest.raises(ValueError, match="out of range"):
        Tree.parse("f" * len(OPTIONS))
