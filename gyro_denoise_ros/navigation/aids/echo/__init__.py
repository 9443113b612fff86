"""Speed from the axle echo: vibration repeats at fixed distances, such as the wheelbase."""
