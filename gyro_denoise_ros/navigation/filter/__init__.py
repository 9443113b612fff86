"""The error-state Kalman filter. Nothing outside this package writes its state or covariance."""
