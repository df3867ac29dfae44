"""The environment of every test, and of every notebook under nbval."""

import os

import pytest

# None of them may reach a model that a developer's `.env` names.
os.environ["LOOPBOOK_LIVE"] = "0"


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    """A file stays in one worker, as nbval's cells must, and so do all the tests in the browser."""
    from xdist.scheduler import LoadFileScheduling

    class Scheduling(LoadFileScheduling):
        def _split_scope(self, nodeid):
            return super()._split_scope(nodeid).partition("/browser/")[0]

    return Scheduling(config, log)
