"""What the three nodes share: their process, parameters, time, IMU input and diagnostics."""
