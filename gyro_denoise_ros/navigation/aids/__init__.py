"""The aids. Each module here that defines an `Aid` with a `name` takes part."""

import importlib
import pkgutil
from functools import cache

from gyro_denoise_ros.navigation.aid import Aid
from gyro_denoise_ros.navigation.filter.layout import Layout


@cache
def aid_types() -> tuple[type[Aid], ...]:
    """In the order of fusion."""
    for module in pkgutil.walk_packages(__path__, f"{__name__}."):
        importlib.import_module(module.name)
    return tuple(sorted(Aid.__subclasses__(), key=lambda kind: kind.order))


@cache
def state_layout() -> Layout:
    """The filter's own states, then those that the aids declare."""
    kinds = aid_types()
    blocks = dict.fromkeys(block for kind in kinds for block in kind.blocks)
    return Layout(blocks, (noise for kind in kinds for noise in kind.noises))
