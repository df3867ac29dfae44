import random

import httpx2
import openai
import pytest

from autograder.checking.expect import (
    expect,
    expect_equal,
    expect_raises,
    shown,
    stage,
)
from course import (
    CapReached,
    Result,
    Task,
    Trace,
    Trial,
    http_error,
    scripted,
)


@pytest.fixture
def tasks(token):
    first = random.Random(token("number")).randint(20, 80)
    return [Task(f"Question {token(name)}", first + n) for n, name in enumerate("ab")]


def asker(chat, question, tools):
    """Asks until a reply is more than "Hm."."""
    text = "Hm."
    while text == "Hm.":
        text = chat(messages=[{"role": "user", "content": question}]).choices[0].message.content
    if text == "Crash.":
        raise KeyError("the agent has a bug")
    return Result(text, "answered")


def right(task):
    return f"The answer is {task.answer}."


def expect_field(trials, field, wanted, cause=""):
    strays = [one for one in trials if not isinstance(one, Trial)]
    expect(not strays, f"Your list holds {shown(strays[:1])[1:-1]}. Each item should be a Trial.")
    expect(
        len(trials) == len(wanted),
        f"Your list has the length {len(trials)}. It should be {len(wanted)}.",
        "Return one Trial for every run, whether it is right, wrong or a crash.",
    )
    expect_equal(f"The trials' `{field}`", [getattr(one, field) for one in trials], wanted, cause)


@stage(1, cause="Finish all the trials of one task before the next, and keep the Task itself.")
def test_each_task_is_tried_so_many_times(evaluate, tasks, tools):
    """There are two tasks, and trials is 2."""
    given = []

    def agent(*arguments):
        given.append(arguments)
        return Result("0", "answered")

    chat = scripted()
    trials = evaluate(agent, chat, tasks, tools, trials=2)
    wanted = [tasks[0], tasks[0], tasks[1], tasks[1]]
    expect_field(trials, "task", wanted)
    expect_equal(
        "What the agent got as its task, run by run,",
        [arguments[1] for arguments in given],
        [task.question for task in wanted],
        "Run the agent anew for every trial, on `task.question`. A Task holds the answer too.",
    )
    passed_on = all(one[0] is chat and one[2] is tools for one in given)
    expect(passed_on, "The agent got another chat or other tools.", "Pass both on as they are.")


@stage(1, cause="`answered` says only that the run ended. Ask `task.accepts(result.answer)`.")
def test_the_task_decides_what_is_correct(evaluate, tasks, tools):
    """The first answer is right, the second is wrong, and the third ends on another number."""
    [task, _] = tasks
    chat = scripted(right(task), "The answer is 7.", f"Not {task.answer}, but 7.")
    expect_field(evaluate(asker, chat, [task], tools), "correct", [True, False, False])


@stage(1, cause="Open a new `Trace()` for each run, and read it when the run is over.")
def test_each_trial_has_its_own_cost(evaluate, tasks, tools, trace):
    """The first run takes three model calls, and the second takes one."""
    chat = scripted("Hm.", "Hm.", "7", "It is 7, I think.")
    trials = evaluate(asker, chat, tasks, tools, trials=1)
    expect_field(trials, "calls", [3, 1])
    used = [one.prompt_tokens + one.completion_tokens for one in trace.model_calls]
    expect_field(trials, "tokens", [sum(used[:3]), used[3]], "`trace.tokens` counts a whole run.")
    kept = [len(one.trace.model_calls) if isinstance(one.trace, Trace) else None for one in trials]
    cause = "Give each Trial the trace of its run, as its last field."
    expect_equal("The number of model calls in each trial's trace", kept, [3, 1], cause)


@stage(2, cause="Put a `try` around each run: a crash is one failed trial, and the others go on.")
def test_a_crash_is_a_failed_trial(evaluate, tasks, tools):
    """The agent is right, then raises KeyError after two model calls, then is right again."""
    [task, _] = tasks
    chat = scripted(right(task), "Hm.", "Crash.", right(task))
    trials = evaluate(asker, chat, [task], tools)
    stale = "A crash is not correct. Is a value left over from the run before?"
    expect_field(trials, "correct", [True, False, True], stale)
    expect_field(trials, "calls", [1, 2, 1], "A run that crashed has still been paid for.")
    expect_equal(
        "For each trial, whether its trace has an `error`",
        [bool(getattr(one.trace, "error", None)) for one in trials],
        [False, True, False],
        "A trace notes the exception that ends its block. Put the `try` around the `with`.",
    )


@stage(2, cause="Only the answer decides whether a trial is correct, and the status does not.")
def test_the_status_does_not_decide(evaluate, tasks, tools):
    """The agent returns the right number with the status `limit`, as Reflection can."""
    [task, _] = tasks
    trials = evaluate(lambda *_: Result(right(task), "limit"), scripted(), [task], tools, trials=1)
    expect_field(trials, "correct", [True])


@stage(2, cause="Start a new list in each call, and leave the caller's tasks as they are.")
def test_an_evaluation_keeps_nothing(evaluate, tasks, tools):
    """The same two tasks are evaluated twice, and then no tasks at all."""
    wanted = list(tasks)
    for _ in range(2):
        trials = evaluate(asker, scripted("7", repeat=True), tasks, tools, trials=1)
        expect_field(trials, "task", wanted)
    expect_equal("What you returned for no tasks", evaluate(asker, scripted(), [], tools), [])


NOT_THE_AGENT = (
    "A failed request says nothing about the agent, and must not be scored as a wrong answer. Put "
    "`except APIError: raise` before `except Exception`."
)


@stage(3)
def test_a_bad_key_is_no_score(evaluate, tasks, tools):
    """The server refuses the API key."""
    chat = scripted(http_error(401, "the API key is wrong"), repeat=True)
    expect_raises(openai.APIError, lambda: evaluate(asker, chat, tasks, tools), NOT_THE_AGENT)


@stage(3)
def test_a_lost_connection_is_no_score(evaluate, tasks, tools):
    """The server cannot be reached, so the SDK raises APIConnectionError, a kind of APIError."""

    def chat(**request):
        raise openai.APIConnectionError(request=httpx2.Request("POST", "http://scripted.invalid"))

    expect_raises(openai.APIError, lambda: evaluate(asker, chat, tasks, tools), NOT_THE_AGENT)


@stage(3)
def test_the_cap_stops_the_evaluation(evaluate, tasks, tools):
    """A live model has reached its cap, and raises CapReached, which is not an Exception."""

    def chat(**request):
        raise CapReached("the cap is reached")

    cause = "A bare `except:` catches the cap, and Interrupt too. Catch `Exception`."
    expect_raises(CapReached, lambda: evaluate(asker, chat, tasks, tools), cause)
