"""Grading, and the calls for a cell, cost a learner no file, no kernel and no hint."""

import os
import re
import time

import pytest

from autograder.learner import copies
from autograder.learner.shadows import shadows
from course import Trace, save_run
from tests.classes import AGENT, TOOL_CALL, loop, write
from tests.kernels import kernel_in
from tests.notebooks import cell, code, edited, insert, right, save, scratch, starter

HARM = """\
import os, pathlib, shutil, sqlite3
from course import Trace
place = pathlib.Path({place!r})
save_run(Trace("empty"), place / "run.json")
open(place / "notes.txt", "a").write(" and more")
assert open(place / "notes.txt").read() == "mine and more"
sqlite3.connect(place / "new.db").execute("create table t (x)")
os.makedirs(place / "a" / "b", exist_ok=True)
(place / "a" / "b" / "c").touch()
os.rename(place / "notes.txt", place / "moved.txt")
os.chmod(place / "run.json", 0o400)
os.remove(place / "run.json")
shutil.rmtree(place / "data", ignore_errors=True)
from helper import LIMIT
"""


def state(folder):
    found = {file: file.stat() for file in [folder, *folder.rglob("*")]}
    return {f: (s.st_mtime_ns, s.st_mode, f.is_file() and f.read_bytes()) for f, s in found.items()}


@pytest.mark.parametrize("place", [".", "../beside", "{work}"])
@pytest.mark.parametrize("room", [copies.MAX_ENTRIES, 1])
def test_grading_changes_no_file_and_finds_them_all(place, room, tmp_path, loopbook, monkeypatch):
    monkeypatch.setattr(copies, "MAX_ENTRIES", room if place != "../beside" else 1000)
    work = tmp_path / "term" / "work"
    for folder in (work, work.with_name("beside")):
        write(folder, {"notes.txt": "mine", "data/x.txt": "x"})
        save_run(Trace("precious"), folder / "run.json")
    write(work, {"helper.py": "LIMIT = 'limit'"})
    notebook = loop(agent=AGENT.replace('"limit"', "LIMIT"))
    cells = ["!echo gone > notes.txt", HARM.format(place=place.format(work=work))]
    save(insert(notebook, "setup-imports", *map(code, cells)), work / "01_loop.ipynb")
    before = state(tmp_path)
    assert "6 of 6 points" in loopbook("check", work).stdout
    assert state(tmp_path) == before


def test_another_program_writes_only_to_the_copy(tmp_path, loopbook):
    write(tmp_path, {"notes.txt": "mine"})
    notebook = loop(f"import os\nos.system('echo gone > notes.txt')\n{TOOL_CALL}")
    assert loopbook("check", save(notebook, tmp_path / "a.ipynb")).exit_code == 0
    assert (tmp_path / "notes.txt").read_text(encoding="utf-8") == "mine"


def test_without_links_the_folder_is_copied_whole(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(os, "symlink", refuse)
    monkeypatch.setattr(copies, "MAX_BYTES", 1)
    work = write(tmp_path / "work", {"a/b.txt": "long"})
    copy = copies.copy_folder(work, tmp_path / "scratch")
    assert (copy / "a" / "b.txt").read_text(encoding="utf-8") == "long"


@pytest.mark.parametrize(
    "content",
    [
        "",
        '{"cells": [',
        scratch("def ask(): pass"),
        scratch("def ask(): pass", "def evaluate(): pass"),
        scratch() | {"cells": [cell(starter("01_loop"), "answer-run_agent")]},
    ],
    ids=["empty", "cut off", "one exercise", "two chapters", "a pasted cell"],
)
def test_a_scratch_notebook_is_passed_over_unless_it_is_named(content, tmp_path, loopbook):
    write(tmp_path, {"Untitled.ipynb": content, "mine.ipynb": right("02_react")})
    checked = loopbook("check", tmp_path)
    assert checked.exit_code == 0 and "Untitled" not in checked.output
    assert loopbook("check", tmp_path / "Untitled.ipynb").exit_code != 0
    updated = loopbook("update", tmp_path)
    assert updated.exit_code == 0 and "Untitled" not in updated.output


def test_a_damaged_chapter_is_reported_under_any_name(tmp_path, loopbook):
    whole = save(right("01_loop"), tmp_path / "whole.ipynb").read_text(encoding="utf-8")
    write(tmp_path, {"week 1.ipynb": whole[:9000]})
    for command in ("check", "update"):
        result = loopbook(command, tmp_path)
        assert result.exit_code == 2 and "week 1.ipynb" in result.stderr


def test_only_a_file_with_a_packages_name_is_named(tmp_path):
    names = ["mcp.py", "random.py", "course.py", "openai/__init__.py"]
    write(tmp_path, dict.fromkeys([*names, "run.py", "test.py", "mine.py", "pypdf/a.txt"], ""))
    assert [text.split()[1] for text in shadows(tmp_path)] == [
        "course.py",
        "mcp.py",
        "openai/",
        "random.py",
    ]


def test_a_shadowing_file_is_named_at_each_door(tmp_path, loopbook, monkeypatch, cold):
    work = write(tmp_path / "work", {"mcp.py": "", "08_mcp.ipynb": right("08_mcp")})
    monkeypatch.chdir(tmp_path)
    checked = loopbook("check")
    assert checked.exit_code == 0 and "Your mcp.py" in checked.stderr
    assert "Your mcp.py" in loopbook("start", "--no-open").stderr
    assert "Your mcp.py" in loopbook("doctor").stdout
    with kernel_in(work) as kernel:
        warning, error = kernel.run("".join(cell(starter("08_mcp"), "setup-imports")["source"]))
    assert "Your mcp.py" in warning and "ModuleNotFoundError" in error


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("work"), {"00_welcome.ipynb": right("00_welcome")})
    with kernel_in(folder) as one:
        yield one


def test_the_progress_cell_works_first_thing_after_a_restart(kernel):
    [board] = kernel.run("".join(cell(starter("00_welcome"), "demo-your-progress-1")["source"]))
    assert "Total: 2 of 2 points" in board


def test_run_all_uses_up_no_hint(kernel):
    def hints(source='hint("ask")'):
        return [text.count("Hint ") for text in kernel.run(source)]

    for _ in range(3):
        kernel.run("from autograder import hint")
        assert (hints(), hints('hint("guard"); hint("guard")')) == ([1], [1, 2])
    assert [hints(), hints(), hints()] == [[1], [2], [3]]


def debugged(kernel, *changes, typed=None):
    setup = "".join(cell(starter("01_loop"), "setup-imports")["source"])
    kernel.run(f"%env LOOPBOOK_TIME_LIMIT=0.6\n{setup}\n{TOOL_CALL}")
    kernel.run(edited("run_agent", *changes))
    shown = [re.sub("\x1b[^m]*m", "", text) for text in kernel.run('debug("run_agent")', typed)]
    assert kernel.run("1 + 1") == ["2"]
    return shown


ASK = "        reply = chat(messages=messages, tools=tools.schemas).choices[0].message\n"
FORGETFUL = ("        messages.append(reply)\n", "")


@pytest.mark.parametrize(
    ("handler", "says"),
    [
        ("exit()", "called exit()"),
        ("import os; os._exit(1)", "called exit()"),
        ("input()", "called input()"),
        ("while True: print('again')", "did not finish in time"),
        ("raise", "BadRequestError"),
    ],
)
def test_debug_is_guarded_and_begins_at_the_learners_code(kernel, handler, says):
    handled = f"        try:\n    {ASK}        except Exception:\n            {handler}\n"
    shown = debugged(kernel, *FORGETFUL, ASK, handled)
    assert says in shown[-1] and len("".join(shown)) < 40_000
    assert "in run_agent" in shown[-1].splitlines()[2] and "autograder" not in shown[-1]


def test_debug_of_a_wrong_result_says_that_nothing_raised(kernel):
    assert "Your code raised nothing" in debugged(kernel, '"limit"', '"over"')[-1]


def test_a_breakpoint_may_be_looked_at_for_longer_than_the_limit(kernel):
    def person():
        yield "p max_steps * 1000"
        time.sleep(3.5)
        yield "continue"

    shown = debugged(kernel, 'return Result("", "limit")', "breakpoint(); pass", typed=person())
    assert re.search(r"\d000", "".join(shown)) and "did not finish" not in "".join(shown)
