import subprocess
import sys
import threading

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=150,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def usual_start():
    """Every helper is forked from a warm process. This gives the launcher's own way."""
    from autograder.isolation.launcher import Launcher
    from tests.warm import start_helper

    usual = Launcher._start_forking_helper
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Launcher, "_start_forking_helper", start_helper)
        yield usual


@pytest.fixture
def cold(usual_start, monkeypatch):
    """Helpers start as they do for a user."""
    from autograder.isolation.launcher import Launcher

    monkeypatch.setattr(Launcher, "_start_forking_helper", usual_start)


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
