"""Every setting, declared once with its unit, range and help."""

from dataclasses import dataclass, field
from typing import Any


def _setting(
    default: object,
    text: str,
    *,
    unit: str = "",
    limits: tuple[float, float] | None = None,
    choices: tuple[str, ...] = (),
) -> Any:
    return field(
        default=default, metadata={"help": text, "unit": unit, "limits": limits, "choices": choices}
    )


@dataclass(frozen=True)
class Settings:
    """The parameters of all three nodes and of the offline tool."""

    accel_unit: str = _setting("m/s^2", "Unit of the raw acceleration.", choices=("m/s^2", "g"))
    gyro_unit: str = _setting("rad/s", "Unit of the raw turn rate.", choices=("rad/s", "deg/s"))

    use_denoiser: bool = _setting(True, "Denoise the gyro. Otherwise it passes unchanged.")
    model: str = _setting("sru", "The denoiser: sru, lstm, nas, or the path of a trained model.")

    use_speednet: bool = _setting(True, "Fuse SpeedNet's outputs.")
    speednet_model: str = _setting("", "Path of a trained SpeedNet. Empty: the shipped one.")
    use_echo: bool = _setting(True, "Measure speed from the axle echo.")
    use_gnss: bool = _setting(True, "Fuse GNSS, and warn when there is none.")
    pose_differential: bool = _setting(
        False, "Use only the increments of `pose`, as is always done beside GNSS."
    )
    use_wheels: bool = _setting(True, "Fuse wheel speed when there is any.")

    frequency: float = _setting(
        50.0, "Output rate, never above the IMU's.", unit="Hz", limits=(1.0, 1000.0)
    )
    map_frame: str = _setting("map", "The frame that GNSS corrects.")
    odom_frame: str = _setting("odom", "The frame that never jumps.")
    base_link_frame: str = _setting("base_link", "The vehicle's frame.")
    frame_prefix: str = _setting(
        "", "Put before those three, as by robot_state_publisher, unless one starts with a slash."
    )
    publish_tf: bool = _setting(True, "Publish map to odom and odom to base_link on /tf.")
    publish_map_tf: bool = _setting(True, "False leaves map to odom to another localiser.")
    transform_time_offset: float = _setting(
        0.1,
        "Stamp map to odom this far ahead, so that a lookup at the present time succeeds.",
        unit="s",
        limits=(0.0, 10.0),
    )
    two_d_mode: bool = _setting(False, "Publish zero height, roll and pitch.")
    datum: tuple[float, ...] = _setting(
        (),
        "Origin of map as latitude, longitude, and the yaw of its x axis from east. "
        "Empty: the first good fix, with x east.",
        unit="deg, deg, rad",
    )
    calibration_file: str = _setting(
        "", "Where what was learned about the vehicle is kept between drives. Empty: nowhere."
    )
    calibration_period: float = _setting(
        60.0, "How often the ekf node saves calibration_file.", unit="s", limits=(1.0, 86400.0)
    )
    resume_file: str = _setting(
        "",
        "Where the ekf node keeps its newest pose, to go on from it after a restart. "
        "Empty: nowhere. The launch file gives one that lasts as long as the launch.",
    )
    sensor_timeout: float = _setting(
        0.5, "A node reports its IMU topic as silent after this long.", unit="s", limits=(0.2, 60.0)
    )
    autostart: bool = _setting(
        True, "Start working at once. Otherwise wait for a lifecycle manager."
    )
    events_executor: bool = _setting(True, "Spin with rclpy's EventsExecutor, if it has one.")

    gyro_noise_density: float = _setting(
        0.0, "A floor, from `allan`. 0: none.", unit="rad/s/sqrt(Hz)", limits=(0.0, 0.1)
    )
    gyro_random_walk: float = _setting(
        0.0, "A floor, from `allan`. 0: none.", unit="rad/s^2/sqrt(Hz)", limits=(0.0, 0.01)
    )
    accel_noise_density: float = _setting(
        0.0, "A floor, from `allan`. 0: none.", unit="m/s^2/sqrt(Hz)", limits=(0.0, 1.0)
    )
    accel_random_walk: float = _setting(
        0.0, "A floor, from `allan`. 0: none.", unit="m/s^3/sqrt(Hz)", limits=(0.0, 0.1)
    )
