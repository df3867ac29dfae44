"""The exported coding agent, as a command on a folder of the user's."""

import json
import os
import re
import signal
import subprocess
import sys

import psutil
import pytest

from autograder.diagnosis.report import Outcome, Report
from autograder.learner.export.answers import Work
from autograder.learner.export.project import make_project
from autograder.notebooks.reader import read_notebook
from tests.autograder.learner.export.test_code import project_of
from tests.autograder.learner.export.test_command import ALONE, run_alone
from tests.classes import write
from tests.notebooks import right, save
from tests.provider import KEY, failure, serving, wants

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it needs a pseudo-terminal")
FAULTY = b"def add(a, b):\r\n    return a - b"
TEST = f"{sys.executable} -S tests/test_sums.py"
CHECK = (
    "import os, sys\nsys.path.insert(0, '.')\nimport sums\n"
    "print(os.environ.get('LLM_API_KEY'), os.environ.get('DATABASE'))\nassert sums.add(1, 2) == 3\n"
)


def edit(path, old, new):
    return {"tool_calls": [wants("edit_file", json.dumps({"path": path, "old": old, "new": new}))]}


FIX = edit("sums.py", "a - b", "a + b")


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    home = tmp_path_factory.mktemp("mend")
    return write(home / "mine", project_of(home / "work", right("14_project")).files)


@pytest.fixture
def folder(tmp_path):
    files = {
        "add.py": b"# \xe9",
        "sums.py": FAULTY,
        "tests/test_sums.py": CHECK,
        ".env": "TOKEN=hush-hush",
    }
    return write(write(tmp_path, {"beside.py": "a = 1\n"}) / "my project", files)


@pytest.fixture
def mend(package, folder):
    """Runs it in a terminal at which these answers are typed, against these replies."""

    def run(typed, *replies):
        keyboard, terminal = os.openpty()
        os.write(keyboard, "".join(f"{answer}\n" for answer in typed).encode())
        with serving() as server:
            server.says(*replies)
            settings = {"LLM_BASE_URL": server.url, "LLM_MODEL": "tiny", "LLM_API_KEY": KEY}
            words = ["mine.mend", folder, "add is wrong", "--test", TEST, "--max-calls", "6"]
            ran = subprocess.run(
                [sys.executable, "-c", ALONE, *words],
                cwd=package,
                env=os.environ | settings,
                stdin=terminal,
                capture_output=True,
                text=True,
                timeout=120,
            )
        os.close(keyboard)
        os.close(terminal)
        assert "Traceback" not in ran.stderr
        return ran.returncode, ran.stdout + ran.stderr, json.dumps(server.requests)

    return run


def test_it_asks_before_each_step_and_leaves_a_diff_that_undoes_it(mend, folder):
    write(folder, {"mend.diff": "An earlier one."})
    code, said, _ = mend("yyy", FIX, "Done.")
    assert (code, said.count("Allow it?")) == (0, 3) and "no sandbox" in said
    steps = ["Run: ", "The tests fail", "-    return a - b", "+    return a + b", "The tests pass"]
    assert [said.index(step) for step in steps] == sorted(said.index(step) for step in steps)
    assert (folder / "sums.py").read_bytes() == FAULTY.replace(b"-", b"+")
    assert (folder / "mend.diff").read_bytes() == b"An earlier one."
    subprocess.run(re.search("folder: (.*)", said)[1].split(), cwd=folder, check=True)
    assert (folder / "sums.py").read_bytes() == FAULTY


def test_a_no_changes_nothing_and_a_models_text_cannot_redraw_the_question(mend, folder):
    code, said, _ = mend("yn", edit("sums.py", "a - b", "a + b  # \x1b[2K"), "Done.")
    assert code == 1 and "No file was changed" in said and "\x1b" not in said
    assert (folder / "sums.py").read_bytes() == FAULTY and not (folder / "mend.diff").exists()


def test_it_stays_in_the_folder_and_shows_the_model_no_secret(mend, folder, package):
    (folder / "link.py").symlink_to(folder.parent / "beside.py")
    look = {"tool_calls": [wants("view_file", '{"path": ".env"}')]}
    tries = [edit(path, "a", "b") for path in ("../beside.py", "link.py", "tests/test_sums.py")]
    write(package, {".env": "DATABASE=the-real-one\nLLM_MODEL=other\n"})
    code, said, sent = mend("y", *tries, look, "Done.")
    (package / ".env").unlink()
    assert "None None" in sent and "the-real-one" not in sent
    assert (code, said.count("Allow it?")) == (1, 1)
    assert (folder.parent / "beside.py").read_text() == "a = 1\n"
    assert "is hidden" in sent and "hush-hush" not in sent and KEY not in sent


def test_a_server_that_fails_half_way_still_leaves_the_diff(mend, folder):
    code, said, _ = mend("yy", FIX, failure(401, "No."))
    assert (
        code == 2
        and "failed" in said
        and b"+    return a + b" in (folder / "mend.diff").read_bytes()
    )


def test_a_closed_terminal_still_leaves_the_diff(mend, folder):
    def hang_up(request):
        [command] = [one for one in psutil.Process().children() if "mine.mend" in one.cmdline()]
        command.send_signal(signal.SIGHUP)
        return "Done."

    assert "You stopped the run" in mend("yy", FIX, hang_up)[1]
    assert b"+    return a + b" in (folder / "mend.diff").read_bytes()


@pytest.mark.parametrize(
    ("words", "says"),
    [
        (["nowhere", "Bug."], "nowhere is not a folder"),
        ([".", "Bug.", "--test", "no-such-runner -q"], "there is no program no-such-runner"),
        ([".", "Bug.", "--test", TEST], "run it in a terminal"),
    ],
)
def test_what_cannot_work_is_refused(package, words, says):
    ran = run_alone(package, "mine.mend", *words, LLM_MODEL="tiny")
    assert ran.returncode == 2 and says in ran.stderr


def test_an_agent_whose_tool_does_not_pass_is_not_let_near_a_folder(tmp_path):
    saved = read_notebook(save(right("14_project"), tmp_path / "14.ipynb"))
    reports = [
        Report(
            one.name, 1, [Outcome("check", 1, "failed" if one.name == "edit_file" else "passed")]
        )
        for one in saved.chapter.exercises
    ]
    package = write(tmp_path / "mine", make_project("mine", [Work(saved, reports)]).files)
    ran = run_alone(package, "mine.mend", ".", "Bug.", LLM_MODEL="tiny")
    assert ran.returncode == 2 and "make edit_file pass" in ran.stderr
