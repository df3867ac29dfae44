"""Makes the recordings: the chapters' own cells and agents, run on a real model."""
