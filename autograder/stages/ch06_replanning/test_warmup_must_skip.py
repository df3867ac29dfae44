import pytest

from autograder.checking.expect import expect_equal, stage
from autograder.checking.rules import Rule
from autograder.stages.ch06_replanning.shared import ONLY_DEPENDS_ON
from autograder.stages.plans import plan, read, search, step
from course import Progress

ANY = "Return `True` if any step that this one needs"
ORIGINAL = Rule(f"{ANY} ... So give `needs` the original", ONLY_DEPENDS_ON)


def run_so_far(last, *states):
    """Steps 1, 2 and so on have these states, and `last` is pending."""
    progress = Progress(plan(*(step(n, read("a")) for n in range(1, len(states) + 1)), last))
    for number, state in enumerate(states, 1):
        progress.mark(progress.steps[number], state)
    return progress


@stage(1, Rule(ANY))
@pytest.mark.parametrize(
    ("first", "second", "wanted"),
    [
        ("done", "done", False),
        ("failed", "done", True),
        ("done", "failed", True),
        ("done", "skipped", True),
        ("running", "pending", False),
    ],
)
def test_one_bad_need_is_enough(warmup_must_skip, first, second, wanted):
    """Step 3 needs steps 1 and 2. Step 1's state is {first}, and step 2's is {second}."""
    last = step(3, read("b"), 1, 2)
    progress = run_so_far(last, first, second)
    before = dict(progress.states)
    expect_equal("What you returned", warmup_must_skip(last, progress), wanted)
    with Rule("Only look, and mark nothing"):
        expect_equal("Afterwards, progress.states", progress.states, before)


@stage(1, Rule(ANY))
@pytest.mark.parametrize(("what", "needed"), [("only step 2", [2]), ("nothing", [])])
def test_other_failures_do_not_count(warmup_must_skip, what, needed):
    """Step 1 has failed, and step 2 is done. Step 3 needs {what}."""
    last = step(3, read("b"), *needed)
    progress = run_so_far(last, "failed", "done")
    expect_equal("What you returned", warmup_must_skip(last, progress), False)


@stage(1, ORIGINAL)
def test_a_filled_step_keeps_its_needs(warmup_must_skip):
    """Step 1 has failed. Step 2 was written with #1, and has been filled with step 1's error."""
    progress = run_so_far(step(2, search("#1")), "failed")
    filled = step(2, search("Error: no such file"))
    expect_equal("What you returned", warmup_must_skip(filled, progress), True)


@stage(1, ORIGINAL)
def test_a_result_brings_no_new_needs(warmup_must_skip):
    """Step 1 has failed. Step 3 was written with #2, whose result happens to be "the #1 hit"."""
    progress = run_so_far(step(3, search("#2")), "failed", "done")
    filled = step(3, search("the #1 hit"))
    expect_equal("What you returned", warmup_must_skip(filled, progress), False)
