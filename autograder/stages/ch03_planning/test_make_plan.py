import re

import pytest

from autograder.checking.difference import short
from autograder.checking.expect import (
    Mismatch,
    expect,
    expect_calls,
    expect_equal,
    expect_not_sent,
    expect_raises,
    expect_sent,
    expect_tools_ran,
    offered,
    request,
    said,
    stage,
)
from autograder.checking.references import reachable
from autograder.checking.rules import Cause, Rule, Wrote
from autograder.stages.ch03_planning.shared import (
    HTTP_ERRORS,
    NO_PLAN,
    TWO_CITIES,
    each_limit,
    expect_error_passes,
)
from autograder.stages.plans import read, search, step, written
from autograder.stages.scenes import weather
from course import Toolbox, call, describe_tools, say, scripted

GOOD = written(*TWO_CITIES)
BAD_DEPENDENCY = written(step(1, weather("Oslo"), 77))
BAD_TOOL = written(step(1, call("teleport")))

HOLDS = Rule(
    "The request holds the task and the tools' descriptions",
    Cause(
        "The function `describe_tools` itself went into the prompt. Call it: "
        "`describe_tools(tools)`.",
        lambda seen: "<function describe_tools" in seen.got,
    ),
)
NO_TOOLS = Rule("Leave `tools=` out")
RETURN_IT = Rule("Return the parsed plan")
ASK_AGAIN = Rule("If the plan is bad, add the error's message")
UNKNOWN_TOOL = Rule("A step with a tool that is not in `tools`")
RETRIES = Rule(
    "`retries=n` allows 1 + n calls. After that",
    Cause(
        "`range(retries)` leaves out the first call, which is no retry.",
        Wrote(r"^for .* range\((retries|1, retries \+ 1)\)"),
        lambda seen: seen.got == seen.wanted - 1,
    ),
)
LIKE_ANY_OTHER = Rule("is a bad plan like any other")
ONLY_TEXT = Rule("Keep only a reply's text in the history")
NO_CONTENT = Rule(f"{LIKE_ANY_OTHER.words} ... {ONLY_TEXT.words}", *LIKE_ANY_OTHER.causes)


def added(trace, number):
    """The user's text that request `number` has, and the request before it has not."""
    texts = said(trace, number, "user")
    for old in said(trace, number - 1, "user"):
        if old in texts:
            texts.remove(old)
    return "\n".join(texts)


def complaint(make_plan, reply):
    """What the `parse_plan` that this answer uses says of a reply. Its wording is free."""
    parser = reachable(make_plan.answer).get("parse_plan")
    try:
        if parser:
            parser(reply)
    except ValueError as error:
        return str(error)
    return ""


def holds(text, message):
    """Whether a text has the first words of a message, however that was quoted or laid out."""
    return all(word in text for word in re.findall(r"\w+", message)[:8])


def expect_told(trace, number, message):
    new = added(trace, number)
    expect(new.strip(), f"Request {number} has no new user message.", at=number)
    if not holds(new, message):
        happened = f"What request {number} adds as the user is {short(new)}."
        happened += f"\nIt should hold the error's message: {short(message)}."
        raise Mismatch(happened, at=number, got=new, wanted=message)


def expect_no_tools(trace, number):
    barred = request(trace, number).request.get("tool_choice") == "none"
    happened = f"Request {number} offers tools through the API."
    expect(barred or not offered(trace, number), happened, at=number)


def expect_described(trace, number, tools):
    expect_sent(trace, number, "the tools' names", *tools)
    expect_sent(trace, number, "the tools' descriptions", *(t.description for t in tools.values()))


def expect_steps(made, steps):
    expect_equal("Your plan's list of steps", made.steps, list(steps))


@stage(1, RETURN_IT)
def test_a_good_plan_takes_one_call(make_plan, tools, trace, token):
    """The model's first plan is good. The task has braces in it."""
    task = f"Fill in {{city}} for Trip {token('task')}."
    steps = [step(7, search(token("query"))), step(2, read("#7"), 7), step(4, read("#7"), 7)]
    made = make_plan(scripted(written(*steps)), task, tools)
    expect_calls(trace, 1)
    with HOLDS:
        expect_sent(trace, 1, "the task", task)
        expect_described(trace, 1, tools)
    with Rule("For the prompt, join `PLANNER`"):
        rest = request(trace, 1).text.replace(task, "").replace(describe_tools(tools), "").strip()
        asks = len(rest) > 40 or re.search(r"plan|step|json", rest, re.I)
        besides = f"only {rest!r}" if rest else "nothing"
        expect(asks, f"Besides the task and the tools, request 1 holds {besides}.", at=1)
    expect_steps(made, steps)


@stage(
    1,
    Rule(
        "Return the parsed plan",
        Cause(
            "A step's `tool` may be None, and your code takes that for an unknown tool. Check the "
            "name only when there is one.",
            Wrote(r"\.tool not in "),
            lambda seen: re.search(r"\bNone\b", added(seen.trace, 2)),
        ),
    ),
)
def test_a_step_needs_no_tool(make_plan, tools):
    """The model's first plan is good. Its last step has no tool."""
    steps = [*TWO_CITIES, step(3, None, 1, 2)]
    expect_steps(make_plan(scripted(written(*steps)), "Go.", tools), steps)


@stage(1, RETURN_IT)
def test_a_plan_needs_no_tool_at_all(make_plan, tools):
    """The model's first plan is good. It is a numbered list with one step."""
    expect_steps(make_plan(scripted("1. Do part 1"), "Go.", tools), [step(1)])


@stage(1, NO_TOOLS)
def test_the_planner_cannot_call_tools(make_plan, tools, trace):
    """The model's first plan is good."""
    make_plan(scripted(GOOD), "Warmer?", tools)
    expect_no_tools(trace, 1)


@stage(2, RETRIES)
@each_limit
def test_the_retries_run_out(make_plan, tools, trace, given, calls, options):
    """retries is {given}, and the model never sends a plan."""
    chat = scripted(NO_PLAN, repeat=True)
    expect_raises(ValueError, lambda: make_plan(chat, "Warmer?", tools, **options))
    expect_calls(trace, calls)


@stage(2, RETRIES)
@pytest.mark.parametrize("retries", [0, 2])
def test_the_last_allowed_plan_counts(make_plan, tools, retries):
    """retries is {retries}, and the last call that it allows brings a good plan."""
    chat = scripted(*[NO_PLAN] * retries, GOOD)
    expect_steps(make_plan(chat, "Warmer?", tools, retries=retries), TWO_CITIES)


@stage(2, ASK_AGAIN)
def test_each_error_goes_back_to_the_model(make_plan, tools, trace, token):
    """The model apologises, then twice has a step depend on a missing one, then gets it right."""
    replies = NO_PLAN, BAD_DEPENDENCY, BAD_DEPENDENCY
    made = make_plan(scripted(*replies, GOOD), f"Trip {token('task')}", tools, retries=6)
    errors = [complaint(make_plan, reply) for reply in replies]
    for number, error in enumerate(errors, 2):
        expect_told(trace, number, error)
        with HOLDS:
            expect_sent(trace, number, "the task", token("task"))
            expect_described(trace, number, tools)
        with NO_TOOLS:
            expect_no_tools(trace, number)
    with RETURN_IT:
        expect_steps(made, TWO_CITIES)


@stage(2, UNKNOWN_TOOL)
def test_an_unknown_tool_is_an_error(make_plan, tools, trace, token):
    """A tool that does not exist is in the first plan's middle, the second's end and the third's
    start. The fourth plan is good."""
    names = [f"tool_{token(place)}" for place in ("middle", "end", "start")]
    bad = [
        written(step(1, weather("Oslo")), step(2), step(3, call(names[0])), step(4, read("a"))),
        written(*TWO_CITIES, step(3, call(names[1], city="Oslo"), 1)),
        written(step(3, call(names[2])), *TWO_CITIES),
    ]
    made = make_plan(scripted(*bad, GOOD), "Warmer?", tools, retries=6)
    for number, name in enumerate(names, 2):
        new = added(trace, number)
        found = f"What request {number} adds as the user is {short(new)}."
        if name not in new:
            raise Mismatch(f"{found}\nIt should name {name}.", at=number, got=new, wanted=name)
    with RETURN_IT:
        expect_steps(made, TWO_CITIES)
    with Rule("No tool has run"):
        expect_tools_ran(trace, [])


@stage(2, UNKNOWN_TOOL)
@pytest.mark.parametrize("name", ["weather", "search_web", "Search"])
def test_a_tools_name_is_exact(make_plan, tools, trace, name):
    """The first plan uses {name}, which is only like a tool's name. The second plan is good."""
    make_plan(scripted(written(step(1, call(name))), GOOD), "Warmer?", tools)
    expect_calls(trace, 2)


@stage(
    2, Rule("A step with a tool that is not in `tools` ... `retries=n` allows 1 + n calls. After")
)
def test_unknown_tools_use_up_the_retries(make_plan, tools, trace):
    """retries is 1, and every plan has a tool that does not exist."""
    chat = scripted(BAD_TOOL, repeat=True)
    expect_raises(ValueError, lambda: make_plan(chat, "Warmer?", tools, retries=1))
    expect_calls(trace, 2)


@stage(2, Rule("nothing carries over between runs"))
def test_planning_starts_from_nothing(make_plan, tools, trace, token):
    """One task is planned on the second try. Then another is planned twice, with other tools."""

    def get_time() -> str:
        """Tell the time."""
        return "Noon."

    bad = written(step(1, call(token("tool"))))
    make_plan(scripted(bad, GOOD), f"Trip {token('first')}", tools)
    for number in (3, 4):
        steps = [step(number, call("get_time"))]
        made = make_plan(scripted(written(*steps)), token("second"), Toolbox([get_time]))
        expect_not_sent(trace, number, "part of the first run", token("first"), token("tool"))
        expect_sent(trace, number, "this run's task and tool", token("second"), "get_time")
        expect_steps(made, steps)


@stage(2, HTTP_ERRORS)
@pytest.mark.parametrize(
    ("which", "status", "replies"),
    [("first", 401, []), ("second", 500, [NO_PLAN])],
    ids=["first", "retry"],
)
def test_planning_lets_an_http_error_through(make_plan, tools, which, status, replies):
    """The {which} call gets the HTTP error {status}."""
    expect_error_passes(lambda chat: make_plan(chat, "Warmer?", tools), status, *replies)


@stage(3)
@pytest.mark.parametrize(
    ("fault", "reply", "rule"),
    [
        ("is cut off", say(GOOD[:-30], finish_reason="length"), LIKE_ANY_OTHER),
        ("has content None", say(None), NO_CONTENT),
        ("is an apology with tool_calls: []", {"content": NO_PLAN, "tool_calls": []}, ONLY_TEXT),
        ("is a remark with a tool call", say("Let me look.", weather("Oslo")), ONLY_TEXT),
    ],
    ids=["cut off", "none", "empty calls", "a call"],
)
def test_a_real_bad_reply_is_retried(make_plan, tools, trace, fault, reply, rule):
    """The first reply {fault}. The second is a good plan in a fence, with tool_calls: []."""
    good = {"content": f"Sorry!\n```json\n{GOOD}\n```", "tool_calls": []}
    expect_steps(make_plan(scripted(reply, good), "Warmer?", tools), TWO_CITIES)
    with Rule("is a bad plan like any other ... If the plan is bad, add the error's message"):
        expect_told(trace, 2, "")


@stage(3, Rule("is a bad plan like any other ... `retries=n` allows 1 + n calls. After that"))
def test_real_bad_replies_use_up_the_retries(make_plan, tools, trace):
    """retries is 2. The replies are cut off and None in turn."""
    chat = scripted(*[say(GOOD[:-30], finish_reason="length"), say(None)] * 3)
    expect_raises(ValueError, lambda: make_plan(chat, "Warmer?", tools, retries=2))
    expect_calls(trace, 3)


@stage(3, ASK_AGAIN)
def test_the_error_follows_the_reply(make_plan, tools, trace):
    """The model apologises. Its second reply is a good plan."""
    make_plan(scripted(NO_PLAN, GOOD), "Warmer?", tools)
    is_late = request(trace, 2).messages[-1]["role"] == "assistant"
    expect(not is_late, "Request 2 ends with the model's reply. The error should follow it.", at=2)
