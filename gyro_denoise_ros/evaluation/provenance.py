"""What produced a result: the package, the models and the settings."""

import hashlib
from dataclasses import asdict, dataclass
from importlib.metadata import version
from typing import Any

from gyro_denoise_ros.denoise.model import model_path as denoiser_path
from gyro_denoise_ros.settings import Settings
from gyro_denoise_ros.speed.speednet import model_path as speednet_path


@dataclass(frozen=True)
class Model:
    """A model's file."""

    name: str
    sha256: str


@dataclass(frozen=True)
class Provenance:
    """Enough to run an evaluation again, given its bags."""

    version: str
    models: dict[str, Model]
    """Those in use, by part."""
    settings: dict[str, Any]


def provenance_of(settings: Settings) -> Provenance:
    """Of a run with these settings on this machine."""
    paths = {}
    if settings.use_denoiser:
        paths["denoiser"] = denoiser_path(settings.model)
    if settings.use_speednet:
        paths["speednet"] = speednet_path(settings)
    models = {
        part: Model(path.name, hashlib.sha256(path.read_bytes()).hexdigest())
        for part, path in paths.items()
    }
    return Provenance(version("gyro_denoise_ros"), models, asdict(settings))
