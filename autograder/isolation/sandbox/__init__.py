"""Keeps a submission away from the instructor's files, the network and other processes."""
