"""What the chapters' checks share: tables of replies, and scenarios for any tool loop."""

from collections.abc import Callable
from typing import Any

import pytest

from autograder.checking.difference import short
from autograder.checking.expect import (
    Mismatch,
    expect,
    expect_calls,
    expect_equal,
    expect_not_sent,
    expect_rejected,
    expect_result,
    expect_sent,
    expect_tools_ran,
    offered,
    request,
    said,
)
from autograder.checking.fixtures import Tokens
from autograder.checking.rules import Cause, Rule, Wrote, filled, lacks
from course import Result, Toolbox, Trace, call, say, scripted
from course.models.script import Call
from course.support.text import count

Agent = Callable[..., Result]

WHOLE_HISTORY = Rule("Every request holds the whole history")
EVERY_CALL = Rule("A reply can hold several calls. Run them all")
THE_ANSWER = Rule("A reply with text and no calls is the answer")
STEP_LIMIT = Rule(
    "Call the model at most `max_steps` times. If it has not answered",
    Cause("Your loop never reads `max_steps`.", lacks(r"^(?!def ).*max_steps")),
    Cause(
        "Your count is off by one: `range(max_steps)` already makes `max_steps` rounds.",
        Wrote(r"^for .* range\((1, max_steps|max_steps [-+] 1)\)"),
        lambda seen: abs(seen.got - seen.wanted) == 1,
    ),
)
HTTP_ERRORS = Rule("A failing tool does not end the run. An HTTP error does: ... Do not catch it")
NOTHING_KEPT = Rule("Nothing carries over from one run to the next")


def cases(*rows: tuple[str, object, object, Rule]) -> pytest.MarkDecorator:
    """One check of a parser for each row: scenario, text, wanted value, rule."""
    names = ("scenario", "text", "wanted", "rule")
    return pytest.mark.parametrize(names, rows, ids=[row[0] for row in rows])


def expect_parsed(
    parser: Callable[[Any], object], token: Tokens, text: object, wanted: object
) -> None:
    """The parser gives a row's wanted value, or rejects the text if that is `ValueError`."""
    if wanted is ValueError:
        expect_rejected(parser, filled(text, token))
    else:
        expect_equal("What you returned", parser(filled(text, token)), filled(wanted, token))


def weather(city: str) -> Call:
    """A call to `get_weather`."""
    return call("get_weather", city=city)


def expect_tool_results(trace: Trace, number: int, *texts: str) -> None:
    """Request `number` has one tool message for each text, in that order."""
    results = said(trace, number, "tool")
    if len(results) != len(texts):
        has = f"Request {number} has {count(len(results), 'tool message')}"
        happened = f"{has}. It should have {len(texts)}: one for each call so far."
        raise Mismatch(happened, at=number, got=results, wanted=texts)
    for place, (text, result) in enumerate(zip(texts, results, strict=True), 1):
        if text not in result:
            which = f"In request {number}, tool message {place} is {short(result)}"
            happened = f"{which}.\nIt should hold {text!r}."
            raise Mismatch(happened, at=number, got=result, wanted=text)


def two_rounds(agent: Agent, tools: Toolbox, trace: Trace, token: Tokens) -> None:
    """A file, then two cities at once, then the answer, with the tools and history kept."""
    calls = [call("read_file", path="cities.txt"), weather("Oslo"), weather("Lima")]
    task, answer = f"Compare the cities for trip {token('task')}.", f"Go to {token('answer')}."
    result = agent(scripted(calls[0], calls[1:], answer), task, tools)
    with Rule("So go round until it stops asking"):
        expect_calls(trace, 3)
    with EVERY_CALL:
        expect_tools_ran(trace, calls)
    with WHOLE_HISTORY:
        for number in (1, 2, 3):
            missing = [name for name in tools if name not in offered(trace, number)]
            expect(not missing, f"Request {number} does not offer {', '.join(missing)}.", at=number)
        expect_sent(trace, 3, "the task", task)
        expect_tool_results(trace, 3, *map(token, ("cities.txt", "Oslo", "Lima")))
    with THE_ANSWER:
        expect_result(result, answer, "answered")


def endless_calls(
    agent: Agent,
    tools: Toolbox,
    trace: Trace,
    limit: int,
    remark: str | None = None,
    **options: int,
) -> Result:
    """A model that never answers is called `limit` times, and the result says so."""
    pages = [say(remark, call("search", query=f"page {n}")) for n in range(limit + 3)]
    result = agent(scripted(*pages), "Read every page.", tools, **options)
    expect_calls(trace, limit)
    expect_result(result, "", "limit")
    return result


def two_runs(agent: Agent, tools: Toolbox, trace: Trace, token: Tokens) -> Result:
    """A second run's first request holds nothing of the first run."""
    agent(scripted(weather("Oslo"), token("first answer")), f"Task {token('first')}", tools)
    result = agent(scripted("Done."), f"Task {token('second')}", tools)
    expect_not_sent(
        trace, 3, "part of the first run", *map(token, ("first", "Oslo", "first answer"))
    )
    return result


def reasoning_returns(agent: Agent, tools: Toolbox, trace: Trace, token: Tokens) -> None:
    """`reasoning_content` goes back to the server on the message that it came with."""
    reasoning = f"Station {token('reasoning')} should know."
    agent(scripted(say("", weather("Oslo"), reasoning=reasoning), "Cold."), "Oslo?", tools)
    kept = next((m for m in request(trace, 2).messages if m.get("tool_calls")), {})
    what = "In request 2, the reasoning_content of the model's message"
    expect_equal(what, kept.get("reasoning_content"), reasoning)
