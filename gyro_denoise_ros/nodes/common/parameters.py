"""Settings as described, range-checked ROS parameters."""

import sys
from itertools import pairwise
from pathlib import Path

from rcl_interfaces.msg import FloatingPointRange, ParameterDescriptor
from rclpy.node import Node

from gyro_denoise_ros.params import FIELDS, allowed, settings_from, shared_values
from gyro_denoise_ros.settings import Settings


def declare_settings(node: Node) -> Settings:
    """Check what a node that declares its overrides was given, and declare every setting.

    They are read-only, so that setting one at run time is refused rather than ignored.
    """
    given = {name: parameter.value for name, parameter in node.get_parameters_by_prefix("").items()}
    given |= _from_other_sections(node)
    settings = settings_from(given)
    for name, field in FIELDS.items():
        about, value = field.metadata, getattr(settings, name)
        descriptor = ParameterDescriptor(
            description=about["help"] + (f" [{about['unit']}]" if about["unit"] else ""),
            additional_constraints=allowed(field),
            read_only=True,
            dynamic_typing=isinstance(value, tuple),
        )
        if about["limits"]:
            low, high = about["limits"]
            descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
        if node.has_parameter(name):
            node.undeclare_parameter(name)
        if name.endswith("_frame"):  # Without the prefix, so that a dump loads again.
            value = given.get(name, field.default)
        value = list(value) if isinstance(value, tuple) else value
        node.declare_parameter(name, value, descriptor, ignore_override=True)
    return settings


def _from_other_sections(node: Node) -> dict[str, object]:
    """What the parameter files give to any of the three nodes, unless `-p` has the last word."""
    options = list(pairwise(sys.argv))
    files = [Path(word) for option, word in options if option == "--params-file"]
    rules = [word.partition(":=")[0] for option, word in options if option in ("-p", "--param")]
    typed = {rule.rpartition(":")[2] for rule in rules}
    values = shared_values(files, node.get_fully_qualified_name())
    return {name: value for name, value in values.items() if name not in typed}
