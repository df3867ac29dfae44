"""The `loopbook` command, and `pytest autograder/stages`."""

from autograder.cli.main import app

__all__ = ["app"]
