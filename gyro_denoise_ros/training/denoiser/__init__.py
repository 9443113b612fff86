"""Training the denoiser's network, searching for its cell, and the papers' experiments."""
