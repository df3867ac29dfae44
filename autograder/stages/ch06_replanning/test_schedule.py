import pytest

from autograder.checking.difference import same, short
from autograder.checking.expect import Mismatch, expect_equal, expect_rejected, stage
from autograder.checking.rules import Cause, Rule, Wrote
from autograder.stages.ch06_replanning.shared import ONLY_DEPENDS_ON, layered, untidy
from autograder.stages.generated import cases_for
from autograder.stages.plans import plan, read, search, step
from autograder.stages.scenes import weather

SHAPE = Rule("Return a list of waves")
FIRST_WAVE = Rule("A step goes in the first wave")
IN_ORDER = Rule(
    "Within a wave, keep the order",
    Cause(
        "Your code sorts a wave by id, and ids need not be written in order.",
        lambda seen: same(seen.got, [sorted(wave) for wave in seen.wanted]),
        Wrote(r"(sorted\((?!.*key=)|\.sort\(\))"),
    ),
)
REFUSED = Rule("Raise `ValueError`, with a message")
UNCHANGED = Rule("Leave the caller's plan as it was")


@pytest.fixture
def ids(token):
    """Six seeded ids, in no order, so that no table of answers can pass."""
    numbers = sorted(range(6), key=lambda n: token(f"place {n}"))
    return [100 * (n + 1) + int(token(f"id {n}")[1::2]) % 100 for n in numbers]


def expect_waves(got, *waves):
    for place, wave in enumerate(got, 1):
        with SHAPE:
            if not isinstance(wave, list | tuple) or not all(isinstance(one, int) for one in wave):
                happened = f"Wave {place} is {short(wave)}. It should be a list of ids."
                raise Mismatch(happened, got=wave)
    if same([sorted(wave) for wave in got], [sorted(wave) for wave in waves]):
        with IN_ORDER:
            expect_equal("What you returned", got, list(waves))
    expect_equal("What you returned", got, list(waves))


def waves_of(steps, depths):
    return [[s.id for s in steps if depths[s.id] == n] for n in range(max(depths.values()) + 1)]


@stage(1, FIRST_WAVE)
def test_a_chain_takes_a_wave_for_each_step(schedule, ids):
    """Each step needs the one before."""
    a, b, c = ids[:3]
    steps = step(a, read("a")), step(b, read("b"), a), step(c, read("c"), b)
    expect_waves(schedule(plan(*steps)), [a], [b], [c])


@stage(1, FIRST_WAVE)
def test_independent_steps_share_a_wave(schedule, ids):
    """Three steps need nothing, and a fourth needs them all."""
    a, b, c, d = sorted(ids[:4])
    steps = step(a, weather("Oslo")), step(b, weather("Lima")), step(c, weather("Rome"))
    expect_waves(schedule(plan(*steps, step(d, search("coats"), a, b, c))), [a, b, c], [d])


@stage(1, FIRST_WAVE)
def test_each_step_is_as_early_as_it_can_be(schedule, ids):
    """The third step needs the first two, which are a chain. The last step needs nothing."""
    a, b, c, d = sorted(ids[:4])
    steps = step(a, read("a")), step(b, read("b"), a), step(c, read("c"), a, b), step(d, read("d"))
    expect_waves(schedule(plan(*steps)), [a, d], [b], [c])


@stage(1, Rule("A step goes in the first wave ... Within a wave, keep the order"))
def test_a_wave_keeps_the_written_order(schedule, ids):
    """Each wave has several steps, and their ids are not in order."""
    a, b, c, d, e = sorted(ids[:5])
    first = step(c, read("c")), step(a, read("a")), step(b, read("b"))
    later = step(e, read("e"), b), step(d, read("d"), c)
    expect_waves(schedule(plan(*first, *later)), [c, a, b], [e, d])


@stage(1, FIRST_WAVE)
def test_plans_of_any_shape_are_scheduled(schedule, trace):
    """The plan is generated. Each step is written after those that it needs."""
    for rng, size in cases_for(schedule, trace, 40):
        pairs, depths = layered(rng, size)
        steps = [
            step(n, read(rng.choice("ab")), *needed, description="Read") for n, needed in pairs
        ]
        expect_waves(schedule(plan(*steps)), *waves_of(steps, depths))


@stage(1, FIRST_WAVE)
def test_a_plan_may_be_of_any_size(schedule):
    """The plan is one step, or a chain of 24, or 24 steps that need nothing."""
    expect_waves(schedule(plan(step(4, read("a")))), [4])
    numbers = list(range(1, 25))
    chain = [step(n, read("a"), *numbers[: n - 1][-1:]) for n in numbers]
    expect_waves(schedule(plan(*chain)), *[[n] for n in numbers])
    expect_waves(schedule(plan(*[step(n, read("a")) for n in numbers])), numbers)


FAULTS = {
    "cycle": ("Two steps wait for each other", [(1, []), (2, [3]), (3, [2])]),
    "ring": ("Three steps wait in a ring", [(1, [3]), (2, [1]), (3, [2])]),
    "itself": ("A step waits for itself", [(1, [1])]),
    "itself, later": ("Step 2 waits for step 1 and for itself", [(1, []), (2, [1, 2]), (3, [1])]),
    "missing": ("A step depends on one that does not exist", [(1, []), (2, [7])]),
    "gap": ("Step 3 depends on 1 and 2, and there is no 2", [(1, []), (3, [1, 2]), (12, [])]),
    "zero": ("Step 1 depends on 0, which does not exist", [(1, [0]), (2, [])]),
    "twice": ("Two steps have the same id", [(1, []), (1, [])]),
    "apart": ("Two steps have the id 5", [(1, []), (5, []), (2, [1]), (5, [2]), (3, [])]),
}


@stage(2, REFUSED)
@pytest.mark.parametrize(("fault", "pairs"), FAULTS.values(), ids=FAULTS)
def test_a_plan_that_cannot_run_is_refused(schedule, fault, pairs):
    """{fault}."""
    steps = [
        step(number, read(f"{at}.txt"), *needed, description=f"Read file {at}")
        for at, (number, needed) in enumerate(pairs)
    ]
    expect_rejected(schedule, plan(*steps))
    with UNCHANGED:
        for one, (_, needed) in zip(steps, pairs, strict=True):
            expect_equal(f"Afterwards, step {one.id}'s depends_on", one.depends_on, needed)


@stage(2, REFUSED)
def test_a_step_that_is_written_twice_is_refused(schedule):
    """Step 0 is written twice, word for word."""
    expect_rejected(schedule, plan(step(0, read("a")), step(1, read("b")), step(0, read("a"))))


@stage(2, Rule("A plan with no steps has no waves"))
def test_an_empty_plan_has_no_waves(schedule):
    """The plan has no steps."""
    expect_equal("What you returned", schedule(plan()), [])


@stage(2, UNCHANGED)
def test_scheduling_leaves_the_plan_as_it_was(schedule, ids):
    """A plan is scheduled. Afterwards, the caller looks at it again."""
    a, b, c, d = sorted(ids[:4])
    first = step(c, read("c")), step(a, read("a"), c)
    given = plan(*first, step(d, read("d"), c, a), step(b, read("b")))
    before = given.model_copy(deep=True)
    schedule(given)
    expect_equal("The plan", given, before)


@stage(3, Rule("A step may need one that is written after it"))
def test_steps_may_be_written_in_any_order(schedule, ids):
    """The plan is written backwards: each step needs the one after it."""
    a, b, c = ids[:3]
    steps = step(a, read("a"), b), step(b, read("b"), c), step(c, read("c"))
    expect_waves(schedule(plan(*steps)), [c], [b], [a])


@stage(3, Rule("Go by `needs`", ONLY_DEPENDS_ON))
def test_a_reference_puts_a_step_in_a_later_wave(schedule, ids):
    """The second step uses the first's result but has no depends_on. #66 is no step."""
    a, b, c = ids[:3]
    steps = step(a, read("a")), step(b, search(f"#{a}")), step(c, search("route #66"))
    expect_waves(schedule(plan(*steps)), [a, c], [b])


@stage(3, Rule("Go by `needs`"))
def test_a_steps_own_number_is_no_reference(schedule):
    """Step 1 searches for "the #1 hit". To `needs`, only another step's #n is a dependency."""
    expect_waves(schedule(plan(step(1, search("the #1 hit")), step(2, read("a"), 1))), [1], [2])


@stage(3, Rule("Raise `ValueError`, with a message ... Go by `needs`"))
def test_a_cycle_of_references_is_refused(schedule):
    """Steps 2 and 3 use each other's results, with no depends_on."""
    expect_rejected(schedule, plan(step(1, read("a")), step(2, read("#3")), step(3, read("#2"))))


@stage(3, Rule("A step without a tool gets a wave"))
def test_steps_without_tools_keep_their_places(schedule):
    """Steps 1, 3 and 4 have no tool. Step 4 needs step 2."""
    steps = step(1), step(2, read("a")), step(3), step(4, None, 2)
    expect_waves(schedule(plan(*steps)), [1, 2, 3], [4])


@stage(3, Rule("Go by `needs` ... A step without a tool gets a wave"))
def test_an_untidy_plan_is_scheduled(schedule, ids):
    """The middle step has no tool, and the last one lists it twice."""
    a, b, c = ids[:3]
    steps = step(a, read("a")), step(b, None, a), step(c, read("c"), b, b)
    expect_waves(schedule(plan(*steps)), [a], [b], [c])


@stage(3, Rule("A step goes in the first wave ... A step may need one ... Go by `needs`"))
def test_untidy_plans_of_any_shape_are_scheduled(schedule, trace):
    """The plan is generated, with its steps in any order and its needs written in any way."""
    for rng, size in cases_for(schedule, trace, 40):
        pairs, depths = layered(rng, size)
        steps = [untidy(rng, *pair) for pair in rng.sample(pairs, len(pairs))]
        given, waves = plan(*steps), waves_of(steps, depths)
        before = given.model_copy(deep=True)
        expect_waves(schedule(given), *waves)
        with UNCHANGED:
            if given != before:
                expect_equal("Afterwards, the plan", given, before)
