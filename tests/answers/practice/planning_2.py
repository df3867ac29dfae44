def mend_within_budget(plan, tools, prices, budget):
    cost = 0
    for step in plan.steps:
        if not step.tool:
            continue
        cost += prices[step.tool]
    if cost > budget:
        return "refused"
    for step in plan.steps:
        if step.tool:
            tools[step.tool](**step.args)
    return "done"


def break_run_steps(run):
    tools = Toolbox([calculate])

    def sum_step(number, expression):
        return Step(id=number, description="Sum", tool="calculate", args={"expression": expression})

    plan = Plan(steps=[sum_step(1, "1 / 0"), sum_step(2, "#1 + 8"), sum_step(3, "1 + 1")])
    with Trace() as trace:
        results = run(plan, tools)
    assert len(trace.tool_runs) == 2
    assert results[1].startswith("Error")
    assert results[2].startswith("Error")
    assert results[3] == "2"
    plan = Plan(
        steps=[Step(id=1, description="think"), sum_step(2, "6 * 7"), sum_step(3, "#2 + 8")]
    )
    assert run(plan, tools) == {2: "42", 3: "50"}
    plan = Plan(steps=[sum_step(2, "6 * 7"), sum_step(1, "#2 + 8")])
    before = plan.model_dump_json()
    assert run(plan, tools) == {2: "42", 1: "50"}
    assert plan.model_dump_json() == before


def read_short_sum():
    return 1, "bad call"
