import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from autograder.checking.difference import difference, same
from course import Plan, Step, Todo, Verdict

LONG = [f"item number {n}" for n in range(9)]
TEXT = "The quick brown fox jumps over the lazy dog, and then it jumps back again. " * 2


def plan(tool):
    return Plan(
        steps=[Step(id=n, description="Look", tool=tool if n == 2 else "a") for n in (1, 2)]
    )


@pytest.mark.parametrize(
    ("got", "wanted", "says"),
    [
        (3, 4, "It is 3. It should be 4."),
        (
            LONG[:4] + LONG[5:],
            LONG,
            "has 8 items, and should have 9. It lacks item 5: 'item number 4'.",
        ),
        ([*LONG, LONG[0]], LONG, "Its item 10 is one too many, as a repeat: 'item number 0'."),
        ([[1], [2, 3]], [[1], [3]], "[1] has 2 items, and should have 1. Its item [0] is one too"),
        (LONG[::-1], LONG, "out of order: 'item number 8' comes before 'item number 0'"),
        ({"a": LONG}, {"a": LONG, "b": 1}, "lacks the key 'b', for 1."),
        ({"a": LONG, "b": 1}, {"a": LONG}, "has a key too many: 'b'"),
        (
            {"a": {"b": [TEXT, 1]}},
            {"a": {"b": [TEXT, 2]}},
            "at ['a']['b'][1], which is 1. It should be 2.",
        ),
        (plan("x"), plan("y"), "at .steps[1].tool, which is 'x'. It should be 'y'."),
        (
            Verdict(True, "ok", 9),
            Verdict(True, 9, "ok"),
            "'score' and 'feedback' the wrong way round",
        ),
        (
            [Todo("a"), Todo("b")],
            [Todo("a"), Todo("b", True)],
            "[1].done is False, and should be True.",
        ),
        (TEXT[:-3], TEXT, "stops early. After ...'"),
        (" Oslo", "Oslo", "has ' ' too much at its start."),
        (TEXT.replace("lazy", "hazy"), TEXT, "has 'hazy dog, and then it ju' after"),
    ],
)
def test_the_first_difference_is_said_exactly(got, wanted, says):
    assert says in " ".join(difference("It", got, wanted).split("\n"))


ATOMS = st.none() | st.integers(0, 3) | st.text("ab", max_size=3) | st.just(TEXT)
DATA = st.recursive(
    ATOMS, lambda inner: st.lists(inner) | st.dictionaries(st.text("ab", max_size=2), inner)
)


@given(DATA, DATA)
def test_any_two_values_get_a_short_sentence(got, wanted):
    assume(not same(got, wanted))
    assert 20 < len(difference("It", got, wanted)) < 500
