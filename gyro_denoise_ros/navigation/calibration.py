"""What was learned about a vehicle, and its file: a NumPy archive that holds only numbers."""

import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.files import replacing
from gyro_denoise_ros.navigation.vehicle import Vehicle
from gyro_denoise_ros.samples import Floats

FORMAT_VERSION = 1
LARGEST_CONTENT = 50_000_000
_VERSION = "gyro_denoise_ros_calibration"


@dataclass(frozen=True)
class Calibration:
    """Copies of the arrays that `Vehicle.parts` names."""

    parts: Mapping[str, Floats]


def save_calibration(path: Path, calibration: Calibration) -> None:
    """Write the file whole, or leave the old one."""
    arrays: dict[str, Any] = {_VERSION: np.array(FORMAT_VERSION), **calibration.parts}
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez_compressed(file, **arrays)


def load_calibration(path: Path) -> Calibration:
    """Read the file, or refuse it by name."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > LARGEST_CONTENT:
                raise ValueError
        with np.load(path, allow_pickle=False) as arrays:
            version = int(arrays[_VERSION])
            parts = {name: arrays[name] for name in arrays if name != _VERSION}
    except OSError as error:
        raise InputError(f"cannot read calibration {path}: {error.strerror}") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, MemoryError, TypeError, ValueError):
        raise InputError(f"{path} is corrupt or is not a calibration file") from None
    if version != FORMAT_VERSION:
        raise InputError(
            f"calibration {path} has format version {version}; "
            f"this release reads version {FORMAT_VERSION}"
        )
    for name, blank in Vehicle().parts().items():
        part = parts.get(name)
        if part is None or (part.shape, part.dtype) != (blank.shape, blank.dtype):
            raise InputError(f"calibration {path} is corrupt: {name} has the wrong shape")
        if not np.isfinite(part).all():
            raise InputError(f"calibration {path} is corrupt: {name} is not finite")
    mount = parts["mount"]
    if mount.any() and not np.allclose(np.cross(mount[[1, 2, 0]], mount[[2, 0, 1]]), mount):
        raise InputError(f"calibration {path} is corrupt: mount is not a rotation")
    return Calibration(parts)
