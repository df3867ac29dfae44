import gc
import subprocess
import sys
import threading

import pytest
from hypothesis import HealthCheck, settings

from autograder.process import with_deep_stack

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=150,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


_warm = pytest.MonkeyPatch()


def _start_warm():
    from tests.warm import start_helper, start_kernel

    if sys.platform == "linux":
        _warm.setattr("autograder.isolation.launcher.Launcher._start_forking_helper", start_helper)
        _warm.setattr("jupyter_client.provisioning.local_provisioner.launch_kernel", start_kernel)


def pytest_collection_finish(session):
    """nbval's cells take no fixtures."""
    if any(item.nodeid.startswith("tests/") for item in session.items):
        _start_warm()
    # The collected tests are a large heap, so look through it for garbage less often.
    gc.set_threshold(20_000)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item, nextitem):
    usual = item.config.pluginmanager.get_plugin("runner").pytest_runtest_protocol
    return with_deep_stack(lambda: usual(item, nextitem))


@pytest.fixture
def cold():
    """Helpers and kernels start as they do for a user."""
    _warm.undo()
    yield
    _start_warm()


@pytest.fixture
def impatient(monkeypatch):
    """A short time limit, for answers that never end."""
    monkeypatch.setenv("LOOPBOOK_TIME_LIMIT", "0.6")


@pytest.fixture(scope="session")
def python():
    """Runs `python -m ...` in a process of its own."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", *map(str, arguments)]
        return subprocess.run(
            command, capture_output=True, encoding="utf-8", check=False, **options
        )

    return run


@pytest.fixture
def loopbook():
    """Runs the `loopbook` command in this process."""
    from typer.testing import CliRunner

    from autograder.cli.main import app

    return lambda *arguments: CliRunner().invoke(
        app, list(map(str, arguments)), catch_exceptions=False
    )


@pytest.fixture(scope="session")
def new_course(tmp_path_factory):
    """A class straight from `init`, with a due date for chapter 01. Work on a copy."""
    from tests.classes import Course

    course = Course(tmp_path_factory.mktemp("term") / "Agents 101")
    course("init", "--due", "01_loop=2027-01-10T12:00Z")
    return course


@pytest.fixture(scope="session")
def remembered_runs():
    return {}


@pytest.fixture
def remembering(remembered_runs, monkeypatch):
    """`class grade` runs each program in the sandbox once, and then reuses what that gave.

    It is for tests of what becomes of results. The helper is started only when it is needed.
    """
    from autograder.classroom.grading.runner import Runner
    from autograder.isolation.launcher import Launcher

    run, start = Runner.run, Launcher._start_forking_helper

    def remembered(self, notebook, files, checks):
        code = [one.source for one in notebook.cells if one.is_code]
        key = repr([code, files, checks, self._waived])
        if key not in remembered_runs:
            with lock:
                if self._launcher._helper is None and sys.platform == "linux":
                    self._launcher._helper = start(self._launcher)
            remembered_runs[key] = run(self, notebook, files, checks)
        return remembered_runs[key]

    lock = threading.Lock()
    monkeypatch.setattr(Launcher, "_start_forking_helper", lambda self: None)
    monkeypatch.setattr(Runner, "run", remembered)


@pytest.fixture
def course(new_course, tmp_path):
    return new_course.copy(tmp_path / "Agents 101")
