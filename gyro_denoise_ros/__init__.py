"""Dead reckoning for wheeled vehicles from an IMU alone."""
