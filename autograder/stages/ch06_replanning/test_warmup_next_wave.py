import pytest

from autograder.checking.expect import expect_equal, stage
from autograder.checking.rules import Rule
from autograder.stages.ch06_replanning.shared import ONLY_DEPENDS_ON, layered, untidy
from autograder.stages.generated import cases_for
from autograder.stages.plans import plan, read, step

READY = "Return a list with the id of each step"
CASES = {
    "at the start": ("Nothing is placed yet", set(), [1, 2]),
    "one need of two": ("Step 1 is placed. Step 3 needs step 2 as well", {1}, [2]),
    "both needs": ("Steps 1 and 2 are placed", {1, 2}, [3]),
    "more than it needs": ("Steps 1, 2 and 3 are placed", {1, 2, 3}, [4]),
    "at the end": ("All four steps are placed", {1, 2, 3, 4}, []),
}


@stage(1, Rule(READY))
@pytest.mark.parametrize(("scenario", "placed", "wanted"), CASES.values(), ids=CASES)
def test_a_step_goes_next_when_its_needs_are_placed(warmup_next_wave, scenario, placed, wanted):
    """{scenario}."""
    steps = step(1, read("a")), step(2, read("b")), step(3, read("c"), 1, 2), step(4, None, 3)
    given = set(placed)
    wave = warmup_next_wave(plan(*steps), given)
    with Rule("Do not change `placed`"):
        expect_equal("Afterwards, the list of ids in placed", sorted(given), sorted(placed))
    expect_equal("What you returned", wave, wanted)


@stage(1, Rule(f"{READY} ... List them in the plan's own order"))
def test_the_written_order_is_kept(warmup_next_wave):
    """Nothing is placed yet. Steps 7, 0 and 12 need nothing, and are written in that order."""
    wave = warmup_next_wave(plan(step(7, read("a")), step(0, read("b")), step(12)), set())
    expect_equal("What you returned", wave, [7, 0, 12])


@stage(1, Rule(READY, ONLY_DEPENDS_ON))
def test_a_reference_is_a_need(warmup_next_wave):
    """Nothing is placed yet. Step 2 uses #1, and has no depends_on."""
    wave = warmup_next_wave(plan(step(1, read("a")), step(2, read("#1"))), set())
    expect_equal("What you returned", wave, [1])


@stage(1, Rule(f"{READY} ... List them in the plan's own order"))
def test_plans_of_any_shape(warmup_next_wave, trace):
    """The plan is generated, and some of its steps are placed."""
    for rng, size in cases_for(warmup_next_wave, trace, 20):
        pairs, _ = layered(rng, size)
        placed = {number for number, _ in pairs[: rng.randrange(len(pairs))]}
        given = plan(*(untidy(rng, *pair) for pair in rng.sample(pairs, len(pairs))))
        warmup_next_wave.setting = f"placed = {placed or 'set()'}"
        wanted = warmup_next_wave.reference(given, placed)
        expect_equal("What you returned", warmup_next_wave(given, placed), wanted)
