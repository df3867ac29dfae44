import pytest

from autograder.checking.expect import (
    expect,
    expect_equal,
    expect_tools_ran,
    shown,
    stage,
)
from autograder.stages.plans import plan, read, search, step
from autograder.stages.scenes import weather
from course import Toolbox, call


def expect_ids(results, *ids, cause=""):
    happened = f"Your results have the keys {shown(list(results))}. They should be {list(ids)}."
    expect(set(results) == set(ids), happened, cause)


def expect_failed(results, number, *words):
    result = results.get(number)
    expect(
        isinstance(result, str) and result.startswith("Error") and all(w in result for w in words),
        f"Step {number}'s result is {shown(result)}.\nIt should start with Error"
        + "".join(f" and hold {word!r}" for word in words)
        + ".",
    )


@stage(1, cause="Run every step, in the order of the list, and store its result under `step.id`.")
def test_steps_run_in_written_order(run_steps, tools, trace, token):
    """The plan has two steps, whose ids are 7 and 3."""
    results = run_steps(plan(step(7, weather("Oslo")), step(3, read("a.txt"))), tools)
    expect_tools_ran(trace, [weather("Oslo"), read("a.txt")])
    expect_ids(results, 7, 3)
    expect_equal("Step 3's result", results[3], token("a.txt"))


@stage(1, cause="A step without a tool gets no result. That is no failure, so later steps run.")
def test_a_step_without_a_tool_is_passed_over(run_steps, tools, trace):
    """The middle step has no tool, and the last one depends on it."""
    results = run_steps(plan(step(1, weather("Oslo")), step(2), step(3, weather("Lima"), 2)), tools)
    expect_tools_ran(trace, [weather("Oslo"), weather("Lima")])
    expect_ids(results, 1, 3)


@stage(1, cause="Before a tool runs, replace each `#n` in its text arguments with step n's result.")
def test_earlier_results_reach_later_steps(run_steps, tools, trace, token):
    """Step 2 takes step 1's result as its argument, and step 3 uses both inside a longer text."""
    steps = step(1, read("a.txt")), step(2, read("#1"), 1), step(3, search("#1 or #2?"), 1, 2)
    run_steps(plan(*steps), tools)
    first, second = token("a.txt"), token(token("a.txt"))
    expect_tools_ran(trace, [read("a.txt"), read(first), search(f"{first} or {second}?")])


@stage(1, cause="Every result is text: pass what the tool returns through `as_text`.")
def test_results_are_text(run_steps, tools):
    """The calculator returns a number, which the next step uses."""
    steps = [step(n, call("calculate", expression=e)) for n, e in [(1, "6 * 7"), (2, "#1 + 8")]]
    results = run_steps(plan(*steps), tools)
    expect_equal("What you returned", results, {1: "42", 2: "50"})


@stage(1, cause="`str` gives Python's notation. `as_text` gives JSON, as in chapter 01.")
def test_a_list_becomes_json(run_steps):
    """The tool returns a list."""

    def list_cities() -> list[str]:
        """List the cities."""
        return ["Oslo", "Lima"]

    results = run_steps(plan(step(1, call("list_cities"))), Toolbox([list_cities]))
    expect_equal("What you returned", results, {1: '["Oslo", "Lima"]'})


@stage(2, cause="Catch the failure, store it as that step's result, and go on to the next step.")
@pytest.mark.parametrize(
    ("fault", "bad"),
    [
        ("tool raises", weather("Atlantis")),
        ("tool does not exist", call("get_forecast", city="Oslo")),
        ("arguments are wrong", call("get_weather", place="Oslo")),
    ],
    ids=["raises", "unknown", "arguments"],
)
def test_a_failure_is_a_result(run_steps, tools, token, fault, bad):
    """Step 1's {fault}. Step 2 does not need it."""
    results = run_steps(plan(step(1, bad), step(2, read("a.txt"))), tools)
    expect_failed(results, 1, *[token("Atlantis")] * (bad == weather("Atlantis")))
    expect_equal("Step 2's result", results.get(2), token("a.txt"))


@stage(2, cause="A step that depends on a failed one does not run, and counts as failed itself.")
def test_a_failure_stops_the_steps_that_depend_on_it(run_steps, tools, trace):
    """Step 1 fails. Step 2 depends on it and step 3 on step 2, but step 4 stands alone."""
    later = step(2, weather("Oslo"), 1), step(3, weather("Lima"), 2), step(4, weather("Rome"))
    results = run_steps(plan(step(1, read("missing.txt")), *later), tools)
    expect_tools_ran(trace, [read("missing.txt"), weather("Rome")])
    expect_failed(results, 2)
    expect_failed(results, 3)


@stage(
    2,
    cause="The plan belongs to the caller, who may run it again. Build a new dict of arguments "
    "instead of changing `step.args` in place.",
)
def test_the_plan_is_left_as_it_was(run_steps, tools):
    """Step 2 uses #1. Afterwards, the caller looks at the plan again."""
    given = plan(step(1, read("a.txt")), step(2, search("#1"), 1))
    run_steps(given, tools)
    expect_equal(
        "The plan's arguments", [s.args for s in given.steps], [{"path": "a.txt"}, {"query": "#1"}]
    )


@stage(2, cause="Start each run with no results and no failures.")
def test_steps_start_from_nothing(run_steps, tools, trace):
    """A plan whose step 1 fails is run, and then a sound one."""
    run_steps(plan(step(1, read("missing.txt")), step(5, read("a.txt"))), tools)
    results = run_steps(plan(step(1, weather("Oslo")), step(2, weather("Lima"), 1)), tools)
    expect_ids(results, 1, 2)
    expect_tools_ran(trace, [read("missing.txt"), read("a.txt"), weather("Oslo"), weather("Lima")])


@stage(3, cause="Models forget `depends_on`. A `#1` in an argument is a dependency too.")
def test_a_reference_is_a_dependency(run_steps, tools, trace):
    """Step 1 fails. Step 2 uses #1, but does not list it in depends_on."""
    results = run_steps(plan(step(1, read("missing.txt")), step(2, search("#1"))), tools)
    expect_tools_ran(trace, [read("missing.txt")])
    expect_failed(results, 2)


@stage(
    3,
    cause='`replace("#1", ...)` also hits the start of `#12`. Use `REFERENCE.sub` with a '
    "function, and leave a number that is no step's as it is.",
)
def test_a_reference_is_a_whole_number(run_steps, tools, trace, token):
    """An argument holds #1, #12, and #66, which is no step."""
    run_steps(plan(step(1, read("a")), step(12, read("b")), step(13, search("#12 #1 #66"))), tools)
    expect_tools_ran(trace, [read("a"), read("b"), search(f"{token('b')} {token('a')} #66")])


@stage(
    3,
    cause="A result that mentions an error has not failed. Put it in as it is, in one pass: "
    "`REFERENCE.sub` with a function does that.",
)
def test_a_result_is_put_in_as_it_is(run_steps, tools, trace):
    """Step 1's result holds the word Error, a backslash, quotes, and a #2 of its own."""
    note = 'No Error in C:\\1 "seat #2"'

    def read_note() -> str:
        """Read the note."""
        return note

    steps = step(1, call("read_note")), step(2, read("a")), step(3, search("#1"))
    run_steps(plan(*steps), tools | [read_note])
    expect_tools_ran(trace, [call("read_note"), read("a"), search(note)])


@stage(3, cause="Only text can hold a `#1`. Pass every other argument on unchanged.")
def test_other_arguments_pass_unchanged(run_steps, trace):
    """A step's arguments are a number, a truth value and a list."""

    def book(nights: int, breakfast: bool, rooms: list[int]) -> str:
        """Book rooms."""
        return "Booked."

    booking = call("book", nights=2, breakfast=False, rooms=[1, 2])
    run_steps(plan(step(1, booking)), Toolbox([book]))
    expect_tools_ran(trace, [booking])
