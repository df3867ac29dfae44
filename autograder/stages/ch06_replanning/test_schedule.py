import pytest

from autograder.checking.expect import (
    expect_equal,
    expect_rejected,
    stage,
)
from autograder.stages.plans import plan, read, search, step
from autograder.stages.scenes import weather


@pytest.fixture
def ids(token):
    """Six seeded ids, in no order, so that no table of answers can pass."""
    numbers = sorted(range(6), key=lambda n: token(f"place {n}"))
    return [100 * (n + 1) + int(token(f"id {n}")[1::2]) % 100 for n in numbers]


def expect_waves(got, *waves):
    expect_equal("What you returned", got, list(waves))


@stage(
    1,
    cause="A step must wait for a later wave than the steps that it needs. Pick a whole wave "
    "first, and only then count its steps as placed.",
)
def test_a_chain_takes_a_wave_for_each_step(schedule, ids):
    """Each step needs the one before."""
    a, b, c = ids[:3]
    steps = step(a, read("a")), step(b, read("b"), a), step(c, read("c"), b)
    expect_waves(schedule(plan(*steps)), [a], [b], [c])


@stage(1, cause="Steps that need nothing all go in the first wave. A wave is a list of ids.")
def test_independent_steps_share_a_wave(schedule, ids):
    """Three steps need nothing, and a fourth needs them all."""
    a, b, c, d = sorted(ids[:4])
    steps = step(a, weather("Oslo")), step(b, weather("Lima")), step(c, weather("Rome"))
    expect_waves(schedule(plan(*steps, step(d, search("coats"), a, b, c))), [a, b, c], [d])


@stage(1, cause="A step goes in the first wave that comes after all that it needs, and no later.")
def test_each_step_is_as_early_as_it_can_be(schedule, ids):
    """The third step needs the first two, which are a chain. The last step needs nothing."""
    a, b, c, d = sorted(ids[:4])
    steps = step(a, read("a")), step(b, read("b"), a), step(c, read("c"), a, b), step(d, read("d"))
    expect_waves(schedule(plan(*steps)), [a, d], [b], [c])


@stage(1, cause="Within a wave, keep the order of `plan.steps`. Sorting, or a set, loses it.")
def test_a_wave_keeps_the_written_order(schedule, ids):
    """Each wave has several steps, and their ids are not in order."""
    a, b, c, d, e = sorted(ids[:5])
    first = step(c, read("c")), step(a, read("a")), step(b, read("b"))
    later = step(e, read("e"), b), step(d, read("d"), c)
    expect_waves(schedule(plan(*first, *later)), [c, a, b], [e, d])


STUCK = "When steps are left and none of them is ready, raise ValueError and say which they are."


@stage(2)
@pytest.mark.parametrize(
    ("fault", "pairs", "cause"),
    [
        ("Two steps wait for each other", [(1, []), (2, [3]), (3, [2])], STUCK),
        ("A step waits for itself", [(1, [1])], STUCK),
        ("A step depends on one that does not exist", [(1, []), (2, [7])], STUCK),
        (
            "Two steps have the same id",
            [(1, []), (1, [])],
            "In a dict by id, one of them silently replaces the other. Compare the counts.",
        ),
    ],
    ids=["cycle", "itself", "missing", "twice"],
)
def test_a_plan_that_cannot_run_is_refused(schedule, fault, pairs, cause):
    """{fault}."""
    steps = [step(number, read(f"{at}.txt"), *needed) for at, (number, needed) in enumerate(pairs)]
    expect_rejected(schedule, plan(*steps))


@stage(2, cause="No steps make no waves, not one empty wave.")
def test_an_empty_plan_has_no_waves(schedule):
    """The plan has no steps."""
    expect_waves(schedule(plan()))


@stage(2, cause="The plan belongs to the caller. Cross steps off in a dict or a set of your own.")
def test_scheduling_leaves_the_plan_as_it_was(schedule, ids):
    """A chain is scheduled. Afterwards, the caller looks at the plan again."""
    a, b = ids[:2]
    given = plan(step(a, read("a")), step(b, read("b"), a))
    before = given.model_dump()
    schedule(given)
    expect_equal("The plan", given.model_dump(), before)


@stage(3, cause="One pass from top to bottom is not enough. Look at all waiting steps each time.")
def test_steps_may_be_written_in_any_order(schedule, ids):
    """The plan is written backwards: each step needs the one after it."""
    a, b, c = ids[:3]
    steps = step(a, read("a"), b), step(b, read("b"), c), step(c, read("c"))
    expect_waves(schedule(plan(*steps)), [c], [b], [a])


@stage(3, cause="`depends_on` is not the whole story. `needs(step, plan)` finds each `#n` too.")
def test_a_reference_puts_a_step_in_a_later_wave(schedule, ids):
    """The second step uses the first's result but has no depends_on. #66 is no step."""
    a, b, c = ids[:3]
    steps = step(a, read("a")), step(b, search(f"#{a}")), step(c, search("route #66"))
    expect_waves(schedule(plan(*steps)), [a, c], [b])


@stage(3, cause="Every step gets a wave, tool or no tool. `needs` names each dependency once.")
def test_an_untidy_plan_is_scheduled(schedule, ids):
    """The middle step has no tool, and the last one lists it twice."""
    a, b, c = ids[:3]
    steps = step(a, read("a")), step(b, None, a), step(c, read("c"), b, b)
    expect_waves(schedule(plan(*steps)), [a], [b], [c])
