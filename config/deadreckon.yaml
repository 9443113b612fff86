# The defaults, for all three nodes and for `gyro-denoise --params`. Copy this file and change what
# you need: most vehicles need nothing. docs/reference.md gives each parameter's range.
/**:
  ros__parameters:
    # Only for a driver that does not send SI units. `gyro-denoise check BAG` tells you.
    accel_unit: m/s^2  # or g
    gyro_unit: rad/s  # or deg/s

    # The parts. Each is trusted only as far as it has earned on your vehicle.
    use_denoiser: true
    model: sru  # or lstm, nas, or the path of a model from `gyro-denoise train denoiser`
    use_speednet: true
    speednet_model: ""  # the path of a model from `gyro-denoise train speednet`
    use_echo: true
    use_gnss: true  # false for a robot that has no receiver
    pose_differential: false  # true if `pose` drifts, as lidar or visual odometry does
    use_wheels: true  # wheel/twist or wheel/odom, if either is published

    # The outputs, named as in robot_localization.
    frequency: 50.0
    map_frame: map
    odom_frame: odom
    base_link_frame: base_link
    frame_prefix: ""  # one for each robot, where several share /tf
    publish_tf: true
    publish_map_tf: true  # false beside AMCL or SLAM
    transform_time_offset: 0.1
    two_d_mode: false
    # The origin of map: latitude, longitude, yaw. Without it, the first good fix.
    # datum: [48.7758, 9.1829, 0.0]

    # Keep what was learned about the vehicle, so that the next drive starts warm. It takes a minute
    # or two of driving with fixes before there is anything to save.
    calibration_file: ""
    calibration_period: 60.0
    # Keep the newest pose, to start from it after a night parked. The launch file covers a crash.
    # resume_file: ~/vehicle_pose

    # Seconds of silence before the IMU topic is reported, or the denoiser is bypassed.
    sensor_timeout: 0.5
    # False: wait for a lifecycle manager to configure and activate the nodes.
    autostart: true
    # False: use rclpy's default executor, at several times the CPU.
    events_executor: true

    # Floors under the filter's own noise, from `gyro-denoise allan`. The filter learns the noise as
    # it drives, so most sensors need none.
    gyro_noise_density: 0.0
    gyro_random_walk: 0.0
    accel_noise_density: 0.0
    accel_random_walk: 0.0
