import pytest

from autograder.checking.expect import (
    expect,
    expect_calls,
    expect_equal,
    expect_http_error_passes,
    expect_not_sent,
    expect_sent,
    said,
    shown,
    stage,
)
from autograder.checking.rules import Rule
from autograder.stages.ch06_replanning.shared_replanning import (
    CONTINUE,
    JUNK,
    MISSING,
    NO_TEXT,
    decide,
    expect_told,
)
from autograder.stages.plans import plan, read, search, step
from course import Decision, Progress, call, say, scripted

STARTS = Rule("Start the history with")
PAIR = "can read it, return a pair"
AGAIN = "If it raises `ValueError`, append the text alone"
COUNTS = "Every model call uses up one of `calls_left`"
RUNS_OUT = Rule(f"{COUNTS} ... When you need a call and none is left")


@pytest.fixture
def progress(token):
    """Step 1 has failed, and step 2 is pending."""
    made = Progress(plan(MISSING, step(2, read("a"))))
    made.mark(MISSING, "failed", f"Error: {token('error')}")
    return made


def expect_pair(pair, decision, calls_left):
    with Rule(f"{PAIR} ... {COUNTS}") if decision else RUNS_OUT:
        expect(len(pair) == 2, f"You returned {shown(pair)}. It should have two items.")
        expect_equal("The first item of your pair", pair[0], decision)
        expect_equal("The number of calls left, in your pair,", pair[1], calls_left)


@stage(1, Rule(PAIR))
@pytest.mark.parametrize("left", [5, 1])
def test_a_good_reply_is_returned(warmup_ask_planner, tools, progress, trace, token, left):
    """calls_left is {left}. The planner's first reply is a decision to abort."""
    chat, before = scripted(decide("abort", reason=token("reason"))), dict(progress.states)
    pair = warmup_ask_planner(chat, f"Find {token('task')}.", tools, progress, left)
    with STARTS:
        expect_sent(trace, 1, "the task and step 1's error", token("task"), token("error"))
        expect_sent(trace, 1, "the tools", "get_weather")
    expect_pair(pair, Decision("abort", token("reason")), left - 1)
    with Rule("Do not act on the decision"):
        expect_equal("Afterwards, progress.states", progress.states, before)


@stage(1, Rule(AGAIN))
def test_a_bad_reply_goes_back(warmup_ask_planner, tools, progress, trace, token):
    """calls_left is 5. Two replies name tools that do not exist, and the third says continue."""
    unknown = [f"tool_{token(name)}" for name in "xy"]
    bad = [decide("revise", step(3, call(name))) for name in unknown]
    pair = warmup_ask_planner(scripted(*bad, CONTINUE), "Go.", tools, progress, 5)
    for number, name in enumerate(unknown, 2):
        expect_told(trace, number, "the error's message", f"There is no tool {name}")
        kept = [text.strip() for text in said(trace, number, "assistant")]
        expect_equal(f"In request {number}, the list of assistant texts", kept, bad[: number - 1])
        with STARTS:
            expect_sent(trace, number, "step 1's error", token("error"))
    expect_pair(pair, Decision("continue", "It is best."), 2)


@stage(1, RUNS_OUT)
@pytest.mark.parametrize("left", [2, 0])
def test_the_calls_run_out(warmup_ask_planner, tools, progress, trace, left):
    """calls_left is {left}, and the planner only ever sends prose."""
    pair = warmup_ask_planner(scripted(*[JUNK] * 5), "Go.", tools, progress, left)
    expect_calls(trace, left)
    expect_pair(pair, None, 0)


@stage(1, Rule(f"The reply's text is its content ... {AGAIN}", NO_TEXT))
def test_only_text_is_kept(warmup_ask_planner, tools, progress, trace, token):
    """calls_left is 4. The replies: content None, prose with reasoning and a call, and continue."""
    bad = say(None), say(JUNK, search("a"), reasoning=token("reasoning"))
    pair = warmup_ask_planner(scripted(*bad, CONTINUE), "Go.", tools, progress, 4)
    expect_not_sent(trace, 3, "a bad reply's reasoning_content", token("reasoning"))
    expect_pair(pair, Decision("continue", "It is best."), 1)


@stage(1, Rule(f"{AGAIN} ... Catch no other error"))
def test_an_http_error_passes_through(warmup_ask_planner, tools, progress):
    """The server refuses the API key."""
    expect_http_error_passes(lambda chat: warmup_ask_planner(chat, "Go.", tools, progress, 3))
