from contextlib import suppress

from autograder.checking.expect import (
    expect_equal,
    stage,
)
from autograder.stages.scenes import cases, weather
from course import (
    Toolbox,
    Trace,
    Verdict,
    call,
    say,
    scripted,
    watch_judge,
)

# A run is a list of replies, and "!" after a city makes that look-up time out.


def trace_of(replies, token):
    def get_weather(city: str, unit: str = "C") -> str:
        """Get the weather in a city."""
        if down.pop():
            raise TimeoutError(f"station {token(city)} did not answer")
        return f"{len(city)} {unit} at station {token(city)}"

    def read_file(path: str) -> str:
        """Read a text file."""
        return f"Error rates of station {token(path)}: low"

    tools, down = Toolbox([get_weather, read_file]), []
    with Trace() as trace:
        for reply in replies:
            if isinstance(reply, Verdict):
                watch_judge(lambda draft, verdict=reply: verdict)("It is 7.")
                continue
            calls = reply if isinstance(reply, list) else []
            made = [weather(one.rstrip("!")) if isinstance(one, str) else one for one in calls]
            scripted(made or reply)(messages=[{"role": "user", "content": "How warm is it?"}])
            for written, one in zip(calls, made, strict=True):
                down.append(str(written).endswith("!"))
                with suppress(TimeoutError, TypeError):
                    tools[one.name](**one.arguments)
    return trace


def expect_kind(classify_failure, token, replies, wanted):
    trace = trace_of(replies, token)
    got = classify_failure(trace)
    expect_equal("What you returned", got, wanted)


DONE = "It is 7."
UNMENDED = "An error is mended only by a later run with the same name and the same arguments."


@stage(1)
@cases(
    ("The model looks up one city, and answers", [["Oslo"], DONE], "planning", "No rule fits."),
    (
        "A look-up times out, and the model answers without it",
        [["Oslo"], ["Lima!"], DONE],
        "tool",
        "Look for a run in `trace.tool_runs` that has an `error`.",
    ),
    (
        "The run ends while the model is still asking for tools",
        [["Oslo"], ["Lima"]],
        "efficiency",
        "Look at the `tool_calls` of the last of `trace.model_calls`.",
    ),
    (
        "The same look-up works three times, with another in between",
        [["Oslo"], ["Oslo"], ["Lima"], ["Oslo"], DONE],
        "efficiency",
        "Count the runs of each call over the whole trace, and not only those in a row.",
    ),
    (
        "Three different cities are looked up, one of them twice",
        [["Oslo"], ["Lima"], ["Rome"], ["Rome"], DONE],
        "planning",
        "Two runs are the same call only if their arguments are equal too, and it takes three.",
    ),
)
def test_the_three_kinds(classify_failure, token, scenario, text, wanted, rule):
    """{scenario}."""
    expect_kind(classify_failure, token, text, wanted)


@stage(2)
@cases(
    (
        "A look-up times out, and works on the second try",
        [["Oslo!"], ["Oslo"], DONE],
        "planning",
        "An error that was mended is not why the trial failed.",
    ),
    ("Oslo times out, and then Lima works", [["Oslo!"], ["Lima"], DONE], "tool", UNMENDED),
    ("Oslo works, and later times out", [["Oslo"], ["Oslo!"], DONE], "tool", UNMENDED),
    (
        "A look-up times out three times, and the run ends with the model still asking",
        [["Oslo!"], ["Oslo!"], ["Oslo!"]],
        "tool",
        "The first rule that fits decides, and the rule for `tool` is the first.",
    ),
    (
        "A look-up times out twice, and then works",
        [["Oslo!"], ["Oslo!"], ["Oslo"], DONE],
        "planning",
        "A retry is no waste. Count only the runs that worked.",
    ),
    ("The agent crashed before its first call", [], "planning", "A trace may be empty."),
)
def test_the_order_of_the_rules(classify_failure, token, scenario, text, wanted, rule):
    """{scenario}."""
    expect_kind(classify_failure, token, text, wanted)


@stage(3)
@cases(
    (
        "The model misnames an argument, so the tool never runs",
        [[call("get_weather", town="Oslo")], DONE],
        "planning",
        "That is the model's mistake. `trace.tool_runs` leaves out the calls that were refused.",
    ),
    (
        "One call is made three times, with its arguments in different orders",
        [
            [call("get_weather", city="Oslo", unit="C")] * 2,
            [call("get_weather", unit="C", city="Oslo")],
            DONE,
        ],
        "efficiency",
        "Compare the arguments as dicts, with `==`. As text they differ.",
    ),
    (
        "A file is read, and its text starts with the word Error",
        [[call("read_file", path="log.txt")], DONE],
        "planning",
        "Go by a run's `error`, and not by the words of its result.",
    ),
    (
        "The model's last reply is empty, and a judge's verdict follows it",
        [["Oslo"], say(None), Verdict(False)],
        "planning",
        "Go by `trace.model_calls[-1].tool_calls`. The last event need not be a model call, and a "
        "reply with no text need not have calls.",
    ),
)
def test_traces_as_they_come(classify_failure, token, scenario, text, wanted, rule):
    """{scenario}."""
    expect_kind(classify_failure, token, text, wanted)
