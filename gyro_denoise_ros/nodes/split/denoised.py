"""A node's IMU samples, from a denoiser in another process."""

from collections.abc import Callable

import numpy as np

from gyro_denoise_ros.health import Health
from gyro_denoise_ros.intake import Intake
from gyro_denoise_ros.messages.decode import stamp_of
from gyro_denoise_ros.nodes.common.feed import ImuFeed, Sample, decoded
from gyro_denoise_ros.nodes.common.stage import StageNode
from gyro_denoise_ros.nodes.split.merging import Bypass, Raw
from gyro_denoise_ros.samples import Imu
from gyro_denoise_ros.settings import Settings

LARGEST_CORRECTION = 0.5
"""rad/s. The denoiser never changes a rate by this much, so twins that do are in other units."""


class DenoisedFeed:
    """Gives `take` the samples that it would get in one process, and when they were received.

    Each denoised sample gets `measured_gyro` and its time of arrival from its raw twin. While the
    denoiser is silent, or if there is none, the raw samples take its place.
    """

    def __init__(self, node: StageNode, take: Callable[[Imu, int], object]) -> None:
        self._node, self._take = node, take
        self._intake, self._raw_intake = Intake(Settings()), Intake(node.settings)
        self._bypass = Bypass(int(node.settings.sensor_timeout * 1e9))
        self._units_agree = True
        self._had_denoiser = False
        self._raw_name = node.resolve_topic_name("imu/data_raw")
        node.refuse_loop("imu/data_raw", self._raw_name)
        self._raw_feed = ImuFeed(node, "imu/data_raw", self._on_raw)
        ImuFeed(node, "imu/data_denoised", self._on_denoised)

    def describe(self, now: Health) -> Health:
        """Adds present conditions to `now`, and gives the health of the intake that is in use."""
        raw, denoised = self._raw_name, self._node.source.topic
        self._had_denoiser |= bool(self._node.count_publishers(denoised))
        if not self._units_agree:
            now.warnings["twins"] = (
                f"{raw} and {denoised} disagree: give every node the same gyro_unit"
            )
        if self._bypass.in_use and self._had_denoiser:
            now.warnings["denoiser"] = f"using {raw}, as {denoised} is silent"
        on_raw = self._bypass.in_use or (self._node.source.silence() and not self._had_denoiser)
        return (self._raw_intake if on_raw else self._intake).health

    def _on_raw(self, samples: list[Sample]) -> None:
        imu = self._raw_intake.process(decoded(samples))
        received = {sample.arrival_ns: sample.received_ns for sample in samples}
        due = []
        for row, stamp in enumerate(imu.stamp_ns.tolist()):
            at = received.get(imu.arrival_ns.item(row), samples[-1].received_ns)
            due += self._bypass.raw(Raw(stamp, at, imu[row : row + 1]))
        if due:
            imu = self._intake.process(Imu.join([each.imu for each in due]))
            self._take(imu, due[-1].received_ns)

    def _on_denoised(self, samples: list[Sample]) -> None:
        self._raw_feed.hand_over()
        fresh, measured = [], {}
        for sample in samples:
            if self._bypass.admits(stamp := stamp_of(sample.payload)):
                if twin := self._bypass.pop_twin(stamp):
                    sample = sample._replace(arrival_ns=twin.arrival_ns.item())
                    measured[sample.arrival_ns] = twin.measured_gyro[0]
                fresh.append(sample)
        if not fresh:
            return
        imu = self._intake.process(decoded(fresh))
        for row, arrival in enumerate(imu.arrival_ns.tolist()):
            imu.measured_gyro[row] = measured.get(arrival, imu.gyro[row])
        if (np.abs(imu.measured_gyro - imu.gyro) > LARGEST_CORRECTION).any():
            self._units_agree = False
        if not self._units_agree:
            imu.measured_gyro[:] = imu.gyro
        self._take(imu, fresh[-1].received_ns)
