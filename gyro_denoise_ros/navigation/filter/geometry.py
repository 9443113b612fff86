"""Three-vectors as tuples, which compiled code handles without allocating."""

import math

from gyro_denoise_ros.compiling import kernel
from gyro_denoise_ros.samples import Floats

Vector = tuple[float, float, float]


@kernel
def take(array: Floats, start: int) -> Vector:
    return array[start], array[start + 1], array[start + 2]


@kernel
def accumulate(array: Floats, start: int, vector: Vector, weight: float) -> None:
    for i in range(3):
        array[start + i] += weight * vector[i]


@kernel
def put(array: Floats, start: int, vector: Vector) -> None:
    for i in range(3):
        array[start + i] = vector[i]


@kernel
def plus(a: Vector, b: Vector, weight: float) -> Vector:
    """a + weight * b"""
    return a[0] + weight * b[0], a[1] + weight * b[1], a[2] + weight * b[2]


@kernel
def times(a: Vector, weight: float) -> Vector:
    return weight * a[0], weight * a[1], weight * a[2]


@kernel
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@kernel
def unit(axis: int) -> Vector:
    return 1.0 * (axis == 0), 1.0 * (axis == 1), 1.0 * (axis == 2)


@kernel
def row(matrix: Floats, i: int) -> Vector:
    return matrix[i, 0], matrix[i, 1], matrix[i, 2]


@kernel
def turn(matrix: Floats, v: Vector) -> Vector:
    return (
        matrix[0, 0] * v[0] + matrix[0, 1] * v[1] + matrix[0, 2] * v[2],
        matrix[1, 0] * v[0] + matrix[1, 1] * v[1] + matrix[1, 2] * v[2],
        matrix[2, 0] * v[0] + matrix[2, 1] * v[1] + matrix[2, 2] * v[2],
    )


@kernel
def turn_back(matrix: Floats, v: Vector) -> Vector:
    return (
        matrix[0, 0] * v[0] + matrix[1, 0] * v[1] + matrix[2, 0] * v[2],
        matrix[0, 1] * v[0] + matrix[1, 1] * v[1] + matrix[2, 1] * v[2],
        matrix[0, 2] * v[0] + matrix[1, 2] * v[1] + matrix[2, 2] * v[2],
    )


@kernel(error_model="numpy")
def _rodrigues(angles: Vector) -> tuple[float, float]:
    square = dot(angles, angles)
    if square < 1e-4:
        return 1 - square / 6 + square**2 / 120, 0.5 - square / 24 + square**2 / 720
    angle = math.sqrt(square)
    return math.sin(angle) / angle, (1 - math.cos(angle)) / square


@kernel
def spun(v: Vector, angles: Vector) -> Vector:
    """Exp(angles) v"""
    first, second = _rodrigues(angles)
    across = cross(angles, v)
    return plus(plus(v, across, first), cross(angles, across), second)


@kernel
def spin(matrix: Floats, angles: Vector) -> None:
    """matrix = Exp(angles) matrix"""
    for j in range(3):
        column = matrix[0, j], matrix[1, j], matrix[2, j]
        matrix[0, j], matrix[1, j], matrix[2, j] = spun(column, angles)
