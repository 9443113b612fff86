"""SpeedNet as an aid: its outputs and the full-rate vibration, fitted to this vehicle."""
