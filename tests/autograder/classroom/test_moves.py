"""Changes that touch grades: the list of them, a dry run, a new release, and a frozen chapter."""

import json

import pytest

from autograder.classroom.grading import chapter
from autograder.classroom.grading.runner import Runner
from autograder.classroom.store import assignment
from autograder.notebooks.reader import parse_notebook
from tests.autograder.classroom.test_policy import TENTH, WAIVER, at, welcome
from tests.classes import HALF_AGENT, as_bytes, loop
from tests.stock import nbgrader

pytestmark = pytest.mark.usefixtures("remembering")


@pytest.fixture
def graded(course):
    course.collect(at("ann", "09") | at("bo", "09", loop(agent=HALF_AGENT)))
    assert "move" not in course("grade")
    return course


@pytest.fixture
def release(monkeypatch):
    """Stands in for a new release, whose checks see in every notebook the answers given here."""
    run = Runner.run

    def install(version, seen):
        def judged(self, notebook, files, checks):
            if seen is None:
                raise RuntimeError("a fault of this release")
            return run(self, parse_notebook(as_bytes(seen), notebook.path), files, checks)

        monkeypatch.setattr(Runner, "run", judged)
        for module in (chapter, assignment):
            monkeypatch.setattr(module, "checks_version", lambda: version)

    return install


def files(course):
    return {one: one.read_bytes() for one in course.root.rglob("*") if one.is_file()}


def moves(course):
    names = ("id", "before", "after", "now out of", "why")
    return [tuple(row[name] for name in names) for row in course.table("moved_01_loop")]


def test_a_dry_run_shows_what_a_real_one_lists_and_keeps(graded):
    graded.set_policy(WAIVER)
    before, line = files(graded), "bo: 5 of 6 to 6 of 6, by a change of waivers (check_run_agent 2"
    said = graded("grade", "--dry-run")
    assert line in said and "ann" not in said and files(graded) == before
    assert line in graded("grade") and "move" not in graded("grade")
    graded.set_policy("")
    graded("points", "run_agent", 6)
    graded("grade")
    both = "a change of waivers, new points"
    assert set(moves(graded)) == {
        ("bo", "5.0", "6.0", "6.0", "a change of waivers"),
        ("ann", "6.0", "9.0", "9.0", both),
        ("bo", "6.0", "7.0", "9.0", both),
    }


def test_a_mark_by_hand_is_not_moved_and_new_work_is_named(graded):
    graded.mark("bo", "check_run_agent", 1)
    graded.set_policy(WAIVER)
    graded.collect(at("ann", 10, loop(tool_call="")))
    graded("grade")
    assert moves(graded) == [("ann", "6.0", "3.0", "6.0", "new work, a change of waivers")]


def test_a_stricter_release_lowers_nothing_until_asked(graded, release):
    release("2", loop(agent=HALF_AGENT))
    for options in ((), (), ("--force",)):
        assert "would lower 1 grade" in graded("grade", *options)
        assert graded.exported() == {"ann": "6.0", "bo": "5.0"}
    assert graded.scores()["ann"]["check_run_agent"] == 3
    graded("report")
    assert "You keep the 3 points" in graded.feedback("ann")
    graded("points", "run_agent", 6)
    graded("grade")
    assert graded.exported() == {"ann": "9.0", "bo": "7.0"}
    assert "ann: 9 of 9 to 7 of 9, by --lower" in graded("grade", "--lower", "--dry-run")
    assert graded.exported()["ann"] == "9.0"
    graded("grade", "--lower")
    assert "would lower" not in graded("grade") and graded.exported()["ann"] == "7.0"


def test_a_release_raises_at_once_and_new_work_keeps_nothing(graded, release):
    release("2", loop(tool_call=""))
    graded.collect(at("ann", 10, loop(agent=HALF_AGENT)))
    assert "bo: 5 of 6 to 6 of 6, by a new release" in graded("grade")
    assert graded.exported() == {"ann": "3.0", "bo": "6.0"}


def test_what_is_kept_outlasts_a_broken_release_and_lost_findings(graded, release):
    release("2", None)
    graded("grade", code=1)
    release("3", loop(agent=HALF_AGENT))
    graded("grade")
    (graded.root / "private/results/01_loop/ann.json").unlink()
    graded("grade")
    assert graded.exported()["ann"] == "6.0"


def test_what_stock_nbgrader_gave_is_kept_too(course, release):
    course.collect(at("ann", "09"))
    nbgrader(course.root, "generate_assignment", "01_loop")
    nbgrader(course.root, "autograde", "01_loop")
    release("2", loop(agent=HALF_AGENT))
    assert "would lower 1 grade" in course("grade") and course.exported() == {"ann": "6.0"}


def test_nothing_moves_a_frozen_chapter(graded, release):
    graded.enrol("id\nann\nbo\ncy")
    assert "2 grades" in graded("freeze", "01_loop")
    graded("report")
    page = graded.feedback("bo")
    release("2", loop())
    graded.set_policy(f"{TENTH}{WAIVER}drop = ['run_tool_call']\n")
    graded("init", "--due", "01_loop=2027-01-08T12:00Z")
    graded.mark("ann", "check_run_agent", 0)
    graded.submit("cy", loop())
    assert "01_loop is frozen" in graded("grade", "--force", "--lower")
    assert "frozen" in graded("points", "run_agent", 5, code=2)
    assert "frozen" in graded.collect(at("bo", 10), code=2)
    assert graded.exported() == {"ann": "6.0", "bo": "5.0", "cy": ""}
    assert [row["final"] for row in graded.table("grades")] == ["100.0", "83.33", ""]
    assert "class thaw" in graded.reasons()["cy"]
    graded("report")
    assert graded.feedback("bo") == page
    assert "bo: 5.0 to blank" in graded("thaw", "01_loop")
    graded("grade")
    assert graded.exported() == {"ann": "0.0", "bo": "2.7", "cy": "3.0"}


def test_a_frozen_chapter_keeps_the_free_days_that_it_took(course):
    course("init", "--due", "00_welcome=2027-01-05T12:00Z")
    course.set_policy(f"{TENTH}free_days = 2")
    course.collect(at("ann", "06", welcome(), "00_welcome"), chapter="00_welcome")
    course.collect(at("ann", 12))
    assert "no grade yet for ann" in course("freeze", "00_welcome", code=2)
    course("grade")
    course("freeze", "00_welcome")
    course("init", "--due", "00_welcome=2027-01-01T12:00Z")
    assert course.exported() == {"ann": "5.4"}
    assert "is not frozen" in course("thaw", "01_loop", code=2)


def test_a_release_says_how_to_install_and_grades_as_ever(course, capsys, monkeypatch):
    course.set_policy("install = 'https://example.edu/l.tar.gz?a=1&b=2'")
    nbgrader(course.root, "generate_assignment", "01_loop")
    first = json.loads((course.root / "release/01_loop/01_loop.ipynb").read_bytes())["cells"][0]
    exec("".join(first["source"]), {})
    assert not capsys.readouterr().out
    with monkeypatch.context() as patched:
        patched.setattr("importlib.util.find_spec", lambda name: None)
        exec("".join(first["source"]), {})
    assert '%pip install "https://example.edu/l.tar.gz?a=1&b=2"' in capsys.readouterr().out
    course.ask_for_an_essay()
    work = loop()
    course.collect({"ann/w.ipynb": work | {"cells": [first, *work["cells"]]}})
    course.set_policy("install = '/srv/other.whl'")
    assert "0 flagged" in course("grade") and course.exported() == {"ann": "6.0"}
    course.set_policy("install = 'x\"; rm -r $HOME'")
    assert "one address for pip" in course("export", code=2)


def test_the_free_days_of_a_frozen_chapter_are_not_spent_again_by_an_earlier_one(course):
    course("init", "--due", "00_welcome=2027-01-05T12:00Z")
    course.set_policy(f"{TENTH}free_days = 2")
    course.collect(at("ann", 11))
    course("grade")
    course("freeze", "01_loop")
    course.collect(at("ann", "07", welcome(), "00_welcome"), chapter="00_welcome")
    course("grade")
    assert (course.exported("00_welcome"), course.exported()) == ({"ann": "1.8"}, {"ann": "6.0"})
    names = ("earned", "hours late", "free days used", "penalty", "grade", "out of", "weight")
    assert [[float(row[name]) for name in names] for row in course.table("details")] == [
        [2, 47, 1, 0.2, 1.8, 2, 1],
        [6, 23, 1, 0, 6, 6, 1],
    ]


def test_a_frozen_chapter_says_what_it_ignores_and_takes_it_for_those_who_are_named(graded):
    graded.enrol("id\nann\nbo\ncy")
    assert "name no student" in graded("freeze", "01_loop", "bo", code=2)
    graded("accept", "01_loop", "missing", "cy")
    graded("freeze", "01_loop")
    graded.enrol("id\ndi")
    graded.set_policy("[students.di]\nexcused = ['01_loop']")
    graded.mark("ann", "check_run_agent", 0)
    graded.mark("bo", "check_run_agent", 3)
    graded.submit("cy", loop())
    assert "what has changed for ann, bo, cy, di does not count" in graded("export")
    graded("report")
    assert "when this chapter was closed" in graded.feedback("cy")
    assert "Thawed, this grade would be blank: it is not graded yet" in graded.page()
    assert "cy would have no grade" in graded("freeze", "01_loop", "ann", "cy", code=2)
    assert "The nearest is 'bo'" in graded("freeze", "01_loop", "bob", code=2)
    assert "bo: 5.0 to 6.0" in graded("freeze", "01_loop", "bo", "di")
    assert graded.exported() == {"ann": "6.0", "bo": "6.0", "cy": "0.0", "di": "EX"}
    graded.set_policy("[chapters.01_loop]\ndrop = ['run_agent']")
    assert "only `thaw`" in graded("freeze", "01_loop", "ann", code=2)
    assert "out of 6 points, and is now out of 3" in graded("thaw", "01_loop")


def test_an_export_lists_whatever_has_changed_since_the_last(graded):
    assert "Since the last" not in graded("export")
    assert "out of date" not in graded("report")
    graded.mark("ann", "check_run_agent", 1)
    graded.collect(at("bo", 10))
    said = graded("export")
    assert "ann, 01_loop: 6 of 6 to 4 of 6" in said and "keeps any grade that you gave it" in said
    assert "feedback pages and zips are out of date" in said
    graded("grade")
    assert "grade files are out of date" in graded("report")
    assert "out of date" not in graded("export") and "Since the last" not in graded("export")
    assert [(row["id"], row["before"], row["after"]) for row in graded.table("changed")] == [
        ("ann", "6 of 6", "4 of 6"),
        ("bo", "5 of 6", "blank"),
        ("bo", "blank", "6 of 6"),
    ]


def test_kept_points_that_a_waiver_cannot_reach_are_flagged(graded, release):
    def flagged():
        graded("grade")
        graded("report")
        return [row["id"] for row in graded.table("flags") if "waivers have" in row["flag"]]

    release("2", loop(agent="def run_agent(*a, **k):\n    return 0"))
    assert flagged() == []
    graded.set_policy(WAIVER)
    assert flagged() == flagged() == ["bo"]
    graded.set_policy("")
    assert flagged() == []


def test_each_command_knows_what_outdates_the_others_files(graded):
    graded("export")
    graded.set_policy("[chapters.01_loop]\nlms.points = 20")
    assert "grade files are out of date" in graded("report")
    assert "out of date" not in graded("export")
    with graded.gradebook() as book:
        book.find_comment("run_agent", "01_loop", "01_loop", "bo").manual_comment = "Close."
        book.db.commit()
    assert "pages and zips are out of date" in graded("export")
    assert "out of date" not in graded("report")
    graded.set_policy("[chapters.01_loop]\nlms.points = 20\nweight = 2")
    assert "pages and zips are out of date" in graded("export")
