"""A missing, corrupt or wrong-shaped model is refused by name."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from support import town_drive

from gyro_denoise_ros.denoise.denoiser import Denoiser
from gyro_denoise_ros.denoise.model import model_path
from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.files import shipped
from gyro_denoise_ros.intake import Intake
from gyro_denoise_ros.settings import Settings


def refusal(path):
    with pytest.raises(InputError) as caught:
        Denoiser(Settings(model=str(path)))
    (line,) = str(caught.value).splitlines()
    assert str(path) in line
    return line


def altered(path, weights=lambda name, values: values, **metadata):
    model = onnx.load(model_path("sru"))
    helper.set_model_props(model, {p.key: p.value for p in model.metadata_props} | metadata)
    for tensor in helper.get_node_attr_value(model.graph.node[0], "body").initializer:
        values = weights(tensor.name, numpy_helper.to_array(tensor))
        tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))
    onnx.save(model, path)
    return path


@pytest.mark.parametrize("name", ["gru", "", ".", "~no_such_user/model.onnx", "x" * 5000])
def test_a_missing_model_is_refused_with_the_choices(name):
    assert "sru, lstm, nas" in refusal(name)


@pytest.mark.parametrize("kept", [0, 10, 3000, -40])
def test_a_cut_off_model(tmp_path, kept):
    path = tmp_path / "model.onnx"
    path.write_bytes(model_path("sru").read_bytes()[:kept])
    assert "corrupt" in refusal(path)


def test_a_pickle_is_not_run(tmp_path):
    class Touches:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    path = tmp_path / "model.pt"
    path.write_bytes(pickle.dumps(Touches()))
    assert "not an ONNX file" in refusal(path)
    assert not (tmp_path / "ran").exists()


def test_a_model_of_another_kind():
    assert "not a denoiser model" in refusal(shipped("models/speednet.onnx"))


@pytest.mark.parametrize(
    ("metadata", "cause"),
    [
        ({"format_version": "2"}, "format version '2'"),
        ({"state_size": "25"}, "wrong shape"),
        ({"state_size": "99999999999"}, "corrupt"),
    ],
)
def test_wrong_metadata(tmp_path, metadata, cause):
    assert cause in refusal(altered(tmp_path / "model.onnx", **metadata))


def test_weights_that_are_not_numbers(tmp_path):
    assert "corrupt" in refusal(altered(tmp_path / "model.onnx", lambda _, values: values * np.nan))


def test_a_model_that_overflows_later_passes_the_gyro_and_says_so(tmp_path):
    def huge(name, values):
        return np.sign(values) * np.float32(3e38) if name.endswith("entry.weight") else values

    denoiser = Denoiser(Settings(model=str(altered(tmp_path / "model.onnx", huge))))
    imu = Intake(Settings()).process(town_drive().imu[:1000])
    np.testing.assert_array_equal(denoiser.process(imu).gyro, imu.gyro)
    assert "gives NaN" in denoiser.health.warnings["denoiser_model"]


def test_onnx_runtime_is_loaded_with_its_telemetry_off():
    watch = (
        "import os, sys; sys.addaudithook(lambda event, args: event == 'import' "
        "and args[0] == 'onnxruntime' and print(os.environ['ORT_DISABLE_TELEMETRY'])); "
        "import gyro_denoise_ros.pipeline"
    )
    unset = {name: value for name, value in os.environ.items() if not name.startswith("ORT_")}
    assert subprocess.check_output([sys.executable, "-c", watch], env=unset, text=True) == "1\n"
