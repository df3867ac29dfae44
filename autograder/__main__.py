"""The `loopbook` command, which is also `python -m autograder`."""

import sys
from contextlib import nullcontext

from autograder.process import loading, with_deep_stack


def main() -> None:
    """Run a command. For `check`, the grader loads on one core while typer does on another."""
    with_deep_stack(_run)


def _run() -> None:
    launcher = None
    if sys.argv[1:2] == ["check"]:
        from autograder.isolation.launcher import Launcher

        launcher = Launcher()
    with launcher or nullcontext():
        with loading():
            from autograder.cli.main import app

        app(prog_name="loopbook", obj=launcher)


if __name__ == "__main__":
    main()
