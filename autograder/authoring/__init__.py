"""Makes the notebooks from the chapters and the solutions."""
