"""SpeedNet to and from ONNX. The file keeps torch's own tensors, so training can go on from it."""

import io
import warnings
from pathlib import Path

import onnx
import torch

from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.files import replacing
from gyro_denoise_ros.networks import identity
from gyro_denoise_ros.speed.front_end import CHANNELS, WINDOW
from gyro_denoise_ros.speed.speednet import INPUT, KIND, OUTPUTS, open_speednet
from gyro_denoise_ros.speed.uncertainty import Uncertainty
from gyro_denoise_ros.training.speednet.network import SpeedNetV2


def export(network: SpeedNetV2, uncertainty: Uncertainty, path: Path) -> None:
    """Write the model that the nodes load."""
    graph = io.BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter is the one that keeps the tensors' names. It warns of its own age.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network.eval(),
            (torch.zeros(1, WINDOW, CHANNELS),),
            graph,  # type: ignore[arg-type]
            input_names=[INPUT],
            output_names=list(OUTPUTS),
            dynamic_axes={name: {0: "batch"} for name in (INPUT, *OUTPUTS)},
            opset_version=17,
            do_constant_folding=False,
            dynamo=False,
        )
    model = onnx.load_from_string(graph.getvalue())
    onnx.helper.set_model_props(model, identity(KIND) | uncertainty.metadata())
    with replacing(path) as scratch:
        scratch.write_bytes(model.SerializeToString())


def load(path: Path) -> SpeedNetV2:
    """The network in a file that `export` wrote."""
    open_speednet(path)
    graph = onnx.load_from_string(path.read_bytes()).graph
    tensors = {t.name: torch.tensor(onnx.numpy_helper.to_array(t)) for t in graph.initializer}
    network = SpeedNetV2()
    try:
        network.load_state_dict(tensors)
    except RuntimeError as error:
        raise InputError(
            f"model {path} was not written by `train speednet`: use --from-scratch"
        ) from error
    return network.eval()
