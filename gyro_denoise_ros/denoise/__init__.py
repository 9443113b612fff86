"""Stage 1: remove the gyro's bias, and its noise at rest."""
