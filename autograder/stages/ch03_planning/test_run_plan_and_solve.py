import json

import pytest

from autograder.checking.expect import (
    expect,
    expect_calls,
    expect_equal,
    expect_http_error_passes,
    expect_not_sent,
    expect_result,
    expect_sent,
    expect_tools_ran,
    offered,
    stage,
)
from autograder.stages.ch03_planning.shared import FAILED, NO_ANSWER, NO_PLAN
from autograder.stages.plans import plan, search, step, written
from autograder.stages.scenes import weather
from course import Step, say, scripted


@pytest.fixture
def parts(token):
    """A plan of three steps without tools, as the model writes it."""
    return json.dumps([f"Work out {token(f'step {n}')}" for n in (1, 2, 3)])


@pytest.fixture
def conclusions(token):
    return [f"It is {token(f'conclusion {n}')}." for n in (1, 2, 3)]


@stage(1)
def test_each_step_sees_the_goal_and_all_conclusions(
    run_plan_and_solve, tools, trace, token, parts, conclusions
):
    """The plan has three steps. An agent concludes each, and a last call answers."""
    task, answer = f"Solve puzzle {token('task')}.", f"So {token('answer')}."
    result = run_plan_and_solve(scripted(parts, *conclusions, answer), task, tools)
    expect_calls(
        trace, 5, "One call plans, each step gets its own `run_agent`, and one call answers."
    )
    fresh = (
        "A fresh agent knows only what you write into its task. `briefing` gives the goal and the "
        "conclusions, and you add `step.description`."
    )
    for done, number in enumerate((2, 3, 4)):
        expect_sent(
            trace, number, "the goal and its step", task, token(f"step {done + 1}"), cause=fresh
        )
        expect_sent(trace, number, "all earlier conclusions", *conclusions[:done], cause=fresh)
    expect_sent(trace, 5, "the task and every conclusion", task, *conclusions, cause=fresh)
    expect_result(result, answer, "answered")
    carried = (
        "A `PlanResult` takes the answer, the status, the plan and the conclusions by step id."
    )
    expect_equal("result.results", result.results, dict(enumerate(conclusions, 1)), carried)
    steps = [Step(id=n, description=text) for n, text in enumerate(json.loads(parts), 1)]
    expect_equal("result.plan", result.plan, plan(*steps), carried)


@stage(1, cause="Each step is a whole `run_agent`, with the tools.")
def test_a_steps_agent_can_use_tools(run_plan_and_solve, tools, trace, token):
    """The plan has one step, whose agent looks up the weather."""
    chat = scripted('["Get the weather"]', weather("Oslo"), "It is cold.", "Cold.")
    result = run_plan_and_solve(chat, "Oslo?", tools)
    expect(set(tools) <= set(offered(trace, 2)), "Request 2 does not offer the tools.", at=2)
    expect_tools_ran(trace, [weather("Oslo")])
    expect_sent(trace, 3, "the tool's result", token("Oslo"))
    expect_result(result, "Cold.", "answered")


@stage(1, cause="The steps run on `executor`. The plan and the last call stay on `chat`.")
def test_steps_run_on_the_executor(run_plan_and_solve, tools, trace, parts, conclusions):
    """The caller passes a cheaper model as the executor."""
    large = scripted(parts, "Done.", model="chat", repeat=True)
    small = scripted(*conclusions, model="executor", repeat=True)
    run_plan_and_solve(large, "Solve it.", tools, executor=small)
    models = [made.request["model"] for made in trace.model_calls]
    expect_equal("The order of the models called", models, ["chat", *["executor"] * 3, "chat"])


@stage(2, cause="Pass on a step's conclusion and nothing else. Do the agents share one history?")
def test_tool_traffic_stays_with_its_step(run_plan_and_solve, tools, trace, token):
    """Step 1's agent searches before it concludes. Step 2 and the last call follow."""
    chat = scripted('["Look", "Think"]', search(token("query")), "Found.", "Thought.", "Done.")
    run_plan_and_solve(chat, "Solve it.", tools)
    for number in (4, 5):
        expect_not_sent(
            trace, number, "step 1's tool traffic", token("query"), token(token("query"))
        )


@stage(
    2,
    cause="Pass `max_steps` to each agent. When one gives no answer, stop and return its "
    "status, with the conclusions so far.",
)
@pytest.mark.parametrize(
    ("limit", "options"), [(2, {"max_steps": 2}), (6, {})], ids=["2", "default"]
)
def test_a_step_that_blows_its_fuse_ends_the_run(
    run_plan_and_solve, tools, trace, parts, conclusions, limit, options
):
    """max_steps is {limit}. Step 1 concludes, but step 2's agent never stops asking for tools."""
    endless = [search(f"page {n}") for n in range(limit + 2)]
    result = run_plan_and_solve(
        scripted(parts, conclusions[0], *endless), "Solve it.", tools, **options
    )
    expect_calls(trace, 2 + limit)
    expect_result(result, "", "limit")
    expect_equal("Step 1's entry in result.results", dict(result.results).get(1), conclusions[0])
    expect(result.plan, "Your result has no plan.", "A run that stops early returns its plan too.")


@stage(2, cause=FAILED)
@pytest.mark.parametrize(("calls", "options"), [(3, {}), (1, {"retries": 0})], ids=["default", "0"])
def test_solving_without_a_plan_fails(run_plan_and_solve, tools, trace, calls, options):
    """The model never sends a plan, and retries allows {calls} in all."""
    result = run_plan_and_solve(scripted(*[NO_PLAN] * (calls + 1)), "Solve it.", tools, **options)
    expect_calls(trace, calls)
    expect_result(result, "", "failed")


@stage(2, cause="Start each run with no conclusions.")
def test_solving_starts_from_nothing(run_plan_and_solve, tools, trace, token):
    """Two tasks are solved, one after the other."""
    for name in ("first", "second"):
        run_plan_and_solve(scripted('["Think"]', token(name), "Done."), "Solve it.", tools)
    expect_not_sent(trace, 5, "the first run's conclusion", token("first"))


@stage(2)
@pytest.mark.parametrize("replies", [[], ['["Think"]']], ids=["planning", "a step"])
def test_solving_lets_an_http_error_through(run_plan_and_solve, tools, replies):
    """The server refuses the API key."""
    expect_http_error_passes(lambda chat: run_plan_and_solve(chat, "Solve it.", tools), *replies)


@stage(3, cause="Any status but `answered` ends the run, and is the run's own status.")
def test_a_step_with_an_empty_reply_ends_the_run(run_plan_and_solve, tools, parts):
    """Step 1's agent gets a reply with no text."""
    expect_result(run_plan_and_solve(scripted(parts, say(None)), "Solve it.", tools), "", "empty")


@stage(3, cause="Here the agent decides which tools to use. Do not run a step's `tool` yourself.")
def test_a_step_that_names_a_tool_still_goes_to_an_agent(run_plan_and_solve, tools, trace):
    """The plan's step names a tool, but its agent concludes without one."""
    chat = scripted(written(step(1, weather("Oslo"))), "No need.", "Done.")
    expect_result(run_plan_and_solve(chat, "Solve it.", tools), "Done.", "answered")
    expect_tools_ran(trace, [])


@stage(3, cause=NO_ANSWER)
def test_solving_with_an_empty_last_reply_is_no_answer(run_plan_and_solve, tools):
    """The last reply has no text."""
    chat = scripted('["Think"]', "Thought.", say(None))
    expect_result(run_plan_and_solve(chat, "Solve it.", tools), "", "empty")
