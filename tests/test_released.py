"""What users stored with a release opens whole. Never change a release's folder in `released/`."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from course import copy_repo, open_run, programmer, recorded
from solutions.coder import my_coder
from tests.classes import Course, write
from tests.notebooks import reference, right, save, starter

RELEASED = Path(__file__).parent / "released"


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(RELEASED / "0.1", tmp_path / "stored")


@pytest.fixture
def second(tmp_path):
    return shutil.copytree(RELEASED / "0.2", tmp_path / "second")


def test_notebooks_earn_their_points_before_and_after_an_update(stored, loopbook):
    def points():
        found = json.loads(loopbook("check", stored / "notebooks", "--json").stdout)["notebooks"]
        return [[one["points"] for one in notebook["exercises"]] for notebook in found[:2]]

    assert points() == [[1], [3, 2]]
    assert loopbook("update", stored / "notebooks").exit_code == 0
    assert points() == [[1], [3, 2]]
    assert b"a cell of my own" in (stored / "notebooks" / "00_welcome.ipynb").read_bytes()


@pytest.mark.parametrize(
    ("release", "version", "kinds", "shown"),
    [
        ("0.1", 1, {"ModelCall", "ToolRun", "Checklist", "Judged"}, "passed, 9 of 10"),
        ("0.1", 2, {"ToolRun", "StepChange"}, "4 C, rain"),
        ("0.2", 3, {"ModelCall", "ToolRun", "Edit", "SuiteRun"}, "1 edit, 3 test runs"),
    ],
)
def test_a_saved_run_opens_with_every_event(capsys, release, version, kinds, shown):
    file = RELEASED / release / f"run_{version}.json"
    content, trace = json.loads(file.read_bytes()), open_run(file)
    assert (content["version"], len(trace.events)) == (version, len(content["events"]))
    assert {type(event).__name__ for event in trace.events} == kinds
    assert shown in capsys.readouterr().out


def test_a_stored_report_keeps_its_advice_and_does_not_call_it_a_cause(stored):
    course = Course(stored / "class")
    course("report")
    page = (course.root / "feedback/007/00_welcome/00_welcome.html").read_text(encoding="utf-8")
    assert "ask returned None." in page and "Does every path through your code end" in page
    assert "Likely cause" not in page and "a confirmed cause" not in course.page()


def test_a_class_keeps_its_roster_grades_comments_and_late_marks(stored):
    course = Course(stored / "class")
    for _ in ("as it was stored", "graded again"):
        course("export")
        course("report")
        rows = [(row["ID"], row["00_welcome"]) for row in course.table("canvas")]
        assert rows == [("", "3.0"), ("11", "1.5"), ("12", "0.0")]
        assert b"Nearly." in (course.root / "feedback/007/00_welcome/00_welcome.html").read_bytes()
        assert "2 graded" in course("grade", "--force")
    assert course.scores("00_welcome")["008"] == {"check_ask": 2, "hidden_ask": 1}


def test_a_class_that_has_put_its_submissions_away_keeps_its_grades(stored):
    shutil.rmtree(stored / "class" / "submitted")
    assert Course(stored / "class").exported("00_welcome") == {"007": "1.5", "008": "0.0"}


def test_what_the_release_exported_wrongly_waits_and_the_rest_stands(stored):
    """It gave 0.5 to a right resubmission, 2 beside a broken one, and 0 to a moved essay."""
    course = Course(stored / "term")
    for _ in ("as it was stored", "graded again"):
        assert course.exported("00_welcome") == {"1": "5.0", "2": "", "3": "", "4": "", "5": "0.0"}
        course("grade")
    course.mark("2", "check_ask", None, chapter="00_welcome")
    course("accept", "00", "earlier")
    course.mark("4", "why", 4, chapter="00_welcome")
    assert list(course.exported("00_welcome").values()) == ["5.0", "2.0", "2.0", "6.0", "0.0"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no ? in a path")
@pytest.mark.parametrize(
    ("folder", "address", "astray"),
    [
        ("what?/term", "", "what"),
        ("a%20b/term", "", "a b/term/gradebook.db"),
        ("here/term", "sqlite:///own.db", "own.db"),
    ],
)
def test_a_gradebook_that_the_release_put_elsewhere_is_brought_home(
    stored, tmp_path, monkeypatch, folder, address, astray
):
    course = Course(stored / "term").copy(tmp_path / folder)
    if address:
        course.configure(f"c.CourseDirectory.db_url = {address!r}")
    (tmp_path / astray).parent.mkdir(parents=True, exist_ok=True)
    (course.root / "gradebook.db").rename(tmp_path / astray)
    monkeypatch.chdir(tmp_path)
    assert "lay astray" in course("export")
    monkeypatch.chdir(stored)
    assert course.exported("00_welcome")["1"] == "5.0"


def test_a_class_gains_the_new_chapters_and_no_total_moves_until_there_is_work(stored):
    course = Course(stored / "class")
    course.set_policy("[chapters.00_welcome]\nweight = 2\n")

    def tables():
        course("export")
        return [course.table(name) for name in ("grades", "canvas", "not_graded")]

    before = tables()
    course("init")
    assert (course.root / "source" / "13_memory" / "13_memory.ipynb").is_file()
    assert tables() == before and before[0][0]["final"] == "50.0"
    course.submit("007", right("12_resilience"), "12_resilience.ipynb", "12_resilience")
    course("grade", "12")
    first = tables()[0][0]
    assert (first["12_resilience"], first["final"]) == ("12.0", "66.67")


def test_a_class_keeps_its_policy_groups_zeros_frozen_grades_and_the_sheet_that_is_out(second):
    course = Course(second / "class")
    shutil.rmtree(course.root / "submitted" / "a" / "00_welcome")

    def grades():
        course("export")
        return [
            [row[k] for k in ("00_welcome", "01_loop", "final")] for row in course.table("grades")
        ]

    late, waiting, missing = ["1.8", "7.2", "76.5"], ["2.0", "", ""], ["0.0"] * 3
    assert grades() == [late, waiting, waiting, missing]
    sheet = (course.root / "marking/01_loop/kim.csv").read_bytes()
    course("marks", write(second, {"kim.csv": sheet.replace(b'4.0,""', b"4.0,2")}) / "kim.csv")
    course("grade", "--force")
    assert grades() == [late, ["2.0", "8.0", "85.0"], ["2.0", "8.0", "85.0"], missing]


def test_a_recording_and_an_instructors_repository_open(second):
    trace = recorded("notice/5", folder=second / "recordings")
    assert (trace.origin.model, "pay@stranger" in str(trace.model_calls[-1].reply)) == (
        "SmolLM3-3B",
        True,
    )
    repo = copy_repo(second / "vat.toml")
    assert (my_coder(programmer(repo), repo.report, repo).status, repo.flaws()) == ("fixed", [])


def test_an_export_is_brought_up_to_date_and_keeps_an_edit(second, loopbook):
    save(starter("00_welcome", ask=f"# New.\n{reference('ask')}"), second / "w" / "00.ipynb")
    package = second / "export" / "mine" / "mine"
    assert "1 answer passes" in loopbook("export", second / "w", "--to", package.parent).output
    assert b"# New." in (package / "welcome.py").read_bytes()
    assert b"A line of my own." in (package / "my_tools.py").read_bytes()
