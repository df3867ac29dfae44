import pytest

from autograder.checking.expect import (
    expect,
    expect_calls,
    expect_equal,
    expect_http_error_passes,
    expect_not_sent,
    expect_raises,
    expect_sent,
    expect_tools_ran,
    offered,
    request,
    said,
    stage,
)
from autograder.stages.ch03_planning.shared import NO_PLAN, TWO_CITIES
from autograder.stages.plans import read, search, step, written
from autograder.stages.scenes import weather
from course import call, say, scripted


def added(trace, number):
    """What request `number` tells the model that the request before it did not."""
    before = said(trace, number - 1, "user", "system", "developer")
    return "\n".join(
        t for t in said(trace, number, "user", "system", "developer") if t not in before
    )


@stage(1)
def test_a_good_plan_takes_one_call(make_plan, tools, trace, token):
    """The model's first plan is good. The task has braces in it."""
    task = f"Fill in {{city}} for trip {token('task')}."
    steps = [step(1, search(token("query"))), step(2, read("#1"), 1)]
    made = make_plan(scripted(written(*steps)), task, tools)
    expect_calls(trace, 1, "Ask the model, and return its plan as soon as you have a good one.")
    expect_sent(trace, 1, "the task", task, cause="The planner needs the task, word for word.")
    names = (
        "The planner can use only tools that it knows. Add `describe_tools(tools)` to the prompt."
    )
    expect_sent(trace, 1, "the tools' names", *tools, cause=names)
    expect_equal("Your plan's steps", made.steps, steps, "Return what `parse_plan` gives.")


@stage(1, cause="A step's `tool` may be None. Check the name only when there is one.")
def test_a_step_needs_no_tool(make_plan, tools):
    """The model's first plan is good. Its last step has no tool."""
    steps = [*TWO_CITIES, step(3, None, 1, 2)]
    expect_equal(
        "Your plan's steps", make_plan(scripted(written(*steps)), "Go.", tools).steps, steps
    )


@stage(1, cause="A planner that is offered tools will call them. Leave `tools=` out.")
def test_the_planner_cannot_call_tools(make_plan, tools, trace):
    """The model's first plan is good."""
    make_plan(scripted(written(*TWO_CITIES)), "Warmer?", tools)
    barred = not offered(trace, 1) or request(trace, 1).request.get("tool_choice") == "none"
    expect(barred, "Request 1 offers tools through the API.", at=1)


@stage(2, cause="Catch `parse_plan`'s ValueError, send its text in a user message, and ask again.")
def test_each_error_goes_back_to_the_model(make_plan, tools, trace, token):
    """First the model apologises, then a step depends on a missing one. The third plan is good."""
    chat = scripted(NO_PLAN, written(step(1, weather("Oslo"), 77)), written(*TWO_CITIES))
    made = make_plan(chat, f"Trip {token('task')}", tools)
    expect_equal("Your plan's steps", made.steps, list(TWO_CITIES))
    for number in (2, 3):
        expect_sent(
            trace, number, "the task", token("task"), cause="Keep the history as you retry."
        )
        happened = f"Request {number} tells the model nothing new about what was wrong."
        expect(added(trace, number).strip(), happened, at=number)


@stage(
    2,
    cause="`parse_plan` does not know the toolbox. Check each step's tool here, and send back "
    "an error that names the unknown one.",
)
def test_an_unknown_tool_is_an_error(make_plan, tools, trace, token):
    """The first plan's last step uses a tool that does not exist. The second plan is good."""
    unknown = f"tool_{token('tool')}"
    chat = scripted(written(*TWO_CITIES, step(3, call(unknown))), written(*TWO_CITIES))
    expect_equal("Your plan's steps", make_plan(chat, "Warmer?", tools).steps, list(TWO_CITIES))
    expect(unknown in added(trace, 2), f"Your error in request 2 does not name {unknown}.", at=2)
    expect_tools_ran(trace, [], "Planning runs nothing.")


@stage(2, cause="`retries=n` allows 1 + n calls. When they are used up, raise ValueError.")
@pytest.mark.parametrize(
    ("calls", "options"),
    [(3, {}), (1, {"retries": 0}), (5, {"retries": 4})],
    ids=["default", "0", "4"],
)
def test_the_retries_run_out(make_plan, tools, trace, calls, options):
    """The model never sends a plan, and retries allows {calls} in all."""
    chat = scripted(*[NO_PLAN] * (calls + 1))
    expect_raises(ValueError, lambda: make_plan(chat, "Warmer?", tools, **options))
    expect_calls(trace, calls)


@stage(2, cause="Start each run with a new history. Is yours a global, or a default argument?")
def test_planning_starts_from_nothing(make_plan, tools, trace, token):
    """Two tasks are planned, one after the other."""
    for name in ("first", "second"):
        make_plan(scripted(written(*TWO_CITIES)), f"Trip {token(name)}", tools)
    expect_not_sent(trace, 2, "the first task", token("first"))


@stage(2)
def test_planning_lets_an_http_error_through(make_plan, tools):
    """The server refuses the API key."""
    expect_http_error_passes(lambda chat: make_plan(chat, "Warmer?", tools))


@stage(3)
@pytest.mark.parametrize(
    ("fault", "reply", "cause"),
    [
        ("is cut off", written(*TWO_CITIES)[:-30], "Read each reply with `parse_plan`, and retry."),
        ("has content None", say(None), 'Use `content or ""`, and treat it as any bad reply.'),
        (
            "is an apology with tool_calls: []",
            {"content": NO_PLAN, "tool_calls": []},
            "Keep only the role and the text of a reply.",
        ),
    ],
    ids=["cut off", "none", "empty calls"],
)
def test_a_real_bad_reply_is_retried(make_plan, tools, fault, reply, cause):
    """The first reply {fault}. The second is a good plan in a fence."""
    chat = scripted(reply, f"Sorry!\n```json\n{written(*TWO_CITIES)}\n```")
    expect_equal("Your plan's steps", make_plan(chat, "Warmer?", tools).steps, list(TWO_CITIES))
