"""Settings from what users write: ROS parameters, or the nodes' YAML file."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import Field, fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml

from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.settings import Settings

NODE_NAMES = ("denoiser", "speednet", "ekf")
FIELDS = {field.name: field for field in fields(Settings)}

_OWNED_BY_ROS = ("use_sim_time", "start_type_description_service", "qos_overrides")
_SECTION = "ros__parameters"


def settings_from(values: Mapping[str, object]) -> Settings:
    """Checked settings. An unknown name or a bad value is refused, with the nearest valid one."""
    checked = {}
    for name, value in values.items():
        if name.split(".")[0] in _OWNED_BY_ROS:
            continue
        if name not in FIELDS:
            nearest = get_close_matches(name.lower(), [*FIELDS, *_OWNED_BY_ROS], n=1, cutoff=0)[0]
            raise InputError(f"unknown parameter {name!r}; the nearest valid name is {nearest!r}")
        try:
            checked[name] = _converted(FIELDS[name], value)
        except ValueError:
            raise InputError(
                f"parameter {name!r} is {value!r}, but must be {allowed(FIELDS[name])}"
            ) from None
    settings = Settings(**checked)
    frames = (settings.map_frame, settings.odom_frame, settings.base_link_frame)
    if len(set(frames) - {""}) < len(frames):
        raise InputError("map_frame, odom_frame and base_link_frame must be three different names")
    return settings


def load_settings(path: Path | None) -> Settings:
    """The settings that the nodes would take from the parameter file `path`."""
    if path is None:
        return Settings()
    try:
        sections = list(_sections(yaml.safe_load(path.read_bytes())))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    if not sections:
        raise InputError(
            f"{path} has no {_SECTION!r} under '/**' or a node named {', '.join(NODE_NAMES)}"
        )
    values: dict[str, object] = {}
    for section in sections:
        values |= section
    try:
        return settings_from(values)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def allowed(field: Field[Any]) -> str:
    """The values that a setting takes, in words."""
    if field.metadata["choices"]:
        return " or ".join(field.metadata["choices"])
    if field.metadata["limits"]:
        return "from {:g} to {:g}".format(*field.metadata["limits"])
    if field.name == "datum":
        return "[latitude, longitude] or [latitude, longitude, yaw]"
    return "true or false" if isinstance(field.default, bool) else "text"


def _sections(tree: object, node: str = "") -> Iterator[dict[str, object]]:
    """The parameter tables meant for our nodes, in any namespace, in the file's order."""
    if not isinstance(tree, dict):
        return
    for key, value in tree.items():
        if key != _SECTION:
            yield from _sections(value, str(key).rsplit("/", 1)[-1])
        elif node in ("*", "**", *NODE_NAMES) and isinstance(value, dict):
            yield {str(name): setting for name, setting in value.items()}


def _converted(field: Field[Any], value: Any) -> Any:
    if field.name == "datum":
        return _datum(value)
    if field.metadata["limits"]:
        return _number(value, *field.metadata["limits"])
    if type(value) is not type(field.default):
        raise ValueError
    if field.metadata["choices"] and value not in field.metadata["choices"]:
        raise ValueError
    return str(value).lstrip("/") if field.name.endswith("_frame") else value


def _datum(value: Any) -> tuple[float, ...]:
    if not isinstance(value, list | tuple) or len(value) not in (0, 2, 3):
        raise ValueError
    bounds = (90.0, 180.0, math.tau) if value else ()
    return tuple(_number(x, -bound, bound) for x, bound in zip([*value, 0.0], bounds, strict=False))


def _number(value: Any, low: float, high: float) -> float:
    # Text is allowed because PyYAML reads 1e-5 as text, where ROS reads a number.
    with suppress(TypeError, OverflowError):
        if not isinstance(value, bool) and low <= float(value) <= high:
            return float(value)
    raise ValueError
