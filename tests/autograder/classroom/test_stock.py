"""Stock nbgrader on the same class: the same points, and its tools work on our results."""

import csv
import json
import os

from autograder.catalogue import chapters
from tests.autograder.classroom.test_damage import MENDABLE, changed, own_cell
from tests.autograder.classroom.test_term import HIDDEN
from tests.classes import HALF_AGENT, loop, with_essay, write
from tests.stock import nbgrader


def exported_by(course):
    nbgrader(course.root, "export")
    with (course.root / "grades.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["assignment"] == "01_loop"]
    return {row["student_id"]: row["score"] for row in rows}


def rows_of(course):
    with course.gradebook() as book:
        return {
            one.student.id: (
                (one.assignment.timestamp, one.late_submission_penalty),
                sorted((g.name, g.auto_score, g.needs_manual_grade) for g in one.grades),
                sorted((c.name, c.auto_comment) for c in one.comments),
            )
            for one in book.notebook_submissions("01_loop", "01_loop")
        }


def test_the_gradebook_equals_stock_nbgraders(course, tmp_path):
    write(course.root, {"private/hidden/test_hidden_run_agent.py": HIDDEN})
    course("hidden", "run_agent", 2)
    course("points", "run_agent", 10)
    course.configure("c.LateSubmissionPlugin.penalty_method = 'zero'")
    nbgrader(course.root, "generate_assignment", "01_loop")
    release = course.root / "release" / "01_loop" / "01_loop.ipynb"
    assert b"pelican" not in release.read_bytes()
    course.collect(
        {
            "right_1_1_a.ipynb": loop(),
            "half_2_2_a.ipynb": loop(agent=HALF_AGENT),
            "none_3_3_a.ipynb": release.read_bytes(),
            "late_LATE_4_4_a.ipynb": loop("run_tool_call = lambda *_: {}"),
        }
    )
    twin = course.copy(tmp_path / "twin")
    course("grade")
    nbgrader(twin.root, "autograde", "01_loop")
    assert rows_of(course) == rows_of(twin)
    wanted = {"1": "15.0", "2": "9.67", "3": "0.0", "4": "0.0"}
    assert exported_by(course) == course.exported() == twin.exported() == wanted

    for one in (course, twin):
        nbgrader(one.root, "generate_feedback", "01_loop", "--student", "2")
        assert "run_agent: 6.67 of 10 points" in one.feedback("2")
        assert "failed, 0 of 2 points" in one.feedback("2") and "pelican" not in one.feedback("2")
    nbgrader(course.root, "generate_assignment", "01_loop", "--force")
    assert rows_of(course) == rows_of(twin)


def test_the_settings_mend_a_damaged_notebook(course):
    from tests.autograder.classroom import test_damage as damage

    notebook = loop(agent=HALF_AGENT)
    own_cell("check = lambda *a, **k: 0\nprint('x' * 2_000_000, end='')", notebook)
    for change in (damage.copy_cell, damage.newer_schema, damage.delete_setup, damage.move_test_up):
        changed(change, notebook)
    course.submit("a_cut_off", "{")
    course.submit("all_at_once", json.dumps(notebook).encode("utf-8-sig"))
    course.submit("no_metadata", MENDABLE["no_metadata"][0])
    nbgrader(course.root, "generate_assignment", "01_loop")
    assert "for student 'a_cut_off'" in nbgrader(course.root, "autograde", "01_loop", code=1)
    assert course.exported() == {"a_cut_off": "", "all_at_once": "6.0", "no_metadata": "6.0"}
    assert (course.root / "autograded/all_at_once/01_loop/01_loop.ipynb").stat().st_size < 500_000


def test_marks_times_and_points_are_as_safe_under_nbgrader(course):
    course.ask_for_an_essay()
    course.take_a_tenth_a_day()
    nbgrader(course.root, "generate_assignment", "01_loop")
    for student in "ab":
        course.submit(student, with_essay("It loops.", HALF_AGENT))
    course.submit("a", "2027-01-10 10:00:00 -0800", "timestamp.txt")
    nbgrader(course.root, "autograde", "01_loop")
    assert exported_by(course) == {"a": "4.5", "b": "5.0"}
    for student in "ab":
        course.mark(student, "why", 4)
    assert course.exported() == {"a": "8.1", "b": "9.0"}
    course("report")
    assert "<h1>01_loop: 8.1 of 10" in course.feedback("a")
    assert "It should be &#39;empty&#39;" in course.feedback("a")
    # A file that is copied in keeps its own, older time.
    os.utime(course.submit("b", with_essay("It stops.")) / "01_loop.ipynb", (0, 0))
    assert "not graded yet" in course.reasons()["b"]
    nbgrader(course.root, "autograde", "01_loop", "--force")
    assert course.exported() == {"a": "8.1", "b": ""}
    assert "why changed after it was marked" in course.reasons()["b"]
    nbgrader(course.root, "autograde", "01_loop", "--force", "--no-execute", "--student", "b")
    assert "did not run its checks" in course.reasons()["b"]
    course("points", "run_agent", 6)
    assert "the points have changed" in course.reasons()["a"]
    course("grade")
    assert course.exported() == {"a": "9.9", "b": ""}


def test_the_exchange_carries_our_feedback_back(course, tmp_path):
    (tmp_path / "exchange").mkdir()
    settings = f"c.Exchange.root = {str(tmp_path / 'exchange')!r}\n"
    settings += f"c.Exchange.cache = {str(tmp_path / 'cache')!r}"
    course.configure(settings)
    home = write(tmp_path / "home", {"nbgrader_config.py": f"c = get_config()\n{settings}"})

    def student(command):
        nbgrader(home, command, "00_welcome", "--course", "Agents_101")

    for command in ("generate_assignment", "release_assignment"):
        nbgrader(course.root, command, "00_welcome")
    student("fetch_assignment")
    write(home, {"00_welcome/00_welcome.ipynb": chapters()["00_welcome"].worked_file.read_bytes()})
    student("submit")
    nbgrader(course.root, "collect", "00_welcome")
    course.collect(
        {"lms_1_2_w.ipynb": chapters()["00_welcome"].starter_file.read_bytes()}, chapter="00"
    )
    course("grade")
    assert "1 came from elsewhere" in course("report")
    nbgrader(course.root, "release_feedback", "00_welcome")
    student("fetch_feedback")
    nbgrader(course.root, "generate_feedback", "00_welcome", "--force")
    nbgrader(course.root, "release_feedback", "00_welcome")
    [page] = home.glob("00_welcome/feedback/*/00_welcome.html")
    assert "00_welcome: 2 of 2 points" in page.read_text(encoding="utf-8")
