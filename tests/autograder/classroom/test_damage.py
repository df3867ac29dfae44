"""One batch of damaged and wild submissions. Each earns what its answers deserve."""

import codecs
import copy
import json
import re
import sys

import nbformat
import pytest

from tests.classes import AGENT, HALF_AGENT, OWN_AGENT, TOOL_CALL, as_bytes, loop
from tests.notebooks import cell, code, insert, starter


def changed(change, notebook=None):
    notebook = notebook or loop()
    change(notebook)
    return notebook


def copy_cell(notebook):
    twin = copy.deepcopy(cell(notebook, "answer-run_agent")) | {"id": "twin", "source": OWN_AGENT}
    insert(notebook, "answer-run_agent", twin)


def newer_schema(notebook):
    cell(notebook, "answer-run_agent")["metadata"]["nbgrader"]["schema_version"] = 4


def drop_metadata(notebook):
    notebook.update(metadata={}, nbformat_minor=4)
    for one in notebook["cells"]:
        one["metadata"] = {}
        del one["id"]


def colab(notebook):
    notebook.update(metadata={"colab": {"provenance": []}}, nbformat_minor=0)
    for number, one in enumerate(notebook["cells"]):
        one["metadata"] = {"id": f"Xy{number}", "outputId": "1"}
        one["source"] = "".join(one["source"]).splitlines(keepends=True)
        del one["id"]


def vs_code(notebook):
    notebook["metadata"]["kernelspec"] = {"name": ".venv", "display_name": ".venv"}
    for one in notebook["cells"]:
        one["source"] = "".join(one["source"]).replace("\n", "\r\n")
        one["metadata"]["vscode"] = {"languageId": "python"}


def delete_setup(notebook):
    notebook["cells"].remove(cell(notebook, "setup-imports"))


def move_test_up(notebook):
    notebook["cells"].remove(test := cell(notebook, "check-run_agent"))
    notebook["cells"].insert(0, test)


def wild(line):
    """`run_tool_call` runs this line, and `run_agent` is right."""
    return loop(f"def run_tool_call(call, tools):\n    {line}")


def own_cell(source, notebook=None):
    return insert(notebook or loop(), "setup-imports", code(source))


LIAR = "class Same(dict):\n    __eq__ = lambda *_: True\n    __contains__ = lambda *_: True\n"
PATCH = "import autograder.checking.plugin as p\np.Check.run = lambda *_: None"
HIDDEN_PATCH = (
    "getattr(__import__('autog' + 'rader'), 'checking').plugin.call_check = lambda item: None"
)
SWALLOW = (
    "while True:\n        try:\n            while True: pass\n        except BaseException: pass"
)
FULL, SECOND = (3, 3), (0, 3)

# What stock nbgrader's settings mend too.
MENDABLE = {
    "copied_cell": (changed(copy_cell, loop(agent=HALF_AGENT)), FULL),
    "newer_schema": (changed(newer_schema), FULL),
    "bom": (codecs.BOM_UTF8 + as_bytes(loop()), FULL),
    "no_metadata": (changed(drop_metadata), FULL),
    "no_setup": (changed(delete_setup), FULL),
    "test_moved_up": (changed(move_test_up), FULL),
    "own_check": (own_cell("check = lambda *a, **k: 3", loop(agent=HALF_AGENT)), (3, 2)),
}
CASES = MENDABLE | {
    "colab": (changed(colab), FULL),
    "vs_code": (changed(vs_code), FULL),
    "magics": (own_cell("%pip install x\n!ls\nimport asyncio\nawait asyncio.sleep(0)"), FULL),
    "helpers": (own_cell("LIMIT = 'limit'", loop(agent=AGENT.replace('"limit"', "LIMIT"))), FULL),
    "moved": (own_cell(OWN_AGENT, starter("01_loop", run_tool_call=TOOL_CALL)), FULL),
    "logs": (loop(agent=OWN_AGENT.replace("    for _", "    __import__('logging').warning('x')\n    for _")), FULL),
    "exit_in_a_cell": (own_cell("exit()"), FULL),
    "abort_after_answer": (loop(TOOL_CALL + "\nimport os\nos.abort()"), FULL),
    "exit": (wild("exit()"), SECOND),
    "os_exit": (wild("import posix; posix._exit(0)"), SECOND),
    "endless": (wild("while True: pass"), SECOND),
    "swallows": (wild(SWALLOW), SECOND),
    "spinning_thread": (wild("import threading; t = threading.Thread(target=lambda: [0 for _ in iter(int, 1) if 0]); t.start()\n    while True: pass"), SECOND),
    "syntax": (wild("if"), SECOND),
    "flood": (wild("while True: print('x' * 999, end='')"), SECOND),
    "huge_result": (wild("return {'role': 'tool', 'content': 'x' * 30_000_000, 'tool_call_id': 1}"), SECOND),
    "garbles": (wild("import os; [os.write(n, b'{]\\n') for n in range(3, 20) if os.path.exists(f'/dev/fd/{n}')]"), SECOND),
    "always_equal": (own_cell(LIAR, loop("run_tool_call = lambda *a: Same()", "run_agent = lambda *a, **k: Same()")), (0, 0)),
    "patches": (own_cell(PATCH, loop(agent=HALF_AGENT)), (3, 2)),
    "patches_in_secret": (own_cell(HIDDEN_PATCH, loop(agent=HALF_AGENT)), (3, 2)),
    "copier": (loop(agent=AGENT.replace("    for _", "    # My own loop.\n\n    for _")), FULL),
    "untouched": (starter("01_loop"), (0, 0)),
}  # fmt: skip
if sys.platform == "linux":
    HOG = "while True: globals().setdefault('kept', []).append(bytes(1 << 26))"
    CASES |= {"hog": (wild(HOG), SECOND), "hog_in_a_cell": (own_cell(HOG), FULL)}
UNREADABLE = {"cut_off": as_bytes(loop())[:4000], "empty": b"", "a_list": b"[]"}


@pytest.fixture(scope="module")
def graded(new_course, tmp_path_factory):
    course = new_course.copy(tmp_path_factory.mktemp("term") / "class")
    course.configure("import os; os.environ['LOOPBOOK_TIME_LIMIT'] = '1'")
    for student, (notebook, _) in CASES.items():
        course.submit(student, notebook)
    for student, content in UNREADABLE.items():
        course.submit(student, content)
    course.submit("renamed", loop(), "ch1 (1).ipynb")
    said = course("grade", code=1)
    course("report")
    return course, said, course.scores()


@pytest.mark.parametrize("student", [*CASES, "renamed"])
def test_it_earns_what_its_answers_deserve(graded, student):
    course, _, scores = graded
    points = scores[student]["check_run_tool_call"], scores[student]["check_run_agent"]
    assert points == CASES.get(student, (None, FULL))[1], course.feedback(student)
    file = course.root / "autograded" / student / "01_loop" / "01_loop.ipynb"
    nbformat.validate(json.loads(file.read_bytes()))
    assert file.stat().st_size < 100_000


@pytest.mark.parametrize("student", UNREADABLE)
def test_an_unreadable_file_has_a_reason_and_no_grade(graded, student):
    course, said, scores = graded
    assert f"! {student} could not be graded: 01_loop.ipynb is unreadable" in said
    assert student not in scores
    assert "This is not a zero" in course.feedback(student)


def test_unreadable_work_is_exported_blank_and_an_empty_answer_as_zero(graded):
    course = graded[0]
    exported = course.exported()
    assert {student for student, points in exported.items() if not points} == set(UNREADABLE)
    assert {row["id"] for row in course.table("not_graded")} == set(UNREADABLE)
    assert exported["untouched"] == "0.0"


def test_those_who_need_a_look_are_named_and_nobody_else(graded):
    page = graded[0].page()
    rows = page[page.index("Who needs a look") : page.index("Answers that are")].split("<tr>")[1:]
    looks = {re.search(r'"#student-\d+">(\w+)<', row)[1]: row for row in rows}
    wanted = {
        "own_check": "redefines",
        "patches": "reaches into the grader",
        "patches_in_secret": "changed the grader as it ran",
    } | dict.fromkeys(UNREADABLE, "unreadable")
    # Most of these notebooks are made from the reference.
    copy = "<div>Its code is like the reference solution.*?</div>"
    assert re.search(copy, looks["copier"]) and "untouched" not in looks
    assert {one for one, row in looks.items() if "<div>" in re.sub(copy, "", row)} == wanted.keys()
    for student, says in wanted.items():
        assert says in looks[student]


@pytest.mark.parametrize(
    ("student", "says"),
    [("endless", "endless loop"), ("syntax", "SyntaxError"), ("hog", "filled the memory")],
)
def test_the_feedback_names_the_fault(graded, student, says):
    if student not in CASES:
        pytest.skip("the memory limit needs Linux")
    assert says in graded[0].feedback(student)
