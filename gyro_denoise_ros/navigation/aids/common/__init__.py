"""What several aids share."""
