"""A fault of the machine costs no point: it is tried again, or the grade is left blank."""

import errno
import glob
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from autograder.classroom.grading import runner
from autograder.diagnosis.report import Outcome, Report
from autograder.isolation import strain
from autograder.isolation.supervisor import Marked
from tests.classes import HALF_AGENT, TOOL_CALL, loop

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it looks at Linux's processes")
# A right answer that says when a check has called it, and stays there until it is told to go on.
LINGERS = f"""
import os, threading
{TOOL_CALL}
usual = run_tool_call
def run_tool_call(*arguments):
    if not os.path.exists("go"):
        open("here", "w").write(str(os.getpid()))
    while not os.path.exists("go"):
        threading.Event().wait(0.02)
    open("log", "w").write("x" * 100_000)
    return usual(*arguments)
"""


def pause_the_grader(grader, child):
    """As Ctrl-Z does: the children are in a session of their own, and go on."""
    grader.suspend()
    time.sleep(6)
    grader.resume()


def pause_everything(grader, child):
    family = [grader, *grader.children(recursive=True)]
    for one in family:
        one.suspend()
    time.sleep(6)
    for one in reversed(family):
        one.resume()


def refuse_writes(grader, child):
    child.rlimit(psutil.RLIMIT_FSIZE, (100, 100))


FAULTS = {
    "a paused grader": pause_the_grader,
    "a sleeping machine": pause_everything,
    "a paused child": lambda grader, child: child.suspend(),
    "a killed child": lambda grader, child: child.kill(),
    "a killed reaper": lambda grader, child: child.parent().send_signal(signal.SIGKILL),
    "a disk that takes nothing": refuse_writes,
}


@on_linux
@pytest.mark.parametrize("fault", FAULTS)
def test_a_passing_fault_costs_a_right_answer_nothing(course, tmp_path, monkeypatch, fault):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    monkeypatch.setenv("LOOPBOOK_TIME_LIMIT", "0.5")
    course.submit("a", loop(LINGERS))
    command = [sys.executable, "-m", "autograder", "class", "grade", course.root]
    struck = False
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as grader:
        while grader.poll() is None:
            for file in map(Path, glob.glob(f"{temporary}/*/*/here")):  # noqa: PTH207
                if not struck and (pid := file.read_text(encoding="utf-8")):
                    FAULTS[fault](grader, psutil.Process(int(pid)))
                    struck = True
                if struck:
                    with suppress(FileNotFoundError):
                        file.with_name("go").touch()
            time.sleep(0.02)
    assert struck and course.exported() == {"a": "6.0"}


def test_a_lasting_fault_leaves_a_blank_and_is_not_kept(course, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    course.submit("a", loop())
    with monkeypatch.context() as patch:
        patch.setattr(runner, "write_files", full)
        patch.setattr(runner, "WAITS", (0, 0))
        assert "the grading machine's fault" in course("grade", code=1)
    assert os.strerror(errno.ENOSPC) in course.reasons()["a"]
    assert "1 graded" in course("grade")
    assert course.exported() == {"a": "6.0"}


def test_an_answers_own_time_out_or_shortage_is_confirmed_and_then_counts(
    course, monkeypatch, impatient
):
    runs, supervise = [], runner.supervise

    def counted(notebook, *rest):
        runs.append(marked := supervise(notebook, *rest))
        return marked

    monkeypatch.setattr(runner, "supervise", counted)
    for line in ("while True: pass", "raise OSError(28, __import__('os').strerror(28))"):
        course.submit("a", loop(f"def run_tool_call(call, tools):\n    {line}", HALF_AGENT))
        course("grade")
        assert len(runs) >= 2 and course.exported() == {"a": "2.0"}
        runs.clear()


def outcome(stages, **more):
    outcomes = [Outcome("c", n, "passed" if n <= stages else "failed") for n in (1, 2, 3)]
    return replace(Marked(Path(), reports=[Report("x", 3, outcomes)]), **more)


def slow(stages):
    return outcome(stages, is_strained=True)


@pytest.mark.parametrize(
    ("runs", "points"),
    [
        ([outcome(2)], 2),
        ([outcome(3, fault="full", is_strained=True)], 3),
        ([slow(1), slow(1)], 1),
        ([slow(1), outcome(2)], 2),
        ([slow(0), slow(2), slow(2)], 2),
        ([outcome(1, fault="full"), outcome(1, fault="full"), outcome(2)], 2),
        ([outcome(1, fault="full")] * 4, None),
        ([slow(0), slow(1), slow(2), outcome(0, error="lost")], None),
    ],
)
def test_which_run_counts(monkeypatch, runs, points):
    left = list(runs)
    monkeypatch.setattr(runner, "WAITS", (0, 0, 0))
    monkeypatch.setattr(runner.Runner, "_once", lambda *_: left.pop(0))
    marked = runner.Runner(None, "").run(None, {}, {})
    assert left == [] and (None if marked.error else marked.points) == points


@pytest.mark.parametrize(
    ("ran", "kept", "is_starved"), [(1, 14, True), (6, 12, False), (0, 1, False)]
)
def test_a_process_is_starved_when_its_clock_can_run_out_first(monkeypatch, ran, kept, is_starved):
    monkeypatch.setattr(Path, "read_bytes", lambda _: b"%d %d 5" % (ran * 10**9, kept * 10**9))
    assert strain.is_starved(1, 3) == is_starved
