"""The zip's scripts, in a folder laid out as Gradescope's. It has not met Gradescope itself."""

import json
import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from autograder.classroom.gradescope.run import grade_in
from autograder.isolation.sandbox.scratch import Sandbox
from tests.autograder.classroom import test_own_exercises as own
from tests.classes import HALF_AGENT, loop, write

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Gradescope runs Linux")
HIDDEN = '''
from autograder.checking.expect import expect_result, stage
from course import scripted

@stage(1)
def test_secret(run_agent, tools):
    """Swordfish."""
    expect_result(run_agent(scripted(""), "Swordfish?", tools), "", "empty")
'''


@pytest.fixture(scope="module")
def root(new_course, tmp_path_factory):
    course = new_course.copy(tmp_path_factory.mktemp("term") / "class")
    write(course.root, {"private/hidden/test_hidden_run_agent.py": HIDDEN})
    course("hidden", "run_agent", 2)
    course("points", "run_agent", 6)
    course.ask_for_an_essay()
    course.enrol("id\nsomebody\n")
    course.set_policy("[chapters.01_loop]\ndrop = ['run_tool_call']\n[students.somebody]")
    assert "points to 8.\nThe 4 points" in course("gradescope", "01_loop")
    root = tmp_path_factory.mktemp("autograder")
    with zipfile.ZipFile(course.root / "exports/gradescope_01_loop.zip") as archive:
        archive.extractall(root / "source")
        mode = archive.getinfo("run_autograder").external_attr >> 16
    shutil.copy(root / "source/run_autograder", root)
    (root / "run_autograder").chmod(mode)
    assert b"somebody" not in (root / "source/class/class.toml").read_bytes()
    assert (root / "source/class/private/seed.txt").read_text() == seed_of(course)
    return root


def seed_of(course):
    return (course.root / "private/seed.txt").read_text().strip()


def hand_in(root, files):
    shutil.rmtree(root / "submission", ignore_errors=True)
    (root / "submission").mkdir()
    write(root / "submission", files)
    return root


def scores(results):
    return [(one["name"], one["score"], one["visibility"]) for one in results["tests"]]


def test_the_scripts_give_the_classs_points_and_keep_its_secrets(root):
    if os.environ.get("LOOPBOOK_RUN_SETUP"):
        subprocess.run(["bash", root / "source/setup.sh"], check=True)
    else:
        python = write(
            root / "source/venv/bin", {"python": f'#!/bin/sh\nexec "{sys.executable}" "$@"'}
        )
        (python / "python").chmod(0o755)
    hand_in(root, {"mine (1).ipynb": loop(agent=HALF_AGENT)})
    subprocess.run([root / "run_autograder"], cwd=root, check=True, env={"PATH": os.defpath})
    text = (root / "results/results.json").read_text()
    results = json.loads(text)
    assert results["score"] == 4 and "Swordfish" not in text
    assert scores(results) == [
        ("run_agent", 4, "visible"),
        ("Hidden checks of run_agent", 0, "after_published"),
    ]


def test_without_a_sandbox_nothing_that_an_answer_says_is_shown(root, monkeypatch):
    hand_in(root, {"w.ipynb": loop(agent="def run_agent(*a, **k):\n    return 'Sword' + 'fish'")})
    monkeypatch.setattr(Sandbox, "lets_read", False)
    assert "Swordfish" in json.dumps(grade_in(root))
    monkeypatch.setattr(Sandbox, "lets_read", True)
    assert "Swordfish" not in json.dumps(grade_in(root))
    assert grade_in(hand_in(root, {"w.ipynb": loop()}))["score"] == 8


def test_an_assignment_of_the_instructors_own_keeps_its_hidden_tests(course, tmp_path):
    test = own.check("twice", f"import helper\n{own.WITH_SECRET}", 3)
    own.add(course, "hw 1", own.answer(), test, notebook="p")
    write(course.root, {"source/hw 1/helper.py": ""})
    release = own.released(course, "hw 1", "p")
    course("gradescope", "hw 1")
    shutil.unpack_archive(course.root / "exports/gradescope_hw 1.zip", tmp_path / "g/source")
    for source, points in {own.RIGHT: 3, "def double(x):\n    return 4": 0}.items():
        results = grade_in(hand_in(tmp_path / "g", {"w.ipynb": own.answered(release, source)}))
        assert scores(results) == [("p/twice", points, "after_published")]
        assert results["score"] == points and "pelican" not in json.dumps(results)


@pytest.mark.parametrize("files", [{}, {"w.ipynb": "{"}, {"essay.pdf": "%PDF"}])
def test_work_that_cannot_be_graded_is_told_so(root, files):
    results = grade_in(hand_in(root, files))
    assert results["score"] == 0 and "could not be graded" in results["output"]


def test_a_student_is_told_which_of_two_notebooks_counts(root, capsys):
    files = {"01_loop.ipynb": loop(agent=HALF_AGENT), "01_loop (1).ipynb": loop()}
    assert "01_loop (1).ipynb holds other answers" in grade_in(hand_in(root, files))["output"]
    log = capsys.readouterr().out
    assert "Flag: 01_loop (1).ipynb holds" in log and "version" not in log


def test_the_zip_installs_what_the_instructors_code_imports_and_what_they_name(course):
    own.add(course, "hw", own.answer(), own.check("t", "import helper, json, openai, yaml;"))
    write(course.root, {"source/hw/helper.py": "def f():\n    from numpy.linalg import norm"})
    assert "No package 'nmupy'" in course("gradescope", "hw", "--with", "nmupy", code=2)
    assert "installs PyYAML, numpy, six." in course("gradescope", "hw", "--with", "Six")
    with zipfile.ZipFile(course.root / "exports/gradescope_hw.zip") as archive:
        assert archive.read("requirements.txt").endswith(b"\nPyYAML\nnumpy\nsix\n")
