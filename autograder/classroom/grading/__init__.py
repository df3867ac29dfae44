"""Runs the submissions, and records what the checks gave."""
