from autograder.checking.expect import expect_equal, stage
from autograder.checking.rules import Cause, Rule, Wrote, lacks, raised

NO_STARS = Cause(
    "Your call has no `**`, so a whole dict goes in as one argument. Put `**` before the dict.",
    raised(TypeError, r"ticket\(\) takes 0 positional"),
    Wrote(r"\bfunction\((\w+|\{.*\}|\w+ \| \w+|usual, changes)\)"),
    lacks(r"\bfunction\((.*, )?\*|\.values\(\)"),
)
TWICE = Cause(
    "A call cannot have one name twice. Make one dict of the two first, and call with that.",
    raised(TypeError, "multiple values for keyword argument"),
    Wrote(r"\(\*\*\w+, \*\*\w+\)"),
)
CHANGED = Cause(
    "Your code changes the caller's dict. Make a new one: `{**usual, **changes}`.",
    lambda seen: isinstance(seen.got, dict) and seen.got.get("seats") == 3,
    Wrote(r"^usual(\.update\(| \|= |\[.*\] = )"),
)
CALLED = Rule("Call `function` with the entries", NO_STARS)


def ticket(*, city, seats=1, meal="no meal"):
    return f"{seats} to {city}, {meal}"


@stage(1, CALLED)
def test_the_usual_arguments_go_by_name(primer_call_with, token):
    """`function` is `ticket(*, city, seats, meal)`, and there are no changes."""
    result = primer_call_with(ticket, {"seats": 2, "city": token("city")})
    expect_equal("What you returned", result, ticket(city=token("city"), seats=2))


@stage(1, CALLED)
def test_a_change_may_add_a_name(primer_call_with, token):
    """`usual` has the city, and `changes` has the meal."""
    result = primer_call_with(ticket, {"city": "Oslo"}, meal=token("meal"))
    expect_equal("What you returned", result, ticket(city="Oslo", meal=token("meal")))


@stage(1, Rule("If a name is in both", TWICE, NO_STARS))
def test_a_change_wins(primer_call_with, token):
    """`usual` has 2 seats, and `changes` has 0."""
    result = primer_call_with(ticket, {"city": token("city"), "seats": 2}, seats=0)
    expect_equal("What you returned", result, ticket(city=token("city"), seats=0))


@stage(1, Rule("Leave the dict `usual`", CHANGED))
def test_the_usual_arguments_stay(primer_call_with):
    """`usual` has 2 seats, and `changes` has 3."""
    usual = {"city": "Oslo", "seats": 2}
    primer_call_with(ticket, usual, seats=3)
    expect_equal("After the call, `usual`", usual, {"city": "Oslo", "seats": 2})
