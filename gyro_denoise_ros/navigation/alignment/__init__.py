"""Finds how the IMU, the vehicle and the fixes lie to one another, from recent history."""
