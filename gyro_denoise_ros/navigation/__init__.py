"""Stage 3: the navigation filter, and what it learns about the vehicle."""
