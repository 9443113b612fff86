"""Changes that turn a window into one that another vehicle could have given."""

import numpy as np

from gyro_denoise_ros.samples import TICK, Flags
from gyro_denoise_ros.speed.front_end import CHANNELS
from gyro_denoise_ros.training.speednet.examples import Examples

MIRROR = np.array([1, -1, 1, -1, 1, -1])
NOISE = np.array([0.012, 0.012, 0.012, 0.001, 0.001, 0.001])
OFFSET = np.array([0.25, 0.25, 0.02, 0.001, 0.001, 0.01])
LEVER = np.array([0.4, 0.25, 0.35])
"""Metres by which a car's IMU is moved. On a slow vehicle, a tenth of that."""
FORWARD_UNKNOWN = 0.06
SPED_UP = 0.22


def augment(examples: Examples, rng: np.random.Generator) -> Examples:
    """Each window resized, sped up, mirrored, shaken differently, remounted and made noisier."""
    count = len(examples)

    def sometimes(share: float) -> Flags:
        return rng.random(count) < share

    size = np.exp(rng.normal(0, 0.08, count))
    faster = np.where(sometimes(SPED_UP) & (examples.speed > 10), rng.uniform(1.2, 2.2, count), 1)
    faster = np.minimum(faster, np.maximum(42 / np.maximum(examples.speed, 1), 1))
    mirrored = sometimes(0.5)
    gain = np.where(mirrored[:, None], MIRROR, 1.0)
    gain[:, :3] *= size[:, None]
    gain[:, 2] *= np.sqrt(faster)
    gain[:, 5] /= faster
    gain[:, 2:5] *= np.exp(rng.normal(0, 0.15, (count, 1)) + rng.normal(0, 0.12, (count, 3)))

    yaw = np.where(
        sometimes(FORWARD_UNKNOWN), rng.uniform(-np.pi, np.pi, count), rng.normal(0, 0.15, count)
    )
    pitch, roll = rng.normal(0, 0.015, (2, count))
    cos, sin, one = np.cos(yaw), np.sin(yaw), np.ones(count)
    turn = np.moveaxis(np.array([[cos, sin, -pitch], [-sin, cos, roll], [pitch, -roll, one]]), 2, 0)
    change = np.zeros((count, CHANNELS, CHANNELS))
    change[:, :3, :3] = change[:, 3:, 3:] = turn
    reach = np.interp(examples.speed, (2.0, 5.0), (0.1, 1.0))[:, None, None]
    lever = reach * LEVER * rng.standard_normal((count, 1, 3))
    windows = examples.windows.copy()
    windows[:, :, :3] += np.cross(np.gradient(windows[:, :, 3:], TICK, axis=1), lever)
    windows = windows @ (gain[:, :, None] * change).astype(np.float32)

    noise = rng.random((count, 1, 1)) ** 3 * NOISE * rng.standard_normal(windows.shape, np.float32)
    offset = rng.random((count, 1, 1)) ** 2 * OFFSET * rng.standard_normal((count, 1, CHANNELS))
    windows += noise + offset
    return Examples(
        examples.stamp_ns,
        windows,
        examples.speed * size * faster,
        examples.yaw_rate * gain[:, 5],
        examples.stopped,
        examples.delta_v * size,
    )
