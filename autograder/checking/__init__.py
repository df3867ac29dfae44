"""Runs the stages on one answer, and returns what happened."""
