"""A grade is made when it is read: from the work that is there now, and what people decided."""

import copy
import json
import shutil

import nbformat
import pytest

from autograder.catalogue import chapters
from benchmarks.copies import in_tests
from tests.autograder.classroom.test_damage import drop_metadata
from tests.autograder.classroom.test_term import HIDDEN
from tests.classes import HALF_AGENT, as_bytes, loop, with_essay, write
from tests.notebooks import cell, code, insert, starter

pytestmark = pytest.mark.usefixtures("remembering")
A_DAY_LATE = "2027-01-11 00:00:00 UTC"


@pytest.fixture
def late(course):
    course.take_a_tenth_a_day()
    course.collect({"a/01_loop.ipynb": loop(), "a/timestamp.txt": A_DAY_LATE})
    course("grade")
    return course


def test_the_penalty_follows_a_mark_an_extension_and_a_new_date_without_grading(late):
    assert late.exported() == {"a": "5.4"}
    late.mark("a", "check_run_agent", 1)
    assert late.exported() == {"a": "3.6"}
    late("report")
    assert "<h1>01_loop: 3.6 of 6 points" in late.feedback("a")
    assert "Late by 12 h" in late.feedback("a") and "\u22120.4" in late.feedback("a")
    late.extend("a", 1)
    assert late.exported() == {"a": "4.0"}
    late("init", "--due", "01_loop=2027-01-07T12:00Z")
    assert late.exported() == {"a": "2.8"}


@pytest.mark.parametrize("body", ["1 / 0", "float('nan')"])
def test_a_late_policy_that_fails_stops_the_export(late, body):
    late.configure(
        "from nbgrader.plugins import BasePlugin\nclass Bad(BasePlugin):\n"
        f"    late_submission_penalty = lambda *_: {body}\nc.AssignLatePenalties.plugin_class = Bad"
    )
    assert "The late policy fails on a" in late("export", code=2)


def test_work_that_follows_late_work_is_not_taken_to_be_on_time(late):
    late.collect({"a/01_loop.ipynb": loop(agent=HALF_AGENT)})
    late("grade")
    assert "after an upload that was late" in late.reasons()["a"]
    late("accept", "01_loop", "time")
    assert late.exported() == {"a": "4.5"}


def test_a_resubmission_that_cannot_be_read_is_on_every_page_until_it_is_settled(late):
    broken = {"a/01_loop.ipynb": as_bytes(loop())[:900]}
    late.collect(broken, code=1)
    assert "a later upload cannot be graded, and is in set_aside/01_loop/a/" in late.reasons()["a"]
    late("report")
    assert "no grade yet" in late.feedback("a") and "Your latest upload" in late.feedback("a")
    assert "a later upload cannot be graded" in late.page()
    assert "no grade of b waits" in late("accept", "01_loop", "earlier", "a", "b", code=2)
    late("accept", "01_loop", "earlier", "a")
    late.collect(broken, code=1)
    assert late.exported() == {"a": "5.4"}
    late.collect({"a/01_loop.ipynb": "{"}, code=1)
    assert late.exported() == {"a": ""}
    late.submit("a", loop(agent=HALF_AGENT))
    late("grade")
    late.collect({"a/01_loop.ipynb": "{"}, code=1)
    assert late.exported() == {"a": "4.5"}


def test_an_upload_that_was_mended_holds_nothing_back_when_its_zip_comes_again(course):
    course.collect({"a_1_5_w.ipynb": loop(agent=HALF_AGENT)})
    course.collect({"a_1_6_w.ipynb": "{"}, code=1)
    course.collect({"mended.ipynb": loop()}, "--student", "1")
    course.collect({"a_1_6_w.ipynb": "{"}, code=1)
    course("grade")
    assert course.exported() == {"1": "6.0"}


def test_so_is_a_later_upload_in_the_same_zip(course):
    course.collect({"a_1_5_w.ipynb": loop(), "a_1_6_w-1.ipynb": as_bytes(loop())[:900]}, code=1)
    course("grade")
    assert "the later upload w-1.ipynb cannot be read" in course.reasons()["1"]


def test_a_file_that_may_be_a_namesakes_holds_both_grades(course):
    course.enrol("id,name\na,Wei Li\nb,Wei Li\n")
    course.collect({"a/w.ipynb": loop(agent=HALF_AGENT), "b/w.ipynb": loop(agent=HALF_AGENT)})
    course("grade")
    unsure = {"Wei Li_7_assignsubmission_file/w.ipynb": loop()}
    course.collect(unsure, code=1)
    assert course.exported() == {"a": "", "b": ""} and "may be theirs" in course.reasons()["a"]
    course("collect", "01_loop", course.root / "unmatched" / "01_loop", "--student", "b")
    course.collect(unsure, code=1)
    course("grade")
    assert course.exported() == {"a": "5.0", "b": "6.0"}


def test_work_that_was_taken_out_has_no_grade(late):
    shutil.rmtree(late.root / "submitted")
    assert "gone from submitted/" in late.reasons()["a"]


def test_of_two_times_for_the_same_work_the_earlier_counts(late):
    for day in (9, 20):
        late.collect({"a/01_loop.ipynb": loop(), "a/timestamp.txt": f"2027-01-{day} 12:00"})
        assert late.exported() == {"a": "6.0"}


@pytest.mark.parametrize(
    ("again", "options", "points"),
    [
        ("a_1_5_w.ipynb", [], ""),
        ("a_1_7_w.ipynb", [], "6.0"),
        ("w.ipynb", ["--student", "1"], "6.0"),
    ],
)
def test_an_upload_that_was_cut_off_may_be_sent_again_unchanged(course, again, options, points):
    course.collect({"a_1_5_w.ipynb": loop()})
    course.collect({"a_1_6_w.ipynb": "{"}, code=1)
    course.collect({again: loop()}, *options, code=0 if points else 1)
    course("grade")
    assert course.exported() == {"1": points}


def test_a_picture_in_a_written_answer_is_shown_and_is_part_of_what_is_marked(marked):
    for data in ("AAAA", "BBBB"):
        notebook = with_essay("![mine](attachment:a.png)")
        held = {
            "a.png": {"image/png": data},
            "b": {"image/svg+xml": "<svg/>", "image/gif": '"><b>'},
        }
        cell(notebook, "why")["attachments"] = held
        marked.mark("a", "why", 4)
        marked.submit("a", notebook)
        marked("grade")
        assert "of why changed" in marked.reasons()["a"]
    shown = json.loads((marked.root / "autograded/a/01_loop/01_loop.ipynb").read_bytes())
    nbformat.validate(shown)
    [(name, picture)] = cell(shown, "why")["attachments"].items()
    assert (
        picture == {"image/png": "BBBB"} and f"(attachment:{name})" in cell(shown, "why")["source"]
    )


def test_other_hidden_checks_or_another_seed_need_a_new_run(late):
    write(late.root, {"private/hidden/test_hidden_run_agent.py": HIDDEN})
    late("hidden", "run_agent", 4)
    for change in (
        {"private/hidden/test_hidden_run_agent.py": HIDDEN + "\n"},
        {"private/seed.txt": "x"},
    ):
        late("grade")
        assert late.exported() == {"a": "9.0"}
        write(late.root, change)
        assert "your own checks have changed" in late.reasons()["a"]


def test_no_old_feedback_page_outlives_its_grade(late):
    late("report")
    late.submit("a", loop(agent=HALF_AGENT))
    late("report")
    assert "<h1>01_loop: not graded" in late.feedback("a") and "5.4" not in late.feedback("a")


@pytest.fixture
def marked(course):
    course.ask_for_an_essay()
    course.submit("a", with_essay("It loops."))
    course("grade")
    course.mark("a", "why", 4)
    course.mark("a", "check_run_agent", 1)
    return course


@pytest.mark.parametrize(
    ("again", "outdated"),
    [
        (with_essay("It loops.") | {"metadata": {"saved": "again"}}, ""),
        (with_essay("It stops."), "why"),
        (with_essay("It loops.", HALF_AGENT), "check_run_agent"),
        (insert(with_essay("It loops."), "why", code("More.") | {"cell_type": "markdown"}), "why"),
    ],
    ids=["saved again", "the essay", "the code", "a second paragraph"],
)
def test_a_mark_waits_if_and_only_if_what_it_was_for_has_changed(marked, again, outdated):
    marked.submit("a", again)
    for _ in ("once", "and again, with the results lost"):
        marked("grade", "--force")
        if outdated:
            assert f"of {outdated} changed after it was marked" in marked.reasons()["a"]
        shutil.rmtree(marked.root / "private" / "results")
    marked("grade")
    marked("accept", "01_loop", "marks", code=0 if outdated else 2)
    assert marked.exported() == {"a": "8.0"}


@pytest.mark.parametrize("way", ["command", "toolbar"])
def test_a_mark_out_of_other_points_waits(marked, way):
    def edit(notebook):
        cell(notebook, "check-run_agent")["metadata"]["nbgrader"]["points"] = 9

    marked("points", "run_agent", 9) if way == "command" else marked.change_source(edit)
    assert marked.exported() == {"a": ""}
    marked("grade")
    assert "check_run_agent changed after it was marked" in marked.reasons()["a"]
    marked.mark("a", "check_run_agent", None)
    assert marked.exported() == {"a": "16.0"}


TEXT = "I would choose the plain loop, since it costs least and is right as often."
ANSWER = "answer-which_pattern"


def prose(text=TEXT):
    return {"cell_type": "markdown", "id": "mine", "metadata": {}, "source": text}


def moved(change):
    notebook = starter("10_evaluation")
    change(notebook, next(one for one in notebook["cells"] if "YOUR ANSWER" in one["source"][0]))
    return notebook


def stripped(notebook, answer):
    answer["source"] = TEXT
    drop_metadata(notebook)


def above(notebook, answer, new):
    notebook["cells"].insert(notebook["cells"].index(answer), new)


FOUND = {
    "below": lambda n, a: insert(n, a["id"], prose()),
    "above": lambda n, a: above(n, a, prose()),
    "in_its_place": lambda n, a: (above(n, a, prose()), n["cells"].remove(a)),
    "in_a_copy": lambda n, a: insert(n, a["id"], copy.deepcopy(a) | {"id": "c", "source": TEXT}),
    "made_code": lambda n, a: a.update(cell_type="code", source=TEXT, outputs=[]),
    "made_raw": lambda n, a: a.update(cell_type="raw", source=TEXT),
    "in_a_comment": lambda n, a: insert(n, a["id"], code(f"# {TEXT}")),
    "stripped": stripped,
}
ELSEWHERE = {
    "at_the_top": lambda n, a: n["cells"].insert(0, prose()),
    "under_the_question": lambda n, a: n["cells"][n["cells"].index(a) - 1]["source"].append(TEXT),
    "three_words_of_code": lambda n, a: insert(n, a["id"], code("print('The plain loop')")),
}


def test_a_written_answer_is_found_or_waits_and_only_none_at_all_is_zero(course):
    chapter = "10_evaluation"
    for student, change in (FOUND | ELSEWHERE).items():
        course.submit(student, moved(change), f"{chapter}.ipynb", chapter)
    for student in ("none", "in_a_file"):
        course.submit(student, starter(chapter), f"{chapter}.ipynb", chapter)
    course.submit("in_a_file", TEXT, "answer.docx", chapter)
    course("grade")
    assert {who for who, points in course.exported(chapter).items() if points} == {"none"}
    assert set(course.reasons().values()) == {"which_pattern waits for points in Formgrader"}
    for student in [*FOUND, *ELSEWHERE, "in_a_file"]:
        file = course.root / "autograded" / student / chapter / f"{chapter}.ipynb"
        shown = cell(json.loads(file.read_bytes()), ANSWER)["source"]
        assert (TEXT if student in FOUND else "A person must look") in shown, student


def test_comments_are_markdown_that_can_do_no_harm(marked):
    with marked.gradebook() as book:
        book.find_comment("why", "01_loop", "01_loop", "a").manual_comment = (
            "**Good**, see `x < 1` and [this](https://example.org).\n\n"
            "- <script>alert(1)</script>\n"
            "- [a](javascript:alert(1)) ![b](https://example.org/seen.png)"
        )
        book.db.commit()
    marked("report")
    for page in (marked.feedback("a"), marked.page()):
        assert "<strong>Good</strong>, see <code>x &lt; 1</code>" in page
        assert '<a href="https://example.org">this</a>' in page and "<li>&lt;script&gt;" in page
        assert "<script" not in page and '"javascript' not in page and "<img" not in page


def test_the_class_page_has_a_row_for_each_student(course):
    course.enrol("id,last name,first name\na,李,明\nb,Ek,Bo\nc,김,민수\nd,,\ne,,\n")
    course.ask_for_an_essay()
    one, two = in_tests(chapters()["01_loop"]).values()
    essay = with_essay("It loops.", two)
    course.collect({"a/w.ipynb": loop(agent=HALF_AGENT), "b/w.ipynb": essay})
    course.collect({"a/w.ipynb": loop(one, ""), "c/w.ipynb": loop()}, "--late")
    course.collect({"d/w.ipynb": starter("00_welcome")}, chapter="00")
    course("grade")
    course("report")
    assert course.table_on_page() == [
        ["李明 a", "missing", "6 late resubmitted"],
        ["Bo Ek b", "missing", "waiting"],
        ["김민수 c", "missing", "6 late flagged"],
        ["d", "0", "missing"],
        ["e", "missing", "missing"],
    ]
