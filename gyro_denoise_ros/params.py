"""Settings from what users write: ROS parameters, or the nodes' YAML file."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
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
_FRAMES = ("map_frame", "odom_frame", "base_link_frame")
_OF_ONE_NODE = ("autostart", "events_executor", "sensor_timeout")
"""These may differ between the nodes, and do not change a replay."""

Section = tuple[str, dict[str, object]]
"""The pattern of node names, such as ``/**/ekf``, and the values under it."""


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
    checked |= _prefixed(checked)
    if len({checked[name] for name in _FRAMES} - {"", checked["frame_prefix"]}) < len(_FRAMES):
        raise InputError("map_frame, odom_frame and base_link_frame must be three different names")
    return Settings(**checked)


def load_settings(path: Path | None) -> Settings:
    """The settings that the nodes would take from the parameter file `path`."""
    if path is None:
        return Settings()
    ours = ("*", "**", *NODE_NAMES)
    sections = [each for each in _read(path) if each[0].rpartition("/")[2] in ours]
    if not sections:
        raise InputError(
            f"{path} has no {_SECTION!r} under '/**' or a node named {', '.join(NODE_NAMES)}"
        )
    values = _merged(path, sections)
    try:
        return settings_from(values)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def shared_values(paths: Iterable[Path], node: str) -> dict[str, object]:
    """The settings that the node of this full name shares with the others of its namespace.

    ROS gives a node only its own sections, but the three must agree, as they do in a replay.
    """
    names = [node, *(f"{node.rpartition('/')[0]}/{name}" for name in NODE_NAMES)]
    values: dict[str, object] = {}
    for path in paths:
        sections = [each for each in _read(path) if any(_matches(each[0], n) for n in names)]
        values |= _merged(path, sections)
    return {name: values[name] for name in FIELDS if name in values and name not in _OF_ONE_NODE}


def allowed(field: Field[Any]) -> str:
    """The values that a setting takes, in words."""
    if field.metadata["choices"]:
        return " or ".join(field.metadata["choices"])
    if field.metadata["limits"]:
        return "from {:g} to {:g}".format(*field.metadata["limits"])
    if field.name == "datum":
        return "[latitude, longitude] or [latitude, longitude, yaw]"
    return "true or false" if isinstance(field.default, bool) else "text"


def _read(path: Path) -> list[Section]:
    try:
        return list(_sections(yaml.safe_load(path.read_bytes())))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error


def _sections(tree: object, pattern: str = "") -> Iterator[Section]:
    if not isinstance(tree, dict):
        return
    for key, value in tree.items():
        if key != _SECTION:
            yield from _sections(value, f"{pattern}/{str(key).strip('/')}")
        elif isinstance(value, dict):
            yield pattern, {str(name): setting for name, setting in value.items()}


def _matches(pattern: str, node: str) -> bool:
    wildcards = {"*": r"/\w+", "**": r"(/\w+)*"}
    parts = [wildcards.get(part, f"/{re.escape(part)}") for part in pattern.split("/")[1:]]
    return bool(re.fullmatch("".join(parts), node))


def _merged(path: Path, sections: list[Section]) -> dict[str, object]:
    """The most specific section wins. Two that are equally so must agree."""

    def rank(section: Section) -> tuple[bool, bool]:
        namespace, _, node = section[0].rpartition("/")
        return "*" not in node, bool(namespace.strip("/*"))

    values: dict[str, object] = {}
    sources: dict[str, Section] = {}
    for section in sorted(sections, key=rank):
        for name, value in section[1].items():
            other = sources.get(name)
            rivals = other and rank(other) == rank(section) and values[name] != value
            if other and rivals and name in FIELDS and name not in _OF_ONE_NODE:
                raise InputError(
                    f"{path}: {name!r} differs between {other[0]} and {section[0]}, but the "
                    "nodes share it: give it once, and give each robot a file of its own"
                )
            values[name], sources[name] = value, section
    return values


def _prefixed(values: Mapping[str, Any]) -> dict[str, str]:
    """The frames' full names. As in tf, one with a leading slash takes no prefix."""
    prefix = values.get("frame_prefix", "").lstrip("/")
    prefix += "/" * prefix[-1:].isalnum()
    frames = {name: values.get(name, FIELDS[name].default) for name in _FRAMES}
    return {"frame_prefix": prefix} | {
        name: frame.lstrip("/") if frame.startswith(("/", prefix)) else prefix + frame
        for name, frame in frames.items()
    }


def _converted(field: Field[Any], value: Any) -> Any:
    if field.name == "datum":
        return _datum(value)
    if field.metadata["limits"]:
        return _number(value, *field.metadata["limits"])
    if type(value) is not type(field.default):
        raise ValueError
    if field.metadata["choices"] and value not in field.metadata["choices"]:
        raise ValueError
    return value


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
