from functools import partial

from autograder.checking.expect import (
    expect_calls,
    expect_equal,
    expect_not_sent,
    expect_result,
    request,
    stage,
)
from autograder.checking.rules import Cause, Rule, Wrote
from autograder.stages.ch01_loop import test_run_agent
from autograder.stages.ch15_frameworks.shared import result_of
from autograder.stages.practice import taking
from autograder.stages.scenes import weather
from course import scripted

ENDS = Rule("The last state has the run's `answer` and `status`")
AGAIN = Rule(
    "Nothing carries over ... One graph may be invoked many times",
    Cause(
        "A count outside the state lives as long as the graph, and runs on into the next run.",
        lambda seen: seen.got == ("", "limit"),
        Wrote(r"^nonlocal "),
    ),
)


def invoke(graph, messages):
    return result_of(graph.invoke({"messages": messages}), ENDS)


def as_agent(react_graph, chat, task, tools, *, system=None, **options):
    opening = [{"role": "system", "content": system}] if system else []
    graph = react_graph(chat, tools, **options)
    return invoke(graph, [*opening, {"role": "user", "content": task}])


def for_the_graph(check):
    test = taking("react_graph", check, lambda answer: partial(as_agent, answer))
    test.pytestmark = check.pytestmark
    return test


# Every check of chapter 01's loop holds here too, in the same stage.
globals().update(
    {name: for_the_graph(one) for name, one in vars(test_run_agent).items() if name[:5] == "test_"}
)


@stage(1, Rule("It has the nodes `model` and `tools` ... One visit to `model`"))
def test_each_node_does_one_thing(react_graph, tools, trace):
    """The model asks for two cities, then for a third, and then answers."""
    chat = scripted([weather("Oslo"), weather("Lima")], weather("Rome"), "Lima.")
    steps = react_graph(chat, tools).stream(
        {"messages": [{"role": "user", "content": "Warmest?"}]}, stream_mode="updates"
    )
    visits, before = [], (0, 0)
    for step in steps:
        now = len(trace.model_calls), len(trace.tool_runs)
        if now != before:
            visits.append(f"{' and '.join(step)}: {now[0] - before[0]}, {now[1] - before[1]}")
        before = now
    wanted = ["model: 1, 0", "tools: 0, 2", "model: 1, 0", "tools: 0, 1", "model: 1, 0"]
    expect_equal("The list of visits, each with its model calls and tool runs,", visits, wanted)


@stage(2, AGAIN)
def test_one_graph_runs_twice(react_graph, tools, trace, token):
    """max_steps is 3. One graph gets two tasks, and each takes three calls."""
    script = [weather("Oslo"), weather("Lima"), "Lima."]
    graph = react_graph(scripted(*script, *script), tools, max_steps=3)
    for task in (token("first"), token("second")):
        expect_result(invoke(graph, [{"role": "user", "content": task}]), "Lima.", "answered")
    expect_not_sent(trace, 4, "the first run's task", token("first"))


@stage(2, Rule("The history that it is given may have earlier turns"))
def test_earlier_turns_are_no_steps(react_graph, tools, trace, token):
    """max_steps is 2, the history has three earlier replies, and the model never stops asking."""
    roles = ["user", "assistant"] * 3 + ["user"]
    history = [{"role": role, "content": token(f"turn {n}")} for n, role in enumerate(roles)]
    graph = react_graph(scripted(weather("Oslo"), repeat=True, max_calls=5), tools, max_steps=2)
    result = invoke(graph, list(history))
    expect_calls(trace, 2)
    expect_equal("The start of request 2", request(trace, 2).messages[:7], history)
    expect_result(result, "", "limit")
