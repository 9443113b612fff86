"""An Imu subscription that hands over one sample at a time, or a batch when it is behind."""

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from gyro_denoise_ros.inputs import IMU
from gyro_denoise_ros.intake.join import LONGEST_WAIT_NS
from gyro_denoise_ros.messages.decode import decode_frame, decode_imu, decode_imus
from gyro_denoise_ros.nodes.common.receipt import QUEUED_NS
from gyro_denoise_ros.nodes.common.stage import StageNode
from gyro_denoise_ros.samples import RawImu


class Sample(NamedTuple):
    """A serialised Imu."""

    payload: bytes
    arrival_ns: int
    received_ns: int


def decoded(samples: Sequence[Sample]) -> RawImu:
    if len(samples) == 1:
        return decode_imu(samples[0].payload, samples[0].arrival_ns)
    return decode_imus([s.payload for s in samples], [s.arrival_ns for s in samples])


class ImuFeed:
    """A batch costs little more than one sample, so a slow computer catches up by batching."""

    def __init__(self, node: StageNode, topic: str, take: Callable[[list[Sample]], None]) -> None:
        self._node = node
        self._take = take
        self._queued: list[Sample] = []
        self._frame: str | None = None
        self._frame_heard_ns = 0
        node.subscribe(topic, [IMU], self._on_message, raw=True)

    def _on_message(self, payload: bytes, received: int) -> None:
        node = self._node
        if not node.active:
            return
        arrival = node.timing.arrival_ns(received)
        self._queued.append(Sample(payload, arrival, received))
        # Gyro and acceleration may take turns, each with its frame: the first holds while it lasts.
        if (frame := decode_frame(payload)) == self._frame:
            self._frame_heard_ns = arrival
        elif self._frame is None or abs(arrival - self._frame_heard_ns) > LONGEST_WAIT_NS:
            self._frame, self._frame_heard_ns = frame, arrival
            node.set_imu_frame(frame, arrival)
        waited = time.time_ns() - received
        if waited < QUEUED_NS:
            self.hand_over()
        elif len(self._queued) == 1:
            node.backlog = max(node.backlog, waited * 1e-9)
            node.executor.create_task(self.hand_over)  # It runs after the events now queued.

    def hand_over(self) -> None:
        """Pass on the samples that are queued here."""
        samples, self._queued = self._queued, []
        if samples:
            self._take(samples)
