"""Practice for chapter 03."""

from collections.abc import Callable

from course import Plan, Step, Toolbox, Trace, calculate


# %% mend_within_budget
def mend_within_budget(plan: Plan, tools: Toolbox, prices: dict[str, int], budget: int) -> str:
    """Carry out a plan, unless it costs more than the budget."""
    cost = 0
    for step in plan.steps:
        if not step.tool:
            continue
        cost += prices[step.tool]
        if cost > budget:
            return "refused"
    for step in plan.steps:
        if not step.tool:
            continue
        tools[step.tool](**step.args)
    return "done"


# %% break_run_steps
def break_run_steps(run: Callable[[Plan, Toolbox], dict[int, str]]) -> None:
    """Give `run` plans of your own, and assert what a right `run_steps` would do."""
    tools = Toolbox([calculate])

    def sum_step(number: int, expression: str) -> Step:
        return Step(id=number, description="Sum", tool="calculate", args={"expression": expression})

    ### BEGIN SOLUTION
    plan = Plan(steps=[sum_step(2, "6 * 7"), sum_step(1, "#2 + 8")])
    before = plan.model_dump_json()
    assert run(plan, tools) == {2: "42", 1: "50"}
    assert plan.model_dump_json() == before

    plan = Plan(steps=[sum_step(1, "1 / 0"), sum_step(2, "#1 + 8"), sum_step(3, "6 * 7")])
    with Trace() as trace:
        assert run(plan, tools)[3] == "42"
    assert len(trace.tool_runs) == 2
    ### END SOLUTION


# %% read_short_sum
def read_short_sum() -> tuple[int, str]:
    """The number of the call at which the run went wrong, and the kind of failure."""
    ### BEGIN SOLUTION
    return 1, "bad call"
    ### END SOLUTION
