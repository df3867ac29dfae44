"""`loopbook start` and `loopbook update`."""

import json
import os
from contextlib import ExitStack

import nbformat
import pytest

from autograder.catalogue import all_chapters, chapters
from autograder.notebooks.cells import digest
from tests.notebooks import cell, code, insert, reference, save, scratch, starter
from tests.provider import Provider, serving

DEMO, TEXT = "demo-watch-it-run-1", "text-watch-it-run-1"
AGENT = reference("run_agent")


def load(path):
    return json.loads(path.read_text(encoding="utf-8"))


def sources(notebook):
    return ["".join(one["source"]) for one in notebook["cells"]]


def aged(notebook, cell_id, old, edited=None):
    """Make a cell look as an earlier release built it, and as the learner then changed it."""
    cell(notebook, cell_id)["source"] = edited or old
    cell(notebook, cell_id)["metadata"]["loopbook"]["digest"] = digest(old)


@pytest.fixture
def update(loopbook, tmp_path):
    def update(notebook):
        path = save(notebook, tmp_path / "mine.ipynb")
        assert loopbook("update", tmp_path).exit_code == 0
        once = path.read_bytes()
        assert "mine.ipynb: up to date" in loopbook("update", tmp_path).stdout
        assert path.read_bytes() == once
        nbformat.validate(load(path))
        return load(path)

    return update


def test_start_never_overwrites(loopbook, tmp_path):
    (tmp_path / "01_loop.ipynb").write_text("mine", encoding="utf-8")
    assert loopbook("start", tmp_path, "--no-open").exit_code == 0
    assert sorted(file.stem for file in tmp_path.iterdir()) == list(all_chapters())
    assert (tmp_path / "01_loop.ipynb").read_text(encoding="utf-8") == "mine"
    assert "is a file" in loopbook("start", tmp_path / "01_loop.ipynb", "--no-open").stderr


def test_new_text_arrives_and_the_learners_work_stays(update, tmp_path):
    notebook = starter("01_loop")
    aged(notebook, TEXT, "Old words.")
    aged(notebook, "answer-run_tool_call", "an old stub  # YOUR CODE HERE")
    aged(notebook, "answer-run_agent", "an old stub", AGENT)
    output = {"output_type": "stream", "name": "stdout", "text": "苏州"}
    cell(notebook, "answer-run_agent")["outputs"] = [output]
    dropped = cell(notebook, DEMO) | {"id": "demo-gone-1"}
    insert(notebook, "check-run_agent", mine := code("x = 1"), dropped)
    notebook["cells"].remove(cell(notebook, "demo-be-the-model-1"))

    new = update(notebook)
    assert sources(new) == sources(
        insert(starter("01_loop", run_agent=AGENT), "check-run_agent", mine)
    )
    assert cell(new, "answer-run_agent")["outputs"] == [output]
    [backup] = tmp_path.glob("backups/*/mine.ipynb")
    assert load(backup) == notebook
    assert not (tmp_path / "01_loop.ipynb").exists()
    assert (tmp_path / "02_react.ipynb").exists()


def test_an_edited_cell_stays_and_is_joined_by_a_newer_one(update):
    notebook = starter("01_loop")
    cell(notebook, TEXT)["source"] = "My notes."
    aged(notebook, DEMO, "old_demo()", "my_experiment()")
    wanted = insert(starter("01_loop"), DEMO, code("my_experiment()"))
    cell(wanted, TEXT)["source"] = "My notes."
    assert sources(update(notebook)) == sources(wanted)


def test_a_worked_notebook_keeps_its_answers(update):
    worked = load(chapters()["10_evaluation"].worked_file)
    assert sources(update(worked)) == sources(worked)


def test_a_copied_answer_cell_becomes_the_learners_own(update):
    notebook = starter("01_loop")
    insert(
        notebook,
        "answer-run_agent",
        cell(notebook, "answer-run_agent") | {"id": "c", "source": AGENT},
    )
    copy = cell(update(notebook), "c")
    assert (copy["source"], copy["metadata"]) == (AGENT, {})


def test_a_notebook_that_lost_its_marks_gets_them_back(update):
    notebook = starter("01_loop", run_agent=AGENT) | {"metadata": {}, "nbformat_minor": 0}
    for one in notebook["cells"]:
        one["metadata"] = {}
        del one["id"]
    assert update(notebook)["cells"] == starter("01_loop", run_agent=AGENT)["cells"]


def test_other_files_are_left_untouched(loopbook, tmp_path):
    (tmp_path / "01_loop.ipynb").write_text('{"cells": [', encoding="utf-8")
    save(scratch(AGENT), tmp_path / "scratch.ipynb")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    result = loopbook("update", tmp_path)
    assert result.exit_code == 2
    assert "left untouched, because it is cut off" in result.stderr
    assert {file: file.read_bytes() for file in before} == before


def test_a_failed_write_leaves_the_old_file(loopbook, tmp_path, monkeypatch):
    loopbook("start", tmp_path, "--no-open")
    notebook = starter("01_loop")
    aged(notebook, TEXT, "Old words.")
    path = save(notebook, tmp_path / "01_loop.ipynb")

    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    assert "No space left" in loopbook("update", tmp_path).stderr
    assert load(path) == notebook
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize(("status", "says"), [(403, "would not say"), (None, "updated")])
def test_a_server_that_will_not_say_stops_an_update_and_a_dead_one_does_not(
    status, says, loopbook, tmp_path, monkeypatch
):
    notebook = starter("01_loop")
    aged(notebook, TEXT, "Old words.")
    save(notebook, tmp_path / "work" / "01_loop.ipynb")
    monkeypatch.setenv("JUPYTER_RUNTIME_DIR", str(tmp_path))
    monkeypatch.setattr(Provider, "do_GET", lambda self: self.send_error(status), raising=False)
    with ExitStack() as stack:
        server = stack.enter_context(serving())
        found = {"url": server.url, "port": server.server_port, "pid": os.getpid(), "token": ""}
        save(found | {"root_dir": str(tmp_path)}, tmp_path / "jpserver-1.json")
        if status is None:
            stack.close()
        assert says in loopbook("update", tmp_path / "work").stdout
