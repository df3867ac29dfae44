import datetime
import json

import pytest
from openai.types.chat import ChatCompletionMessageFunctionToolCall

from autograder.checking.expect import (
    expect,
    expect_equal,
    expect_tools_ran,
    shown,
    stage,
)
from autograder.stages.scenes import weather
from course import Toolbox

SEND_IT_BACK = (
    "Nothing that the model sends may end the run. Catch it, and return it as the content."
)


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
        shape = "Every path returns the same three keys: `role`, `tool_call_id` and `content`."
        expect_equal("The message's role", message.get("role"), "tool", shape)
        expect_equal("The message's tool_call_id", message.get("tool_call_id"), call_id, shape)
        expect(
            isinstance(message.get("content"), str),
            f"The message's content is {shown(message.get('content'))}. It must be text.",
            "A server takes only text. Turn any other result into JSON.",
        )
        return message["content"]

    return send


def expect_error(content, *words, cause=""):
    expect(
        content.startswith("Error"),
        f"The content is {shown(content)}.\nIt should start with Error.",
        cause,
    )
    for word in words:
        happened = f"The content is {shown(content)}.\nIt should mention {word}."
        expect(word.lower() in content.lower(), happened, cause)


def expect_json(content, value):
    cause = (
        "Whatever is not text, 0 and None too, goes through `json.dumps(value, default=str)`. "
        "`str(value)` would give Python's notation, which is not JSON."
    )
    try:
        decoded = json.loads(content)
    except ValueError:
        decoded = ValueError
    happened = f"The content is {shown(content)}.\nIt should be JSON: {json.dumps(value)}."
    expect(decoded == value, happened, cause)


@pytest.fixture
def clock(token):
    def get_time(zone: str = "UTC") -> str:
        """Tell the time."""
        return f"{token('time')} {zone}"

    return Toolbox([get_time])


@stage(1)
def test_the_named_tool_runs_and_its_text_comes_back(send, tools, trace, token):
    """The model asks for the weather in Oslo."""
    content = send(tools, "get_weather", '{"city": "Oslo"}')
    decode = "The arguments are JSON text. Decode them, then call `tools[name](**arguments)`."
    expect_tools_ran(trace, [weather("Oslo")], decode)
    as_it_is = "A result that is already text goes into the message as it is, with no quotes added."
    expect_equal("The content", content, f"12 C at station {token('Oslo')}", as_it_is)


@stage(1, cause="Pass the arguments by name: `tools[name](**arguments)`.")
def test_arguments_are_passed_by_name(send, token):
    """The model gives two arguments, in another order than the tool's."""

    def route(start: str, end: str) -> str:
        """Plan a route."""
        return f"{start} to {end} on line {token('line')}"

    content = send(Toolbox([route]), "route", '{"end": "Lima", "start": "Oslo"}')
    expect_equal("The content", content, f"Oslo to Lima on line {token('line')}")


@stage(1)
def test_a_result_that_is_not_text_becomes_json(send, token):
    """The tool returns a dict that holds a date, a None and a Chinese name."""
    booking = {"code": token("code"), "city": "苏州", "seat": None}

    def book() -> dict:
        """Book a train."""
        return {**booking, "day": datetime.date(2030, 5, 17)}

    content = send(Toolbox([book]), "book", "{}")
    expect(
        not content.startswith("Error"),
        f"The content is {shown(content)}.\nThe tool worked, so it should be its result as JSON.",
        "JSON has no dates. `json.dumps(value, default=str)` writes them as text.",
    )
    expect_json(content, {**booking, "day": "2030-05-17"})


@stage(1)
@pytest.mark.parametrize("value", [0, None, ["a", "b"]], ids=["zero", "none", "list"])
def test_small_results_become_json_too(send, value):
    """The tool returns {value!r}."""

    def look() -> object:
        """Look."""
        return value

    expect_json(send(Toolbox([look]), "look", "{}"), value)


@stage(2, cause=f"A tool can raise any `Exception`. {SEND_IT_BACK}")
@pytest.mark.parametrize("kind", [ZeroDivisionError, KeyError, OSError])
def test_a_tools_exception_goes_to_the_model(send, token, kind):
    """The tool raises {kind.__name__}."""

    def divide() -> float:
        """Divide."""
        raise kind(token("reason"))

    content = send(Toolbox([divide]), "divide", "{}")
    why = "Include the exception's own message, so that the model can tell what to change."
    expect_error(content, token("reason"), cause=why)


@stage(2, cause="Models make up tool names. Test `name in tools`, and list the real ones if not.")
def test_an_unknown_tool_is_answered_with_the_real_ones(send, tools, trace):
    """The model asks for get_forecast, which does not exist."""
    expect_error(send(tools, "get_forecast", '{"city": "Oslo"}'), *tools)
    expect_tools_ran(trace, [])


@stage(2, cause=f"The toolbox raises when arguments do not fit. {SEND_IT_BACK}")
@pytest.mark.parametrize(
    "arguments", ['{"location": "Oslo"}', '{"city": {"name": "Oslo"}}'], ids=["name", "type"]
)
def test_wrong_arguments_go_to_the_model(send, tools, trace, arguments):
    """The model gets the tool's parameter wrong."""
    expect_error(send(tools, "get_weather", arguments), "city")
    expect_tools_ran(trace, [])


@stage(3, cause="`json.loads` refuses an empty text. Treat it as `{}`.")
def test_empty_arguments_mean_none(send, clock, token):
    """The tool needs no arguments, and the model sends an empty text for them."""
    expect_equal("The content", send(clock, "get_time", ""), f"{token('time')} UTC")


@stage(
    3,
    cause="Catch the error from `json.loads` and say that the JSON is bad. Do not fall back "
    "on `{}`, and do not repair it: the model meant something else.",
)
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


@stage(3, cause="Valid JSON need not be an object. Test `isinstance(arguments, dict)`, and say so.")
@pytest.mark.parametrize("arguments", ['["CET"]', "7"], ids=["list", "number"])
def test_arguments_must_be_an_object(send, clock, trace, arguments):
    """The arguments are valid JSON, but not an object."""
    content = send(clock, "get_time", arguments)
    expect_tools_ran(trace, [])
    expect_error(content)
