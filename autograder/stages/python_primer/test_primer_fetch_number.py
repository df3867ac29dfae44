import pytest

from autograder.checking.expect import expect, expect_equal, expect_raises, shown, stage
from autograder.checking.rules import Cause, Rule, Wrote, raised

NOT_CALLED = Cause(
    "`fetch` is the function itself. To get its text, call it: `fetch()`.",
    raised(TypeError, "not 'function'"),
    Wrote(r"\bint\(fetch\)|= fetch$"),
)
RETURNED = Cause(
    "Your code returns the error, as it would any value. Write `raise` in place of `return`.",
    lambda seen: isinstance(seen.returned, ValueError),
    Wrote(r"^return ValueError"),
)
ONCE = Rule("Call `fetch()` once", NOT_CALLED)


@stage(1, ONCE)
@pytest.mark.parametrize("text", ["407", "0", "-3"])
def test_a_number_is_returned(primer_fetch_number, text):
    """`fetch` returns "{text}"."""
    fetched = []

    def fetch():
        fetched.append(text)
        return text

    expect_equal("What you returned", primer_fetch_number(fetch), int(text))
    expect_equal("The number of calls of `fetch`", len(fetched), 1)


@stage(1, Rule("If `int` refuses the text", RETURNED))
@pytest.mark.parametrize("text", ["twelve", ""])
def test_other_text_is_refused(primer_fetch_number, text):
    """`fetch` returns "{text}"."""
    error = expect_raises(ValueError, lambda: primer_fetch_number.unchecked(lambda: text))
    happened = f"The error's message is {shown(str(error))}. It lacks 'Send digits'."
    expect("send digits" in str(error).lower(), happened)


@stage(1, Rule("If `fetch` itself raises"))
@pytest.mark.parametrize("kind", [ValueError, TimeoutError])
def test_an_error_of_fetch_passes_through(primer_fetch_number, token, kind):
    """`fetch` raises a `{kind.__name__}` of its own."""
    own = kind(f"line {token('line')} is down")

    def fetch():
        raise own

    error = expect_raises(kind, lambda: primer_fetch_number.unchecked(fetch))
    happened = f"`fetch` raised {shown(own)}.\nYour code raised {shown(error)} in its place."
    expect(error.args == own.args, happened)
