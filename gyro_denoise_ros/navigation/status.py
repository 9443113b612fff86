"""What the navigator reports about itself."""

import math
from dataclasses import dataclass

from transforms3d.quaternions import mat2quat

from gyro_denoise_ros.navigation.aids.stops import Stops
from gyro_denoise_ros.navigation.filter.layout import FIX_DELAY
from gyro_denoise_ros.navigation.fusion import Fusion
from gyro_denoise_ros.navigation.integrity.verdict import Verdict
from gyro_denoise_ros.samples import MODES


@dataclass(frozen=True)
class Status:
    """The filter's condition after the newest sample."""

    mode: str
    """One of `samples.MODES`."""
    verdict: Verdict
    seconds_since_fix: float
    """Since the last accepted fix, or since the start if there has been none."""
    metres_since_fix: float
    position_sigma: float
    """Horizontal, in `map`."""
    trust: dict[str, float]
    """From 0 (ignored) to 1, by aid."""
    speed: float
    """The filter's signed forward speed."""
    speed_sigma: float
    aid_speeds: dict[str, float]
    """The newest speed from `speednet`, `speednet_adapted`, `echo` and `wheels`, or NaN."""
    stopped: bool
    stop_probability: float
    """SpeedNet's, after adapting to this vehicle."""
    time_offset: float
    """Seconds to add to a GNSS stamp to put it on the IMU's clock."""
    mounting: tuple[float, float, float, float]
    """The IMU's orientation in `base_link`."""

    @classmethod
    def of(
        cls, fusion: Fusion, mode: int, verdict: Verdict, sigma: float, shift: float
    ) -> "Status":
        """`shift` is what was added to the fixes' stamps before the filter saw them."""
        ekf = fusion.filter
        reports = {aid.name: report for aid in fusion.all_aids if (report := aid.report(ekf))}
        w, x, y, z = mat2quat(ekf.mount).tolist()
        return cls(
            mode=MODES[-1] if verdict.level == "fault" else MODES[mode],
            verdict=verdict,
            seconds_since_fix=fusion.monitor.seconds,
            metres_since_fix=fusion.monitor.metres,
            position_sigma=sigma,
            trust={name: report.trust for name, report in reports.items()},
            speed=ekf.speed,
            speed_sigma=math.sqrt(ekf.speed_variance),
            aid_speeds={
                name: speed for each in reports.values() for name, speed in each.speeds.items()
            },
            stopped=ekf.stopped,
            stop_probability=fusion.aid(Stops).probability,
            time_offset=ekf.x.item(FIX_DELAY) + shift,
            mounting=(x, y, z, w),
        )
