"""The views that move, or that a person steers."""
