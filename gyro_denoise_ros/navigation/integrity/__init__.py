"""Evidence of whether the filter can be trusted, and the verdict on it."""
