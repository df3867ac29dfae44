import pytest

from autograder.checking.expect import (
    expect_calls,
    expect_equal,
    expect_not_sent,
    expect_result,
    expect_sent,
    expect_tools_ran,
    stage,
)
from autograder.checking.rules import Cause, Rule, Wrote
from autograder.stages.ch03_planning.shared import (
    HTTP_ERRORS,
    NO_PLAN,
    TWO_CITIES,
    each_empty_reply,
    each_limit,
    expect_error_passes,
    expect_ids,
    expect_results,
)
from autograder.stages.plans import plan, read, step, written
from autograder.stages.scenes import weather
from course import call, scripted

RUN_ALL = Rule(
    "Make a plan and run all its steps",
    Cause(
        "Your code leaves out the plan's last step. It is a step like any other, not the summary.",
        Wrote(r"steps\[:-1\]"),
        lambda seen: seen.got == seen.wanted[:-1],
    ),
)
LAST_CALL = Rule("Then make one call that sees the task and every result")
THE_ANSWER = Rule("Then make one call that sees ... Its text is the answer")
FIELDS = Rule("It returns a `PlanResult(answer, status, plan, results)`")
ERRORS_TOO = Rule("The last call sees the errors too")
FAILED = Rule("If no plan could be had within `retries`")
NO_TOOL = Rule("A plan may have steps without a tool")


def expect_fields(result, steps, results):
    with FIELDS:
        expect_equal("result.plan", result.plan, plan(*steps))
        expect_results("result.results", result.results, results)


@stage(1, Rule("Make a plan and run all its steps. Then make one call"))
def test_plan_then_steps_then_answer(run_plan_and_execute, tools, trace, token):
    """The plan looks up three cities. Then the model answers."""
    task = f"Which {{city}} is warmest, for trip {token('task')}?"
    answer = f"Lima, by {token('answer')}.\nTake a hat."
    cities = {7: "Oslo", 2: "Lima", 12: "Rome"}
    steps = [step(n, weather(city), description="Look it up") for n, city in cities.items()]
    result = run_plan_and_execute(scripted(written(*steps), answer), task, tools)
    with RUN_ALL:
        expect_sent(trace, 1, "the task", task)
        expect_tools_ran(trace, [weather(city) for city in cities.values()])
    with LAST_CALL:
        expect_calls(trace, 2)
        expect_sent(trace, 2, "the task and every result", task, *map(token, cities.values()))
    with THE_ANSWER:
        expect_result(result, answer, "answered")


@stage(1, FIELDS)
def test_the_result_carries_the_plan_and_its_results(run_plan_and_execute, tools, token):
    """The plan reads a file, and then the file that the first one names."""
    steps = step(5, read("a.txt")), step(3, read("#5"), 5)
    result = run_plan_and_execute(scripted(written(*steps), "Done."), "Read it.", tools)
    expect_fields(result, steps, {5: token("a.txt"), 3: token(token("a.txt"))})


@stage(1, LAST_CALL)
def test_the_last_call_sees_results_that_a_step_has_used(run_plan_and_execute, tools, trace, token):
    """Step 2 uses step 1's result, and returns a long text with braces. Step 3 returns ""."""
    long = f"{{draft}} {'and so on, ' * 400}{token('end')}"

    def read_book(title: str) -> str:
        """Read a book."""
        return long if title else ""

    books = step(2, call("read_book", title="#1"), 1), step(3, call("read_book", title=""))
    steps = step(1, read("a.txt")), *books
    result = run_plan_and_execute(scripted(written(*steps), "Done."), "Go.", tools | [read_book])
    expect_sent(trace, 2, "every result, whole", token("a.txt"), "{draft}", token("end"))
    expect_fields(result, steps, {1: token("a.txt"), 2: long, 3: ""})


@stage(1, LAST_CALL)
def test_each_run_has_its_own_task_and_results(run_plan_and_execute, tools, trace, token):
    """Two tasks are run, one after the other. Each plan has one step."""
    for number, name in [(1, "first"), (2, "second")]:
        reading = step(number, read(name))
        chat = scripted(written(reading), f"Done with the {name}.")
        result = run_plan_and_execute(chat, token(f"{name} task"), tools)
        expect_sent(
            trace, 2 * number, "the task and the result", token(f"{name} task"), token(name)
        )
        with THE_ANSWER:
            expect_result(result, f"Done with the {name}.", "answered")
        expect_fields(result, [reading], {number: token(name)})
    with Rule("The last call starts with a new history"):
        expect_not_sent(trace, 4, "part of the first run", token("first task"), token("first"))


@stage(2, ERRORS_TOO)
@pytest.mark.parametrize(
    ("outcome", "path"), [("works", "a.txt"), ("fails too", "missing.txt")], ids=["one", "all"]
)
def test_the_last_call_sees_errors_too(run_plan_and_execute, tools, trace, token, outcome, path):
    """Step 1 fails and step 2 {outcome}."""
    steps = step(1, weather("Atlantis")), step(2, read(path))
    result = run_plan_and_execute(scripted(written(*steps), "Error at the station."), "Go.", tools)
    expect_sent(trace, 2, "what became of both steps", token("Atlantis"), token(path))
    with THE_ANSWER:
        expect_result(result, "Error at the station.", "answered")
    with FIELDS:
        expect_equal("result.plan", result.plan, plan(*steps))
        expect_ids("result.results", result.results, [1, 2])


@stage(2, FAILED)
@each_limit
def test_no_plan_means_failed(run_plan_and_execute, tools, trace, given, calls, options):
    """retries is {given}, and the model never sends a plan."""
    result = run_plan_and_execute(scripted(NO_PLAN, repeat=True), "Warmer?", tools, **options)
    with Rule("`retries=n` allows 1 + n calls ... If no plan could be had within `retries`"):
        expect_calls(trace, calls)
    expect_result(result, "", "failed")
    expect_equal(
        "The list of steps in result.plan", getattr(result.plan, "steps", result.plan) or [], []
    )
    expect_equal("result.results", result.results, {})


@stage(2, HTTP_ERRORS)
@pytest.mark.parametrize(
    ("which", "status", "replies"),
    [("planner's", 401, []), ("last", 500, [written(*TWO_CITIES)])],
    ids=["planning", "answering"],
)
def test_execute_lets_an_http_error_through(run_plan_and_execute, tools, which, status, replies):
    """The {which} call gets the HTTP error {status}."""
    expect_error_passes(lambda chat: run_plan_and_execute(chat, "Warmer?", tools), status, *replies)


@stage(3, Rule("Nothing of a bad plan runs"))
def test_nothing_of_a_bad_plan_runs(run_plan_and_execute, tools, trace):
    """The first plan has a sound step and one with an unknown tool. The second plan is good."""
    bad = written(step(1, weather("Rome")), step(2, call("teleport")))
    result = run_plan_and_execute(scripted(bad, written(*TWO_CITIES), "Lima."), "Warmer?", tools)
    expect_tools_ran(trace, [weather("Oslo"), weather("Lima")])
    with THE_ANSWER:
        expect_result(result, "Lima.", "answered")


@stage(3, NO_TOOL)
def test_a_closing_step_without_a_tool_is_fine(run_plan_and_execute, tools, trace, token):
    """Steps 1 and 4 have no tool, and the two between them read files."""
    steps = step(1), step(2, read("a")), step(3, read("b")), step(4, description="Compare them")
    result = run_plan_and_execute(scripted(written(*steps), "The same."), "Compare.", tools)
    expect_result(result, "The same.", "answered")
    with LAST_CALL:
        expect_sent(trace, 2, "every result", token("a"), token("b"))
    expect_fields(result, steps, {2: token("a"), 3: token("b")})


@stage(3, Rule("Then make one call that sees ... A plan may have steps without a tool"))
def test_a_plan_without_any_tool_is_answered(run_plan_and_execute, tools, trace, token):
    """No step of the plan has a tool."""
    steps = step(1), step(2)
    result = run_plan_and_execute(scripted(written(*steps), "Hello."), token("task"), tools)
    expect_sent(trace, 2, "the task", token("task"))
    with THE_ANSWER:
        expect_result(result, "Hello.", "answered")
    expect_fields(result, steps, {})


@stage(3, Rule("If the last reply has no text"))
@each_empty_reply
def test_an_empty_last_reply_is_no_answer(run_plan_and_execute, tools, content, empty):
    """The last reply's content is {content}."""
    chat = scripted(written(step(1, read("a.txt"))), empty)
    expect_result(run_plan_and_execute(chat, "Read it.", tools), "", "empty")
