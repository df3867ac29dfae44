import pytest

from autograder.checking.expect import expect_calls, expect_equal, request, stage
from autograder.checking.rules import Rule
from course import call, scripted

OSLO, CAIRO = call("get_weather", city="Oslo"), call("get_weather", city="Cairo")


def find_sights(city: str) -> str:
    """List the sights of a city."""
    return f"The harbour of {city}"


@stage(1, Rule("gets a tool message with its own result"))
@pytest.mark.parametrize(
    ("scenario", "calls"),
    [
        ("for the weather in three cities", [OSLO, CAIRO, call("get_weather", city="Lima")]),
        ("for two different tools", [call("search", query="trains"), OSLO]),
        ("for two tools with the same arguments", [OSLO, call("find_sights", city="Oslo")]),
    ],
    ids=["one tool", "two tools", "same arguments"],
)
def test_each_call_gets_its_own_result(mend_one_round, tools, trace, token, scenario, calls):
    """In one reply, the model asks {scenario}."""
    tools |= [find_sights]
    answer = mend_one_round(scripted(calls, token("answer")), "Where shall I go?", tools)
    sent = {m.get("tool_call_id"): m.get("content") for m in request(trace, 2).messages}
    got = [sent.get(one["id"]) for one in request(trace, 1).tool_calls]
    wanted = [tools[one.name].function(**one.arguments) for one in calls]
    expect_equal("In request 2, the list of the calls' results", got, wanted)
    with Rule("The text of the second reply is the answer"):
        expect_equal("What you returned", answer, token("answer"))


@stage(1, Rule("If the first reply has no calls"))
def test_an_answer_at_once_is_returned(mend_one_round, tools, trace, token):
    """The model answers without a tool."""
    answer = mend_one_round(scripted(token("answer"), "Unwanted."), "Hello?", tools)
    expect_calls(trace, 1)
    expect_equal("What you returned", answer, token("answer"))
