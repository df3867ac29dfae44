import pytest

from autograder.checking.expect import expect, expect_equal, expect_tools_ran, stage
from autograder.checking.rules import Rule
from autograder.stages.ch06_replanning.shared import (
    BY_THE_TEXT,
    Heard,
    ask,
    echo,
    echoing,
    expect_error,
    expect_results,
    station,
)
from autograder.stages.plans import plan, step
from course import Progress, Toolbox, call
from course.support.text import count

TRIES = "Make up to 1 + `retries` tries"
ENDS = Rule("When the tries are over, mark the step")
RUNNING = Rule("Each try begins with")
OSLO = step(4, ask("Oslo"))


def expect_ended(progress, returned, state):
    with ENDS:
        expect_equal("Step 4's state", progress.states[4], state)
        expect_equal("What you returned", returned, state)


@stage(1, Rule(TRIES))
@pytest.mark.parametrize(
    ("which", "tries", "retries"),
    [("first", 1, 0), ("first", 1, 2), ("second", 2, 3), ("third", 3, 2)],
)
def test_the_tries_stop_when_one_works(warmup_run_step, trace, token, which, tries, retries):
    """Step 4's tool works at the {which} try, and retries is {retries}."""
    heard = Heard()
    progress, tools = Progress(plan(OSLO), heard), Toolbox([station(token, failures=tries - 1)])
    returned = warmup_run_step(OSLO, tools, progress, retries)
    expect_tools_ran(trace, [ask("Oslo")] * tries)
    expect_ended(progress, returned, "done")
    with ENDS:
        expect_results(progress.results, {4: token("Oslo")})
    with RUNNING:
        marks = heard.states[4].count("running")
        happened = (
            f"Step 4 was tried {count(tries, 'time')}, and marked running {count(marks, 'time')}."
        )
        expect(marks >= tries, happened)


@stage(1, Rule(TRIES))
@pytest.mark.parametrize("retries", [0, 2])
def test_the_tries_run_out(warmup_run_step, trace, token, retries):
    """Step 4's tool keeps failing, each time with another error, and retries is {retries}."""
    progress = Progress(plan(OSLO))
    returned = warmup_run_step(OSLO, Toolbox([station(token, failures=9)]), progress, retries)
    expect_tools_ran(trace, [ask("Oslo")] * (1 + retries))
    expect_ended(progress, returned, "failed")
    with ENDS:
        expect_error(progress.results, 4, token(f"try {1 + retries}"))


@stage(1, RUNNING)
def test_the_mark_comes_before_the_try(warmup_run_step):
    """Step 4's tool notes the step's state while it runs."""
    looking, during = step(4, call("look")), []
    progress = Progress(plan(looking))

    def look() -> str:
        """Look around."""
        during.append(progress.states[4])
        return "Nothing."

    warmup_run_step(looking, Toolbox([look]), progress, 0)
    for state in during:
        expect_equal("While its tool ran, step 4's state", state, "running")


@stage(1, Rule(f"The step is already filled ... {TRIES}", BY_THE_TEXT))
@pytest.mark.parametrize("text", ["Error: none today", ""], ids=["error", "empty"])
def test_an_odd_result_is_no_failure(warmup_run_step, trace, text):
    """Step 4 was written with #1, and has been filled. Its tool works, and returns "{text}"."""
    progress = Progress(plan(step(1), step(4, echoing("#1"))))
    progress.mark(progress.steps[1], "done", text)
    returned = warmup_run_step(step(4, echoing(text)), Toolbox([echo]), progress, 1)
    expect_tools_ran(trace, [echoing(text)])
    expect_ended(progress, returned, "done")
    with ENDS:
        expect_results(progress.results, {4: text})
