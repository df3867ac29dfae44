import pytest

from autograder.checking.expect import expect_equal, stage
from autograder.checking.rules import Cause, Rule, Wrote, lacks, raised


def only_the_first_line(seen):
    return seen.got == seen.arguments[0].replace("1.", "2.", 1)


NO_FLAG = Cause(
    "Without `flags=re.M`, `^` matches only at the start of the whole text.",
    only_the_first_line,
    Wrote(r"['\"]\(?\^"),
    lacks(r"\b(M|MULTILINE)\b|\(\?m|split"),
)
AS_COUNT = Cause(
    "The fourth argument of `re.sub` is a limit on the number of matches. Write `flags=re.M`.",
    only_the_first_line,
    Wrote(r"re\.sub\(.*, text, re\.(M|MULTILINE)\)"),
)
A_NUMBER = Cause(
    "The function that you give to `sub` must return text. Turn the number back with `str`.",
    raised(TypeError, "expected str instance, int found"),
    Wrote(r"\.sub\("),
    lacks(r"\.join\("),
)
ANY_CHARACTER = Cause(
    r"In a pattern, `.` matches any character. A real full stop is `\.`.",
    lambda seen: "\n4" in seen.got and "\n4" not in seen.wanted,
    Wrote(r"\\d\+\)?\."),
)
ADDED = "Wherever a line starts with digits"


@stage(1, Rule(f"{ADDED} ... Leave all the rest", NO_FLAG, AS_COUNT, A_NUMBER))
def test_each_item_moves_up(primer_renumber, token):
    """The list has three items."""
    word = token("item")
    text = primer_renumber(f"1. Wake\n9. Find {word}\n41. Sleep")
    expect_equal("What you returned", text, f"2. Wake\n10. Find {word}\n42. Sleep")


@stage(1, Rule(f"{ADDED} ... Leave all the rest", ANY_CHARACTER))
@pytest.mark.parametrize(
    ("scenario", "text", "wanted"),
    [
        ("A number stands inside a line", "1. Wake at 1. Eat", "2. Wake at 1. Eat"),
        ("A line starts with a number and no full stop", "1. Buy\n3 eggs", "2. Buy\n3 eggs"),
        ("The text has empty lines", "To do\n\n1. Wake\n", "To do\n\n2. Wake\n"),
    ],
    ids=["inside a line", "no full stop", "empty lines"],
)
def test_the_rest_stays(primer_renumber, scenario, text, wanted):
    """{scenario}."""
    expect_equal("What you returned", primer_renumber(text), wanted)
