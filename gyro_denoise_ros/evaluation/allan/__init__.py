"""Allan analysis of an IMU at rest."""
