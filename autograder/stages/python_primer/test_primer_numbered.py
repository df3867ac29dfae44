from autograder.checking.expect import expect_equal, stage
from autograder.checking.rules import Cause, Rule, Wrote, raised
from autograder.stages.python_primer.shared import made_by

NO_STARS = Cause(
    "Your wrapper hands on the whole dict as one argument. Put `**` before it in the call too.",
    raised(TypeError, r"(fare|repeat)\(\) takes 0 positional"),
    Wrote(r"\bfunction\(\w+\)"),
)
SHARED = Cause(
    "A `global` variable is one for all wrappers. Keep the count in `primer_numbered`, and name it "
    "with `nonlocal`.",
    lambda seen: seen.got.partition(":")[2] == seen.wanted.partition(":")[2],
    Wrote(r"^global "),
)
NUMBERED = Rule("The wrapper returns a text")


def fare(*, city="Oslo", seats=1):
    return f"{seats * 40} euros to {city}"


@stage(1, Rule("Return a wrapper that takes", NO_STARS))
def test_the_arguments_are_handed_on(primer_numbered, token):
    """The wrapper is called once, with `word=...` and `times=2`."""
    heard = []

    def repeat(*, word="", times=0):
        heard.append({"word": word, "times": times})
        return word * times

    repeat.__qualname__ = "repeat"  # As a TypeError names it.
    result = made_by(primer_numbered, repeat)(word=token("word"), times=2)
    expect_equal("The list of calls of `function`", heard, [{"word": token("word"), "times": 2}])
    with NUMBERED:
        expect_equal("What your wrapper returned", result, f"1: {token('word') * 2}")


@stage(1, NUMBERED)
def test_the_calls_are_counted(primer_numbered, token):
    """One wrapper is called three times."""
    wrapper = made_by(primer_numbered, fare)
    for number, given in enumerate([{"city": token("city")}, {"seats": 2}, {}], 1):
        wanted = f"{number}: {fare(**given)}"
        expect_equal(f"What call {number} returned", wrapper(**given), wanted)


@stage(1, Rule("Each wrapper counts its own calls", SHARED))
def test_two_wrappers_count_apart(primer_numbered):
    """Two wrappers are made of one function. The first is called, and then the second."""
    first, second = made_by(primer_numbered, fare), made_by(primer_numbered, fare)
    first(city="Oslo")
    expect_equal("What the second returned", second(city="Lima"), f"1: {fare(city='Lima')}")
