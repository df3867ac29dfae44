"""What the checks of chapter 03 have in common."""

import openai
import pytest

from autograder.checking.difference import short
from autograder.checking.expect import Mismatch, expect_equal, expect_raises
from autograder.checking.rules import Cause, Rule, Wrote, lacks
from autograder.stages.plans import step
from autograder.stages.scenes import weather
from course import http_error, say, scripted

TWO_CITIES = (step(1, weather("Oslo")), step(2, weather("Lima")))
NO_PLAN = "I am sorry, I would rather not."

HTTP_ERRORS = Rule(
    "HTTP errors pass through",
    Cause(
        "`except Exception` catches HTTP errors too. A bad plan raises `ValueError`, so catch "
        "only that.",
        Wrote(r"^except Exception\b"),
        lacks(r"^except(:|.*(BaseException|openai|OpenAI|API|Authentication|RateLimit|Server))"),
        lambda seen: seen.wanted is openai.APIStatusError,
    ),
)

each_limit = pytest.mark.parametrize(
    ("given", "calls", "options"),
    [("not given", 3, {}), (0, 1, {"retries": 0}), (4, 5, {"retries": 4})],
    ids=["default", "0", "4"],
)
each_empty_reply = pytest.mark.parametrize(
    ("content", "empty"), [("None", say(None)), ('""', say(""))], ids=["none", "blank"]
)


def expect_ids(what, results, ids):
    """The keys are these ids, as numbers. `expect_equal` would let "1" stand for 1."""
    if not isinstance(results, dict):
        raise Mismatch(f"{what} is {short(results)}. It should be a dict.", got=results)
    missing = [f"lacks the key {n}" for n in ids if n not in results]
    extra = [f"has the key {n!r}, for {short(results[n])}" for n in results if n not in ids]
    if faults := missing[:1] + extra[:1]:
        should = f"Its keys should be {list(ids)}." if ids else "It should be empty."
        happened = f"{what} {', and '.join(faults)}.\n{should}"
        raise Mismatch(happened, got=results, wanted=list(ids))


def expect_results(what, results, wanted):
    """Each step has this result, under its id."""
    expect_ids(what, results, wanted)
    expect_equal(what, results, wanted)


def expect_error_passes(run, status, *replies):
    """After the replies, one call gets an HTTP error. Another try would get a good plan."""
    chat = scripted(*replies, http_error(status), '["Think"]', repeat=True)
    expect_raises(openai.APIStatusError, lambda: run(chat))
