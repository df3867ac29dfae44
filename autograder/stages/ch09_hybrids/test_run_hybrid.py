import json
from functools import partial

import pytest

from autograder.checking.expect import (
    Mismatch,
    expect,
    expect_calls,
    expect_equal,
    expect_http_error_passes,
    expect_not_sent,
    expect_result,
    expect_sent,
    expect_tools_ran,
    offered,
    shown,
    stage,
)
from autograder.stages.ch09_hybrids.shared import NO_PLAN, Marker, planned
from autograder.stages.scenes import weather
from course import Toolbox, call, say, scripted
from solutions.hybrids import job_of
from solutions.planning import parse_plan
from solutions.reflection import model_judge

PASSES = '{"passed": true, "score": 9}'
BY_JOB = "Key `done` by `job_of(step, plan)`, and not by a step's id or its description."
ONE_COUNT = "Wrap `chat`, and count each call in the wrapper, before it is made."


def fails(score=4, feedback="Something is missing."):
    return json.dumps({"passed": False, "score": score, "feedback": feedback})


def by_model(chat, context):
    happened = f"make_judge was given {shown(context)} as its context. That is always text."
    expect(isinstance(context, str), happened, "Call it as `make_judge(chat, situation(...))`.")
    return model_judge(chat, context, "It is complete.")


@pytest.fixture
def one_tool(tools):
    """These scenarios are long, and the SDK spends time on every schema in every request."""
    return Toolbox([tools["get_weather"]])


def expect_done(result, *conclusions, cause=""):
    happened = f"result.done is {shown(result.done)}. It should be a dict."
    expect(isinstance(result.done, dict), happened, "It maps each finished job to its conclusion.")
    expect_equal(
        "The list of conclusions in result.done", [*result.done.values()], [*conclusions], cause
    )


def expect_steps_at(trace, wanted, cause=""):
    """Exactly the requests in `wanted` come from a step's agent, which alone is offered tools."""
    for number in range(1, len(trace.model_calls) + 1):
        if offered(trace, number) and number not in wanted:
            happened = f"Request {number} comes from a step's agent. No step should run there."
            raise Mismatch(happened, cause, number)
        if number in wanted and not offered(trace, number):
            happened = f"Request {number} should come from a step's agent, but offers no tools."
            raise Mismatch(happened, cause, number)


@pytest.fixture
def play(run_hybrid, one_tool, trace):
    """Runs a script. If its steps do not run at the calls in `steps`, that is the failure shown."""

    def play(*replies, steps, cause="", task="Go.", make_judge=by_model, **options):
        # With replies to spare, a run that strays is not cut short before it can be explained.
        chat = scripted(*replies, PASSES, repeat=True)
        try:
            result = run_hybrid(chat, task, one_tool, make_judge, **options)
        except ValueError:
            # Once a run has strayed, its planner is handed replies that were meant for others.
            expect_steps_at(trace, steps, cause)
            raise
        expect_steps_at(trace, steps, cause)
        return result

    return play


@stage(1, cause="A round is one plan, an agent for each step, one draft, and one verdict.")
def test_one_round_can_be_enough(play, trace, token):
    """The plan has two steps, and the first one's agent uses a tool. The draft passes."""
    task, draft = f"Trip {token('task')}", f"Go, {token('draft')}."
    found = [f"It is {token('first')}.", f"It is {token('second')}."]
    plan = planned((f"Look {token('look')}", weather(token("city"))), f"Think {token('think')}")
    tools = "Each step is a `run_react` with the tools, and a wrapper passes on all of `**request`."
    replies = plan, weather("Oslo"), *found, draft, PASSES
    result = play(*replies, steps=[2, 3, 4], cause=tools, task=task)
    expect_calls(trace, 6)
    expect_tools_ran(trace, [weather("Oslo")], "The agent runs the tools. Your loop runs none.")
    told = "Each part knows only what you tell it. `situation` gives the task and the conclusions."
    own = "Tell the agent its step's description, and its job, which holds the arguments."
    expect_sent(trace, 1, "the task", task, cause=told)
    expect_sent(trace, 2, "the step and its job", token("look"), token("city"), cause=own)
    expect_sent(trace, 4, "the step", token("think"), cause=own)
    expect_sent(trace, 4, "the task and the conclusion so far", task, found[0], cause=told)
    expect_sent(trace, 5, "the task and every conclusion", task, *found, cause=told)
    facts = "A judge can catch an invented fact only if its context holds the conclusions."
    expect_sent(trace, 6, "the task and every conclusion", task, *found, cause=facts)
    expect_sent(trace, 6, "the draft", draft, cause="Call the judge with the draft.")
    expect_result(result, draft, "answered")
    expect_done(result, *found, cause="Store each agent's answer in `done`, under its job.")
    happened = f"result.done has the keys {shown([*result.done])}. They should be jobs."
    expect(all(isinstance(job, str) for job in result.done), happened, BY_JOB)


@stage(1, cause="After a failed verdict, go back to the planner, and keep `done` as it is.")
def test_a_failed_draft_brings_a_new_plan(play, trace, token):
    """The draft fails. The new plan has a new step, and then the finished one again."""
    task, feedback = f"Trip {token('task')}", f"Add {token('feedback')}."
    old, new = f"It is {token('old')}.", f"It is {token('new')}."
    first = planned("Weather"), old, "Draft 1", fails(4, feedback)
    second = planned("Sights", "Weather"), new, token("draft"), PASSES
    never = "A failed draft leads to a new plan. Skip each of its steps whose job is in `done`."
    result = play(*first, *second, steps=[2, 6], cause=never, task=task)
    knows = "The planner needs `situation(task, done, setbacks)`, with the feedback as a setback."
    expect_sent(
        trace, 5, "the task, the conclusion and the feedback", task, old, feedback, cause=knows
    )
    expect_sent(trace, 6, "the first round's conclusion", old)
    again = "Without the feedback, the writer will make the same mistake again."
    expect_sent(trace, 7, "every conclusion and the feedback", old, new, feedback, cause=again)
    anew = "Make the judge anew in each round, so that it sees the new conclusions."
    expect_sent(trace, 8, "every conclusion", old, new, cause=anew)
    expect_result(result, token("draft"), "answered")
    expect_done(result, old, new)


@stage(1, cause="Only the draft comes from `writer`. The plan, the steps and the judge use `chat`.")
def test_the_writer_can_be_another_model(run_hybrid, one_tool, trace):
    """The caller passes a cool model as chat, and a warm one as writer."""
    cool = partial(scripted(planned("Think"), "Thought.", PASSES, repeat=True), temperature=0)
    warm = partial(scripted(PASSES, repeat=True), temperature=0.9)
    run_hybrid(cool, "Go.", one_tool, by_model, writer=warm)
    heat = [made.request.get("temperature") for made in trace.model_calls]
    expect_equal("The list of temperatures", heat, [0, 0, 0.9, 0])


@stage(2)
@pytest.mark.parametrize(
    ("budget", "place", "cause"),
    [
        (1, "between two tries at a plan", f"`make_plan` may call several times. {ONE_COUNT}"),
        (3, "inside a step", f"A step's agent may call several times. {ONE_COUNT}"),
        (4, "before the draft", f"The writer's call counts too. {ONE_COUNT}"),
        (5, "before the verdict", "The judge's calls count: give `make_judge` the wrapped `chat`."),
        (6, "before the judge's second try", f"A judge may call twice. {ONE_COUNT}"),
        (8, "after a bad second plan", "A failed replan counts too, and the count never restarts."),
    ],
    ids=["plan", "step", "draft", "verdict", "judge", "replan"],
)
def test_every_call_draws_on_one_budget(run_hybrid, one_tool, trace, token, budget, place, cause):
    """max_calls is {budget}, which runs out {place}."""
    first = (
        NO_PLAN,
        planned("Look"),
        weather("Oslo"),
        token("found"),
        token("draft"),
        "Hm.",
        fails(),
    )
    chat = scripted(*first, NO_PLAN, planned("Look"), "Draft 2", PASSES)
    try:
        result = run_hybrid(chat, "Go.", one_tool, by_model, max_calls=budget)
    except Exception as error:
        # By name, since the learner's class is the notebook's own.
        caught = "Catch `OutOfCalls` around the whole loop, and return the status `limit`."
        expect(type(error).__name__ != "OutOfCalls", "Your code raised OutOfCalls.", caught)
        raise
    early = (
        "The run stopped with calls to spare. Count each call once, and wrap each model once: "
        "a wrapper around a wrapper counts twice."
    )
    expect_calls(trace, budget, early if len(trace.model_calls) < budget else "")
    expect_equal("The status", result.status, "limit", "Turn `OutOfCalls` into the status `limit`.")
    judged = 'At the limit, return the best draft that has a verdict, or `""` if none has.'
    expect_result(result, token("draft") if budget >= 7 else "", "limit", judged)
    kept = "Finished work is worth returning, however the run ends."
    expect_done(result, *[token("found")] * (budget >= 4), cause=kept)


@stage(2, cause="Wrap `writer` too, and let both wrappers add to the same count, once for a call.")
@pytest.mark.parametrize(("budget", "status"), [(3, "limit"), (4, "answered")], ids=["3", "4"])
def test_the_writer_shares_the_budget(run_hybrid, one_tool, trace, budget, status):
    """max_calls is {budget}. The run needs four calls, and one of them is on the writer."""
    chat, writer = scripted(planned("Think"), "Thought.", PASSES), scripted("Draft")
    result = run_hybrid(chat, "Go.", one_tool, by_model, writer=writer, max_calls=budget)
    expect_calls(trace, budget)
    last = "The last allowed call may still pass the draft. Raise only when one more is needed."
    expect_equal("The status", result.status, status, last)


@stage(2, cause="Only the budget ends a run whose drafts keep failing. Its default is 20.")
def test_the_best_judged_draft_is_returned(run_hybrid, one_tool, trace, token):
    """max_calls is left at 20. A rule fails every draft, with 4, 7, 7 and then 2 each time."""
    judge = Marker(token, "verdict", 4, 7, 7, *[2] * 9)
    drafts = [f"Draft {n}: {token(f'draft {n}')}" for n in range(1, 13)]
    later = (text for draft in drafts[1:] for text in (planned("Think"), draft))
    chat = scripted(planned("Think"), "Thought.", drafts[0], *later)
    result = run_hybrid(chat, "Go.", one_tool, lambda chat, context: judge)
    expect_calls(trace, 20)
    best = "At the limit return the draft with the best score, the earliest on a tie."
    expect_result(result, drafts[1], "limit", best)


@stage(2)
@pytest.mark.parametrize(
    ("fault", "replies", "options", "cause"),
    [
        (
            "uses up max_steps, which is 2",
            [weather("Oslo"), weather("Lima")],
            {"max_steps": 2},
            "Pass `max_steps` to each agent. When one gives no answer, plan again at once.",
        ),
        (
            "uses up max_steps, which is not given",
            [call("search", query=f"page {n}") for n in range(6)],
            {},
            "Keep the stub's default of 6, and pass it to each agent.",
        ),
        (
            "goes round in circles",
            [weather("Oslo")] * 3,
            {},
            "`run_react` stops it as `stuck`. On any status but `answered`, plan again at once.",
        ),
    ],
    ids=["limit", "default", "stuck"],
)
def test_a_failed_step_brings_a_new_plan(play, trace, token, fault, replies, options, cause):
    """Of three steps, the second one's agent {fault}. The new plan tries that step again."""
    hard, old, new = f"Find {token('hard')}", f"It is {token('old')}.", f"It is {token('new')}."
    replan = 3 + len(replies)
    script = planned("Start", hard, "Finish"), old, *replies, planned(hard), new, "Draft", PASSES
    cause += " A job that failed is not done, so it may run again."
    result = play(*script, steps=[*range(2, replan), replan + 1], cause=cause, **options)
    why = "Add a setback that names the job, or the planner will not know what to avoid."
    expect_sent(trace, replan, "the conclusion and the job that failed", old, hard, cause=why)
    expect_result(result, "Draft", "answered")
    expect_done(result, old, new)


@stage(2, cause="Turn `make_plan`'s ValueError into the status `failed`, and keep what you have.")
@pytest.mark.parametrize("when", ["first", "second"])
def test_no_plan_ends_the_run(run_hybrid, one_tool, trace, token, when):
    """From the {when} round on, the planner only apologises."""
    first = [planned("Think"), token("found"), token("draft"), fails(0)] * (when == "second")
    result = run_hybrid(scripted(*first, NO_PLAN, repeat=True), "Go.", one_tool, by_model)
    expect_calls(trace, len(first) + 3)
    best = "Return the best judged draft here too, if there is one. A score of 0 is a score."
    expect_result(result, token("draft") if first else "", "failed", best if first else "")
    expect_done(result, *first[1:2])


@stage(2, cause="Make the count, `done` and the setbacks anew for each run.")
def test_a_hybrid_starts_from_nothing(run_hybrid, one_tool, trace, token):
    """Two runs each have max_calls=4, need all four, and plan the same step."""
    for name in ("first", "second"):
        chat = scripted(planned("Think"), token(name), "Draft", PASSES, repeat=True)
        result = run_hybrid(chat, "Go.", one_tool, by_model, max_calls=4)
    expect_result(result, "Draft", "answered")
    expect_not_sent(trace, 5, "the first run's conclusion", token("first"))


@stage(2)
@pytest.mark.parametrize(
    ("who", "replies"),
    [("planner", []), ("judge", ['["Think"]', "Thought.", "Draft"])],
    ids=["planner", "judge"],
)
def test_a_hybrid_lets_an_http_error_through(run_hybrid, one_tool, who, replies):
    """The server refuses the API key when the {who} calls it."""
    expect_http_error_passes(lambda chat: run_hybrid(chat, "Go.", one_tool, by_model), *replies)


@stage(3, cause=BY_JOB)
def test_a_finished_job_is_known_in_new_words(play, trace, token):
    """The new plan has a new step with id 1, and then the finished call, reworded, with id 2."""
    first = planned(("Get the weather", weather("Oslo"))), token("old"), "Draft 1", fails()
    plan = planned("Find sights", ("Check the forecast", weather("Oslo")))
    result = play(*first, plan, token("new"), "Draft 2", PASSES, steps=[2, 6], cause=BY_JOB)
    expect_sent(trace, 6, "the new step", "Find sights")
    expect_done(result, token("old"), token("new"))


@stage(3, cause=BY_JOB)
def test_one_description_can_be_two_jobs(play, token):
    """Two steps are both called "Get the weather", for two cities."""
    plan = planned(*(("Get the weather", weather(city)) for city in ("Oslo", "Lima")))
    result = play(plan, token("Oslo"), token("Lima"), "Draft", PASSES, steps=[2, 3], cause=BY_JOB)
    expect_done(result, token("Oslo"), token("Lima"))
    read = parse_plan(plan)
    jobs = [job_of(step, read) for step in read.steps]
    expect_equal("The list of keys in result.done", [*result.done], jobs)


@stage(3)
def test_a_job_that_is_planned_twice_runs_once(play, token):
    """One plan has the same call twice."""
    plan = planned(("Look", weather("Oslo")), ("Look again", weather("Oslo")))
    late = "Look in `done` just before each step, and not once for the whole plan."
    expect_done(play(plan, token("found"), "Draft", PASSES, steps=[2], cause=late), token("found"))


@stage(3, cause='A draft whose content is None is `""`. Judge it like any other.')
def test_an_empty_draft_is_judged_and_rewritten(play, token):
    """The first draft has no text, and fails. Every job of the second plan is already done."""
    judge = Marker(token, "verdict", 0, (True, 9))
    script = planned("Think"), "Thought.", say(None), planned("Think"), token("draft")
    nothing = "When a plan has nothing left to do, go straight to the writer."
    result = play(*script, steps=[2], cause=nothing, make_judge=lambda chat, context: judge)
    expect_equal("What the judge saw", judge.seen, ["", token("draft")])
    expect_result(result, token("draft"), "answered")
