"""The track in hindsight: `recorder` follows a navigator, and gives a `SmoothedTrack`."""
