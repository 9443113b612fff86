"""Whether a recording will work, and what to set if not."""
