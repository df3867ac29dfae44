import pytest

from autograder.checking.expect import expect, expect_calls, expect_equal, request, said, stage
from autograder.checking.rules import Rule
from course import scripted
from course.runs.trace import message_text

SPEAKERS = ("guest", "clerk")


def talk(mend_front_desk, lines):
    """The first line is the opening, and the two models say the others in turn."""
    clerk = scripted(*lines[1::2], "Unwanted.", model="clerk")
    guest = scripted(*lines[2::2], "Unwanted.", model="guest")
    return mend_front_desk(clerk, guest, lines[0], len(lines) - 1)


def expect_own_side(trace, lines):
    for number in range(1, len(lines)):
        name = SPEAKERS[number % 2]
        sent = [one for one in request(trace, number).messages if one.get("role") != "system"]
        where = f"In request {number}, to the {name}, the list of"
        with Rule("every line so far"):
            expect_equal(f"{where} lines", [message_text(one) for one in sent], lines[:number])
        roles = ["assistant" if SPEAKERS[n % 2] == name else "user" for n in range(number)]
        expect_equal(f"{where} the lines' roles", [one.get("role") for one in sent], roles)


@stage(1, Rule("the clerk first ... It returns the opening"))
@pytest.mark.parametrize("turns", [2, 5])
def test_the_two_take_turns(mend_front_desk, trace, token, turns):
    """The talk has {turns} turns."""
    lines = [token(f"line {n}") for n in range(turns + 1)]
    returned = talk(mend_front_desk, lines)
    expect_calls(trace, turns)
    expect_equal("What you returned", returned, lines)
    with Rule("names the part"):
        for number in range(1, turns + 1):
            name = SPEAKERS[number % 2]
            told = " ".join(said(trace, number, "system")).lower()
            expect(name in told, f"No system message in request {number} says {name!r}.", at=number)


@stage(1, Rule("its own lines as"))
def test_each_sees_the_talk_from_its_own_side(mend_front_desk, trace, token):
    """After the guest's opening, the clerk speaks three times and the guest twice."""
    lines = [f"{SPEAKERS[n % 2]} {token(f'line {n}')}" for n in range(6)]
    talk(mend_front_desk, lines)
    expect_own_side(trace, lines)


@stage(1, Rule("its own lines as"))
def test_a_line_belongs_to_whoever_said_it(mend_front_desk, trace, token):
    """The clerk and the guest greet each other in the same words."""
    lines = ["Hello.", "Hello.", token("guest"), token("clerk"), token("last")]
    talk(mend_front_desk, lines)
    expect_own_side(trace, lines)
