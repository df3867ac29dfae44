import json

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
    shown,
    stage,
)
from autograder.stages.ch09_hybrids.shared import NO_PLAN, Marker, planned
from autograder.stages.scenes import weather
from course import call, say, scripted
from solutions.planning import parse_plan
from solutions.reflection import model_judge


def drafted(token, how_many):
    return [planned((f"Part {token(f'plan {n}')}", weather("Oslo"))) for n in range(how_many)]


def expect_plan(got, text, cause=""):
    expect_equal("Your plan's steps", got.steps, parse_plan(text).steps, cause)


def expect_reviewed(judge, *texts):
    """The judge saw exactly these plans, in any form that `parse_plan` reads."""
    try:
        seen = [parse_plan(draft) for draft in judge.seen]
    except ValueError:
        seen = None
    happened = f"The judge was given {shown(judge.seen)}.\nIt should get {shown(list(texts))}."
    expect(seen == [parse_plan(text) for text in texts], happened)


@stage(1, cause="Give the judge each plan once, as JSON text, and return the `Plan` that passes.")
def test_a_plan_that_passes_is_returned(review_plan, tools, trace, token):
    """The first plan passes."""
    judge, (draft,) = Marker(token, "plan", (True, 9)), drafted(token, 1)
    task = f"Fill in {{city}} for trip {token('task')}."
    plan = review_plan(scripted(draft), task, tools, judge)
    sees = "Send the `request` that the stub makes."
    expect_sent(trace, 1, "the task and the tools' names", task, *tools, cause=sees)
    barred = not offered(trace, 1) or request(trace, 1).request.get("tool_choice") == "none"
    acts = "A planner that is offered tools will call them. Leave `tools=` out."
    expect(barred, "Request 1 offers tools through the API.", acts, at=1)
    expect_reviewed(judge, draft)
    expect_plan(plan, draft)
    expect_tools_ran(trace, [], "A review runs nothing. The caller runs the plan.")


@stage(1, cause="While the verdict fails, send the draft back with its feedback.")
def test_a_failed_plan_is_revised(review_plan, tools, trace, token):
    """Two plans fail, and the third passes."""
    judge, drafts = Marker(token, "review", 3, 5, (True, 9)), drafted(token, 3)
    plan = review_plan(scripted(*drafts), f"Trip {token('task')}", tools, judge)
    for n in (0, 1):
        last = token("task"), token(f"plan {n}"), judge.feedback[n]
        expect_sent(trace, n + 2, "the task, the last plan and its feedback", *last)
    expect_reviewed(judge, *drafts)
    expect_plan(plan, drafts[2], "Return the plan that passed.")


@stage(2, cause="Catch `parse_plan`'s ValueError, and make its text a failing verdict's feedback.")
def test_an_invalid_plan_goes_back_unjudged(review_plan, tools, trace, token):
    """The first plan depends on a step that does not exist. The second passes."""
    bad = json.dumps([{"id": 1, "description": "Go", "depends_on": [77]}])
    judge, (draft,) = Marker(token, "review", (True, 9)), drafted(token, 1)
    plan = review_plan(scripted(bad, draft), "Go.", tools, judge)
    expect_reviewed(judge, draft)
    error = expect_raises(ValueError, lambda: parse_plan(bad))
    expect_sent(trace, 2, "the parser's message", str(error))
    expect_plan(plan, draft)


@stage(2, cause="`parse_plan` does not know the toolbox. Check each tool before you ask the judge.")
def test_an_unknown_tool_goes_back_unjudged(review_plan, tools, trace, token):
    """The first plan's last step uses a tool that does not exist. The second plan passes."""
    unknown = f"tool_{token('tool')}"
    judge, (draft,) = Marker(token, "review", (True, 9)), drafted(token, 1)
    bad = planned(("Look", weather("Oslo")), ("Fly", call(unknown)))
    review_plan(scripted(bad, draft), "Go.", tools, judge)
    expect_reviewed(judge, draft)
    named = any(unknown in text for text in said(trace, 2, "user", "system", "developer"))
    which = "The model has to be told which tool is wrong."
    expect(named, f"Your feedback in request 2 does not name {unknown}.", which, at=2)


@stage(2, cause="A step's `tool` may be None. Check the name only when there is one.")
def test_a_reviewed_step_needs_no_tool(review_plan, tools, token):
    """The first plan passes. Its last step has no tool."""
    draft = planned(("Look", weather("Oslo")), "Give advice")
    expect_plan(review_plan(scripted(draft), "Go.", tools, Marker(token, "a", (True, 9))), draft)


@stage(2, cause="`max_rounds` counts drafts, invalid ones too. Pass it on to `run_reflection`.")
@pytest.mark.parametrize(
    ("rounds", "options"), [(3, {}), (2, {"max_rounds": 2})], ids=["default", "2"]
)
def test_a_plan_that_failed_is_never_returned(review_plan, tools, trace, token, rounds, options):
    """max_rounds is {rounds}. The first reply is no plan, and the judge fails all the others."""
    judge, chat = Marker(token, "review", 9, 8, 7, 6), scripted(NO_PLAN, *drafted(token, 4))
    runs = "The caller would run a plan that failed. At the cap, raise instead of returning it."
    error = expect_raises(
        ValueError, lambda: review_plan(chat, "Go.", tools, judge, **options), runs
    )
    expect_calls(trace, rounds)
    last = judge.feedback[rounds - 2]
    why = "The caller needs to know why. Put the last verdict's feedback in the message."
    expect(last in str(error), f"Your error says {shown(str(error))}, and lacks {last!r}.", why)


@stage(2, cause="Start each review with a new history.")
def test_a_review_starts_from_nothing(review_plan, tools, trace, token):
    """Two tasks are planned, one after the other."""
    judge, drafts = Marker(token, "review", 3, (True, 9), (True, 9)), drafted(token, 3)
    review_plan(scripted(*drafts), f"Trip {token('first')}", tools, judge)
    review_plan(scripted(drafts[2]), "Another trip", tools, judge)
    expect_not_sent(trace, 3, "part of the first run", token("first"), judge.feedback[0])


@stage(2)
@pytest.mark.parametrize(
    ("who", "replies"), [("planner", []), ("judge", ['["Go"]'])], ids=["planner", "judge"]
)
def test_a_review_lets_an_http_error_through(review_plan, tools, who, replies):
    """The server refuses the API key when the {who} calls it."""
    expect_http_error_passes(
        lambda chat: review_plan(chat, "Go.", tools, model_judge(chat, "Go.", "Sound.")), *replies
    )


@stage(3, cause="Judge the plan, and not the reply: send `plan.model_dump_json()`.")
def test_the_judge_sees_only_the_plan(review_plan, tools, token):
    """The plan comes in a fence, after a think block and a boast."""
    judge, (draft,) = Marker(token, "review", (True, 9)), drafted(token, 1)
    reply = (
        f"<think>{token('think')}</think>Flawless, says {token('boast')}:\n```json\n{draft}\n```"
    )
    plan = review_plan(scripted(reply), "Go.", tools, judge)
    expect_reviewed(judge, draft)
    bare = token("think") not in judge.seen[0] and token("boast") not in judge.seen[0]
    expect(bare, f"The judge was given more than the plan: {shown(judge.seen[0])}.")
    expect_plan(plan, draft)


@stage(3, cause='Use `content or ""`, and treat it as any other bad plan.')
def test_a_reply_without_text_is_a_bad_plan(review_plan, tools, token):
    """The first reply has no text. The second plan passes."""
    judge, (draft,) = Marker(token, "review", (True, 9)), drafted(token, 1)
    expect_plan(review_plan(scripted(say(None), draft), "Go.", tools, judge), draft)


@stage(3, cause="`verdict.passed` alone decides. Do not go by the score.")
def test_only_passed_approves_a_plan(review_plan, tools, token):
    """Plan 1 fails with score 10. Plan 2 passes with score 4."""
    judge, drafts = Marker(token, "review", 10, (True, 4)), drafted(token, 2)
    expect_plan(review_plan(scripted(*drafts), "Go.", tools, judge), drafts[1])
