"""What separate nodes tell each other beyond the public topics, in standard message types."""

from dataclasses import fields

import numpy as np
from rclpy.publisher import Publisher
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import Header

from gyro_denoise_ros.messages.decode import stamp_ns
from gyro_denoise_ros.nodes.common.timing import time_message
from gyro_denoise_ros.samples import FEATURES, Speeds

ROWS = "speednet/outputs"
"""SpeedNet's rows, from the speednet node to the ekf node."""
ADAPTED_ROWS = "speednet/adapted"
"""The same rows, back from the ekf node: the one exception to data flowing one way.

Only the filter can adapt a row to the vehicle, and `speednet/*` is the speednet node's to publish.
These rows are published and nothing else: they reach no network and no estimate.
"""

_COLUMNS = [
    PointField(
        name=field.name,
        offset=8 * index,
        datatype=PointField.FLOAT64,
        count=FEATURES if field.name == "features" else 1,
    )
    for index, field in enumerate(fields(Speeds)[1:])
]
_SCALARS = len(_COLUMNS) - 1
_ROW_BYTES = 8 * (_SCALARS + FEATURES)


def publish_rows(publisher: Publisher, speeds: Speeds, frame: str) -> None:
    for row in range(len(speeds)):
        publisher.publish(_row_message(speeds, row, frame))


def _row_message(speeds: Speeds, row: int, frame: str) -> PointCloud2:
    """One row as a cloud of one point: the standard type that has a stamp and named columns."""
    values = np.hstack([getattr(speeds, column.name)[row] for column in _COLUMNS])
    return PointCloud2(
        header=Header(stamp=time_message(int(speeds.stamp_ns[row])), frame_id=frame),
        height=1,
        width=1,
        fields=_COLUMNS,
        point_step=_ROW_BYTES,
        row_step=_ROW_BYTES,
        data=values.astype("<f8").tobytes(),
        is_dense=True,
    )


def row_from(message: PointCloud2) -> Speeds | None:
    """A row that `publish_rows` sent, or None for any other cloud."""
    if len(message.data) != _ROW_BYTES:
        return None
    values = np.frombuffer(message.data, "<f8").copy()
    if not np.isfinite(values).all():
        return None
    stamp = np.array([stamp_ns(message)])
    return Speeds(stamp, *values[:_SCALARS, None], values[None, _SCALARS:])  # type: ignore[call-arg]
