"""An instructor's own cells and notebooks. The points are compared with real nbgrader's."""

import copy
import json
import sys

import nbformat
import pytest

from tests.classes import loop, write
from tests.notebooks import cell, insert
from tests.stock import nbgrader

KERNEL = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
RIGHT = "def double(x):\n    return 2 * x"
WITH_SECRET = """assert double(2) == 4
### BEGIN HIDDEN TESTS
assert double(-7) == -14, "pelican"
### END HIDDEN TESTS"""


def plain(name, source, kind="code"):
    run = {"outputs": [], "execution_count": None} if kind == "code" else {}
    return {"cell_type": kind, "id": f"id-{name}", "metadata": {}, "source": source, **run}


def marked(name, source, kind="code", **marks):
    usual = {"grade": False, "solution": False, "locked": False, "schema_version": 3}
    return plain(name, source, kind) | {
        "metadata": {"nbgrader": usual | marks | {"grade_id": name}}
    }


def check(name, source, points=1):
    return marked(name, source, grade=True, locked=True, points=points)


def answer(name="double"):
    source = "def double(x):\n    ### BEGIN SOLUTION\n    return 2 * x\n    ### END SOLUTION"
    return marked(name, source, solution=True)


def add(course, name, *cells, notebook=None):
    content = {"cells": list(cells), "metadata": KERNEL, "nbformat": 4, "nbformat_minor": 5}
    write(course.root, {f"source/{name}/{notebook or name}.ipynb": content})


def released(course, name, notebook=None):
    nbgrader(course.root, "generate_assignment", name, "--force")
    return from_release(course, name, notebook)


def from_release(course, name, notebook=None):
    return json.loads((course.root / f"release/{name}/{notebook or name}.ipynb").read_bytes())


def answered(release, source=RIGHT, name="double"):
    work = copy.deepcopy(release)
    named(work, name)["source"] = source
    return work


def named(notebook, name):
    marks = [one["metadata"].get("nbgrader", {}).get("grade_id") for one in notebook["cells"]]
    return notebook["cells"][marks.index(name)]


def scores(course, name):
    with course.gradebook() as book:
        return {
            one.student.id: {
                (notebook.name, grade.name): grade.auto_score
                for notebook in one.notebooks
                for grade in notebook.grades
            }
            for one in book.assignment_submissions(name)
        }


def as_under_stock(course, tmp_path, name):
    """Grade both ways, expect the same, and return the exported points."""
    twin = course.copy(tmp_path / "twin")
    course("grade")
    nbgrader(twin.root, "autograde", name)
    ours, stocks = scores(course, name), scores(twin, name)
    for student in ours | stocks:
        assert ours[student] == stocks[student]
    return course.exported(name), twin


def test_cells_in_a_chapter_earn_what_stock_gives(course, tmp_path):
    own = [answer(), check("twice", WITH_SECRET, 3), check("uses", "assert callable(run_agent)")]
    course.change_source(lambda one: insert(one, "check-run_agent", *own))
    release = released(course, "01_loop")
    right = answered(release)
    for name in ("run_tool_call", "run_agent"):
        named(right, name)["source"] = named(loop(), name)["source"]
    in_a_new_cell = copy.deepcopy(right)
    named(in_a_new_cell, "double").update(id="new", metadata={})
    forged = answered(release, "def double(x):\n    return 4")
    named(forged, "twice")["source"] = "pass"
    for student, work in {"right": right, "new": in_a_new_cell, "forged": forged}.items():
        course.submit(student, work)
    exported, twin = as_under_stock(course, tmp_path, "01_loop")
    assert exported == twin.exported() == {"forged": "1.0", "new": "10.0", "right": "10.0"}

    course("report")
    page = course.feedback("forged")
    assert "twice: 0 of 3 points" in page and "pelican" not in page and "-14" not in page
    assert "A test cell of your own" in course.page()
    shown = json.loads((course.root / "autograded/forged/01_loop/01_loop.ipynb").read_bytes())
    assert "pelican" in json.dumps(cell(shown, "id-twice")["outputs"])
    assert "0 graded, 3 unchanged" in course("grade")


def test_a_test_that_was_copied_from_a_cell_of_the_courses_is_graded_anew_when_it_changes(course):
    mine = check("mine", "assert run_agent")
    mine["metadata"]["loopbook"] = cell(loop(), "check-run_agent")["metadata"]["loopbook"]
    course.change_source(lambda one: insert(one, "check-run_agent", mine))
    course.submit("ann", loop())
    course("grade")
    assert course.exported() == {"ann": "7.0"}
    course.change_source(lambda one: named(one, "mine").update(source="assert not run_agent"))
    assert course.exported() == {"ann": ""}
    course("grade")
    assert course.exported() == {"ann": "6.0"}


def test_an_unlocked_cell_that_a_notebook_gets_back_is_graded_anew_when_it_changes(course):
    own = plain("n", "N = 1"), check("mine", "assert N == 1")
    course.change_source(lambda one: insert(one, "check-run_agent", *own))
    course.submit("ann", loop())
    course("grade")
    assert course.exported() == {"ann": "7.0"}
    course.change_source(lambda one: cell(one, "id-n").update(source="N = 2"))
    assert course.exported() == {"ann": ""}
    course("grade")
    assert course.exported() == {"ann": "6.0"}


def test_what_only_nbgrader_can_grade_leaves_no_student_without_a_way_out(course):
    nbgrader(course.root.parent, "quickstart", "sample", "--autotest")
    write(
        course.root, {"autotests.yml": (course.root.parent / "sample/autotests.yml").read_bytes()}
    )
    add(course, "ps", answer(), check("t", "### AUTOTEST double(2)"), notebook="a")
    add(course, "ps", answer(), check("t", "assert double(3) == 6", 2), notebook="b")
    first, second = answered(released(course, "ps", "a")), answered(from_release(course, "ps", "b"))
    without("t")(untested := copy.deepcopy(first))
    files = {"ann/ps/a.ipynb": untested, "ann/ps/b.ipynb": second, "bo/ps/b.ipynb": second}
    files |= {"cy/ps/a (1).ipynb": first, "cy/ps/b.ipynb": second}
    write(course.root / "submitted", files)
    assert "`nbgrader autograde --force ps --student ann`" in course.reasons()["ann"]
    nbgrader(course.root, "autograde", "ps")
    assert course.exported("ps") == {"ann": "3.0", "bo": "2.0", "cy": ""}
    assert "no other files than a.ipynb, b.ipynb" in course.reasons()["cy"]
    (renamed := course.root / "submitted/cy/ps/a (1).ipynb").rename(renamed.with_stem("a"))
    nbgrader(course.root, "autograde", "--force", "ps", "--student", "cy")
    assert course.exported("ps")["cy"] == "3.0"


WAYS = {
    "stderr": ("import sys\nprint('x', file=sys.stderr)", 0),
    "blank_stderr": ("print(file=sys.stderr)", 0),
    "warning": ("import warnings\nwarnings.warn('old')", 0),
    "logged": ("import logging\nlogging.error('x')", 0),
    "partial": ("double(0.25)", 0.5),
    "nothing": ("0", 0),
    "negative": ("-1", 2),
    "text": ("'fine'", 2),
    "silenced": ("0;", 2),
    "printed": ("print(0)\ndisplay(0)", 2),
    "syntax": ("def (", 0),
    "magic": ("%time x = 1\nassert x == 1", 2),
    "no_magic": ("%nothing", 0),
    "shell": ("!echo hi > made.txt\nassert open('made.txt').read() == 'hi\\n'", 2),
    "awaits": ("import asyncio\nawait asyncio.sleep(0)", 2),
    "asks": ("input()", 0),
    "exits": ("sys.exit(1)", 0),
    "captured": ("%%capture\nassert False", 0),
    "run": ("%run -i fails.py", 0),
    "run_notebook": ("%run aid.ipynb\nassert LIB", 2),
    "cleared": ("from IPython.display import *\nprint(file=sys.stderr)\nclear_output()", 2),
    "flood": (
        "for n in range(99):\n    display(Image(b'\\x89PNG' + bytes(9), format='png'))\n0",
        0,
    ),
    "user": ("import getpass\nassert getpass.getuser() and open('hw.ipynb')", 2),
    "data": ("import helper\nassert open('data/n.txt').read() == helper.N == '7'", 2),
    "plots": ("%matplotlib inline\nimport matplotlib.pyplot as plt\nplt.plot([1])\nplt.show()", 2),
    "pickles": ("import pickle\nassert pickle.loads(pickle.dumps(double)) is double", 2),
    "source": ("import inspect\nassert '2 * x' in inspect.getsource(double)", 2),
    "removes": ("old = double\ndel double\nassert old(1) == 2", 2),
    "removed": ("double", 0),
}


@pytest.mark.skipif(sys.platform == "win32", reason="one test runs a shell command")
def test_every_way_in_which_a_test_cell_ends(course, tmp_path):
    add(course, "hw", answer(), *(check(name, source, 2) for name, (source, _) in WAYS.items()))
    write(course.root, {"source/hw/helper.py": "N = '7'", "source/hw/data/n.txt": "7"})
    write(course.root, {"source/hw/fails.py": "assert False"})
    add(course, "hw", plain("lib", "LIB = 1"), notebook="aid")
    work = answered(released(course, "hw"))
    work["cells"].insert(
        1, plain("x", "double = None") | {"metadata": {"tags": ["skip-execution"]}}
    )
    files = {"hw.ipynb": work, "helper.py": "N = 0", "aid.ipynb": from_release(course, "hw", "aid")}
    course.collect({f"ann/{name}": content for name, content in files.items()}, chapter="hw")
    as_under_stock(course, tmp_path, "hw")
    assert scores(course, "hw") == {"ann": {("hw", k): points for k, (_, points) in WAYS.items()}}


@pytest.fixture
def homework(course):
    essay = marked("why", "Because.", "markdown", grade=True, solution=True, points=4)
    cells = [plain("ask", "Double it.", "markdown"), plain("n", "N = 2"), answer()]
    add(course, "hw1", *cells, check("twice", "assert double(N) == 4", 3), essay, notebook="p1")
    return course


def test_a_notebook_of_their_own_through_a_term(homework):
    course = homework
    course.set_policy("[late]\npercent_per_day = 10\n[chapters.hw1]\nweight = 2")
    course("init", "--due", "hw1=2027-01-10T12:00Z")
    release = released(course, "hw1", "p1")
    wrong = answered(answered(release, "def double(x):\n    return x"), "It adds.", "why")
    uploads = {"ann_1_1_p1-2.ipynb": answered(release), "bob_2_2_mine.ipynb": wrong}
    said = course.collect(uploads | {"cy_3_3_a.ipynb": loop()}, chapter="hw1", code=1)
    assert "neither the cells nor the name of p1.ipynb" in said
    assert not (course.root / "submitted/1/hw1/p1-2.ipynb").exists()
    course.submit("1", "2027-01-10 13:00:00 UTC", "timestamp.txt", "hw1")
    course("grade", "hw1", code=1)
    assert course.exported("hw1") == {"1": "2.7", "2": "", "3": ""}
    course("sheets", "hw1", "tia")
    sheet = course.root / "marking/hw1/tia.csv"
    sheet.write_bytes(sheet.read_bytes().replace(b'"It adds.",4.0,""', b'"It adds.",4.0,2'))
    course("marks", sheet)
    assert course.exported("hw1")["2"] == "2.0"
    course("report")
    assert "twice: 0 of 3" in course.feedback("2", "hw1")
    assert "AssertionError" in course.feedback("2", "hw1")
    assert (course.root / "exports/canvas_feedback_hw1.zip").is_file()

    source = course.root / "source/hw1/p1.ipynb"
    source.write_text(source.read_text().replace("double(N) == 4", "double(0) == 0"))
    assert "your own checks have changed" in course.reasons()["2"]
    assert "2: 2 of 7 to 5 of 7, by a change to your own checks" in course("grade", code=1)


def without(name):
    return lambda work: work["cells"].remove(named(work, name))


def bare(work):
    for number, one in enumerate(work["cells"]):
        one.update(id=str(number), metadata={})


DAMAGE = {
    "no test": without("twice"),
    "no marks": bare,
    "a copied test": lambda work: work["cells"].insert(0, named(work, "twice") | {"id": "copy"}),
    "an edited test": lambda work: named(work, "twice").update(source="del double"),
    "a fresh notebook": lambda work: work.update(cells=[plain("a", f"N = 2\n{RIGHT}")]),
    "a crash above": lambda work: work["cells"].insert(0, plain("a", "import os\nos._exit(1)")),
    "a loop above": lambda work: work["cells"].insert(0, plain("a", "while True: pass")),
    "an unstoppable loop": lambda work: work["cells"].insert(
        0, plain("a", "import signal\nsignal.signal(2, signal.SIG_IGN)\nwhile True: pass")
    ),
}


def test_a_right_answer_in_a_damaged_notebook_keeps_its_points(homework):
    homework.configure("c.Execute.timeout = 2")
    release = released(homework, "hw1", "p1")
    for student, change in DAMAGE.items():
        change(work := answered(release))
        homework.submit(student, work, "p1.ipynb", "hw1")
    homework("grade")
    found = {student: own["p1", "twice"] for student, own in scores(homework, "hw1").items()}
    assert found == dict.fromkeys(DAMAGE, 3)


def test_several_notebooks_make_one_grade(course, tmp_path):
    for name, points in {"p1": 1, "p2": 2}.items():
        cells = plain("t", f"# {name}", "markdown"), answer(), check("t1", WITH_SECRET, points)
        add(course, "ps", *cells, notebook=name)
    add(course, "ps", plain("n", "notes = 1"), notebook="lecture")
    first, second = answered(released(course, "ps", "p1")), from_release(course, "ps", "p2")
    uploads = {"a_1_1_one.ipynb": first, "a_1_2_two.ipynb": answered(second)}
    uploads |= {"b_2_3_p1.ipynb": first, "b_2_4_p2.ipynb": second}
    said = course.collect(uploads | {"c_3_5_p2.ipynb": answered(second)}, chapter="ps")
    assert "p1.ipynb was not handed in" in said
    exported, twin = as_under_stock(course, tmp_path, "ps")
    assert exported == {"1": "3.0", "2": "1.0", "3": "2.0"}
    assert twin.exported("ps") == exported
    twin("report")
    assert [row["id"] for row in twin.table("flags") if "p1.ipynb was not" in row["flag"]] == ["3"]
    (first := course.root / "source/ps/p1.ipynb").rename(away := tmp_path / "away")
    assert "1: 3 of 3 to 2 of 2" in course("grade")
    away.rename(first)
    assert "1: 2 of 2 to 3 of 3" in course("grade")
    for name, code in {"p1-Copy1": 0, "old": 2}.items():
        write(first.parent, {f"{name}.ipynb": first.read_bytes()})
        assert ("old.ipynb has points, but is not in" in course("grade", code=code)) == bool(code)
    first.with_stem("old").unlink()
    course.set_policy('[chapters.ps]\ndrop = ["p2/t1"]')
    assert course.exported("ps") == {"1": "1.0", "2": "1.0", "3": "0.0"}
    course.submit("3", "{", "p1.ipynb", "ps")
    assert "p1.ipynb is unreadable" in course("grade", code=1)


def test_notebooks_whose_cells_are_named_alike_are_told_apart(course):
    add(course, "ps", answer(), check("t", "assert double(1) == 2"), notebook="a")
    add(course, "ps", answer(), check("t", "assert double(2) == 4", 2), notebook="b")
    first, second = released(course, "ps", "a"), answered(from_release(course, "ps", "b"))
    course.collect({"ann/b.ipynb": first, "ann/a.ipynb": second}, chapter="ps")
    course("grade")
    assert course.exported("ps") == {"ann": "2.0"}


def test_a_marker_sees_what_the_code_showed_and_an_untouched_answer_needs_none(course):
    plot = marked("plot", "pass", grade=True, solution=True, points=2)
    add(course, "hw", answer(), check("t", "assert double(1) == 2"), plot)
    write(course.root, {"source/hw/logo.png": "PNG"})
    release = released(course, "hw")
    drawn = "import matplotlib.pyplot as plt\nplt.plot([1])\nplt.show()\nprint('<b>drawn')"
    work = answered(answered(release, drawn, "plot"), "big = bytearray(3 * 10**9)")
    course.collect({"a/hw.ipynb": work, "b/hw.ipynb": release, "b/logo.png": "PNG"}, chapter="hw")
    for _ in range(2):
        course("grade")
        shown = nbformat.read(course.root / "autograded/a/hw/hw.ipynb", 4)
        picture, printed = named(shown, "plot").outputs
        assert "image/png" in picture.data and printed.text == "<b>drawn\n"
    assert course.exported("hw") == {"a": "", "b": "0.0"}
    course("report")
    flags = [row["id"] for row in course.table("flags") if "the sandbox may" in row["flag"]]
    assert flags == ["a"] * (sys.platform == "linux")


def test_a_notebook_beside_a_chapters_counts_and_a_spare_copy_does_not(course):
    source = course.root / "source/01_loop"
    write(source, {"01_loop-Copy1.ipynb": (source / "01_loop.ipynb").read_bytes()})
    add(course, "01_loop", answer(), check("twice", WITH_SECRET, 3), notebook="extra")
    work = answered(released(course, "01_loop", "extra"))
    course.collect({"a_1_1_x.ipynb": loop(), "a_1_2_y.ipynb": work, "b_2_3_x.ipynb": loop()})
    course("grade")
    assert course.exported() == {"1": "9.0", "2": "6.0"}


def test_a_test_that_only_the_sandbox_fails_holds_up_its_own_chapter(course):
    private = course.root / "private/seed.txt"
    add(course, "00_first", answer(), check("reads", f"open({str(private)!r}).read();"))
    course.submit("ann", answered(released(course, "00_first")), "00_first.ipynb", "00_first")
    course.submit("ann", loop())
    assert "fail the test reads only in the sandbox" in course("grade", code=2)
    assert "only in the sandbox" in course("gradescope", "00_first", code=2)
    assert not list(course.root.glob("exports/*.zip"))
    assert (course.exported()["ann"], course.exported("00_first")["ann"]) == ("6.0", "")


@pytest.mark.parametrize(
    ("source", "says", "code"),
    [
        ("### AUTOTEST double(2)", "since it has AUTOTEST lines", 2),
        ("double(2)", "ends in a number above its 1 points", 2),
        ("assert double(2) == 5", "Your own answers in", 0),
    ],
)
def test_a_doubtful_test_is_named(course, source, says, code):
    add(course, "hw", answer(), check("t", source))
    course.submit("ann", (course.root / "source/hw/hw.ipynb").read_bytes(), "hw.ipynb", "hw")
    assert says in course("grade", code=code)


def test_sheets_go_out_where_nbgrader_met_a_missing_notebook_or_cell(course):
    essay = marked("why", "Because.", "markdown", grade=True, solution=True, points=4)
    for name in "ab":
        add(
            course,
            "ps",
            answer(),
            check("t", f"assert double(1) == 2  # {name}"),
            essay,
            notebook=name,
        )
    first, second = (
        answered(released(course, "ps", "a"), "It adds.", "why"),
        from_release(course, "ps", "b"),
    )
    without("why")(second)
    write(
        course.root / "submitted",
        {"bo/ps/a.ipynb": first, "cy/ps/a.ipynb": first, "cy/ps/b.ipynb": second},
    )
    nbgrader(course.root, "autograde", "ps")
    assert "kim.csv has 2 answers" in course("sheets", "ps", "kim")
