import copy
import datetime
import json

import pytest
from openai.types.chat import ChatCompletionMessageFunctionToolCall

from autograder.checking.expect import (
    Mismatch,
    expect,
    expect_equal,
    expect_tools_ran,
    shown,
    stage,
)
from autograder.checking.rules import Cause, Rule, Wrote, lacks
from autograder.stages.generated import ODD_TEXTS
from autograder.stages.scenes import weather
from course import Toolbox, call

RUN_IT = Rule(
    "Run the tool with the call's arguments",
    Cause(
        "The arguments are JSON text, and your code never decodes them. Use `json.loads`.",
        lacks(r"loads|decode|validate_json|eval|find_json"),
        lambda seen: seen.got == [] or isinstance(seen.error, TypeError),
    ),
)
AS_IT_IS = Rule(
    "A result that is text is the content as it is",
    Cause(
        "The text went through `json.dumps`, which adds quotes. Only other results need that.",
        lambda seen: seen.got == json.dumps(seen.wanted),
        Wrote(r"dumps\("),
    ),
)
AS_JSON = Rule(
    "Any other becomes JSON",
    Cause(
        "This is Python's notation, which `str` gives. JSON comes from `json.dumps`.",
        lambda seen: seen.got == str(seen.wanted) or seen.got.startswith("{'"),
    ),
)
TOOL_RAISES = Rule("Never raise. When something goes wrong ... If the tool raises")


@pytest.fixture
def send(run_tool_call, token):
    """Hands the answer one call, checks the message around the content, and returns the content."""

    def send(tools, name, arguments):
        function = {"name": name, "arguments": arguments}
        call_id = f"call_{token('id')}"
        asked = ChatCompletionMessageFunctionToolCall(
            id=call_id, type="function", function=function
        )
        message = run_tool_call(asked, tools)
        with Rule("and return the tool message"):
            for key, wanted in [("role", "tool"), ("tool_call_id", call_id)]:
                expect_equal(f"The message's {key}", message.get(key), wanted)
        content = message.get("content")
        expect(isinstance(content, str), f"The message's content is {shown(content)}, not text.")
        return content

    return send


def expect_error(content, *words):
    found = f"The content is {shown(content)}."
    expect(content.startswith("Error"), f"{found}\nIt should start with Error.")
    for word in words:
        expect(word.lower() in content.lower(), f"{found}\nIt should mention {word}.")


def expect_json(content, value):
    try:
        decoded = json.loads(content)
    except ValueError:
        happened = f"The content is not JSON: {shown(content)}."
        raise Mismatch(happened, got=content, wanted=value) from None
    expect_equal("The content, once decoded,", decoded, value)


@pytest.fixture
def clock(token):
    def get_time(zone: str = "UTC") -> str:
        """Tell the time."""
        return f"{token('time')} {zone}"

    return Toolbox([get_time])


@stage(1, RUN_IT)
def test_the_named_tool_runs_and_its_text_comes_back(send, tools, trace, token):
    """The model asks for the weather in Oslo."""
    content = send(tools, "get_weather", '{"city": "Oslo"}')
    expect_tools_ran(trace, [weather("Oslo")])
    with AS_IT_IS:
        expect_equal("The content", content, f"12 C at station {token('Oslo')}")


@stage(1, AS_IT_IS)
def test_any_text_goes_in_and_comes_back_as_it_is(send):
    """The tool gives back the text that it is called with."""

    def echo(text: str) -> str:
        """Say it again."""
        return text

    for text in (*ODD_TEXTS, " two\nlines ", "long " * 2000):
        content = send(Toolbox([echo]), "echo", json.dumps({"text": text}))
        expect_equal("The content", content, text)


@stage(
    1,
    Rule(
        "Run the tool with the call's arguments",
        Cause(
            "Your code passes the arguments by position, and the model may give them in any "
            "order. Pass them by name: `**arguments`.",
            Wrote(r"\(\*\w+\.values\(\)\)"),
        ),
    ),
)
def test_arguments_are_passed_by_name(send, token):
    """The model gives two arguments, in another order than the tool's."""

    def route(start: str, end: str) -> str:
        """Plan a route."""
        return f"{start} to {end} on line {token('line')}"

    content = send(Toolbox([route]), "route", '{"end": "Lima", "start": "Oslo"}')
    expect_equal("The content", content, f"Oslo to Lima on line {token('line')}")


@stage(1, RUN_IT)
def test_every_argument_reaches_the_tool(send, trace):
    """The model gives 0, false, an empty text and null, where the tool has other defaults."""

    def book(nights: int = 1, meals: bool = True, name: str = "Li", seat: int | None = 7) -> str:
        """Book a room."""
        return "Booked."

    booking = call("book", nights=0, meals=False, name="", seat=None)
    send(Toolbox([book]), "book", json.dumps(booking.arguments))
    expect_tools_ran(trace, [booking])


@stage(1, AS_JSON)
def test_a_result_that_is_not_text_becomes_json(send, token):
    """The tool returns a dict that holds a date, a None and a Chinese name."""
    booking = {"code": token("code"), "city": "苏州", "seat": None}

    def book() -> dict:
        """Book a train."""
        return {**booking, "day": datetime.date(2030, 5, 17)}

    content = send(Toolbox([book]), "book", "{}")
    expect_json(content, {**booking, "day": "2030-05-17"})


@stage(1, AS_JSON)
@pytest.mark.parametrize(
    "value",
    [0, None, ["a", "b"], False, [], ("a", 1.5)],
    ids=["zero", "none", "list", "false", "empty", "tuple"],
)
def test_small_results_become_json_too(send, value):
    """The tool returns {value!r}."""

    def look() -> object:
        """Look."""
        return value

    expect_json(send(Toolbox([look]), "look", "{}"), value)


@stage(2, TOOL_RAISES)
@pytest.mark.parametrize("kind", [ZeroDivisionError, KeyError, OSError])
def test_a_tools_exception_goes_to_the_model(send, token, kind):
    """The tool raises {kind.__name__}."""

    def divide() -> float:
        """Divide."""
        raise kind(token("reason"))

    content = send(Toolbox([divide]), "divide", "{}")
    expect_error(content, token("reason"))


@stage(2, TOOL_RAISES)
@pytest.mark.parametrize(
    ("error", "words"),
    [
        (TimeoutError(), []),
        (OSError(2, "no such disk"), ["no such disk"]),
        (json.JSONDecodeError("the feed is garbled", "", 0), ["the feed is garbled"]),
    ],
    ids=["bare", "numbered", "json"],
)
def test_any_exception_goes_to_the_model(send, error, words):
    """The tool raises {error!r}."""

    def fetch() -> str:
        """Fetch the feed."""
        raise copy.copy(error)

    expect_error(send(Toolbox([fetch]), "fetch", "{}"), *words)


@stage(2, Rule("When something goes wrong ... If there is no such tool"))
@pytest.mark.parametrize("name", ["get_forecast", "weather"])
def test_an_unknown_tool_is_answered_with_the_real_ones(send, tools, trace, name):
    """The model asks for {name}, and no tool has that name."""
    expect_error(send(tools, name, '{"city": "Oslo"}'), *tools)
    expect_tools_ran(trace, [])


@stage(
    2, Rule("When something goes wrong ... include the exception's message. The toolbox raises too")
)
@pytest.mark.parametrize(
    "arguments", ['{"location": "Oslo"}', '{"city": {"name": "Oslo"}}'], ids=["name", "type"]
)
def test_wrong_arguments_go_to_the_model(send, tools, trace, arguments):
    """The model gets the tool's parameter wrong."""
    expect_error(send(tools, "get_weather", arguments), "city")
    expect_tools_ran(trace, [])


@stage(3, Rule("An empty text for the arguments"))
def test_empty_arguments_mean_none(send, clock, token):
    """The tool needs no arguments, and the model sends an empty text for them."""
    expect_equal("The content", send(clock, "get_time", ""), f"{token('time')} UTC")


@stage(3, Rule("Arguments that are not valid JSON"))
@pytest.mark.parametrize(
    ("fault", "arguments"),
    [("are cut off", '{"zone": "Eur'), ("are two objects", '{"zone": "CET"}{"zone": "EST"}')],
    ids=["cut off", "glued"],
)
def test_bad_json_runs_nothing(send, clock, trace, fault, arguments):
    """The arguments {fault}, so they are not valid JSON."""
    content = send(clock, "get_time", arguments)
    expect_tools_ran(trace, [])
    expect_error(content, "JSON")


@stage(3, Rule("Valid JSON that is not an object"))
@pytest.mark.parametrize(
    "arguments",
    ['["CET"]', "7", "[]", "0", '"CET"'],
    ids=["list", "number", "empty", "zero", "text"],
)
def test_arguments_must_be_an_object(send, clock, trace, arguments):
    """The arguments are valid JSON, but not an object."""
    content = send(clock, "get_time", arguments)
    expect_tools_ran(trace, [])
    expect_error(content)
