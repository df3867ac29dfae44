"""`check`, `loopbook check`, pytest and stock nbgrader give one notebook the same points."""

import csv
import json
import re

import nbformat
import pytest
from nbclient import NotebookClient

from autograder.catalogue import CHECKOUT, chapters, exercises
from tests.notebooks import cell, edited, save, starter
from tests.stock import nbgrader

LOGS = "    import logging, warnings\n    logging.warning('here')\n    warnings.warn('here')\n"
HALF_RIGHT = {
    "run_tool_call": "import logging\nlogging.basicConfig()\n"
    + edited(
        "run_tool_call",
        "except Exception as",
        "except TypeError as",
        "    name = ",
        f"{LOGS}    name = ",
    ),
    "run_agent": edited(
        "run_agent", '"empty"', '"answered"', "    for _ in", f"{LOGS}    for _ in"
    ),
}
# run_tool_call fails stage 2. run_agent fails stage 3, and passes stage 2 on the reference helper.
POINTS = [2, 2]
# A part of run_tool_call's report that only a traced run can give.
TRACED = "did not catch the ZeroDivisionError from line"


@pytest.fixture
def half_right(tmp_path):
    return save(starter("01_loop", **HALF_RIGHT), tmp_path / "01_loop.ipynb")


def run_in_a_kernel(path):
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, timeout=120).execute(cwd=path.parent)
    checks = [one for one in notebook.cells if one.id.removeprefix("check-") in exercises()]
    assert not any(output.output_type == "stream" for one in checks for output in one.outputs)
    reports = "".join(one.outputs[0].data["text/plain"] for one in checks)
    return [float(one.outputs[-1].data["text/plain"]) for one in checks], reports


def test_in_a_kernel(half_right):
    points, reports = run_in_a_kernel(half_right)
    assert points == POINTS and TRACED in reports


def test_a_kernel_outlives_wild_answers(tmp_path, impatient):
    bodies = {
        "run_steps": "exit()",
        "parse_plan": "while True: print('again'); display('again')",
        "make_plan": "input()",
        "run_plan_and_execute": "return 'text'",
        "run_plan_and_solve": "while True: pass",
    }
    answers = {name: f"def {name}(*a, **k):\n    {body}" for name, body in bodies.items()}
    points, _ = run_in_a_kernel(save(starter("03_planning", **answers), tmp_path / "a.ipynb"))
    assert points == [0] * 5


def test_on_the_command_line(half_right, python):
    result = python("autograder", "check", half_right, "--json")
    [notebook] = json.loads(result.stdout)["notebooks"]
    assert [exercise["points"] for exercise in notebook["exercises"]] == POINTS
    assert (result.returncode, result.stderr) == (1, "")


def test_the_command_line_shows_the_whole_report(half_right, loopbook):
    assert TRACED in loopbook("check", half_right).stdout


def test_under_pytest(half_right, python):
    result = python("pytest", "autograder/stages", "--answers", half_right, cwd=CHECKOUT)
    summary = result.stdout.partition("= points =")[2]
    assert list(map(float, re.findall(r"(?m)^  \w+: (\S+) of 3 points", summary))) == POINTS
    assert TRACED in result.stdout
    assert result.returncode == 1


@pytest.fixture(scope="module")
def folder(tmp_path_factory, python):
    folder = tmp_path_factory.mktemp("term") / "Agents 101"
    assert python("autograder", "class", "init", folder).returncode == 0
    # The one start of nbgrader from cold. Every other is forked from a process that has loaded it.
    assert python("nbgrader", "generate_assignment", "[0-9]*", cwd=folder).returncode == 0
    return folder


def released(folder, chapter):
    return json.loads(
        (folder / "release" / chapter / f"{chapter}.ipynb").read_text(encoding="utf-8")
    )


@pytest.mark.parametrize("chapter", chapters())
def test_nbgrader_releases_the_starter(folder, chapter):
    sources = [
        [one["source"] for one in n["cells"]] for n in (released(folder, chapter), starter(chapter))
    ]
    assert sources[0] == sources[1]
    assert [file.name for file in (folder / "release" / chapter).iterdir()] == [f"{chapter}.ipynb"]


def test_under_stock_nbgrader(folder):
    wanted = {}
    # Stock nbgrader takes ten seconds for a notebook, so one starter stands for all.
    save(starter("01_loop"), folder / "submitted" / "none" / "01_loop" / "01_loop.ipynb")
    wanted["none", "01_loop"] = 0
    for chapter in chapters().values():
        worked = json.loads(chapter.worked_file.read_bytes())
        # nbval runs every demo between these answers. Here the other two students run theirs.
        for one in worked["cells"]:
            one["source"] = "" if one["id"].startswith("demo-") else one["source"]
        save(worked, folder / "submitted" / "all" / chapter.id / f"{chapter.id}.ipynb")
        wanted["all", chapter.id] = sum(exercise.points for exercise in chapter.exercises)
    notebook = released(folder, "01_loop")
    for name, source in HALF_RIGHT.items():
        cell(notebook, f"answer-{name}")["source"] = source
    half = save(notebook, folder / "submitted" / "half" / "01_loop" / "01_loop.ipynb")
    wanted["half", "01_loop"] = sum(POINTS)

    assert TRACED in nbgrader(folder, "validate", half)
    nbgrader(folder, "autograde", "[0-9]*")
    nbgrader(folder, "generate_feedback", "01_loop", "--student", "half")
    nbgrader(folder, "export")
    with (folder / "grades.csv").open(encoding="utf-8") as file:
        scores = {
            (row["student_id"], row["assignment"]): float(row["score"])
            for row in csv.DictReader(file)
        }
    assert {key: scores[key] for key in wanted} == wanted
    feedback = (folder / "feedback" / "half" / "01_loop" / "01_loop.html").read_text(
        encoding="utf-8"
    )
    assert "run_agent: 2 of 3 points" in feedback and TRACED in feedback
