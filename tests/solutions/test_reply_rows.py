"""The references on every exercise row of `data/replies.jsonl`."""

import json

import pytest

from autograder.catalogue import CHECKOUT
from course import Action, Final, Toolbox, Trace, calculate, get_weather, scripted, search
from solutions.loop import run_agent
from solutions.planning import parse_plan
from solutions.react import parse_step, run_react
from solutions.reflection import parse_verdict
from solutions.todo import TodoList, run_todo_agent

LINES = (CHECKOUT / "tests" / "data" / "replies.jsonl").read_text(encoding="utf-8").splitlines()
ROWS = {row["id"]: row for row in map(json.loads, LINES)}


def read_step(text):
    match parse_step(text):
        case Action(tool, value):
            return {"kind": "action", "tool": tool, "input": value}
        case Final(answer):
            return {"kind": "final", "answer": answer}


READERS = {
    "react_text": read_step,
    "plan": lambda text: {"steps": [step.description for step in parse_plan(text).steps]},
    "verdict": lambda text: {"passed": parse_verdict(text).passed},
    "todo": lambda value: {"remaining": TodoList().update_todos(value)["remaining"]},
}


@pytest.mark.parametrize("name", [name for name, row in ROWS.items() if row["area"] in READERS])
def test_a_parser_gives_the_rows_value(name):
    row = ROWS[name]
    try:
        value = READERS[row["area"]](row["input"])
    except ValueError:
        value = row["expect"] if row.get("or_error") else {"error": True}
    assert value == row["expect"]


# For each row: the tools that run, what each tool message holds, and the status.
NATIVE = {
    "01": ([], ["Error: wrong arguments for get_weather(city): city: missing"], "answered"),
    "02": ([], ["Error: the arguments must be a JSON object"], "answered"),
    "03": ([], ["Error: the arguments are not valid JSON"], "answered"),
    "04": (["get_weather"], ["4 C", "Error: the arguments are not valid JSON"], "answered"),
    "05": ([], ["Error: the arguments are not valid JSON"], "answered"),
    "06": ([], ["get_weather, search, calculate"], "answered"),
    "07": (["get_weather"], ["4 C"], "answered"),
    "08": (["calculate"], ["42"], "answered"),
    "09": ([], [], "empty"),
    "10": ([], [], "empty"),
    "11": ([], [], "answered"),
    "12": ([], ["city: missing"], "answered"),
    "13": ([], ["query: must be a string"], "answered"),
    "14": ([], ["Error: the arguments must be a JSON object"], "answered"),
    "15": (["get_weather"], ["4 C"], "answered"),
}


@pytest.mark.parametrize("agent", [run_agent, run_react, run_todo_agent])
@pytest.mark.parametrize(
    "name", [name for name, row in ROWS.items() if row["area"] == "native_call"]
)
def test_a_loop_does_what_the_row_says(agent, name):
    ran, contents, status = NATIVE[name[-2:]]
    message = ROWS[name]["input"]["message"]
    chat = scripted(message | {"finish_reason": ROWS[name]["input"]["finish_reason"]}, "Done.")
    with Trace() as trace:
        result = agent(chat, "Go.", Toolbox([get_weather, search, calculate]))
    history = trace.model_calls[-1].messages
    results = [one["content"] for one in history if one["role"] == "tool"]
    assert [run.name for run in trace.tool_runs] == ran
    assert all(text in content for text, content in zip(contents, results, strict=True))
    assert result.status == status
    assert result.answer == ("Done." if contents else message["content"] or "")
    assert [one for one in history if one["role"] == "assistant"] == [message] * bool(contents)
