"""`python -m autograder` is the `loopbook` command."""

from autograder.cli.main import app

app(prog_name="loopbook")
