import pytest

from autograder.checking.expect import expect_equal, expect_result, expect_type, stage
from autograder.checking.rules import Rule
from autograder.stages.ch06_replanning.shared_replanning import expect_record
from autograder.stages.plans import plan, read, step
from course import Decision, PlanResult, Progress

STEPS = step(1, read("a")), step(2, read("b"))
REVISES = Rule("For `revise` and `finish`, call")


@pytest.fixture
def progress(token):
    """Step 1 is done, and step 2 is pending."""
    made = Progress(plan(*STEPS))
    made.mark(STEPS[0], "done", token("a"))
    return made


def expect_states(progress, *states):
    expect_equal("Afterwards, progress.states", progress.states, dict(enumerate(states, 1)))


def expect_stop(result, answer, status, token):
    expect_type("warmup_act_on", result, PlanResult)
    expect_result(result, answer, status)
    with Rule("Make each result as"):
        expect_record(result, STEPS, {1: token("a")})


@stage(1, Rule("If `decision` is `None` ... Change nothing, and return the answer"))
def test_no_decision_stops_at_the_limit(warmup_act_on, progress, token):
    """Step 1 is done, and step 2 is pending. The decision is None."""
    expect_stop(warmup_act_on.unchecked(None, progress), "", "limit", token)
    expect_states(progress, "done", "pending")


@stage(1, Rule("If `decision.action` is `continue`"))
def test_continue_changes_nothing(warmup_act_on, progress):
    """Step 1 is done, and step 2 is pending. The decision is to continue."""
    returned = warmup_act_on.unchecked(Decision("continue", "Fine."), progress)
    expect_equal("What you returned", returned, None)
    expect_states(progress, "done", "pending")


@stage(1, REVISES)
def test_a_revision_replaces_the_pending_steps(warmup_act_on, progress, token):
    """Step 1 is done, and step 2 is pending. The decision is to revise, with one new step."""
    new = read(token("new"))
    returned = warmup_act_on.unchecked(Decision("revise", "Better.", [step(3, new)]), progress)
    expect_equal("What you returned", returned, None)
    expect_states(progress, "done", "skipped", "pending")
    expect_equal("Afterwards, step 3", progress.steps[3], step(3, new))


@stage(1, REVISES)
def test_finish_skips_the_pending_steps(warmup_act_on, progress):
    """Step 1 is done, and step 2 is pending. The decision is to finish."""
    returned = warmup_act_on.unchecked(Decision("finish", "Enough."), progress)
    expect_equal("What you returned", returned, None)
    expect_states(progress, "done", "skipped")


@stage(1, Rule(f"{REVISES.words} ... For `abort`, make that call too"))
def test_abort_skips_them_and_gives_its_reason(warmup_act_on, progress, token):
    """Step 1 is done, and step 2 is pending. The decision is to abort."""
    result = warmup_act_on.unchecked(Decision("abort", token("reason")), progress)
    expect_stop(result, token("reason"), "aborted", token)
    expect_states(progress, "done", "skipped")
