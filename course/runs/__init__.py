"""What happened in a run: its trace, its file, and the trials of an evaluation."""
