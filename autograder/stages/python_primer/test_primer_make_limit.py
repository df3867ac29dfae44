import pytest

from autograder.checking.expect import expect_equal, stage
from autograder.checking.rules import Rule
from autograder.stages.python_primer.shared import CALLED_TOO_SOON, made_by


@stage(1, Rule("Return a function that takes a text", CALLED_TOO_SOON))
@pytest.mark.parametrize(
    ("most", "text", "wanted"),
    [(5, "Oslo", True), (5, "Suzhou", False), (4, "Lima", True), (0, "", True), (0, "a", False)],
)
def test_a_text_fits_or_not(primer_make_limit, most, text, wanted):
    """The limit is {most}, and your function is called with "{text}"."""
    fits = made_by(primer_make_limit, most)
    expect_equal("What your function returned", fits(text), wanted)


@stage(1, Rule("Each function keeps its own limit"))
def test_two_limits_live_side_by_side(primer_make_limit):
    """One function is made with the limit 3, and then one with 10. Both are called with "Oslo"."""
    short, long = made_by(primer_make_limit, 3), made_by(primer_make_limit, 10)
    expect_equal("What the first returned", short("Oslo"), False)
    expect_equal("What the second returned", long("Oslo"), True)
