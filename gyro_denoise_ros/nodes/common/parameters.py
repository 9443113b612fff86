"""Settings as described, range-checked ROS parameters."""

from rcl_interfaces.msg import FloatingPointRange, ParameterDescriptor
from rclpy.node import Node

from gyro_denoise_ros.params import FIELDS, allowed, settings_from
from gyro_denoise_ros.settings import Settings


def declare_settings(node: Node) -> Settings:
    """Check what a node that declares its overrides was given, and declare every setting.

    They are read-only, so that setting one at run time is refused rather than ignored.
    """
    given = {name: parameter.value for name, parameter in node.get_parameters_by_prefix("").items()}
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
        if name in given:
            node.undeclare_parameter(name)
        value = list(value) if isinstance(value, tuple) else value
        node.declare_parameter(name, value, descriptor, ignore_override=True)
    return settings
