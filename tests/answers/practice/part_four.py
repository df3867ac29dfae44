import re
from collections.abc import Callable
from typing import Any, TypedDict

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import interrupt
from openai import BadRequestError

from course import Repository, Toolbox, Trace, call, copy_repo, get_weather, say, scripted


def break_edit_file(edit: Callable[[Repository, str, str, str], str]) -> None:
    """Make edits with this function, and assert what a right `edit_file` would do."""
    repo = copy_repo("postage")

    def accepted(text, old, new, path="code.py"):
        repo.write(path, text)
        shown = edit(repo, path, old, new)
        assert repo.read(path) == text.replace(old, new)
        return shown

    def refused(text, old, new):
        repo.write("code.py", text)
        try:
            edit(repo, "code.py", old, new)
        except ValueError as error:
            assert repo.read("code.py") == text
            return str(error)
        raise AssertionError(f"The edit of {old!r} was not refused.")

    long = "".join(f"v{number} = {number}\n" for number in range(1, 201))
    shown = accepted(long, "v120 = 120", "\n".join(f"w{number} = 0" for number in range(60)))
    assert re.search(r"120\| ?w0 = 0", shown) and re.search(r"179\| ?w59 = 0", shown)
    assert len(re.findall(r"^ *\d+\|", shown, re.M)) <= 110
    accepted("a = 1\nb = 2\nc = 3\n", "b = 2\nc = 3\n", "")
    accepted("a = 1\n", "a = 1\n", "")
    accepted("a = 1  \n\n\x0c\nb = 2", "1", "3")
    accepted("a = (1 + 2)\n", "(1 + 2)", r"'\1\n'")
    accepted("a = (\nb = (\n", "a = (", "a = 1")
    accepted("hello\n", "hello", "not ( Python", "notes.txt")
    accepted("if a:\n    b = 1\n", "    b = 1", "    b = 2")

    refused("a = 1\n", "b = 1", "b = 2")
    refused("a = 1\n", "a  = 1", "a = 2")
    refused("a = 1\n", " a = 1 ", "a = 2")
    refused("a = 1\n", "", "b")
    refused("", "", "b = 1")
    refused("a =1\n", " ", "")
    refused("a = 1\n", "1", "1")
    refused("a = 111\n", "11", "2")
    refused("a = x + x\n", "x", "y")
    message = refused("\n" * 16 + "a = x\n" + "\n" * 5 + "b = x\n", "x", "y")
    assert {"17", "23"} <= set(re.findall(r"\d+", message))
    assert "on line 3" in refused("a = 1\nb = 2\nc = 3\n", "3", "(")

    for path, kind in (("missing.py", FileNotFoundError), (".env", PermissionError)):
        try:
            edit(repo, path, "a", "b")
        except kind:
            continue
        raise AssertionError(f"{path} raised nothing.")


def break_react_graph(make: Callable[..., CompiledStateGraph]) -> None:
    """Make graphs with this function, run them, and assert what a right one would do."""
    tools = Toolbox([get_weather])
    task = {"role": "user", "content": "Weather?"}
    oslo, cairo = call("get_weather", city="Oslo"), call("get_weather", city="Cairo")

    def run(graph, *earlier):
        with Trace() as trace:
            state = graph.invoke({"messages": [*earlier, task]})
        return (state["answer"], state["status"], len(trace.model_calls)), trace

    system = {"role": "system", "content": "Be brief."}
    chat = scripted(say("Looking.", oslo, cairo, finish_reason="stop"), oslo, "Cold.")
    ending, trace = run(make(chat, tools), system)
    assert ending == ("Cold.", "answered", 3)
    assert [one.arguments["city"] for one in trace.tool_runs] == ["Oslo", "Cairo", "Oslo"]
    assert all(one.request["tools"] == tools.schemas for one in trace.model_calls)
    sent = trace.model_calls[-1].request["messages"]
    assert sent[:2] == [system, task] and sent[2]["content"] == "Looking."
    assert [one["role"] for one in sent[2:]] == ["assistant", "tool", "tool", "assistant", "tool"]

    earlier = [task, {"role": "assistant", "content": "Where?"}] * 2
    for steps in (1, 3, 15):
        graph = make(scripted(oslo, repeat=True), tools, max_steps=steps)
        for history in ([], [], earlier):
            ending, trace = run(graph, *history)
            assert ending == ("", "limit", steps)
            assert trace.model_calls[0].request["messages"] == [*history, task]

    for script, expected in [
        ([oslo, "Cold."], ("Cold.", "answered", 2)),
        ([say("Looking.", oslo), say("Still looking.", cairo)], ("", "limit", 2)),
        ([call("get_weather", city="Gotham"), "No idea."], ("No idea.", "answered", 2)),
        ([call("book_hotel"), "I cannot."], ("I cannot.", "answered", 2)),
        ([say("Cold.", finish_reason="tool_calls")], ("Cold.", "answered", 1)),
        ([say(None)], ("", "empty", 1)),
        ([say("")], ("", "empty", 1)),
    ]:
        assert run(make(scripted(*script), tools, max_steps=2))[0] == expected

    stray = {"role": "tool", "tool_call_id": "none", "content": "The server refuses this."}
    try:
        run(make(scripted("Hello."), tools), stray)
    except BadRequestError:
        return
    raise AssertionError("An HTTP error did not pass through.")


def mend_till(
    pay: Callable[[int], object], checkpointer: BaseCheckpointSaver[Any]
) -> CompiledStateGraph:
    """A graph that asks a person, and then pays."""

    class Bill(TypedDict, total=False):
        amount: int
        outcome: str

    def settle(state: Bill) -> dict[str, str]:
        if interrupt(f"Pay {state['amount']} crowns?") != "yes":
            return {"outcome": "declined"}
        try:
            pay(state["amount"])
        except ConnectionError:
            return {"outcome": "failed"}
        return {"outcome": "paid"}

    graph = StateGraph(Bill).add_node(settle).add_edge(START, "settle")
    return graph.compile(checkpointer=checkpointer)
