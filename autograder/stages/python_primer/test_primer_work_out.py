import pytest

from autograder.checking.expect import expect_equal, stage
from autograder.checking.rules import Cause, Rule, Wrote

NOT_WORKED_OUT = Cause(
    "An inner node may be a list too. To get its value, call `primer_work_out` on it.",
    Wrote(r"(^\w+ =|[+*]) node\[[12]\]|node\[[12]\] [+*]"),
    lambda seen: isinstance(seen.got, list) or isinstance(seen.error, TypeError),
)


@stage(1, Rule("The value of an `int`"))
@pytest.mark.parametrize("number", [7, 0])
def test_a_number_is_its_own_value(primer_work_out, number):
    """The node is {number}."""
    expect_equal("What you returned", primer_work_out(number), number)


@stage(1, Rule("The value of a list", NOT_WORKED_OUT))
@pytest.mark.parametrize(
    ("node", "value"),
    [
        (["+", 3, 5], 8),
        (["*", 3, 5], 15),
        (["+", 1, ["*", 3, 5]], 16),
        (["*", ["+", ["*", 2, 3], 1], ["+", 0, ["+", 4, 6]]], 70),
    ],
    ids=["sum", "product", "nested", "deep"],
)
def test_a_list_is_worked_out(primer_work_out, node, value):
    """The node is {node}."""
    expect_equal("What you returned", primer_work_out(node), value)
