import pytest

from autograder.checking.expect import (
    expect_calls,
    expect_equal,
    expect_not_sent,
    expect_sent,
    expect_tools_ran,
    stage,
)
from autograder.checking.rules import Rule
from course import Todo, call, say, scripted

OSLO = call("get_weather", city="Oslo")
TICKED = Rule("An item is ticked if its worker")
WORKER = Rule("Each open item goes to a worker")


@stage(1, TICKED)
@pytest.mark.parametrize(
    ("scenario", "replies"),
    [
        ("makes a tool call in each of its three replies", [OSLO] * 3),
        ("gets a reply with nothing in it", [say(None)]),
    ],
    ids=["limit", "empty"],
)
def test_an_item_with_no_answer_stays_open(mend_work_through, tools, token, scenario, replies):
    """Three items are open. The second one's worker {scenario}. The other two answer."""
    one, two, three = (f"{verb} {token(verb)}" for verb in ("Pack", "Book", "Leave"))
    chat = scripted("Packed.", *replies, "Left.")
    with WORKER:
        updated = mend_work_through(chat, [Todo(one), Todo(two), Todo(three)], tools)
    expect_equal("What you returned", updated, [Todo(one, True), Todo(two), Todo(three, True)])


@stage(1, WORKER)
def test_each_open_item_has_its_own_worker(mend_work_through, tools, trace, token):
    """Of three items, the second is done. The first one's worker answers in its third reply."""
    one, two, three = (f"{verb} {token(verb)}" for verb in ("Pack", "Book", "Leave"))
    chat = scripted(OSLO, OSLO, "Packed.", "Left.", "Unwanted.")
    updated = mend_work_through(chat, [Todo(one), Todo(two, True), Todo(three)], tools)
    expect_calls(trace, 4)
    expect_tools_ran(trace, [OSLO, OSLO])
    expect_sent(trace, 1, "the first item", one)
    expect_sent(trace, 4, "the third item", three)
    expect_not_sent(trace, 4, "the first item", one)
    with Rule("It returns every item"):
        expect_equal("What you returned", updated, [Todo(text, True) for text in (one, two, three)])
