"""What was learned about a vehicle, and its file: a NumPy archive that holds only numbers.

Its arrays are named SECTION/PART. There is a section for the filter, one for the self-tests and one
for each aid, each with its own `version`. A missing section or part means its prior.
"""

import zipfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from transforms3d.quaternions import mat2quat

from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.files import replacing
from gyro_denoise_ros.health import Health
from gyro_denoise_ros.navigation.aid import Context
from gyro_denoise_ros.navigation.aids import state_layout
from gyro_denoise_ros.navigation.earth import MapFrame
from gyro_denoise_ros.navigation.filter.layout import BLOCKS, IMU_NOISES, NOISIEST, Block, Noise
from gyro_denoise_ros.navigation.fusion import Fusion, Sensor
from gyro_denoise_ros.navigation.migration import from_format_1
from gyro_denoise_ros.samples import Floats, Mounting
from gyro_denoise_ros.settings import Settings

FORMAT_VERSION = 2
LARGEST_CONTENT = 50_000_000
IMPOSSIBLE = 20.0
"""Sigmas of its prior, beyond which one of the filter's own states is no sensor's or vehicle's."""
NOTHING_PROVED = "nothing was learned, which takes a minute or two of driving with fixes"
_VERSION = "gyro_denoise_ros_calibration"


@dataclass(frozen=True)
class Calibration:
    parts: Mapping[str, Floats]

    def __deepcopy__(self, _: object) -> "Calibration":
        return self

    @property
    def sensor(self) -> Sensor | None:
        mount = self.parts.get("filter/mount")
        gyro, accel = self.parts.get("filter/gains", np.ones(2)).tolist()
        return (
            Sensor(mount, gyro, accel, forward_known=True)
            if mount is not None and mount.any()
            else None
        )

    def mounting(self) -> Mounting:
        """What it says of the IMU, as TF would say it."""
        if not self.sensor:
            return Mounting(0, 0)
        w, x, y, z = mat2quat(self.sensor.mount).tolist()
        return Mounting(0, 0, (x, y, z, w))

    @property
    def offset(self) -> float:
        """Seconds to add to a fix's stamp."""
        return self.parts.get("filter/fix_delay", np.zeros(1)).item(0)

    def impossible(self) -> list[str]:
        """The states that show it to have come from a filter that had gone wrong."""
        found = {block: self.parts.get(f"filter/{block.name}") for block in BLOCKS}
        return [
            block.name
            for block, part in found.items()
            if part is not None and np.abs(part[0]).max() > IMPOSSIBLE * max(block.sigma)
        ]


def _sections(
    fusion: Fusion,
) -> Iterator[tuple[str, int, list[Block], list[Noise], dict[str, Any]]]:
    """The name, version, states, noises and other arrays of each."""
    declared = [
        ("filter", 1, BLOCKS, IMU_NOISES, {"usual_speed": fusion.filter.usual_speed}),
        ("self_test", 1, (), (), fusion.self_test.parts()),
    ]
    declared += [(a.name, a.version, a.blocks, a.noises, a.parts()) for a in fusion.all_aids]
    for name, version, blocks, noises, parts in declared:
        walks = [block.noise for block in blocks if block.noise]
        yield name, version, [b for b in blocks if b.saved], [*noises, *walks], parts


def calibration_of(fusion: Fusion) -> Calibration:
    """A copy of what it has learned. States are rows of values and of sigmas."""
    ekf, layout = fusion.filter, fusion.filter.layout
    sigmas = np.sqrt(ekf.covariance.diagonal()[: layout.size].clip(0))
    parts = {"filter/mount": ekf.mount.copy(), "filter/gains": np.array(ekf.gains)}
    for name, version, blocks, noises, own in _sections(fusion):
        parts[f"{name}/version"] = np.array(version)
        for block in blocks:
            states = layout.states(block)
            locked = block.needs_position and not ekf.released
            parts[f"{name}/{block.name}"] = np.array(
                [ekf.x[states], block.sigma if locked else sigmas[states]]
            )
        parts |= {
            f"{name}/{noise.name}_noise": np.array(ekf.factor[layout[noise]]) for noise in noises
        }
        parts |= {f"{name}/{key}": part.copy() for key, part in own.items()}
    return Calibration(parts)


def recall(fusion: Fusion, calibration: Calibration) -> None:
    """Start a new fusion from a calibration."""
    ekf, layout, parts = fusion.filter, fusion.filter.layout, calibration.parts
    for name, _, blocks, noises, own in _sections(fusion):
        for block in blocks:
            if (part := parts.get(f"{name}/{block.name}")) is not None:
                prior = np.array(block.sigma)
                ekf.recall(
                    block, part[0], np.minimum(np.hypot(part[1], prior * block.change), prior)
                )
        for noise in noises:
            if (part := parts.get(f"{name}/{noise.name}_noise")) is not None:
                ekf.set_factors({layout[noise]: float(np.clip(part, noise.least**2, NOISIEST**2))})
        for key, mine in own.items():
            mine[...] = parts.get(f"{name}/{key}", mine)
    for aid in fusion.all_aids:
        aid.loaded()


def save_calibration(path: Path, calibration: Calibration) -> None:
    """Write the file whole, or leave the old one."""
    arrays: dict[str, Any] = {_VERSION: np.array(FORMAT_VERSION), **calibration.parts}
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez_compressed(file, **arrays)


def keep_calibration(path: Path, calibration: Calibration) -> bool:
    """Save it, unless it is empty and there is a file to lose. Says whether it held anything."""
    if calibration.parts or not path.exists():
        save_calibration(path, calibration)
    return bool(calibration.parts)


def load_calibration(path: Path) -> Calibration:
    """Read the file, or refuse it by name."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > LARGEST_CONTENT:
                raise ValueError
        with np.load(path, allow_pickle=False) as arrays:
            version = int(arrays[_VERSION])
            parts = {name: arrays[name] for name in arrays if name != _VERSION}
        parts = from_format_1(parts) if version == 1 else parts
    except OSError as error:
        raise InputError(f"cannot read calibration {path}: {error.strerror}") from error
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        LookupError,
        MemoryError,
        TypeError,
        ValueError,
    ):
        raise InputError(f"{path} is corrupt or is not a calibration file") from None
    if version not in (1, FORMAT_VERSION):
        raise InputError(
            f"calibration {path} has format version {version}; "
            f"this release reads versions 1 to {FORMAT_VERSION}"
        )
    if flaw := _flaw(parts):
        raise InputError(f"calibration {path} {flaw}")
    return Calibration(parts)


def _flaw(parts: Mapping[str, Floats]) -> str:
    context = Context(Settings(), state_layout(), MapFrame(()), Health())
    for name, blank in calibration_of(Fusion(context, Sensor(np.eye(3)))).parts.items():
        part = parts.get(name, blank)
        if (part.shape, part.dtype) != (blank.shape, blank.dtype):
            return f"is corrupt: {name} has the wrong shape"
        if not np.isfinite(part).all():
            return f"is corrupt: {name} is not finite"
        if name.endswith("/version") and part != blank:
            return f"has {name} {part}; this release reads {blank}"
    mount = parts.get("filter/mount", np.zeros((3, 3)))
    if not np.allclose(np.cross(mount[[1, 2, 0]], mount[[2, 0, 1]]), mount):
        return "is corrupt: filter/mount is not a rotation"
    gyro_gain, accel_gain = np.abs(parts.get("filter/gains", np.ones(2)))
    return (
        ""
        if 0.001 < gyro_gain < 1000 and accel_gain == 1
        else "is corrupt: filter/gains is impossible"
    )
