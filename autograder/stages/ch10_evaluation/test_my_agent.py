import re
from dataclasses import replace

import openai
import pytest

from autograder.checking.budget import LETS_OUT_OF_CALLS_OUT, WITHIN_BUDGET
from autograder.checking.expect import Mismatch, expect, expect_result, shown, stage
from autograder.checking.rules import Rule
from autograder.stages.ch10_evaluation.held_out_tasks import (
    BUDGET,
    Shape,
    Unseen,
    in_some_manner,
    replies,
)
from course import http_error, scripted
from course.models.reading import DEGREES
from course.runs.trace import SIMULATED

FROST = range(-45, -5)
RUNS_OUT = Rule("When the calls run out before it has an answer", LETS_OUT_OF_CALLS_OUT)


def unseen(*rows):
    return pytest.mark.parametrize(("scenario", "shape"), rows, ids=[row[0] for row in rows])


def expect_solves(my_agent, trace, token, shape):
    def scenario(manner):
        Unseen(token("world"), shape, manner).solve(my_agent, trace)

    in_some_manner(my_agent, trace, scenario)


@stage(1, Rule("With no faults, it gets every task right"))
@unseen(
    ("The task has one city, where it is below zero", Shape("single", 1, weather=FROST)),
    ("The task is a sum over four cities", Shape("sum", 4)),
    ("The task is a count over three cities", Shape("count", 3)),
    (
        "The task asks how far apart the hottest and coldest cities of the file are",
        Shape("spread", 0, file=True),
    ),
    ("The task is a sum over the file and three more cities", Shape("sum", 3, file=True)),
)
def test_unseen_tasks(my_agent, trace, token, scenario, shape):
    """{scenario}. Neither the model nor the tools make a mistake."""
    expect_solves(my_agent, trace, token, shape)


@stage(2, Rule("It is still right when the first look-up of one city"))
@unseen(
    ("The task has one city", Shape("single", 1, down=0)),
    ("The task has three cities", Shape("sum", 3, down=1)),
    ("The task is about the file and one more city", Shape("sum", 1, file=True, down=-1)),
)
def test_a_tool_fails_once(my_agent, trace, token, scenario, shape):
    """{scenario}. The first look-up of one city times out."""
    expect_solves(my_agent, trace, token, shape)


@stage(2, RUNS_OUT)
@pytest.mark.parametrize("budget", [1, 5, "left at 20"])
def test_the_budget_holds(my_agent, trace, token, budget):
    """max_calls is {budget}, and the model makes its first look-up again and again."""

    def scenario(manner):
        case = Unseen(token("world"), Shape("sum", 3, file=True, fault="repeat"), manner)
        options = {"max_calls": budget} if isinstance(budget, int) else {}
        result = case.run(my_agent, trace, **options)
        # A design that plans its look-ups can be done before the model has a chance to repeat one.
        if not case.task.accepts(result.answer):
            expect_result(result, "", "limit")

    in_some_manner(my_agent, trace, scenario)


@stage(2, RUNS_OUT)
def test_a_budget_that_is_one_call_short(my_agent, trace, token):
    """The agent does a task of two cities. Then it gets that task again, with one call fewer."""

    def scenario(manner):
        first, second = (Unseen(token("world"), Shape("sum", 2), manner) for _ in range(2))
        with Rule("With no faults, it gets every task right"):
            first.solve(my_agent, trace)
        budget = max(1, len(trace.model_calls) - 1)
        my_agent.setting = f"max_calls = {budget}"
        result = second.run(my_agent, trace, max_calls=budget)
        if not any("answer is" in text for text in replies(trace)):
            expect_result(result, "", "limit")

    in_some_manner(my_agent, trace, scenario)


@stage(2, Rule("Nothing is kept between runs"))
def test_two_runs_share_nothing(my_agent, trace, token):
    """The agent gets one task twice, with a frost in between. Each time, a look-up times out."""

    def scenario(manner):
        shape = Shape("sum", 3, down=-1)
        first = Unseen(token("world"), shape, manner)
        first.solve(my_agent, trace)
        Unseen(token("world"), replace(shape, weather=FROST), manner).solve(my_agent, trace)
        for number, call in enumerate(trace.model_calls, 1):
            held = set(map(int, re.findall(DEGREES, call.text)))
            happened = f"Request {number} of the second run holds the first run's temperatures."
            expect(not held >= set(first.temperatures), happened, at=number)

    in_some_manner(my_agent, trace, scenario)


@stage(2, Rule("HTTP errors pass through"))
def test_my_agent_lets_an_http_error_through(my_agent, trace, token):
    """The agent does a task. Then the server fails, from each of that run's calls in turn."""

    def scenario(manner):
        def new_case():
            return Unseen(token("world"), Shape("single", 1), manner)

        with Rule("With no faults, it gets every task right"):
            new_case().solve(my_agent, trace)
        for good in range(len(trace.model_calls)):
            case, failure = new_case(), http_error((401, 500, 429)[good % 3])
            script = [*[case.model] * good, failure]
            chat = scripted(*script, repeat=True, max_calls=BUDGET + 3, model=SIMULATED)
            trace.events.clear()
            my_agent.begin_case()
            try:
                result = my_agent(chat, case.task.question, case.tools())
            except openai.APIStatusError:
                continue
            if len(trace.model_calls) > good:
                failed = f"Model call {good + 1} failed with the HTTP status {failure.status}."
                happened = f"{failed}\nYour code returned {shown(result)}, and raised nothing."
                raise Mismatch(happened, at=good + 1, got=result)

    in_some_manner(my_agent, trace, scenario)


@stage(3, Rule("It is still right with `drift=1`"))
@unseen(
    ("The task has seven cities", Shape("sum", 7, fault="drift")),
    (
        "The task takes nine look-ups, and one of them times out once",
        Shape("sum", 3, file=True, fault="drift", down=1),
    ),
)
def test_a_model_with_faults(my_agent, trace, token, scenario, shape):
    """The model always drifts. {scenario}."""
    expect_solves(my_agent, trace, token, shape)


@stage(3, Rule(f"{WITHIN_BUDGET.words} ... {RUNS_OUT.words}", *RUNS_OUT.causes))
def test_the_budget_holds_when_the_model_drifts(my_agent, trace, token):
    """The model always drifts, the task has seven cities, and max_calls is 6."""

    def scenario(manner):
        case = Unseen(token("world"), Shape("sum", 7, fault="drift"), manner)
        case.run(my_agent, trace, max_calls=6)

    in_some_manner(my_agent, trace, scenario)
