"""Turns what happened in the checks into points, and the report that a learner reads."""
