"""What the intake counts, and what it says."""

COUNTS = (
    "imu_absurd",
    "imu_field_absent",
    "imu_wrong_unit",
    "imu_stamp_zero",
    "imu_stamp_repeated",
    "imu_stamp_out_of_order",
    "imu_stamp_jitter",
    "imu_stamp_stray",
    "imu_gap",
    "imu_restart",
    "imu_frozen",
)
ABSURD, ABSENT, WRONG_UNIT, ZERO, REPEATED, OUT_OF_ORDER, JITTER, STRAY, GAP, RESTART = range(10)
FROZEN = 10

IN_G, NO_GRAVITY, NOT_IN_G, IN_DEGREES = 1, 2, 4, 8
ALL_ABSURD, NO_GYRO, NO_ACCEL, STUCK = 16, 32, 64, 128
NO_STAMPS, LEAPT, SLOW = 256, 512, 1024
ALL_FROZEN = 2048

FAULTS = {
    IN_G: ("accel_unit", "gravity reads about 1, so acceleration is in g: set accel_unit: g"),
    NO_GRAVITY: (
        "gravity",
        "the accelerometer reads no gravity: set the driver to publish it with gravity left in",
    ),
    NOT_IN_G: (
        "accel_unit",
        "gravity reads several times too large: set accel_unit to the driver's unit, m/s^2 or g",
    ),
    IN_DEGREES: (
        "gyro_unit",
        "the gyro reads far more turning than the accelerometer feels: set gyro_unit: deg/s",
    ),
    ALL_ABSURD: (
        "imu_values",
        "every IMU sample is NaN, zero or beyond 40 rad/s or 40 g: "
        "check the driver, accel_unit and gyro_unit",
    ),
    NO_GYRO: (
        "imu_fields",
        "angular_velocity_covariance[0] is -1, which says there is no gyro, "
        "and no message stamped near it has one: check the driver",
    ),
    NO_ACCEL: (
        "imu_fields",
        "linear_acceleration_covariance[0] is -1, which says there is no accelerometer, "
        "and no message stamped near it has one: check the driver",
    ),
    ALL_FROZEN: (
        "imu_frozen",
        "the gyro or the accelerometer is frozen, repeating one reading: "
        "check the IMU's cable and power, and restart the driver",
    ),
    STUCK: (
        "imu_stamps",
        "the IMU's stamps do not advance steadily: check the driver's clock and use_sim_time",
    ),
}
WARNINGS = {
    NO_STAMPS: (
        "imu_stamps",
        "the IMU's stamps are zero, so arrival times are used: set header.stamp in the driver",
    ),
    LEAPT: (
        "imu_leap",
        "the IMU's stamps leapt, so the filter realigns: check for lost samples, and the clock",
    ),
    SLOW: ("imu_rate", "the IMU's rate is under 10 Hz: raise it in the driver"),
}
