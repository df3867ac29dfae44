import json
from dataclasses import dataclass, replace

from autograder.checking.expect import expect_equal, stage
from autograder.checking.rules import Cause, Rule, Wrote, got, raised
from autograder.stages.generated import cases_for
from autograder.stages.scenes import cases
from course import Trace, Verdict
from course.kit.hook import ToolRun
from course.runs.trace import Checklist, Judged, ModelCall, record

# A run is a list of replies. A reply is a text, or a list of tool runs in which a city stands for
# its look-up, with "!" if that times out. Any other event stands for itself.
DONE = "It is 7."
ASKED = {"model": "scripted", "messages": [{"role": "user", "content": "How warm is it?"}]}


@dataclass(frozen=True)
class Reply:
    """A reply of an unusual form."""

    text: str | None
    runs: list
    finish_reason: str


def run(name, result="ok", error=None, **arguments):
    return ToolRun(name, arguments, "" if error else result, error)


def look_up(city, result):
    error = "TimeoutError: the station did not answer" if city.endswith("!") else None
    return run("get_weather", result, error, city=city.rstrip("!"))


def events_of(item, reading):
    if isinstance(item, str):
        item = Reply(item, [], "stop")
    elif isinstance(item, list):
        item = Reply(None, item, "tool_calls")
    elif not isinstance(item, Reply):
        return [item]
    runs = [look_up(one, reading) if isinstance(one, str) else one for one in item.runs]
    functions = [{"name": one.name, "arguments": json.dumps(one.arguments)} for one in runs]
    calls = [{"id": f"c{n}", "type": "function", "function": f} for n, f in enumerate(functions)]
    reply = {"role": "assistant", "content": item.text} | ({"tool_calls": calls} if calls else {})
    return [ModelCall(ASKED, reply, finish_reason=item.finish_reason), *runs]


def trace_of(replies, token):
    with Trace() as trace:
        for number, item in enumerate(replies):
            # No two replies get the same weather, so only names and arguments can match.
            for event in events_of(item, f"{number} C at station {token('station')}"):
                record(event)
    return trace


TOOL = "a run has an error, and the same call"
WASTE = "the last model call asked for tools ... Or the same call worked three"
REST = '`"planning"`: anything else'
SAME = Rule("Two runs are the *same call*")
FIRST = Rule("The first rule that fits decides")


def expect_kind(classify_failure, trace, wanted, rule):
    """The report quotes the rule that is misapplied, and then what makes this trace special."""
    kind = classify_failure(trace)
    words = TOOL if "tool" in (kind, wanted) else WASTE if "efficiency" in (kind, wanted) else REST
    is_decided = rule.words in (TOOL, WASTE, REST)
    with Rule(words if is_decided else f"{words} ... {rule.words}"):
        expect_equal("What you returned", kind, wanted)


THRICE = [["Oslo"]] * 3
SIGHTS = run("get_weather_and_sights", city="Oslo")
MANY = [f"Town {number}" for number in range(12)]


@stage(1)
@cases(
    ("The model looks up one city, and answers", [["Oslo"], DONE], "planning", Rule(REST)),
    ("The model answers at once", [DONE], "planning", Rule(REST)),
    (
        "A look-up times out, and the model answers without it",
        [["Oslo"], ["Lima!"], DONE],
        "tool",
        Rule(TOOL),
    ),
    (
        "A file is missing, and then a look-up works",
        [[run("read_file", error="FileNotFoundError: no such file", path="a.txt")], ["Oslo"], DONE],
        "tool",
        Rule(TOOL),
    ),
    (
        "The run ends while the model is still asking for tools",
        [["Oslo"], DONE, ["Lima", "Rome"]],
        "efficiency",
        Rule(WASTE),
    ),
    (
        "The same look-up works three times, with others in between",
        [["Rome"], ["Oslo"], ["Oslo"], ["Lima"], ["Oslo"], ["Cairo"], DONE],
        "efficiency",
        Rule(WASTE),
    ),
    ("Twelve towns are looked up, once each", [MANY, DONE], "planning", SAME),
    (
        "One look-up works before twelve others, and twice after them",
        [["Oslo"], MANY, ["Oslo"], ["Oslo"], DONE],
        "efficiency",
        Rule(WASTE),
    ),
    ("A look-up times out before twelve others", [["Oslo!"], MANY, DONE], "tool", Rule(TOOL)),
    ("The same look-up works four times", [["Oslo"] * 4, DONE], "efficiency", Rule(WASTE)),
    (
        "Three different cities are looked up, each of them twice",
        [["Oslo", "Lima", "Rome"], ["Rome", "Lima", "Oslo"], DONE],
        "planning",
        SAME,
    ),
    (
        "Oslo's weather is looked up twice, and its sights once",
        [["Oslo"], [SIGHTS], ["Oslo"], DONE],
        "planning",
        SAME,
    ),
)
def test_the_three_kinds(classify_failure, token, scenario, text, wanted, rule):
    """{scenario}."""
    expect_kind(classify_failure, trace_of(text, token), wanted, rule)


NOT_ONE_OF_THREE = Rule("A run that had an error is not one of")
CLOCK = run("get_time", result="")


@stage(2)
@cases(
    (
        "A look-up times out, and works after two others",
        [["Oslo!"], ["Lima"], ["Rome"], ["Oslo"], ["Cairo"], DONE],
        "planning",
        Rule(TOOL),
    ),
    ("Oslo times out, and then Lima works", [["Oslo!"], ["Lima"], DONE], "tool", SAME),
    ("Oslo's weather times out, and its sights work", [["Oslo!"], [SIGHTS], DONE], "tool", SAME),
    ("Oslo works, and later times out", [["Oslo"], ["Oslo!"], DONE], "tool", Rule(TOOL)),
    (
        "Oslo times out, works, and times out again",
        [["Oslo!"], ["Oslo"], ["Oslo!"], DONE],
        "tool",
        Rule(TOOL),
    ),
    (
        "A look-up times out three times, and the run ends with the model still asking",
        [["Oslo!"], ["Oslo!"], ["Oslo!"]],
        "tool",
        FIRST,
    ),
    ("Oslo works three times, and then Lima times out", [*THRICE, ["Lima!"], DONE], "tool", FIRST),
    (
        "A look-up times out twice, and then works twice",
        [["Oslo!"], ["Oslo!"], ["Oslo"], ["Oslo"], DONE],
        "planning",
        NOT_ONE_OF_THREE,
    ),
    (
        "A look-up works twice, times out, and works once more",
        [["Oslo"], ["Oslo"], ["Oslo!"], ["Oslo"], DONE],
        "efficiency",
        Rule(WASTE),
    ),
    (
        "A call with no arguments fails, and then works three times with an empty result",
        [[replace(CLOCK, error="OSError: no clock")], [CLOCK] * 3, DONE],
        "efficiency",
        Rule(WASTE),
    ),
    ("The agent crashed before its first call", [], "planning", Rule("A trace may be empty")),
    (
        "Code ran a look-up that timed out, with no model",
        [look_up("Oslo!", "")],
        "tool",
        Rule(TOOL),
    ),
    ("Code ran one call three times, with no model", [SIGHTS] * 3, "efficiency", Rule(WASTE)),
    ("Code ran one call, with no model", [SIGHTS], "planning", Rule(REST)),
)
def test_the_order_of_the_rules(classify_failure, token, scenario, text, wanted, rule):
    """{scenario}."""
    expect_kind(classify_failure, trace_of(text, token), wanted, rule)


@stage(2, FIRST)
def test_runs_in_any_order(classify_failure, token, trace):
    """A few look-ups work and time out in a random order."""
    for rng, size in cases_for(classify_failure, trace, 48):
        cities = rng.choices(["Oslo", "Lima", "Rome"], [3, 2, 1], k=size + 1)
        replies = [[city + "!" * (rng.random() < 0.3)] for city in cities]
        made = trace_of([*replies, *[DONE] * (rng.random() < 0.8)], token)
        expect_kind(classify_failure, made, classify_failure.reference(made), Rule(REST))


REFUSED = ToolRun("get_weather", {"town": "Oslo"}, error="wrong arguments", ran=False)
NO_FAULT = Rule("A call whose arguments were refused ... leaves those out for you")
OTHER_EVENTS = Rule("A trace holds other events too")
ANY_ORDER = Rule(
    "Arguments come in any order",
    Cause(
        "You compare the arguments as text, in which their order matters. Compare them as dicts, "
        "with `==`.",
        Wrote(r"(\bstr|\brepr|dumps)\((?!sorted)[^()]*\.arguments\)|\{\w+\.arguments(!r)?\}"),
        got("planning"),
    ),
)
LISTS = Rule(
    "An argument can be a list",
    Cause(
        "A list cannot be in a set or in a dict's key, even inside a tuple. Compare the arguments "
        "with `==`.",
        raised(TypeError, "unhashable type: 'list'"),
        Wrote(r"\.arguments"),
    ),
)
THERE = run("find_route", start="Oslo", end="Lima")


@stage(3)
@cases(
    (
        "The model misnames an argument three times, so the tool never runs",
        [[REFUSED], [REFUSED], [REFUSED], DONE],
        "planning",
        NO_FAULT,
    ),
    ("The run ends on a call that was refused", [[REFUSED]], "efficiency", NO_FAULT),
    (
        "One call is made three times, with its arguments in different orders",
        [[THERE] * 2, [run("find_route", end="Lima", start="Oslo")], DONE],
        "efficiency",
        ANY_ORDER,
    ),
    (
        "A call fails, and works with its arguments in another order",
        [[run("find_route", error="OSError: no map", end="Lima", start="Oslo")], [THERE], DONE],
        "planning",
        Rule(ANY_ORDER.words),
    ),
    (
        "A route is found twice, then the way back, and then one with another end",
        [
            [THERE] * 2,
            [run("find_route", start="Lima", end="Oslo")],
            [run("find_route", start="Oslo", end="Rome")],
            DONE,
        ],
        "planning",
        SAME,
    ),
    (
        "A search is made twice, then in capitals, and then with one more argument",
        [
            [run("search", query="oslo")] * 2,
            [run("search", query="OSLO"), run("search", query="oslo", page=2)],
            DONE,
        ],
        "planning",
        SAME,
    ),
    (
        "The model sends the same todo list three times",
        [[run("update_todos", todos=["[ ] Oslo", "[ ] Lima"]) for _ in range(3)], DONE],
        "efficiency",
        LISTS,
    ),
    (
        "A file is read, and its text starts with the word Error",
        [[run("read_file", "Error: the pump was off", path="log.txt")], DONE],
        "planning",
        Rule("a good result may hold the word"),
    ),
    (
        "A file that starts with the word Error is read three times",
        [[run("read_file", "Error: the pump was off", path="log.txt")] * 3, DONE],
        "efficiency",
        Rule("a good result may hold the word"),
    ),
    (
        "The model's last reply is empty, and a judge's verdict follows it",
        [["Oslo"], Reply(None, [], "tool_calls"), Judged(DONE, Verdict(False))],
        "planning",
        OTHER_EVENTS,
    ),
    (
        "The model's last reply has text beside its call, and a todo list follows it",
        [Reply("Let me look.", ["Oslo"], "stop"), Checklist("Todo", [("open", "Lima")])],
        "efficiency",
        OTHER_EVENTS,
    ),
    (
        "The model's answer comes with tool_calls: []",
        [["Oslo"], ModelCall(ASKED, {"role": "assistant", "content": DONE, "tool_calls": []})],
        "planning",
        Rule(REST),
    ),
    (
        "The last request fails, and so has no reply",
        [["Oslo"], ModelCall(ASKED, error="the server failed", code="http")],
        "planning",
        Rule(REST),
    ),
    (
        "A page is asked for twice by its number, and once by that number as text",
        [[run("search", page=2)] * 2, [run("search", page="2")], DONE],
        "planning",
        SAME,
    ),
    ("Code runs a tool after the model's answer", [DONE, SIGHTS], "planning", Rule(REST)),
)
def test_traces_as_they_come(classify_failure, token, scenario, text, wanted, rule):
    """{scenario}."""
    expect_kind(classify_failure, trace_of(text, token), wanted, rule)


@stage(3, Rule(REST))
def test_a_crash_of_the_agent_is_no_fault_of_a_tool(classify_failure, token, trace):
    """Every tool works, but the agent crashes, so the trace itself has an error."""
    for replies, wanted in [([["Oslo"], DONE], "planning"), ([["Oslo"]], "efficiency")]:
        trace.events.clear()
        made = trace_of(replies, token)
        made.error = "KeyError: 'city'"
        expect_kind(classify_failure, made, wanted, Rule(REST))
