import random

import httpx2
import openai
import pytest

from autograder.checking.expect import Mismatch, expect, expect_equal, expect_raises, shown, stage
from autograder.checking.rules import Cause, Rule, Wrote, lacks
from course import CapReached, Result, Task, Trace, Trial, call, http_error, say, scripted

REQUEST = httpx2.Request("POST", "http://scripted.invalid")
STOPS = {kind.__name__: kind for kind in (CapReached, KeyboardInterrupt, SystemExit)}

EVERY_RUN = Rule("Run the agent `trials` times")
CORRECT = Rule(
    "`correct` is whether the task",
    Cause("Your code never asks `task.accepts`.", lacks(r"accepts")),
)
OWN_COST = Rule("Each trial has a new `Trace`")
CRASH = Rule("An agent that raises an `Exception`")
NOTHING_KEPT = Rule("Nothing is kept between evaluations")


class Bug(Exception):
    """An error of the agent's own."""


@pytest.fixture
def tasks(token):
    first = random.Random(token("number")).randint(20, 80)
    return [Task(f"Question B {token('b')}\n", first, 4), Task(f"Ask {token('a')}", first - 1, 2)]


def asker(chat, question, tools, /):
    """Asks until a reply is more than "Hm.", and searches after each of those."""
    while True:
        text = chat(messages=[{"role": "user", "content": question}]).choices[0].message.content
        if text == "Crash.":
            raise KeyError("the agent has a bug")
        if text != "Hm.":
            return Result(text, "answered")
        tools["search"]("once")
        tools["search"]("twice")


def ending_in(*endings):
    """An agent whose runs return or raise these in turn, and after that as the last one does."""
    left = list(endings)

    def agent(*_):
        ending = left.pop(0) if len(left) > 1 else left[0]
        if isinstance(ending, BaseException):
            raise ending
        return ending

    return agent


def right(task):
    return f"The answer is {task.answer}."


def expect_trials(trials, number):
    strays = [one for one in trials if not isinstance(one, Trial)]
    expect(not strays, f"Your list holds {shown(strays[:1])[1:-1]}. Each item should be a Trial.")
    if len(trials) != number:
        happened = f"Your list has the length {len(trials)}. It should be {number}."
        raise Mismatch(f"{happened} That is one Trial for every run.", got=trials)


def expect_field(trials, field, wanted):
    expect_trials(trials, len(wanted))
    for number, (trial, value) in enumerate(zip(trials, wanted, strict=True), 1):
        expect_equal(f"In trial {number} of {len(wanted)}, `{field}`", getattr(trial, field), value)


def expect_costs(trials, trace, calls):
    """The trials share out the trace's model calls, so many to each."""
    expect_field(trials, "calls", calls)
    used = iter(one.prompt_tokens + one.completion_tokens for one in trace.model_calls)
    expect_field(trials, "tokens", [sum(next(used, 0) for _ in range(n)) for n in calls])
    for number, (trial, wanted) in enumerate(zip(trials, calls, strict=True), 1):
        expect(isinstance(trial.trace, Trace), f"Trial {number}'s trace is {shown(trial.trace)}.")
        what = f"The number of model calls in trial {number}'s trace"
        expect_equal(what, len(trial.trace.model_calls), wanted)


@stage(1, EVERY_RUN)
@pytest.mark.parametrize("times", [2, 1, 11, "left at 3"])
def test_each_task_is_tried_so_many_times(evaluate, tasks, tools, times):
    """There are three tasks, of which the first and the last are equal, and trials is {times}."""
    given, chat, tasks = [], scripted(), [*tasks, tasks[0]]
    options = {"trials": times} if isinstance(times, int) else {}
    wanted = [task for task in tasks for _ in range(options.get("trials", 3))]

    def agent(*arguments, **named):
        given.append((arguments, named))
        return Result(right(tasks[0]), "answered")

    trials = evaluate(agent, chat, tasks, tools, **options)
    expect_field(trials, "task", wanted)
    expect_equal("The number of times that the agent ran", len(given), len(wanted))
    for number, ((arguments, named), task) in enumerate(zip(given, wanted, strict=True), 1):
        run = f"In run {number}, the agent"
        with Rule("any function that you can call as ... Pass `chat` and `tools` on"):
            expect(not named, f"{run} got {' and '.join(named)} by name. Its names can differ.")
            expect_equal(f"{run}'s number of arguments", len(arguments), 3)
            expect(arguments[0] is chat, f"{run}'s first argument is not the `chat` that you got.")
            expect(arguments[2] is tools, f"{run}'s third argument is not the `tools` you got.")
        expect_equal(f"{run}'s second argument", arguments[1], task.question)


@stage(1, CORRECT)
def test_the_task_decides_what_is_correct(evaluate, tasks, tools):
    """The agent gives right and wrong answers to tasks whose numbers are above, at and below 0."""
    tasks = [tasks[0], Task(tasks[1].question, 0), Task(tasks[0].question, -6)]
    n = tasks[0].answer
    runs = [
        *[
            (f"I looked up 2 cities. One was at 4 C.\n\nSo it is {n}.", True),
            (f"Not {n}, but 7.", False),
            (f"1{n}", False),
            (f"{n}.0", True),
        ],
        *[("It is 7.", False), ("0", True), ("", False), ("Of 3 cities, 0 are.", True)],
        *[
            ("It is 6.", False),
            (f"{n}", False),
            ("It is -6 C, I think.", True),
            ("No idea.", False),
        ],
    ]
    agent = ending_in(*(Result(text, "answered") for text, _ in runs))
    trials = evaluate(agent, scripted(), tasks, tools, trials=4)
    with EVERY_RUN:
        expect_trials(trials, len(runs))
    for trial, (text, wanted) in zip(trials, runs, strict=True):
        what = f"For the answer {text!r}, where the number is {trial.task.answer}, `correct`"
        expect_equal(what, trial.correct, wanted)


@stage(1, OWN_COST)
def test_each_trial_has_its_own_cost(evaluate, tasks, tools, trace):
    """Two tasks are tried twice. The runs take 3, 1, 1 and 2 model calls, and some use tools."""
    asks = say("Hm.", call("search", query="once"))
    chat = scripted(asks, "Hm.", "7", right(tasks[0]), "It is 7, I think.", "Hm.", right(tasks[1]))
    expect_costs(evaluate(asker, chat, tasks, tools, trials=2), trace, [3, 1, 1, 2])


@stage(1, OWN_COST)
def test_a_run_can_cost_nothing(evaluate, tasks, tools, trace):
    """The agent asks the model about the first task, and answers the second with no call."""

    def agent(chat, question, tools, /):
        is_first = question == tasks[0].question
        return asker(chat, question, tools) if is_first else Result("7", "answered")

    expect_costs(evaluate(agent, scripted("7"), tasks, tools, trials=1), trace, [1, 0])


@stage(2, CRASH)
def test_a_crash_is_a_failed_trial(evaluate, tasks, tools, trace):
    """Two tasks are tried three times. In runs 2 and 6, the agent raises KeyError."""
    first, second = map(right, tasks)
    chat = scripted(first, "Hm.", "Crash.", first, "7", second, "Crash.")
    trials = evaluate(asker, chat, tasks, tools)
    expect_field(trials, "correct", [True, False, True, False, True, False])
    expect_field(trials, "task", [task for task in tasks for _ in range(3)])
    with Rule("The trial keeps its cost"):
        expect_costs(trials, trace, [1, 2, 1, 1, 1, 1])
    with Rule("Let the exception leave the `with` block"):
        for number, trial in enumerate(trials, 1):
            error = trial.trace.error
            happened = f"In trial {number}, `trace.error` is {shown(error)}."
            did = "raised KeyError" if number in (2, 6) else "raised nothing"
            expect(bool(error) == (number in (2, 6)), f"{happened} That run {did}.")


@stage(2, CRASH)
def test_any_exception_is_a_crash(evaluate, tasks, tools):
    """The first runs raise errors of many kinds, none of them an APIError. The last is right."""
    task = Task(tasks[0].question, 0)
    kinds = [Bug, ValueError, TypeError, AttributeError, AssertionError, RuntimeError]
    kinds += [TimeoutError, ConnectionError, openai.OpenAIError]
    agent = ending_in(Bug("the API gave 0"), *(kind() for kind in kinds), Result("0", "answered"))
    trials = evaluate(agent, scripted(), [task], tools, trials=len(kinds) + 2)
    expect_field(trials, "correct", [False] * (len(kinds) + 1) + [True])


@stage(2, Rule("The result's status plays no part"))
def test_the_status_does_not_decide(evaluate, tasks, tools):
    """The agent returns the right number with one status after another, and then a wrong one."""
    statuses = ["limit", "unfinished", "failed", "empty"]
    results = [*(Result(right(tasks[0]), status) for status in statuses), Result("7", "limit")]
    trials = evaluate(ending_in(*results), scripted(), tasks[:1], tools, trials=len(results))
    expect_trials(trials, len(results))
    for trial, result in zip(trials, results, strict=True):
        wanted = result is not results[-1]
        what = f"For a {'right' if wanted else 'wrong'} answer with the status {result.status!r}"
        expect_equal(f"{what}, `correct`", trial.correct, wanted)


@stage(2, NOTHING_KEPT)
def test_an_evaluation_keeps_nothing(evaluate, tasks, tools):
    """One list of two tasks is evaluated twice, with other answers. Then there are no tasks."""
    chat = scripted(right(tasks[0]), "7", "7", right(tasks[1]))
    first = evaluate(asker, chat, tasks, tools, trials=1)
    expect_field(first, "correct", [True, False])
    expect_field(evaluate(asker, chat, tasks, tools, trials=1), "correct", [False, True])
    with EVERY_RUN:
        expect_equal("What you returned for no tasks", evaluate(asker, chat, [], tools), [])
    now = [one.correct for one in first]
    expect_equal("After the later ones, the first evaluation's `correct`", now, [True, False])


API_ERRORS = Rule(
    "Let every `APIError` through",
    Cause(
        "Your `except Exception` catches a failed request too, and nothing lets it out. Put "
        "`except APIError: raise` before it.",
        Wrote(r"^except Exception\b"),
        lacks(r"^raise\b|APIError"),
        lambda seen: isinstance(seen.got, list),
    ),
)


def expect_stopped(evaluate, tasks, tools, good, failing):
    """After so many good runs comes a task for which `failing` runs, however often it is tried."""
    sound, doomed = tasks

    def agent(chat, question, tools, /):
        is_doomed = question == doomed.question
        return failing(chat, question, tools) if is_doomed else Result("7", "answered")

    order = [*[sound] * good, doomed, sound]
    expect_raises(openai.APIError, lambda: evaluate(agent, scripted(), order, tools, trials=1))


@stage(3, API_ERRORS)
@pytest.mark.parametrize(("status", "good"), [(401, 0), (429, 1), (500, 3), (400, 1)])
def test_a_failed_request_is_no_score(evaluate, tasks, tools, status, good):
    """After {good} good runs, the request for one task fails with the HTTP status {status}."""
    broken = scripted(http_error(status), repeat=True)
    expect_stopped(evaluate, tasks, tools, good, lambda _, *given: asker(broken, *given))


@stage(3, API_ERRORS)
@pytest.mark.parametrize("kind", ["APIConnectionError", "APITimeoutError", "APIError"])
def test_a_lost_connection_is_no_score(evaluate, tasks, tools, kind):
    """In the second run, the SDK raises {kind}, with no HTTP status."""
    more = {"message": "the stream broke", "body": None} if kind == "APIError" else {}
    error = getattr(openai, kind)(request=REQUEST, **more)
    expect_stopped(evaluate, tasks, tools, 1, ending_in(error))


@stage(
    3,
    Rule(
        "Let every `APIError` through ... The same goes for whatever",
        Cause(
            "A bare `except:`, or `except BaseException`, catches the cap, and Interrupt too. "
            "Catch `Exception`.",
            Wrote(r"^except( BaseException( as \w+)?)?:"),
            lambda seen: isinstance(seen.got, list),
        ),
    ),
)
@pytest.mark.parametrize("name", STOPS)
def test_the_cap_stops_the_evaluation(evaluate, tasks, tools, name):
    """The second run raises {name}, which is not an Exception."""
    answered = Result("7", "answered")
    agent = ending_in(answered, STOPS[name]("stop here"), answered)
    expect_raises(STOPS[name], lambda: evaluate(agent, scripted(), tasks, tools))
