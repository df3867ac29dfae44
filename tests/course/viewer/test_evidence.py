"""A view says what happened, and nothing else."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Barrier

import pytest

from course import (
    Tool,
    Toolbox,
    Trace,
    Verdict,
    call,
    make_tasks,
    say,
    scripted,
    show_json,
    simulated,
    task_tools,
    watch,
    watch_judge,
)
from course.viewer.html.scores import scores_page
from solutions.evaluation import classify_failure, evaluate
from solutions.hybrids import run_hybrid
from solutions.loop import run_agent
from solutions.planning import run_plan_and_solve
from solutions.react import run_text_react
from solutions.reflection import model_judge, run_reflection
from solutions.todo import parse_todos, run_todo_agent
from solutions.tools import guard
from tests.course.viewer.runs import OSLO, TOOLS, cards, kinds, page, traced, troubles
from tests.notebooks import answer, edited


def lanes(trace):
    """Each heading, with a dot for each conversation that it is inside."""
    headings = [line for line in page(trace).text.splitlines() if line.lstrip().startswith("[")]
    return [line.replace("    ", ".").replace("[", "").replace("]", "") for line in headings]


def answers(trace):
    return [card.text for card in cards(trace, "answer")]


def read(path: str) -> str:
    raise PermissionError(f"{path} is outside")


def send(to: str) -> str:
    return "sent"


def wipe() -> str:
    return "gone"


@pytest.mark.parametrize(
    "change",
    [
        (),
        ("tool.function(**", "tool(**"),
        ("replace(tool, function=run)", "Tool(tool.name, '', dict(tool.parameters), run)"),
        ("tool.function(**", "tools[tool.name].function(**"),
    ],
)
def test_a_declined_call_is_no_tool_run(change):
    own = answer("guard", edited("guard", *change))
    tiers = {"read": "read", "send": "write"}
    tools = own(Toolbox([read, send, wipe]), tiers, confirm=lambda _, a: a["to"] == "Ana", log=[])
    calls = [call("read", path="x"), call("wipe"), call("send", to="Bo"), call("send", to="Ana")]
    trace = traced(run_agent, calls, "Done.", tools=tools)
    assert [(run.name, bool(run.error)) for run in trace.tool_runs] == [
        ("read", True),
        ("send", False),
    ]
    assert "2 tool runs" in page(trace).text
    assert [bool(card.note) for card in cards(trace, "error")] == [False, True, True]


def test_a_tool_whose_function_was_swapped_for_a_refusal_did_not_run():
    def refuse(**_):
        raise PermissionError("never")

    tools = Toolbox([replace(TOOLS["get_weather"], function=refuse)])
    assert traced(run_agent, OSLO, "No.", tools=tools).tool_runs == []


def test_a_wrapper_and_its_tool_are_one_run_and_a_retry_is_another():
    inner = TOOLS["get_weather"]
    for function, runs in [
        (lambda city: inner(city)[:3], 1),
        (lambda city: inner(city) and inner(city)[:3], 2),
    ]:
        trace = traced(run_agent, OSLO, "Cold.", tools=Toolbox([replace(inner, function=function)]))
        assert [run.result for run in trace.tool_runs] == ["4 C, rain", "4 C"][-runs:]


def test_a_wrapper_that_fails_otherwise_has_run():
    def flaky(**_):
        raise TimeoutError("slow")

    tools = guard(Toolbox([send]), {"send": "read"}, confirm=None, log=[])
    tools = Toolbox([replace(tools["send"], function=flaky)])
    assert len(traced(run_agent, call("send", to="Ana"), "No.", tools=tools).tool_runs) == 1


def looping(*change):
    return answer("run_agent", edited("run_agent"), run_tool_call=edited("run_tool_call", *change))


def test_an_error_card_has_the_text_that_the_model_was_sent():
    gotham = call("get_weather", city="Gotham")
    trace = traced(run_agent, gotham, "No.")
    [card] = cards(trace, "error")
    assert (card.text, card.note) == (trace.model_calls[1].messages[-1]["content"], "")
    [card] = cards(traced(looping('f"Error: {error}"', '"Oops."'), gotham, "No."), "error")
    assert card.text == "Oops." and "no data for 'Gotham'" in card.note


@pytest.mark.parametrize("result", ["苏州今天晴朗，适合出游", "Сегодня солнечно", "晴 22", "☀️"])
def test_a_lost_result_is_seen_in_any_script(result):
    tools = Toolbox([Tool("look", "", {}, lambda: [result])])
    forgetful = answer(
        "run_agent", edited("run_agent", "messages += [", "[", "messages.append(reply)", "pass")
    )
    assert troubles(traced(forgetful, call("look"), "Hm.", tools=tools)) == [(2, "Lost result")]
    for loop in (run_agent, looping("=False", "=True")):
        assert troubles(traced(loop, call("look"), "Hm.", tools=tools)) == []


def test_a_tool_that_uses_another_loses_no_result():
    def advise() -> str:
        return "Stay in." if TOOLS["get_weather"]("Oslo") else ""

    assert troubles(traced(run_agent, call("advise"), "In.", tools=Toolbox([advise]))) == []


def test_only_a_limit_that_was_seen_is_called_one():
    for trace in [
        traced(run_agent, OSLO, max_steps=1),
        traced(run_text_react, "Action: get_weather[Oslo]", max_steps=1),
        traced(run_text_react, "Action: get_weather[Oslo]", "Hm.", max_steps=2),
    ]:
        assert (troubles(trace), answers(trace), kinds(trace)[-1]) == ([], [], "end")
        assert "Limit reached" not in page(trace).text


def verdict(passed):
    return json.dumps({"passed": passed, "score": 5, "feedback": "More."})


def hybrid(*replies, watched=True, **options):
    def make_judge(chat, task):
        judge = model_judge(chat, task, "Complete.")
        return watch_judge(judge) if watched else judge

    with watch() as trace:
        run_hybrid(scripted(*replies), "Go.", TOOLS, make_judge, **options)
    return trace


ROUND = ['{"steps": ["Look", "Think"]}', say("Hm.", OSLO), "Cold.", "So stay.", "Stay in."]


@pytest.mark.parametrize("watched", [True, False])
def test_a_hybrid_has_lanes_and_one_answer(watched):
    again = ['{"steps": ["Pack"]}', "A coat.", "Take a coat.", verdict(True)]
    trace = hybrid(*ROUND, verdict(False), *again, watched=watched)
    first = ["planner", "worker 1", "worker 2", "writer", "judge"]
    assert lanes(trace) == [*first, "planner", "worker 3", "writer", "judge"]
    assert answers(trace) == ["Take a coat."]
    assert [card.text for card in cards(trace, "conclusion")] == ["Cold.", "So stay.", "A coat."]
    assert troubles(trace) == []


@pytest.mark.parametrize("watched", [True, False])
@pytest.mark.parametrize("budget", [1, 2, 3, 4, 6])
def test_a_hybrid_that_ran_out_has_no_answer(budget, watched):
    assert answers(hybrid(*ROUND, verdict(False), max_calls=budget, watched=watched)) == []


def test_an_answer_that_was_sent_back_is_not_the_answer():
    updates = [call("update_todos", todos=[item]) for item in ("Pack", "[x] Pack")]
    assert answers(traced(run_todo_agent, updates[0], "Early.", updates[1], "Now.")) == ["Now."]


def test_a_plan_without_tools_ends_in_its_writers_answer():
    trace = traced(run_plan_and_solve, '["Add", "Halve"]', "4", "2", "It is 2.")
    assert lanes(trace) == ["planner", "worker 1", "worker 2", "writer"]
    assert answers(trace) == ["It is 2."]


@pytest.mark.parametrize(("last", "wanted"), [("cold", ["cold"]), ("hot", [])])
def test_only_a_draft_that_passed_is_the_answer(last, wanted):
    judge = watch_judge(lambda draft: Verdict(draft == "cold"))
    trace = traced(run_reflection, "warm", last, tools=judge, max_rounds=2)
    assert (lanes(trace), answers(trace)) == ([], wanted)


def test_a_worker_that_is_a_tool_is_nested():
    def delegate(job: str) -> str:
        return run_agent(scripted(OSLO, f"Did: {job}"), job, TOOLS).answer

    jobs = [call("delegate", job="Look"), call("delegate", job="Look again")]
    trace = traced(run_agent, jobs, "Both done.", tools=Toolbox([delegate]))
    assert lanes(trace) == ["lead agent", ".worker 1", "lead agent", ".worker 2", "lead agent"]
    assert (answers(trace), troubles(trace)) == (["Both done."], [])


@pytest.mark.parametrize("is_text", [False, True])
@pytest.mark.parametrize("task", ["Look.", "Look at {}."])
def test_workers_side_by_side_are_told_apart(task, is_text):
    together = Barrier(2)

    def look(city: str) -> str:
        together.wait(30)
        return f"{city} is {len(city)}"

    def work(city):
        replies = [call("look", city=city), f"Saw {city}."]
        replies = [f"Action: look[{city}]", f"Final Answer: {city}"] if is_text else replies
        agent = run_text_react if is_text else run_agent
        agent(scripted(*replies), task.format(city), Toolbox([look]))

    with Trace() as trace, ThreadPoolExecutor() as pool:
        list(pool.map(work, ["Oslo", "Suzhou"]))
    assert (lanes(trace), troubles(trace)) == (["worker 1", "worker 2"], [])
    told = cards(trace, "call", "observation", "conclusion", "answer")
    assert len({(card.lane, "Oslo" in card.text) for card in told}) == 2


def test_a_loop_that_rewrites_its_prompt_is_one_conversation():
    with Trace() as trace:
        chat, prompt = scripted("Action: get_weather[Oslo]", "Final Answer: Cold."), "Oslo?"
        prompt += chat(messages=[{"role": "user", "content": prompt}]).choices[0].message.content
        prompt += f"\nObservation: {TOOLS['get_weather']('Oslo')}"
        chat(messages=[{"role": "user", "content": prompt}])
    assert (lanes(trace), answers(trace), troubles(trace)) == ([], ["Cold."], [])


def test_a_todo_list_is_shown_once_and_above_the_cards():
    lists = [["Pack", "Rest"], ["[x] Pack", "Eat"], ["[x] Pack", "[x] Eat"]]
    updates = [call("update_todos", todos=items) for items in lists]
    trace = traced(run_todo_agent, *updates, "Done.", panels={"todos": parse_todos})
    assert [card.brief.removeprefix("update_todos: ") for card in cards(trace, "call")] == [
        "adds items 1, 2",
        "adds item 2; ticks item 1; drops 1 item",
        "ticks item 2",
    ]
    shown = page(trace)
    assert "[x]" not in shown.text and shown.html.index("lb-panel") < shown.html.index("lb-call")


def test_words_in_a_diff_do_not_run_together():
    judge = watch_judge(lambda draft: Verdict("cold" in draft))
    trace = traced(run_reflection, "It is warm.", "It is cold.", tools=judge)
    assert "warm</del> <ins" in page(trace).html


def test_json_is_one_line_of_text(capsys):
    show_json({"city": "苏州\ud800"}, "server:")
    assert capsys.readouterr().out == 'server: {"city": "苏州\\ud800"}\n'


def test_the_first_failures_of_each_kind_can_be_opened():
    trials = evaluate(run_agent, simulated(slip=1), make_tasks()[:8], task_tools(), trials=2)
    failed = sum(not one.correct for one in trials)
    html = scores_page({"Loop": trials}).html
    assert f"Loop: read 2 of {failed} failures" in html and html.count("lb-trial") == 2
    assert "Loop, planning: read 2" in scores_page({"Loop": trials}, classify_failure).html
