"""The one place that opens an ONNX file. A graph is data: loading it runs no code from the file."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gyro_denoise_ros.errors import InputError

# ONNX Runtime's own builds send usage data unless this is set before they are loaded.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
import onnxruntime

FORMAT_VERSION = "1"
LARGEST_FILE = 64_000_000

Shapes = Mapping[str, tuple[int, ...]]


@dataclass(frozen=True)
class Network:
    """An open model. Call `session.run` on it once `require` has passed."""

    path: Path
    session: Any
    metadata: Mapping[str, str]

    def require(self, inputs: Shapes, outputs: Shapes) -> None:
        """Refuse the model unless float32 zeros shaped `inputs` give finite `outputs`."""
        zeros = {name: np.zeros(shape, np.float32) for name, shape in inputs.items()}
        try:
            results = self.session.run(list(outputs), zeros)
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise InputError(
                f"model {self.path} has the wrong shape: it must turn {dict(inputs)} "
                f"into {dict(outputs)}"
            ) from error
        for (name, shape), result in zip(outputs.items(), results, strict=True):
            if np.shape(result) != shape or np.asarray(result).dtype != np.float32:
                raise InputError(
                    f"model {self.path} has the wrong shape: {name} must be float32 {shape}"
                )
            if not np.isfinite(result).all():
                raise InputError(f"model {self.path} is corrupt: its output {name} is not finite")


def identity(kind: str) -> dict[str, str]:
    """The metadata that an exporter must write for `open_network` to accept its file."""
    return {"kind": kind, "format_version": FORMAT_VERSION}


def open_network(path: Path, kind: str) -> Network:
    """Open a model of this `kind` on one thread, or refuse it by name."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 4
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise InputError(f"model {path} is over {LARGEST_FILE // 10**6} MB: not a {kind} model")
        graph = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {kind} model {path}: {error.strerror}") from error
    try:
        session = onnxruntime.InferenceSession(
            graph, options, providers=["CPUExecutionProvider"], enable_fallback=False
        )
        metadata = session.get_modelmeta().custom_metadata_map
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        raise InputError(f"model {path} is corrupt or is not an ONNX file") from error
    if metadata.get("kind") != kind:
        raise InputError(
            f"model {path} is not a {kind} model: its kind is {metadata.get('kind')!r}"
        )
    if metadata.get("format_version") != FORMAT_VERSION:
        raise InputError(
            f"model {path} has format version {metadata.get('format_version')!r}; "
            f"this release reads version {FORMAT_VERSION}"
        )
    return Network(path, session, metadata)
