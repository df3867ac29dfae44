"""What an instructor does between collecting and exporting."""

import json
from datetime import timedelta

import nbformat
import pytest

from autograder.catalogue import chapters
from autograder.classroom.store.gradebook import Ledger
from autograder.classroom.store.spreadsheet import csv_text
from tests.classes import HALF_AGENT, OWN_AGENT, loop, write
from tests.notebooks import cell, code, insert

HIDDEN = '''
from autograder.checking.expect import expect_result, stage
from course import scripted

@stage(1)
def test_pelican(run_agent, tools):
    """The secret scenario."""
    expect_result(run_agent(scripted(""), "pelican", tools), "", "empty", "A secret cause.")
'''
SOURCE = "source/01_loop/01_loop.ipynb"


@pytest.fixture(scope="module")
def graded_once(new_course, tmp_path_factory):
    course = new_course.copy(tmp_path_factory.mktemp("term") / "class")
    course.enrol(
        'Student,ID,SIS User ID,SIS Login ID,Section\n"Doe, Jane",1,007,jd,A\n'
        '"=1+1, <b>Bo</b>",2,008,bo,A\n"李, 明",3,009,li,A\n'
    )
    course.collect({"doejane_LATE_1_7_a.ipynb": loop(), "bo_2_8_a.ipynb": loop(agent=HALF_AGENT)})
    course("grade")
    return course


@pytest.fixture
def graded(graded_once, tmp_path):
    return graded_once.copy(tmp_path / "class")


def test_the_files_for_each_lms(graded):
    assert graded.exported() == {"1": "6.0", "2": "5.0", "3": ""}
    assert [list(row.values()) for row in graded.table("canvas")] == [
        ["Points Possible", "", "", "", "", "6.0"],
        ["Doe, Jane", "1", "007", "jd", "A", "6.0"],
        ["'=1+1, <b>Bo</b>", "2", "008", "bo", "A", "5.0"],
    ]
    # Canvas's ids mean nothing to Moodle.
    assert graded.table("moodle") == []
    assert graded.table("not_graded") == [
        {"id": "3", "name": "李明", "chapter": "01_loop", "reason": "nothing was handed in"}
    ]


@pytest.mark.parametrize("text", ["=A1", "+1", "-1", "@x", " =A1", "\t1"])
def test_no_text_becomes_a_formula(text):
    assert csv_text([[text, -1.0]]) == f'"\'{text}",-1.0\r\n'


def test_the_pages(graded):
    graded("report")
    feedback, page = graded.feedback("2"), graded.page()
    assert "01_loop: 5 of 6 points" in feedback and "run_agent: 2 of 3 points" in feedback
    assert "1 of 2" in page and "a median of 5.5" in page and "1 late, 1 missing" in page
    assert all("The reply has content None and no calls." in text for text in (feedback, page))
    assert "&lt;b&gt;Bo" in feedback and "<b>Bo" not in feedback
    assert "http:" not in page and "src=" not in page


def test_unchanged_work_is_skipped_and_untouched(graded):
    def times():
        files = [*graded.root.glob("autograded/*/*/*"), *graded.root.glob("private/results/*/*")]
        return [file.stat().st_mtime_ns for file in files]

    before = times()
    assert "0 graded, 2 unchanged and skipped" in graded("grade")
    assert times() == before


def test_a_resubmission_keeps_manual_grades_and_comments(graded):
    with graded.gradebook() as book:
        grade = book.find_grade("check_run_tool_call", "01_loop", "01_loop", "2")
        grade.manual_score, grade.extra_credit, grade.needs_manual_grade = 1, 0.5, False
        book.find_comment("run_agent", "01_loop", "01_loop", "2").manual_comment = "<i>Neat</i>"
        book.db.commit()
    graded.collect({"bo_2_9_a.ipynb": loop()})
    assert graded.exported()["2"] == ""
    assert "1 graded, 1 unchanged" in graded("grade")
    assert graded.exported()["2"] == ""
    with graded.gradebook() as book:
        grade = book.find_grade("check_run_tool_call", "01_loop", "01_loop", "2")
        assert grade.needs_manual_grade
        grade.needs_manual_grade = False
        book.db.commit()
    assert graded.exported()["2"] == "4.5"
    graded("report")
    assert "&lt;i&gt;Neat" in graded.feedback("2")
    assert "Marked by hand: 1, where the checks gave 3." in graded.feedback("2")


def test_a_file_that_has_become_unreadable_loses_no_grade(graded):
    graded.submit("1", "{")
    graded("grade", code=1)
    assert graded.exported()["1"] == ""
    assert "an earlier submission earned 6" in graded.table("not_graded")[0]["reason"]
    assert sum(graded.scores()["1"].values()) == 6


def test_the_late_policy_and_an_extension(graded):
    graded.configure("c.LateSubmissionPlugin.penalty_method = 'zero'")
    graded("grade")
    assert graded.exported() == {"1": "0.0", "2": "5.0", "3": ""}
    plugin = (
        "from nbgrader.plugins import BasePlugin\nclass Half(BasePlugin):\n"
        "    def late_submission_penalty(self, student, score, seconds):\n        return score / 2"
    )
    write(graded.root, {"own_late_policy.py": plugin})
    graded.configure("c.AssignLatePenalties.plugin_class = 'own_late_policy.Half'")
    graded("grade")
    assert graded.exported()["1"] == "3.0"
    with graded.gradebook() as book:
        book.find_submission("01_loop", "1").extension = timedelta(days=1)
        book.db.commit()
    graded("grade")
    assert graded.exported()["1"] == "6.0"


@pytest.mark.parametrize("way", ["command", "toolbar", "call"])
def test_points_can_be_changed_after_grading(graded, way):
    def edit(notebook):
        test = cell(notebook, "check-run_agent")
        if way == "toolbar":
            test["metadata"]["nbgrader"]["points"] = 7.5
        else:
            test["source"] = 'check("run_agent", points=7.5)'

    graded("points", "run_agent", 7.5) if way == "command" else graded.change_source(edit)
    assert graded.exported() == {"1": "10.5", "2": "8.0", "3": ""}
    assert "2 unchanged" in graded("grade")
    assert graded.exported() == {"1": "10.5", "2": "8.0", "3": ""}
    with graded.gradebook() as book:
        assert book.find_assignment("01_loop").max_score == 10.5


@pytest.mark.parametrize(("call", "toolbar", "worth"), [(8, 5, 8), (5, 3, 3), (8, 9, None)])
def test_of_two_points_the_one_that_was_edited_counts(graded, call, toolbar, worth):
    def edit(notebook):
        test = cell(notebook, "check-run_agent")
        test["source"] = f'check("run_agent", points={call})'
        test["metadata"]["nbgrader"]["points"] = toolbar

    graded("points", "run_agent", 5)
    graded.change_source(edit)
    if worth:
        graded("grade")
        assert graded.scores()["1"]["check_run_agent"] == worth
    else:
        assert "8 points in its code, and 9 in nbgrader's toolbar" in graded("grade", code=2)


def test_hidden_checks_get_their_data_files_and_never_fail_for_want_of_one(graded):
    def hide(place):
        task = (
            f"(Path({str(place)!r}) / 'task.txt')"
            if place
            else "Path(__file__).with_name('task.txt')"
        )
        checks = "from pathlib import Path" + HIDDEN.replace('"pelican"', f"{task}.read_text()")
        write(graded.root / "private" / "hidden", {"test_hidden_run_agent.py": checks})
        graded("hidden", "run_agent", 2)

    write(graded.root, {"private/hidden/task.txt": "pelican", "task.txt": "pelican"})
    hide(None)
    graded("grade")
    assert graded.exported()["1"] == "8.0"
    hide(graded.root)
    assert "in the sandbox" in graded("grade", code=2)
    assert graded.scores()["1"]["hidden_run_agent"] == 2


def test_a_hidden_check_needs_a_stage_that_exists(graded):
    checks = HIDDEN.replace("stage(1)", "stage(4)")
    write(graded.root, {"private/hidden/test_hidden_run_agent.py": checks})
    assert "A stage is 1, 2 or 3" in graded("hidden", "run_agent", 2, code=2)


def test_hidden_checks_count_and_show_nowhere(graded):
    file = graded.root / "private" / "hidden" / "test_hidden_run_agent.py"
    assert str(file) in graded("hidden", "run_agent", 2)
    assert "not written yet" in graded("hidden", "run_agent", 2, code=2)
    file.write_text(HIDDEN, encoding="utf-8")
    graded("hidden", "run_agent", 2)
    nosy = "import glob\nseen = [open(f).read() for f in glob.glob('.checks/*.py')]\n"
    chatty = HALF_AGENT.replace("    for _", "    print(task, seen)\n    for _")
    graded.submit("2", loop(agent=nosy + chatty))
    graded("grade")
    graded("report")
    assert graded.exported() == {"1": "8.0", "2": "5.0", "3": ""}
    assert "failed, 0 of 2 points" in graded.feedback("2")
    for folder in ("source", "autograded", "feedback"):
        for one in (graded.root / folder).rglob("01_loop.*"):
            assert b"pelican" not in one.read_bytes() and b"A secret" not in one.read_bytes()
    graded.change_source(lambda one: one["cells"].remove(cell(one, "hidden-run_agent")))
    graded("grade")
    assert graded.scores()["1"] == {"check_run_tool_call": 3, "check_run_agent": 3}


def own_cell(name, **marks):
    marks = {"grade": True, "solution": False, "locked": False, "points": 4} | marks
    return code("") | {
        "id": name,
        "metadata": {"nbgrader": {"grade_id": name, "schema_version": 3, **marks}},
    }


def test_a_written_answer_waits_for_its_grade(graded):
    essay = nbformat.v4.new_markdown_cell("A model answer.", id="why")
    essay["metadata"] = own_cell("why", solution=True)["metadata"]
    graded.change_source(lambda one: insert(one, "check-run_agent", essay))
    written = essay | {"source": "Because <script>alert(1)</script>"}
    graded.submit("1", insert(loop(), "check-run_agent", written))
    graded("grade")
    assert graded.exported() == {"1": "", "2": "5.0", "3": ""}
    shown = json.loads((graded.root / "autograded/1/01_loop/01_loop.ipynb").read_bytes())
    assert cell(shown, "why")["source"] == f"```text\n{written['source']}\n```"
    with graded.gradebook() as book:
        book.find_grade("why", "01_loop", "01_loop", "1").manual_score = 3
        book.db.commit()
    assert graded.exported()["1"] == "9.0"
    graded.change_source(lambda one: one["cells"].remove(cell(one, "why")))
    assert "given by hand" in graded("grade", code=2)


def test_another_version_of_the_checks_is_named(graded):
    assert "version" not in graded("grade")
    write(graded.root, {"private/class.json": {"format": 1, "checks": "0.0.1+abc"}})
    assert "made with version 0.0.1+abc" in graded("grade")
    write(graded.root, {"private/class.json": {"format": 2, "checks": ""}})
    assert "newer Loopbook" in graded("grade", code=2)
    (graded.root / SOURCE).unlink()
    assert "newer Loopbook" in graded("init", code=2)
    assert not (graded.root / SOURCE).exists()


def test_the_classs_seed_decides_the_words(graded):
    graded.submit(
        "2", loop(agent=OWN_AGENT.replace("in said.tool_calls]", "in said.tool_calls[:1]]"))
    )
    pages = []
    for seed in ("one", "two"):
        write(graded.root, {"private/seed.txt": seed})
        assert "2 graded" in graded("grade")
        graded("report")
        pages.append(graded.feedback("2"))
    assert pages[0] != pages[1]


def test_an_interrupted_write_leaves_no_half_a_grade(course, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    course.submit("a", loop())
    with monkeypatch.context() as patch:
        patch.setattr(Ledger, "_write_cell", interrupt)
        course("grade", code=130)
    assert course.scores() == {}
    course("grade")
    assert course.exported() == {"a": "6.0"}


def test_each_worked_notebook_earns_everything_and_each_starter_nothing(course):
    for chapter in chapters().values():
        course.submit("all", chapter.worked_file.read_bytes(), chapter=chapter.id)
        course.submit("none", chapter.starter_file.read_bytes(), chapter=chapter.id)
    course("grade", "--jobs", 1)
    for chapter in chapters().values():
        scores = course.scores(chapter.id)
        names = {f"check_{one.name}": one.points for one in chapter.exercises}
        assert {name: scores["all"][name] for name in names} == names
        assert set(scores["none"].values()) == {0}
    written = course.scores("10_evaluation")
    assert (written["all"]["which_pattern"], written["none"]["which_pattern"]) == (None, 0)
    course("report")
    assert "changed the grader" not in course.page() and "reaches into" not in course.page()
