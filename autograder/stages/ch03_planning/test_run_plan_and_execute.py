import pytest

from autograder.checking.expect import (
    expect_calls,
    expect_equal,
    expect_http_error_passes,
    expect_result,
    expect_sent,
    expect_tools_ran,
    stage,
)
from autograder.stages.ch03_planning.shared import FAILED, NO_ANSWER, NO_PLAN, TWO_CITIES
from autograder.stages.plans import plan, read, step, written
from autograder.stages.scenes import weather
from course import call, say, scripted


@stage(
    1,
    cause="The last step is a step like any other, not the summary. Run them all, then make "
    "one more call.",
)
def test_plan_then_steps_then_answer(run_plan_and_execute, tools, trace, token):
    """The plan looks up two cities. Then the model answers."""
    task, answer = f"Warmer, for trip {token('task')}?", f"Lima, by {token('answer')}."
    result = run_plan_and_execute(scripted(written(*TWO_CITIES), answer), task, tools)
    expect_tools_ran(trace, [weather("Oslo"), weather("Lima")])
    expect_calls(trace, 2)
    sees = "The last call knows only what you send it. `briefing` writes it all out."
    expect_sent(
        trace, 2, "the task and every result", task, token("Oslo"), token("Lima"), cause=sees
    )
    expect_result(result, answer, "answered")


@stage(1, cause="A `PlanResult` takes the answer, the status, the plan and the results.")
def test_the_result_carries_the_plan_and_its_results(run_plan_and_execute, tools, token):
    """The plan reads a file."""
    reading = step(1, read("a.txt"))
    result = run_plan_and_execute(scripted(written(reading), "Done."), "Read it.", tools)
    expect_equal("result.plan", result.plan, plan(reading))
    expect_equal("result.results", result.results, {1: token("a.txt")})


@stage(
    2,
    cause="A failed step does not end the run. The last call must see the error, or the model "
    "will guess.",
)
def test_the_last_call_sees_errors_too(run_plan_and_execute, tools, trace, token):
    """Step 1 fails and step 2 works."""
    chat = scripted(written(step(1, weather("Atlantis")), step(2, weather("Lima"))), "Only Lima.")
    result = run_plan_and_execute(chat, "Warmer?", tools)
    expect_sent(trace, 2, "the error and the result", token("Atlantis"), token("Lima"))
    expect_result(result, "Only Lima.", "answered")


@stage(2, cause=FAILED)
@pytest.mark.parametrize(("calls", "options"), [(3, {}), (1, {"retries": 0})], ids=["default", "0"])
def test_no_plan_means_failed(run_plan_and_execute, tools, trace, calls, options):
    """The model never sends a plan, and retries allows {calls} in all."""
    result = run_plan_and_execute(scripted(*[NO_PLAN] * (calls + 1)), "Warmer?", tools, **options)
    expect_calls(trace, calls)
    expect_result(result, "", "failed")


@stage(2)
@pytest.mark.parametrize("replies", [[], [written(*TWO_CITIES)]], ids=["planning", "answering"])
def test_execute_lets_an_http_error_through(run_plan_and_execute, tools, replies):
    """The server refuses the API key."""
    expect_http_error_passes(lambda chat: run_plan_and_execute(chat, "Warmer?", tools), *replies)


@stage(3, cause="Get the plan from `make_plan`, so that nothing runs until a whole plan is good.")
def test_nothing_of_a_bad_plan_runs(run_plan_and_execute, tools, trace):
    """The first plan has a sound step and one with an unknown tool. The second plan is good."""
    bad = written(step(1, weather("Rome")), step(2, call("teleport")))
    result = run_plan_and_execute(scripted(bad, written(*TWO_CITIES), "Lima."), "Warmer?", tools)
    expect_tools_ran(trace, [weather("Oslo"), weather("Lima")])
    expect_result(result, "Lima.", "answered")


@stage(3, cause="A step without a tool has no result, so `results[step.id]` fails for it.")
def test_a_closing_step_without_a_tool_is_fine(run_plan_and_execute, tools, trace, token):
    """The plan ends with a step that says "compare them", and has no tool."""
    chat = scripted(written(*TWO_CITIES, step(3, description="Compare them")), "Lima.")
    expect_result(run_plan_and_execute(chat, "Warmer?", tools), "Lima.", "answered")
    expect_sent(trace, 2, "every result", token("Oslo"), token("Lima"))


@stage(3, cause=NO_ANSWER)
def test_an_empty_last_reply_is_no_answer(run_plan_and_execute, tools):
    """The last reply has no text."""
    chat = scripted(written(*TWO_CITIES), say(None))
    expect_result(run_plan_and_execute(chat, "Warmer?", tools), "", "empty")
