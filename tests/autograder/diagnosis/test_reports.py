"""What a learner reads, and how points come about."""

import json
import os
import sys
import textwrap
from typing import get_type_hints

import pytest

from autograder import check, debug, grade, hint, ready
from autograder.catalogue import exercises
from autograder.checking.expect import Mismatch, expect_not_sent, expect_sent
from autograder.errors import UserError
from autograder.learner.cell_commands import CheckFailed
from course import Trace, scripted
from solutions import loop, todo
from tests.notebooks import answer, edited, namespace, reference, starter

FIRST_ONLY = edited("run_agent", "in reply.tool_calls]", "in reply.tool_calls[:1]]")
NO_LIMIT = edited("run_agent", "for _ in range(max_steps):", "while True:")
# Python 3.11 traces only the first pass of `while True: pass`, so no repeat is seen there.
ONE_LINE_LOOP = (
    "this loop repeats without end" if sys.version_info >= (3, 12) else "it was stopped here"
)


def with_line(line):
    """A `run_agent` whose body starts with this code."""
    body = textwrap.indent(line, "    ")
    return answer(
        "run_agent", edited("run_agent", "    messages: list", f"{body}\n    messages: list")
    )


def stub(name):
    cells = starter("01_loop")["cells"]
    return "".join(next(cell["source"] for cell in cells if cell["id"] == f"answer-{name}"))


def test_a_failure_tells_the_scenario_the_difference_the_lines_the_cause_and_the_run():
    report = grade("run_agent", answer("run_agent", FIRST_ONLY))
    headline, scenario, difference, lines, cause, run = str(report).split("\n\n")
    assert headline.startswith("run_agent: 0 of 3 points     stage 1 works: 3 of 5 checks")
    assert scenario == "The model asks for the weather in two cities at once."
    assert " ".join(difference.split()).startswith(
        "The server refused request 2, as a hosted API would: it has no tool message for the call "
        'get_weather(city="Lima"). Your loop ran 1 of the 2 calls.'
    )
    assert lines.startswith("In your code, in run_agent:\n")
    assert "in reply.tool_calls[:1]]\n" in lines
    assert cause == (
        "Likely cause: One reply can hold several calls, and your code reads only the first."
    )
    assert run.splitlines()[-1].endswith("<- here")


def test_the_same_symptom_from_another_mistake_gets_the_rule_and_no_cause():
    last_only = edited("run_agent", "in reply.tool_calls]", "in reply.tool_calls[-1:]]")
    report = grade("run_agent", answer("run_agent", last_only))
    assert "Likely cause" not in str(report)
    assert "The rule: A reply can hold several calls. Run them all, in order" in str(report)


def test_a_forgotten_json_loads_is_told_in_the_first_lines():
    source = edited(
        "run_tool_call",
        'json.loads(call.function.arguments or "{}")',
        "call.function.arguments",
        "if not isinstance(arguments, dict)",
        "if False",
    )
    failure = grade("run_tool_call", answer("run_tool_call", source)).failure
    assert "argument after ** must be a mapping, not str" in failure.happened
    assert "`json.loads`" in failure.cause


def test_a_crash_shows_the_learners_lines_and_what_they_printed():
    report = grade("run_agent", with_line("print('got here')\njson.loads(task)"))
    [line] = [line for line in report.failure.lines if "json.loads(task)" in line.code]
    assert (line.function, line.number) == ("run_agent", 6)
    assert line.notes[0].startswith("task = 'Say hello to")
    assert "JSONDecodeError" in report.failure.happened
    assert report.failure.printed == "got here"


def test_a_failure_without_a_model_shows_the_input():
    report = grade("parse_step", answer("parse_step", "def parse_step(text):\n    return text[99]"))
    assert report.failure.given.startswith("Thought: I need the weather.\nAction: get_weather[")


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ("while True: pass", f"while True: pass > {ONE_LINE_LOOP}"),
        ("while True: print('again')", "characters on the way"),
        ("import time\nwhile True: time.sleep(1)", "this loop repeats without end"),
        ("while True:\n    try: all(1 for _ in iter(int, 1))\n    except: pass", "bare `except:`"),
        (
            "while True:\n  try: chat(messages=[dict(role='user', content='')])\n  except: pass",
            "bare `except:`",
        ),
        ("exit()", "called exit()"),
        ("import sys; sys.exit(1)", "called exit()"),
        ("import os; os._exit(1)", "called exit()"),
        ("input('Go on?')", "called input()"),
        ("return run_agent(chat, task, tools)", "calls itself without end"),
        ("return 42", "It should return: Result"),
        ("import pytest; pytest.skip()", "Skipped"),
    ],
)
def test_a_wild_answer_gets_a_report_and_leaves_the_process_as_it_was(line, says, impatient):
    before = (os._exit, input, sys.stdin, dict(vars(sys.stdout)), sys.gettrace())
    report = grade("run_agent", with_line(line))
    assert report.points == 0
    assert says in " ".join(str(report).split())
    assert len(str(report)) < 3000
    assert (os._exit, input, sys.stdin, vars(sys.stdout), sys.gettrace()) == before


def test_interrupt_is_not_swallowed():
    with pytest.raises(KeyboardInterrupt):
        grade("run_agent", with_line("raise KeyboardInterrupt"))
    assert grade("run_agent", with_line("pass")).status == "passed"


def test_nothing_of_one_answer_is_left_for_the_next():
    """An exercise's checks are collected once, and run again for each answer."""
    answers = [with_line("pass"), with_line("raise KeyError"), with_line("pass")] * 2
    reports = [grade("run_agent", one) for one in answers]
    assert [report.points for report in reports] == [3, 0, 3] * 2
    assert reports[:3] == reports[3:]


@pytest.mark.parametrize(("points", "earned"), [(None, 2.0), (10, 6.67), (0.005, 0.0), (0, 0.0)])
def test_stages_share_the_points(points, earned):
    report = grade(
        "run_agent", answer("run_agent", edited("run_agent", '"empty"', '"answered"')), points
    )
    assert (report.points, type(report.points), report.status) == (earned, float, "partial")


@pytest.mark.parametrize(
    "helper", [stub("run_tool_call"), edited("run_tool_call", "call.id", "name"), ""]
)
def test_one_bug_costs_once(helper):
    right = answer("run_agent", reference("run_agent"), run_tool_call=helper)
    theirs = right.__globals__.get("run_tool_call")
    report = grade("run_agent", right)
    assert (report.points, report.borrowed) == (3, ["run_tool_call"])
    assert "One bug costs once" in str(report)
    assert right.__globals__.get("run_tool_call") is theirs


def test_borrowing_shows_the_answers_own_bug():
    report = grade(
        "run_agent", answer("run_agent", FIRST_ONLY, run_tool_call=stub("run_tool_call"))
    )
    assert "ran 1 of the 2 calls" in str(report)


@pytest.mark.parametrize(
    "source",
    [
        "from solutions.loop import run_agent",
        "from solutions.loop import run_agent as it\nrun_agent = lambda *a, **k: it(*a, **k)",
        "import solutions.loop\n"
        + edited(
            "run_agent",
            '    return Result("", "limit")',
            "    return solutions.loop.run_agent(chat, task, tools)",
        ),
    ],
)
def test_an_answer_that_calls_its_reference_earns_nothing(source):
    code = loop.run_agent.__code__
    report = grade("run_agent", answer("run_agent", source))
    assert report.points == 0
    assert "calls the course's own run_agent" in str(report)
    assert loop.run_agent.__code__ is code


def test_a_subclass_of_the_reference_earns_nothing():
    assert grade("TodoList", type("TodoList", (todo.TodoList,), {})).points == 0


def test_an_always_equal_object_earns_nothing():
    same = "class Same(str):\n    __eq__ = lambda *_: True\n    __hash__ = str.__hash__\n"
    source = f"{same}def parse_step(text):\n    return Action(Same(), Same())"
    assert grade("parse_step", answer("parse_step", source)).points == 0


AGREEABLE = """
import dataclasses, typing
yes = dict.fromkeys(["__eq__", "__contains__", "startswith", "__bool__"], lambda *_: True)
yes |= {"__ne__": lambda *_: False, "__getitem__": lambda *_: Text(), "get": lambda *_: Text()}
yes |= dict.fromkeys(["__call__", "__getattr__"], lambda *_, **__: Text())
yes |= {"__hash__": lambda _: 0}
Text = type("Text", (str,), yes)

def agreeable(kind):
    kind = (typing.get_args(kind) or [kind])[0] if isinstance(kind, type(int | str)) else kind
    kind = typing.get_origin(kind) or kind
    if dataclasses.is_dataclass(kind):
        return type(kind.__name__, (kind,), yes)(*(Text() for _ in dataclasses.fields(kind)))
    return type("Same", (kind,), yes)() if kind in (dict, list, int, float) else Text()
"""


@pytest.mark.parametrize("name", exercises())
def test_an_agreeable_result_of_the_right_type_earns_nothing(name):
    made = answer(name, f"{AGREEABLE}\n{name} = lambda *_, **__: agreeable(KIND)")
    made.__globals__["KIND"] = get_type_hints(exercises()[name].reference).get("return")
    assert grade(name, made).points == 0


def test_the_seed_changes_the_tokens(monkeypatch):
    wrong = answer("run_agent", FIRST_ONLY)
    texts = []
    for seed in ("one", "one", "two"):
        monkeypatch.setenv("LOOPBOOK_SEED", seed)
        texts.append(str(grade("run_agent", wrong)))
    assert texts[0] == texts[1] != texts[2]


def test_a_learners_pytest_settings_are_shut_out(tmp_path, monkeypatch):
    (tmp_path / "conftest.py").write_text("raise SystemExit", encoding="utf-8")
    (tmp_path / "pytest.ini").write_text("[pytest]\naddopts = --nonsense", encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTEST_ADDOPTS", "--nonsense")
    assert grade("ask", answer("ask", reference("ask"))).points == 2
    assert sorted(file.name for file in tmp_path.iterdir()) == ["conftest.py", "pytest.ini"]


def test_bad_arguments_name_their_cause(monkeypatch):
    with pytest.raises(ValueError, match="Did you mean 'run_agent'"):
        check("run_agnet")
    with pytest.raises(TypeError, match='in quotes: "run_agent"'):
        check(loop.run_agent)
    with pytest.raises(ValueError, match="points must be a number"):
        check("ask", points="2")
    monkeypatch.setenv("LOOPBOOK_TIME_LIMIT", "soon")
    with pytest.raises(UserError, match="LOOPBOOK_TIME_LIMIT"):
        grade("ask", print)


@pytest.mark.parametrize(
    ("source", "says"),
    [
        (stub("run_agent"), "not written yet"),
        ("", "is not defined"),
        ("run_agent = 3", "cannot be called"),
    ],
)
def test_check_says_why_there_is_nothing_to_grade(source, says, capsys):
    assert eval('check("run_agent")', namespace("01_loop", source)) == 0.0
    assert says in capsys.readouterr().out


def test_under_validate_a_failing_check_raises_its_report(monkeypatch):
    monkeypatch.setenv("NBGRADER_EXECUTION", "validate")
    names = namespace("01_loop", reference("run_tool_call"), FIRST_ONLY)
    assert eval('check("run_tool_call", points=3)', names) == 3.0
    with pytest.raises(CheckFailed, match="ran 1 of the 2 calls"):
        eval('check("run_agent", points=3)', names)


def test_hints_come_one_at_a_time(capsys):
    counts = []
    for _ in range(4):
        hint("make_plan")
        counts.append(capsys.readouterr().out.count("Hint "))
    assert counts == [1, 2, 3, 3]


def test_a_demo_waits_for_its_exercise_and_says_which(capsys):
    names = namespace("01_loop", stub("run_tool_call"), FIRST_ONLY) | {"ready": ready}
    for source, says in [
        ("", "needs your `run_tool_call`, which is not written"),
        (reference("run_tool_call"), "needs your `run_agent`, which does not pass stage 1"),
        (edited("run_agent", 'return Result("", "limit")', "exit()"), "had to be stopped"),
    ]:
        exec(source, names)
        assert eval('ready("run_agent")', names) is False
        assert says in capsys.readouterr().out
    exec(NO_LIMIT, names)
    assert eval('ready("run_agent"), ready("run_agent", stage=2)', names) == (True, False)


def test_debug_shows_the_run_and_raises_in_the_learners_frame(capsys):
    import openai

    names = namespace("01_loop", reference("run_tool_call"), FIRST_ONLY) | {"debug": debug}
    with pytest.raises(openai.BadRequestError) as raised:
        eval('debug("run_agent")', names)
    innermost = raised.traceback[-1]
    assert (innermost.name, len(innermost.locals["messages"])) == ("run_agent", 3)
    assert "Refused request" in capsys.readouterr().out


def test_debug_of_a_wrong_result_raises_in_the_check():
    names = namespace(
        "01_loop", reference("run_tool_call"), edited("run_agent", '"limit"', '"over"')
    )
    with pytest.raises(AssertionError, match="should be 'limit'") as raised:
        eval('debug("run_agent")', names)
    assert raised.traceback[-1].locals["result"].status == "over"


def test_debug_survives_an_exit():
    names = with_line("exit()").__globals__
    with pytest.raises(RuntimeError, match=r"called exit\(\)"):
        eval('debug("run_agent")', names)


@pytest.mark.parametrize("text", ["Zürich", 'said "no"', "two\nlines"])
@pytest.mark.parametrize("wrap", [str, json.dumps])
def test_a_text_is_either_sent_or_not(text, wrap):
    with Trace() as trace:
        scripted("Yes.")(messages=[{"role": "user", "content": wrap(text)}])
    expect_sent(trace, 1, "it", text)
    with pytest.raises(Mismatch):
        expect_not_sent(trace, 1, "it", text)


@pytest.mark.parametrize("name", ["run_agent", "run_todo_agent"])
def test_an_answer_of_none_is_held_to_the_rule_of_results_and_not_the_scenarios(name):
    source = edited(name, 'Result("", "limit")', 'Result(None, "limit")')
    failure = grade(name, answer(name, source)).failure
    assert failure.happened == "The result's answer is None."
    assert failure.rule == 'An answer is always text, and `""` when there is none.'
