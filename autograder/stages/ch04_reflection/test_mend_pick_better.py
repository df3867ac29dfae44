import re

import pytest

from autograder.checking.expect import expect, expect_calls, expect_equal, expect_sent, stage
from autograder.checking.rules import Rule
from course import say, scripted
from course.runs.trace import message_text

WINS_BOTH = Rule("Return `new` only if")
BOTH_ORDERS = Rule("It asks the model twice")


def texts(token):
    return f"Write on {token('task')}.", f"old draft {token('old')}", f"new draft {token('new')}"


def letter_of(draft, text):
    """The last letter that stands before the draft, so that a reworded prompt is read too."""
    before, found, _ = text.rpartition(draft)
    letters = re.findall(r"\b[AB]\b", before)
    return letters[-1] if found and letters else None


def preferring(draft, otherwise=None):
    """A model that names the draft by its letter, or says `otherwise[letter]` in its place."""

    def reply(request):
        letter = letter_of(draft, "\n".join(map(message_text, request["messages"])))
        with BOTH_ORDERS:
            expect(letter, f"A request does not show {draft!r} after the letter A or B.")
        return say((otherwise or {}).get(letter, letter))

    return scripted(reply, reply)


@stage(1, WINS_BOTH)
def test_a_new_draft_that_wins_twice_is_returned(mend_pick_better, trace, token):
    """The model chooses the new draft each time, whichever letter it has."""
    task, old, new = texts(token)
    kept = mend_pick_better(preferring(new), task, old, new)
    with BOTH_ORDERS:
        expect_calls(trace, 2)
        for number in (1, 2):
            expect_sent(trace, number, "the task and both drafts", task, old, new)
        letters = [letter_of(new, made.text) for made in trace.model_calls]
        expect(letters[0] != letters[1], f"The new draft is {letters[0]} in both requests.")
    expect_equal("What you returned", kept, new)


@stage(1, WINS_BOTH)
def test_an_old_draft_that_wins_twice_is_kept(mend_pick_better, token):
    """The model chooses the old draft each time, whichever letter it has."""
    task, old, new = texts(token)
    expect_equal("What you returned", mend_pick_better(preferring(old), task, old, new), old)


@stage(1, WINS_BOTH)
@pytest.mark.parametrize("letter", ["B", "A"])
def test_one_vote_each_keeps_the_old_draft(mend_pick_better, token, letter):
    """The model replies {letter} each time, whichever draft that is."""
    task, old, new = texts(token)
    kept = mend_pick_better(scripted(letter, letter), task, old, new)
    expect_equal("What you returned", kept, old)


@stage(1, Rule("Any other reply is a vote for neither"))
@pytest.mark.parametrize(
    ("letter", "scenario", "reply"),
    [
        ("A", "names no letter", "No idea."),
        ("B", "names no letter", "No idea."),
        ("A", "has no text", None),
    ],
    ids=["A", "B", "empty"],
)
def test_another_reply_is_no_vote(mend_pick_better, token, letter, scenario, reply):
    """When the new draft is {letter}, the reply {scenario}. The other reply chooses that draft."""
    task, old, new = texts(token)
    kept = mend_pick_better(preferring(new, {letter: reply}), task, old, new)
    expect_equal("What you returned", kept, old)
