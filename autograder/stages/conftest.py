"""`pytest autograder/stages` checks the references, or with `--answers` a learner's notebooks."""

from pathlib import Path

import pytest

from autograder.cli.pytest_plugin import References, SavedAnswers


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--answers",
        action="append",
        type=Path,
        metavar="PATH",
        help="check a saved notebook, or a folder of them, in place of the references",
    )


def pytest_configure(config: pytest.Config) -> None:
    paths = config.getoption("answers", default=None)
    config.pluginmanager.register(SavedAnswers(paths) if paths else References())
