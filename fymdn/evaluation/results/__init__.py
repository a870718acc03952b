"""What an evaluation gives its users."""
