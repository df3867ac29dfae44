import pytest

from autograder.checking.expect import (
    Mismatch,
    expect,
    expect_calls,
    expect_equal,
    expect_not_sent,
    expect_result,
    expect_sent,
    expect_tools_ran,
    offered,
    stage,
)
from autograder.checking.rules import Cause, Rule, Wrote
from autograder.stages.ch03_planning.shared import (
    HTTP_ERRORS,
    NO_PLAN,
    each_empty_reply,
    each_limit,
    expect_error_passes,
    expect_results,
)
from autograder.stages.plans import plan, search, step, written
from autograder.stages.scenes import weather
from course import scripted

IDS = (7, 0, 12, 3)

EVERY_STEP = Rule("Make a plan on `chat`. Then run a fresh agent")
AGENT_SEES = Rule("Each agent sees the task")
CONCLUSION = Rule("Each agent sees the task ... that step's conclusion, and goes in `results`")
EXECUTOR = Rule(
    "The agents run on `executor` if one is given",
    Cause(
        "`chat or executor` is always `chat`: `or` gives the first of the two that is there.",
        Wrote(r"\bchat or executor\b"),
        lambda seen: (seen.got, seen.wanted) == ("chat", "executor"),
    ),
)
LAST_CALL = Rule("One last call on `chat`")
EACH_GETS = Rule("Each agent gets `max_steps`. If one gives no answer, stop")
STOP = Rule("If one gives no answer, stop")
RETRIES = Rule("Pass `retries` on to `make_plan` ... `retries=n` allows 1 + n calls")
EMPTY = Rule("An empty reply, in a step or at the end")


@pytest.fixture
def steps(token):
    """Four steps without tools, whose ids are not in order. The last depends only on the first."""
    return [
        step(n, None, *IDS[:1] * (n == IDS[-1]), description=f"Work out {token(f'step {n}')}")
        for n in IDS
    ]


@pytest.fixture
def conclusions(token):
    return [f"{{x}} is {token(f'x {n}')}.\nSee {token(f'page {n}')}." for n in IDS]


def expect_fields(result, steps, conclusions):
    """The result has the plan, and these conclusions for its first steps."""
    wanted = {one.id: text for one, text in zip(steps, conclusions, strict=False)}
    expect_results("result.results", result.results, wanted)
    expect_equal("result.plan", result.plan, plan(*steps))


def expect_all_returned(result, steps, conclusions):
    with Rule("It returns a `PlanResult` too"):
        expect_equal("result.plan", result.plan, plan(*steps))
    with CONCLUSION:
        expect_fields(result, steps, conclusions)


def expect_offered(trace, number, tools):
    missing = [name for name in tools if name not in offered(trace, number)]
    expect(not missing, f"Request {number} does not offer {', '.join(missing)}.", at=number)


def expect_models(trace, *calls):
    """Each model call went to the model that stands beside its rule."""
    for number, (made, (wanted, rule)) in enumerate(zip(trace.model_calls, calls, strict=False), 1):
        with rule:
            if (model := made.request["model"]) != wanted:
                happened = f"Request {number} went to `{model}`. It should go to `{wanted}`."
                raise Mismatch(happened, at=number, got=model, wanted=wanted)
    expect_calls(trace, len(calls))


@stage(1, Rule("Then run a fresh agent ... One last call on `chat`"))
def test_each_step_sees_the_goal_and_all_conclusions(
    run_plan_and_solve, tools, trace, token, steps, conclusions
):
    """The plan's steps have the ids 7, 0, 12 and 3. An agent concludes each, and a last call
    answers."""
    task, answer = f"Solve {{puzzle}} {token('task')}.", f"So {token('answer')}.\nThat is all."
    result = run_plan_and_solve(scripted(written(*steps), *conclusions, answer), task, tools)
    expect_calls(trace, 6)
    with EVERY_STEP:
        expect_sent(trace, 1, "the task", task)
    # A prompt may lay out a conclusion's lines as it likes.
    lines = [line for text in conclusions for line in text.splitlines()]
    for done, one in enumerate(steps):
        with AGENT_SEES:
            expect_sent(trace, done + 2, "the task and its step", task, one.description)
            expect_sent(trace, done + 2, "all earlier conclusions", *lines[: 2 * done])
        with EVERY_STEP:
            expect_offered(trace, done + 2, tools)
    with LAST_CALL:
        expect_sent(trace, 6, "the task and every conclusion", task, *lines)
        expect_result(result, answer, "answered")
    expect_all_returned(result, steps, conclusions)


@stage(1, EVERY_STEP)
def test_a_steps_agent_can_use_tools(run_plan_and_solve, tools, trace, token):
    """The plan has one step, whose agent looks up the weather."""
    chat = scripted('["Get the weather"]', weather("Oslo"), "It is cold.", "Cold.")
    result = run_plan_and_solve(chat, "Oslo?", tools)
    expect_offered(trace, 2, tools)
    expect_tools_ran(trace, [weather("Oslo")])
    expect_sent(trace, 3, "the tool's result", token("Oslo"))
    with LAST_CALL:
        expect_result(result, "Cold.", "answered")


@stage(1, EVERY_STEP)
def test_steps_and_conclusions_may_repeat(run_plan_and_solve, tools, trace):
    """All three steps have one description. Two conclusions are the same, and start with Error."""
    steps = [step(n, description="Check the log") for n in (1, 2, 3)]
    found = ["Error 404 is in it.", "Error 404 is in it.", "It is clean."]
    result = run_plan_and_solve(scripted(written(*steps), *found, "Fixed."), "Watch it.", tools)
    expect_calls(trace, 5)
    with LAST_CALL:
        expect_sent(trace, 5, "every conclusion", *found)
        expect_result(result, "Fixed.", "answered")
    expect_all_returned(result, steps, found)


@stage(1, EXECUTOR)
def test_steps_run_on_the_executor(run_plan_and_solve, tools, trace):
    """The plan has two steps, and the caller passes a cheaper model as the executor."""
    large = scripted('["Look", "Think"]', "Done.", model="chat", repeat=True)
    small = scripted("Seen.", model="executor", repeat=True)
    run_plan_and_solve(large, "Solve it.", tools, executor=small)
    expect_models(trace, ("chat", EVERY_STEP), *[("executor", EXECUTOR)] * 2, ("chat", LAST_CALL))


@stage(2, Rule("No later request sees an earlier step's tool calls"))
def test_tool_traffic_stays_with_its_step(run_plan_and_solve, tools, trace, token):
    """The agents of both steps search before they conclude. The last call follows."""
    first, second = token("first"), token("second")
    chat = scripted('["Look", "Think"]', search(first), "Found.", search(second), "So.", "Done.")
    run_plan_and_solve(chat, "Solve it.", tools)
    for number in (4, 5, 6):
        expect_not_sent(trace, number, "step 1's tool traffic", first, token(first))
    expect_not_sent(trace, 6, "step 2's tool traffic", second, token(second))


@stage(2, STOP)
@pytest.mark.parametrize(
    ("given", "limit", "options"),
    [(1, 1, {"max_steps": 1}), (9, 9, {"max_steps": 9}), ("not given", 6, {})],
    ids=["1", "9", "default"],
)
def test_a_step_that_reaches_its_limit_ends_the_run(
    run_plan_and_solve, tools, trace, steps, conclusions, given, limit, options
):
    """max_steps is {given}. The first step concludes, but the second step's agent never stops
    asking for tools."""
    chat = scripted(written(*steps), conclusions[0], search("more"), repeat=True)
    result = run_plan_and_solve(chat, "Solve it.", tools, **options)
    with EACH_GETS:
        expect_calls(trace, 2 + limit)
    expect_result(result, "", "limit")
    expect_fields(result, steps, conclusions[:1])


@stage(2, EACH_GETS)
def test_each_agent_has_its_own_limit(run_plan_and_solve, tools, trace, steps, conclusions):
    """max_steps is 2, and there is an executor. The first agent concludes in its second call. The
    last step's agent never does."""
    small = scripted(search("this"), conclusions[0], search("more"), repeat=True)
    large = scripted(written(*steps[:2]), "Done.")
    result = run_plan_and_solve(large, "Solve it.", tools, executor=small, max_steps=2)
    expect_calls(trace, 5)
    with STOP:
        expect_result(result, "", "limit")
        expect_fields(result, steps[:2], conclusions[:1])


@stage(2, Rule("With no plan, the answer is"))
@each_limit
def test_solving_without_a_plan_fails(run_plan_and_solve, tools, trace, given, calls, options):
    """retries is {given}, and the model never sends a plan."""
    result = run_plan_and_solve(scripted(NO_PLAN, repeat=True), "Solve it.", tools, **options)
    with RETRIES:
        expect_calls(trace, calls)
    expect_result(result, "", "failed")


@stage(2, Rule("nothing carries over"))
def test_solving_starts_from_nothing(run_plan_and_solve, tools, trace, token):
    """Two tasks are solved, one after the other. Only the first has an executor."""
    small = scripted(token("first"), model="executor", repeat=True)
    large = scripted(written(step(1)), "Done.")
    first = run_plan_and_solve(large, token("first task"), tools, executor=small)
    large = scripted(written(step(2)), token("second"), "Done.")
    second = run_plan_and_solve(large, "Solve it.", tools)
    for number in (4, 5, 6):
        expect_not_sent(trace, number, "part of the first run", token("first"), token("first task"))
    expect_results("The second run's result.results", second.results, {2: token("second")})
    expect_results("The first run's result.results", first.results, {1: token("first")})


@stage(2, HTTP_ERRORS)
@pytest.mark.parametrize(
    ("which", "status", "replies"),
    [("planner's", 401, []), ("agent's", 429, ['["Think"]']), ("last", 500, ['["Think"]', "So."])],
    ids=["planning", "a step", "answering"],
)
def test_solving_lets_an_http_error_through(run_plan_and_solve, tools, which, status, replies):
    """The {which} call gets the HTTP error {status}."""
    expect_error_passes(lambda chat: run_plan_and_solve(chat, "Solve it.", tools), status, *replies)


@stage(3, Rule("If one gives no answer, stop ... An empty reply, in a step or at the end"))
@pytest.mark.parametrize("done", [0, 2])
def test_a_step_with_an_empty_reply_ends_the_run(
    run_plan_and_solve, tools, steps, conclusions, done
):
    """After {done} conclusions, the next step's agent gets a reply with no text."""
    chat = scripted(written(*steps), *conclusions[:done], {"content": None})
    result = run_plan_and_solve(chat, "Solve it.", tools)
    expect_result(result, "", "empty")
    with STOP:
        expect_fields(result, steps, conclusions[:done])


@stage(3, Rule("A step goes to an agent even if it names a tool"))
def test_a_step_that_names_a_tool_still_goes_to_an_agent(run_plan_and_solve, tools, trace, token):
    """The plan's step names a tool, but its agent concludes without one."""
    named = step(1, weather("Oslo"), description=f"Look at {token('step')}")
    result = run_plan_and_solve(scripted(written(named), "No need.", "Done."), "Solve it.", tools)
    expect_tools_ran(trace, [])
    expect_calls(trace, 3)
    with AGENT_SEES:
        expect_sent(trace, 2, "its step's description", named.description)
    with EVERY_STEP:
        expect_offered(trace, 2, tools)
    with LAST_CALL:
        expect_result(result, "Done.", "answered")
    expect_all_returned(result, [named], ["No need."])


@stage(3, EMPTY)
@each_empty_reply
def test_solving_with_an_empty_last_reply_is_no_answer(run_plan_and_solve, tools, content, empty):
    """The last reply's content is {content}."""
    result = run_plan_and_solve(scripted(written(step(1)), "Thought.", empty), "Solve it.", tools)
    expect_result(result, "", "empty")
