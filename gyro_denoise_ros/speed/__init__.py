"""Stage 2: SpeedNet, which reads speed, yaw rate and stops from the IMU."""
