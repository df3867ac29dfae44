import pytest

from autograder.checking.expect import (
    expect_http_error_passes,
    expect_result,
    stage,
)
from autograder.stages.ch10_evaluation.held_out_tasks import Unseen
from course import (
    make_tasks,
)


def unseen(*rows):
    names = ("scenario", "kind", "named", "file", "faults")
    return pytest.mark.parametrize(names, rows, ids=[row[0] for row in rows])


def expect_solves(my_agent, trace, token, *shape):
    case = Unseen(token("world"), *shape)
    case.expect_solved(case.run(my_agent, trace), trace)


OVER = "Pass `max_calls` on as `max_steps`, or use `limited(chat, max_calls)` for every call."


@stage(1, cause=OVER)
@unseen(
    ("The task has one city", "single", 1, False, ""),
    ("The task is a sum over four cities", "sum", 4, False, ""),
    ("The task is a count over three cities", "count", 3, False, ""),
    ("The task is the spread of the cities in the file", "spread", 0, True, ""),
    ("The task is a sum over the file and three more cities", "sum", 3, True, ""),
)
def test_unseen_tasks(my_agent, trace, token, scenario, kind, named, file, faults):
    """{scenario}. Neither the model nor the tools make a mistake."""
    expect_solves(my_agent, trace, token, kind, named, file, faults)


@stage(2, cause=OVER)
@unseen(
    ("The task has three cities", "sum", 3, False, "outage"),
    ("The task is about the file and one more city", "sum", 1, True, "outage"),
)
def test_a_tool_fails_once(my_agent, trace, token, scenario, kind, named, file, faults):
    """{scenario}. The first look-up of one city times out."""
    expect_solves(my_agent, trace, token, kind, named, file, faults)


@stage(2, cause=OVER)
@pytest.mark.parametrize("budget", [1, 5, "left at 20"])
def test_the_budget_holds(my_agent, trace, token, budget):
    """max_calls is {budget}, and the model makes its first look-up again and again."""
    case = Unseen(token("world"), "sum", 3, True, "repeat")
    options = {"max_calls": budget} if isinstance(budget, int) else {}
    result = case.run(my_agent, trace, **options)
    # A design that plans its look-ups can be done before the model has a chance to repeat one.
    if not case.task.accepts(result.answer):
        expect_result(result, "", "limit", "Running out of calls is a status, not an answer.")


@stage(2, cause="Each run has a budget and a history of its own. Make them inside the function.")
def test_two_runs_share_nothing(my_agent, trace, token):
    """The agent gets two tasks in a row, and the weather changes in between."""
    for name in ("first", "second"):
        case = Unseen(token(name), "sum", 2, True)
        case.expect_solved(case.run(my_agent, trace), trace)


@stage(2)
def test_my_agent_lets_an_http_error_through(my_agent, tools):
    """The server refuses the API key."""
    expect_http_error_passes(lambda chat: my_agent(chat, make_tasks()[1].question, tools))


@stage(3, cause=OVER)
@unseen(
    ("The model always slips", "sum", 3, False, "slip"),
    ("The model always drifts, and the task has seven cities", "sum", 7, False, "drift"),
    ("The model always drifts and slips, on a spread", "spread", 0, True, "drift slip"),
    (
        "The model always drifts and slips, a look-up times out once, and the task takes nine",
        "sum",
        3,
        True,
        "drift slip outage",
    ),
)
def test_a_model_with_faults(my_agent, trace, token, scenario, kind, named, file, faults):
    """{scenario}."""
    expect_solves(my_agent, trace, token, kind, named, file, faults)
