"""`loopbook check` on notebooks as learners really leave them."""

import json

import pytest

from autograder.catalogue import chapters
from autograder.isolation.launcher import Launcher
from autograder.learner.folders import mark_paths
from tests.notebooks import cell, code, edited, insert, reference, right, save, scratch, starter

TOOL_CALL, AGENT = reference("run_tool_call"), reference("run_agent")


@pytest.fixture(scope="module")
def launcher():
    with Launcher() as one:
        yield one


@pytest.fixture
def marked(launcher, tmp_path):
    def marked(notebook):
        [one] = mark_paths([save(notebook, tmp_path / "mine (1).ipynb")], launcher)
        assert one.error is None
        return one

    return marked


def points(marked):
    return [report.points for report in marked.reports]


def test_starters_earn_nothing_and_worked_notebooks_everything(loopbook):
    first = chapters()["00_welcome"]
    for folder, share, exit_code in [
        (first.starter_file.parent, 0, 1),
        (first.worked_file.parent, 1, 0),
    ]:
        result = loopbook("check", folder, "--json")
        found = json.loads(result.stdout)["notebooks"]
        assert [one["chapter"] for one in found] == list(chapters())
        assert all(one["points"] == share * one["max_points"] for one in found)
        assert result.exit_code == exit_code


def test_json_has_the_documented_shape_and_nothing_else(loopbook, tmp_path):
    noisy = f"import os\nprint('hello')\nos.write(1, b'hello')\n{TOOL_CALL}"
    path = save(starter("01_loop", run_tool_call=noisy), tmp_path / "a.ipynb")
    exercises = [
        {"name": "run_tool_call", "points": 3, "max_points": 3, "status": "passed"},
        {"name": "run_agent", "points": 0, "max_points": 3, "status": "unwritten"},
    ]
    notebook = {"path": str(path), "chapter": "01_loop", "points": 3, "max_points": 6}
    assert json.loads(loopbook("check", path, "--json").stdout) == {
        "notebooks": [notebook | {"exercises": exercises}]
    }


def test_the_board_says_what_to_do_next(loopbook, tmp_path):
    wrong = edited("run_agent", '"empty"', '"answered"')
    save(starter("01_loop", run_tool_call=TOOL_CALL, run_agent=wrong), tmp_path / "01_loop.ipynb")
    save(starter("01_loop"), tmp_path / "copy.ipynb")
    save(scratch("1 + 1"), tmp_path / "Untitled.ipynb")
    result = loopbook("check", tmp_path)
    assert "It should be 'empty'." in result.stdout
    assert (
        "Total: 5 of 6 points. Next: get run_agent through stage 3, in 01_loop.ipynb."
        in result.stdout
    )
    assert result.exit_code == 1


def test_a_messy_notebook_earns_what_its_answers_deserve(marked, tmp_path):
    (tmp_path / "mine.py").write_text("LIMIT = 'limit'", encoding="utf-8")
    (tmp_path / "json.py").write_text("raise SystemExit", encoding="utf-8")
    agent = edited("run_agent", '"limit"', "LIMIT", '"empty"', "EMPTY", "run_tool_call(", "helper(")
    notebook = starter("01_loop", run_tool_call=f"%%time\n{TOOL_CALL}\nraise KeyError")
    cell(notebook, "demo-watch-it-run-1")["source"] = "EMPTY = 'empty'\nopen('ran', 'w')"
    insert(
        notebook,
        "setup-imports",
        code(
            "%pip install nothing\n!echo hello > ran\n%time helper = lambda *a: run_tool_call(*a)"
        ),
        code("print(tools)\nimport asyncio\nawait asyncio.sleep(0)\nfrom mine import LIMIT"),
        code("def broken(:"),
        code("input()"),
        code(f"{agent}\ncheck('run_agent')".replace("\n", "\r\n")),
    )
    notebook["cells"].remove(cell(notebook, "setup-imports"))
    assert points(marked(notebook)) == [3, 3]
    assert not (tmp_path / "ran").exists()


def test_a_definition_counts_under_a_demos_if(marked, tmp_path):
    notebook = starter(
        "01_loop", run_tool_call=TOOL_CALL, run_agent=edited("run_agent", '"empty"', "empty()")
    )
    cell(notebook, "demo-watch-it-run-1")["source"] = (
        "if ready('run_agent'):\n    import html\n    with watch('It'):\n"
        "        def empty(): return html.escape('empty')\n        open('ran', 'w')"
    )
    assert points(marked(notebook)) == [3, 3]
    assert not (tmp_path / "ran").exists()


def test_without_any_metadata_the_last_real_definition_counts(marked):
    notebook = starter("01_loop", run_tool_call=TOOL_CALL)
    insert(notebook, "setup-imports", code("def run_agent(*a, **k):\n    return 1"), code(AGENT))
    notebook["metadata"] = {}
    for one in notebook["cells"]:
        one["metadata"] = {}
        del one["id"]
    assert points(marked(notebook)) == [3, 3]


def test_without_its_check_cell_an_answer_outlasts_an_import_of_the_reference(marked):
    notebook = insert(right("01_loop"), "check-run_agent", code("from solutions.loop import *"))
    insert(notebook, "check-run_tool_call", code("from solutions.loop import run_tool_call"))
    notebook["cells"].remove(cell(notebook, "check-run_tool_call"))
    assert points(marked(notebook)) == [3, 3]


@pytest.mark.parametrize("source", ["LABEL = re.compile('Thought')", ""])
def test_a_changed_set_up_does_not_count_and_is_pointed_out(marked, source):
    notebook = right("02_react")
    cell(notebook, "setup-label")["source"] = source
    unaffected, report, _ = marked(notebook).reports
    assert (report.points, unaffected.remarks) == (3, [])
    assert "the course's own `LABEL`" in str(report)


def test_a_future_import_holds_for_the_cells_after_it(marked):
    hinted = edited("ask", "chat: Chat", "chat: NotImported")
    notebook = scratch("from __future__ import annotations", hinted)
    assert points(marked(notebook)) == [2]


def test_an_endless_cell_costs_only_what_it_had_not_defined(marked, impatient):
    endless = "\nwhile True: pass\n"
    notebook = starter("01_loop", run_tool_call=TOOL_CALL + endless, run_agent=endless + AGENT)
    reports = marked(notebook).reports
    assert [report.points for report in reports] == [3, 0]
    assert "did not finish in time" in str(reports[1])


def test_a_syntax_error_is_shown_and_costs_only_its_exercise(marked):
    broken = edited("run_tool_call", "not in tools:", "not in tools")
    reports = marked(starter("01_loop", run_tool_call=broken, run_agent=AGENT)).reports
    assert [report.points for report in reports] == [0, 3]
    assert "if name not in tools" in str(reports[0]) and "SyntaxError" in str(reports[0])


@pytest.mark.parametrize(
    ("line", "says"),
    [("9 ** 9 ** 9", "had to be killed"), ("import os; os.kill(os.getpid(), 9)", "process died")],
)
def test_what_cannot_be_interrupted_costs_only_its_stage(line, says, marked, impatient):
    endless = edited(
        "run_agent",
        "        if not reply.tool_calls:",
        f"        if reply.tool_calls == []:\n            {line}\n        if not reply.tool_calls:",
    )
    reports = marked(
        starter(
            "01_loop",
            run_tool_call=TOOL_CALL,
            run_agent=endless.replace("run_tool_call(", "helper(")
            + "\nfrom solutions.loop import run_tool_call as helper",
        )
    ).reports
    assert [report.points for report in reports] == [3, 2]
    assert says in str(reports[1])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_notebook_from_notepad_reads_like_a_clean_one(encoding, tmp_path, loopbook):
    text = json.dumps(right("00_welcome"), indent=1, ensure_ascii=False).replace("\n", "\r\n")
    (tmp_path / "欢迎.IPYNB").write_bytes(text.encode(encoding))
    assert loopbook("check", tmp_path).exit_code == 0


WHOLE = json.dumps(starter("01_loop"))


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (None, "No such file"),
        ("", "empty"),
        (WHOLE[:5000], "cut off"),
        ("<<<<<<< HEAD\n" + WHOLE, "git merge"),
        ("[]", "no list of cells"),
        ("[" * 100_000, "nested too deeply"),
        (json.dumps(scratch("x = 1")), "none of the course's exercises"),
        (json.dumps(scratch("ask = run_agent = 1", "run_agent = 1")), "keep to one chapter"),
        (WHOLE.replace('"format": 1', '"format": 2'), "newer Loopbook"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_unreadable_file_names_its_cause_and_stops_no_other(content, says, loopbook, tmp_path):
    if content is not None:
        (tmp_path / "bad.ipynb").write_text(content, encoding="utf-8")
    good = chapters()["01_loop"].starter_file
    result = loopbook("check", tmp_path / "bad.ipynb", good, "--json")
    assert (result.exit_code, len(json.loads(result.stdout)["notebooks"])) == (2, 1)
    assert says in result.stderr
