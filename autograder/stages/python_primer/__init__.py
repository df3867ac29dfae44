"""The checks of the Python primer."""
