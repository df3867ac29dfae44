import pytest

from autograder.checking.expect import expect_equal, stage
from autograder.checking.rules import Cause, Rule, Wrote, lacks, raised

STILL_TEXT = Cause(
    "A group is text, and `*` repeats a text. Give each group to `int` before you calculate.",
    lambda seen: isinstance(seen.returned, str) and len(seen.returned) >= 60,
    Wrote(r"\* 60|60 \*"),
)
A_PART = Cause(
    "`search` and `match` are content with a part of the text. `fullmatch` wants all of it to fit.",
    lambda seen: seen.returned == 135,
    Wrote(r"\.(search|match)\("),
    lacks(r"fullmatch"),
)
NO_MATCH = Cause(
    "When the text does not fit, the match is `None`. Test for that before you take its groups.",
    raised((TypeError, AttributeError), "'NoneType' object (is not subs|has no attribute 'group)"),
    Wrote(r"(match|search)\("),
)


@stage(1, Rule("If the whole text is digits", STILL_TEXT))
@pytest.mark.parametrize(
    ("text", "minutes"), [("2h15m", 135), ("12h5m", 725), ("0h0m", 0), ("100h120m", 6120)]
)
def test_a_time_gives_its_minutes(primer_minutes, text, minutes):
    """The text is a time."""
    expect_equal("What you returned", primer_minutes(text), minutes)


@stage(1, Rule("If the whole text is digits ... For any other text", A_PART, NO_MATCH))
@pytest.mark.parametrize("text", ["soon", "", "2h", "hm", "2h15m or so", "about 2h15m"])
def test_any_other_text_gives_none(primer_minutes, text):
    """The text is not just digits, `h`, digits and `m`."""
    expect_equal("What you returned", primer_minutes(text), None)
