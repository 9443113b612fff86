"""The `gyro-denoise` command."""
