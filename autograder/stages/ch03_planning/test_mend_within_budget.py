import pytest

from autograder.checking.expect import expect_equal, expect_tools_ran, stage
from autograder.checking.rules import Rule
from course import Plan, Step, call

PRICES = {"search": 5, "get_weather": 20, "read_file": 0, "calculate": 100}


@pytest.fixture
def errands(token):
    """Four calls that cost 30 in all, and a plan of them that has a step without a tool too."""
    calls = [
        call("read_file", path=token("notes")),
        call("search", query=token("trains")),
        call("get_weather", city=token("city")),
        call("search", query=token("hotels")),
    ]
    steps = [
        Step(id=number, description="Look it up", tool=one.name, args=one.arguments)
        for number, one in zip((7, 2, 12, 4), calls, strict=True)
    ]
    steps.insert(2, Step(id=5, description="Think it over"))
    return calls, Plan(steps=steps)


@stage(1, Rule("If the plan costs more than `budget`"))
@pytest.mark.parametrize("budget", [29, 10, 0])
def test_a_plan_that_costs_too_much_is_not_begun(mend_within_budget, tools, trace, errands, budget):
    """The steps with a tool cost 0, 5, 20 and 5, and the budget is {budget}."""
    outcome = mend_within_budget(errands[1], tools, dict(PRICES), budget)
    expect_tools_ran(trace, [])
    expect_equal("What you returned", outcome, "refused")


@stage(1, Rule("Otherwise each step's tool runs once"))
@pytest.mark.parametrize("budget", [500, 30])
def test_a_plan_within_the_budget_is_run(mend_within_budget, tools, trace, errands, budget):
    """The steps with a tool cost 0, 5, 20 and 5, and the budget is {budget}."""
    calls, plan = errands
    outcome = mend_within_budget(plan, tools, dict(PRICES), budget)
    expect_equal("What you returned", outcome, "done")
    expect_tools_ran(trace, calls)
