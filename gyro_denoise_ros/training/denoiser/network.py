"""The network in torch, and its way to and from the streaming ONNX file."""

import io
import warnings
from pathlib import Path

import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

from gyro_denoise_ros.denoise.blocks import INPUTS
from gyro_denoise_ros.denoise.model import KIND, open_model
from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.file_kinds import Kind
from gyro_denoise_ros.files import replacing
from gyro_denoise_ros.networks import identity
from gyro_denoise_ros.training.denoiser.cells import make_cell

WIDTH = 24
MOST_LAYERS = 8


class RestNet(nn.Module):
    """A dense layer, one or more recurrent ones, and the logit of rest."""

    def __init__(self, cell: str, layers: int = 1) -> None:
        super().__init__()
        if not 1 <= layers <= MOST_LAYERS:
            raise ValueError(f"layers must be 1 to {MOST_LAYERS}")
        self.cell = cell
        self.entry = nn.Linear(INPUTS, WIDTH)
        cells = [make_cell(cell, WIDTH) for _ in range(layers)]
        self.layers = nn.ModuleList(cells)
        self.head = nn.Linear(WIDTH, 1)
        self.state_size = sum(layer.state_size for layer in cells)

    def forward(self, features: Tensor, state: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Features (time, batch, INPUTS) give logits (time, batch) and the next state."""
        if state is None:
            state = features.new_zeros(features.shape[1], self.state_size)
        values, states = torch.relu(self.entry(features)), []
        for layer, part in zip(self.layers, state.chunk(len(self.layers), dim=-1), strict=True):
            values, part = layer(values, part)
            states.append(part)
        return self.head(values)[..., 0], torch.cat(states, dim=-1)


class _Step(nn.Module):
    """One block, with the arguments in the order that ONNX's Scan passes them."""

    def __init__(self, net: RestNet) -> None:
        super().__init__()
        self.net = net

    def forward(self, state: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        logit, state = self.net(features.reshape(1, 1, INPUTS), state)
        return state, torch.sigmoid(logit).reshape(())


def export(net: RestNet, path: Path) -> None:
    """Write the model that `denoise.model` describes. Weights keep their names, for `restore`."""
    traced = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The tracer warns of fixed shapes, which a step has.
        torch.onnx.export(
            _Step(net),
            (torch.zeros(1, net.state_size), torch.zeros(INPUTS)),
            traced,  # type: ignore[arg-type]
            input_names=["step_state", "step_features"],
            output_names=["step_next_state", "step_rest"],
            opset_version=14,
            do_constant_folding=False,
            dynamo=False,
        )
    step = onnx.load_from_string(traced.getvalue())
    shapes: dict[str, list[int | str]] = {
        "state": [1, net.state_size],
        "features": ["blocks", INPUTS],
        "next_state": [1, net.state_size],
        "rest": ["blocks"],
    }
    names = list(shapes)
    ports = [helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, shapes[n]) for n in names]
    scan = helper.make_node("Scan", names[:2], names[2:], body=step.graph, num_scan_inputs=1)
    model = helper.make_model(
        helper.make_graph([scan], KIND, ports[:2], ports[2:]),
        opset_imports=step.opset_import,
        ir_version=step.ir_version,
    )
    design = {"cell": net.cell, "layers": str(len(net.layers)), "state_size": str(net.state_size)}
    helper.set_model_props(model, identity(KIND) | design)
    with replacing(path, Kind.DENOISER) as scratch:
        scratch.write_bytes(model.SerializeToString())


def restore(name: str) -> RestNet:
    """The torch network whose weights an exported model holds."""
    model = open_model(name)
    try:
        net = RestNet(model.metadata["cell"], int(model.metadata["layers"]))
        scan = onnx.load_from_string(model.path.read_bytes()).graph.node[0]
        weights = helper.get_node_attr_value(scan, "body").initializer
        net.load_state_dict(
            {w.name.removeprefix("net."): torch.tensor(numpy_helper.to_array(w)) for w in weights}
        )
    except (LookupError, ValueError, RuntimeError) as error:
        raise InputError(
            f"cannot train from {model.path}: `train denoiser` or `search` did not write it"
        ) from error
    return net
