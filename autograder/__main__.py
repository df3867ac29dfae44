"""The `loopbook` command, which is also `python -m autograder`."""

import sys
from contextlib import nullcontext

from autograder.isolation.launcher import Launcher
from autograder.process import loading


def main() -> None:
    """Run a command. For `check`, the grader loads on one core while typer does on another."""
    with Launcher() if sys.argv[1:2] == ["check"] else nullcontext() as launcher:
        with loading():
            from autograder.cli.main import app

        app(prog_name="loopbook", obj=launcher)


if __name__ == "__main__":
    main()
