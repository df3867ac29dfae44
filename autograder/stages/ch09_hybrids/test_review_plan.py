import json

import pytest

from autograder.checking.difference import short
from autograder.checking.expect import (
    Mismatch,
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
from autograder.checking.rules import Cause, Rule, Wrote, lacks
from autograder.stages.ch09_hybrids.shared import (
    GOOD,
    NO_PLAN,
    Marker,
    expect_told,
    planned,
)
from autograder.stages.plans import search, step, written
from autograder.stages.scenes import weather
from course import Toolbox, Verdict, call, say, scripted
from course.support.text import count
from solutions.planning import parse_plan
from solutions.reflection import model_judge

AS_JSON = Rule(
    "Ask for a plan, without `tools=`. The judge gets it once",
    Cause(
        "This is Python's notation, which `str` gives. JSON comes from `model_dump_json`.",
        lambda seen: seen.got.startswith(("{'steps'", "steps=[Step(")),
    ),
)
REVISED = Rule("After a failure, the model sees the task")
FIRST_TO_PASS = Rule("Return the first plan that passes")
UNJUDGED = Rule("A draft that `parse_plan` refuses")
OWN_FEEDBACK = Rule("never reaches the judge. Its feedback is")
ROUNDS = Rule("`max_rounds` counts all drafts")
NONE_PASSES = Rule(
    "`max_rounds` counts all drafts ... If none passes, raise",
    Cause(
        "At its limit, `run_reflection` returns the best draft that failed, and your code takes it "
        "for a plan that passed. Look at the result's status.",
        Wrote(r"run_reflection\("),
        lacks(r"\.status|\.passed"),
        lambda seen: seen.wanted is ValueError,
    ),
)
NOTHING_KEPT = Rule("HTTP errors pass through, the judge's too")


def drafted(token, how_many):
    return [planned((f"Part {token(f'plan {n}')}", weather("Oslo"))) for n in range(how_many)]


def dangling(token):
    """A plan that `parse_plan` refuses, and the message that it does so with."""
    text = written(step(1, None, 77, description=f"Go {token('bad plan')}"))
    return text, str(expect_raises(ValueError, lambda: parse_plan(text)))


def expect_plan(plan, text):
    expect_equal("The list of your plan's steps", plan.steps, parse_plan(text).steps)


def expect_reviewed(judge, *texts):
    """The judge saw exactly these plans, in any form that `parse_plan` reads."""
    for number, (given, text) in enumerate(zip(judge.seen, texts, strict=False), 1):
        happened = f"In its call {number}, the judge was given {short(given)}"
        if not isinstance(given, str):
            raise Mismatch(f"{happened}, which is not text.", got=given)
        try:
            steps = parse_plan(given).steps
        except ValueError:
            raise Mismatch(f"{happened}, which `parse_plan` refuses.", got=given) from None
        what = f"In the judge's call {number}, the list of steps"
        expect_equal(what, steps, parse_plan(text).steps)
    made = len(judge.seen)
    if made != len(texts):
        did = f"called the judge {count(made, 'time')}" if made else "never called the judge"
        happened = f"Your code {did}. The judge should get {count(len(texts), 'plan')}."
        raise Mismatch(happened, got=made, wanted=len(texts))


def expect_kept_back(judge, tool):
    """No plan that uses this tool reached the judge."""
    is_seen = any(json.dumps(tool) in str(given) for given in judge.seen)
    expect(not is_seen, f"The judge was given a plan that uses {tool}, which is not in `tools`.")


def expect_no_tools_offered(trace):
    with Rule("Ask for a plan, without `tools=`"):
        for n in range(1, len(trace.model_calls) + 1):
            barred = not offered(trace, n) or request(trace, n).request.get("tool_choice") == "none"
            expect(barred, f"Request {n} offers tools through the API.", at=n)


def expect_says(error, what, text):
    if text not in str(error):
        happened = f"Your error should hold {what}, but lacks {text!r}."
        raise Mismatch(f"{happened}\nIt says {short(str(error))}.", got=str(error), wanted=text)


@stage(1, Rule("The judge gets it once ... Return the first plan that passes"))
def test_a_plan_that_passes_is_returned(review_plan, tools, trace, token):
    """The first plan passes. Its ids are 7, 3 and 12, and its last step depends on the others."""
    draft = written(
        step(7, weather("苏州"), description=f"Look {token('look')}"),
        step(3, weather("Oslo")),
        step(12, search("#7 or #3"), 7, 3),
    )
    judge, task = Marker(token, "plan", GOOD), f"Fill in {{city}} for trip {token('task')}."
    plan = review_plan(scripted(draft), task, tools, judge)
    with Rule("The stub makes the planner's request ... Ask for a plan"):
        expect_sent(trace, 1, "the task", task)
        expect_sent(trace, 1, "the tools' names", *tools)
    expect_no_tools_offered(trace)
    with AS_JSON:
        expect_reviewed(judge, draft)
    with FIRST_TO_PASS:
        expect_plan(plan, draft)
    with Rule("No tool runs"):
        expect_tools_ran(trace, [])


@stage(1, Rule("After a failure, the model sees the task ... Return the first plan that passes"))
def test_a_failed_plan_is_revised(review_plan, tools, trace, token):
    """Two plans fail, the second with a lower score, and the third passes."""
    judge, drafts = Marker(token, "review", 5, 3, GOOD), drafted(token, 3)
    task = f"Fill in {{city}} for trip {token('task')}."
    plan = review_plan(scripted(*drafts), task, tools, judge)
    with REVISED:
        for n in (0, 1):
            last = {"the last plan": token(f"plan {n}"), "its feedback": judge.feedback[n]}
            expect_told(trace, n + 2, {"the task": task, **last})
    expect_no_tools_offered(trace)
    with AS_JSON:
        expect_reviewed(judge, *drafts)
    with FIRST_TO_PASS:
        expect_plan(plan, drafts[2])


@stage(2, Rule("A step without a tool is fine"))
@pytest.mark.parametrize(
    ("which", "first"),
    [("Its last step has no tool", ("Look", weather("Oslo"))), ("No step has a tool", "Think")],
    ids=["last", "all"],
)
def test_a_reviewed_step_needs_no_tool(review_plan, tools, token, which, first):
    """The judge would pass the first plan. {which}."""
    judge, draft = Marker(token, "review", GOOD), planned(first, "Give advice")
    plan = review_plan(scripted(draft), "Go.", tools, judge)
    with AS_JSON:
        expect_reviewed(judge, draft)
    expect_plan(plan, draft)


@stage(2, OWN_FEEDBACK)
@pytest.mark.parametrize("place", [1, 2])
def test_an_invalid_plan_goes_back_unjudged(review_plan, tools, trace, token, place):
    """Of three plans, plan {place} depends on a step that does not exist. The third passes."""
    (bad, message), valid = dangling(token), drafted(token, 2)
    judge, drafts = Marker(token, "review", 4, GOOD), [*valid]
    drafts.insert(place - 1, bad)
    plan = review_plan(scripted(*drafts), f"Trip {token('task')}", tools, judge)
    with UNJUDGED:
        expect_reviewed(judge, *valid)
    expect_sent(trace, place + 1, "the parser's message", message)
    with REVISED:
        expect_told(trace, place + 1, {"the task": token("task"), "the draft": token("bad plan")})
        expect_sent(trace, 4 - place, "the judge's feedback", judge.feedback[0])
    with FIRST_TO_PASS:
        expect_plan(plan, valid[1])


@stage(2, OWN_FEEDBACK)
def test_an_unknown_tool_goes_back_unjudged(review_plan, tools, trace, token):
    """The second plan has a step with no tool, and then one whose tool does not exist."""
    unknown = f"tool_{token('tool')}"
    judge, (first, last) = Marker(token, "review", 4, GOOD), drafted(token, 2)
    look = ("Look", weather("Oslo"))
    bad = planned(look, f"Think {token('bad plan')}", ("Fly", call(unknown)), look)
    plan = review_plan(scripted(first, bad, last), "Go.", tools, judge)
    with UNJUDGED:
        expect_kept_back(judge, unknown)
        expect_reviewed(judge, first, last)
    named = any(unknown in text for text in said(trace, 3, "user", "system", "developer"))
    expect(named, f"Your feedback in request 3 does not name {unknown}.", at=3)
    with REVISED:
        expect_sent(trace, 3, "the draft", token("bad plan"))
    with FIRST_TO_PASS:
        expect_plan(plan, last)


@stage(2, UNJUDGED)
@pytest.mark.parametrize(("name", "place"), [("weather", 1), ("get_weather_now", 2), ("Search", 1)])
def test_a_tools_name_must_be_exact(review_plan, tools, token, name, place):
    """Step {place} of the first plan uses {name}, nearly a tool's name. The second plan passes."""
    judge, (draft,) = Marker(token, "review", GOOD), drafted(token, 1)
    jobs = [("Look", weather("Oslo"))]
    jobs.insert(place - 1, ("Ask", call(name, city="Lima")))
    review_plan(scripted(planned(*jobs), draft), "Go.", tools, judge)
    expect_kept_back(judge, name)
    expect_reviewed(judge, draft)


@stage(2, NONE_PASSES)
@pytest.mark.parametrize(
    ("rounds", "options"),
    [(3, {}), (2, {"max_rounds": 2}), (5, {"max_rounds": 5})],
    ids=["default", "2", "5"],
)
def test_a_plan_that_failed_is_never_returned(review_plan, tools, trace, token, rounds, options):
    """max_rounds is {rounds}. The first reply is no plan, and the judge fails all the others."""
    judge, chat = Marker(token, "review", 9, 6, 8, 7, 5), scripted(NO_PLAN, *drafted(token, 6))
    error = expect_raises(ValueError, lambda: review_plan(chat, "Go.", tools, judge, **options))
    with ROUNDS:
        expect_calls(trace, rounds)
    expect_says(error, "the last feedback", judge.feedback[rounds - 2])


@stage(2, Rule("never reaches the judge. Its feedback is ... If none passes, raise"))
@pytest.mark.parametrize("fault", ["depends on a missing step", "uses an unknown tool"])
def test_the_last_feedback_may_be_your_own(review_plan, tools, trace, token, fault):
    """The judge fails the first plan. The model then sends one that {fault}, again and again."""
    unknown = f"tool_{token('tool')}"
    flight = planned(("Look", weather("Oslo")), ("Fly", call(unknown)), "Think")
    bad, words = (flight, unknown) if "tool" in fault else dangling(token)
    judge, chat = Marker(token, "review", 6), scripted(*drafted(token, 1), bad, bad, bad, bad)
    error = expect_raises(ValueError, lambda: review_plan(chat, "Go.", tools, judge))
    with ROUNDS:
        expect_calls(trace, 3)
    expect_says(error, "the last feedback", words)


@stage(2, Rule("Return the first plan that passes ... `max_rounds` counts all drafts"))
def test_one_round_is_enough_for_a_good_plan(review_plan, tools, token):
    """max_rounds is 1, and the first plan passes."""
    judge, (draft,) = Marker(token, "review", GOOD), drafted(token, 1)
    expect_plan(review_plan(scripted(draft), "Go.", tools, judge, max_rounds=1), draft)


@stage(2, NOTHING_KEPT)
def test_a_review_starts_from_nothing(review_plan, tools, trace, token):
    """Two tasks are planned. The second has fewer tools, and first gets the first one's plan."""
    judge, drafts = Marker(token, "review", 3, GOOD), drafted(token, 2)
    review_plan(scripted(*drafts), f"Trip {token('first')}", tools, judge)
    other, draft = Marker(token, "other", GOOD), planned(("Look", search("Oslo")))
    review_plan(scripted(drafts[1], draft), "Another trip", Toolbox([tools["search"]]), other)
    expect_not_sent(trace, 3, "part of the first run", token("first"), judge.feedback[0])
    with Rule("A draft that `parse_plan` refuses ... nothing carries over between runs"):
        expect_kept_back(other, "get_weather")
    expect_reviewed(other, draft)


@stage(2, NOTHING_KEPT)
@pytest.mark.parametrize(
    ("who", "replies"),
    [("planner", []), ("judge", ['["Go"]']), ("planner, in its second try,", [NO_PLAN])],
    ids=["planner", "judge", "again"],
)
def test_a_review_lets_an_http_error_through(review_plan, tools, who, replies):
    """The {who} calls the server, which refuses the API key."""
    expect_http_error_passes(
        lambda chat: review_plan(chat, "Go.", tools, model_judge(chat, "Go.", "Sound.")), *replies
    )


@stage(3, Rule("The judge sees the plan and nothing else of the reply"))
@pytest.mark.parametrize(
    ("where", "form"),
    [
        ("in a fence, after a think block", "<think>BOAST</think>So, BOAST:\n```json\nPLAN\n```"),
        ("first, and a boast follows it", "PLAN\nBOAST."),
        ("as JSON that has a boast among its keys", '{"note": "BOAST", "steps": STEPS}'),
    ],
    ids=["fence", "after", "key"],
)
def test_the_judge_sees_only_the_plan(review_plan, tools, token, where, form):
    """The plan comes {where}."""
    judge, (draft,) = Marker(token, "review", GOOD), drafted(token, 1)
    reply = form.replace("BOAST", f"Flawless, says {token('boast')}").replace("PLAN", draft)
    reply = reply.replace("STEPS", json.dumps(json.loads(draft)["steps"]))
    plan = review_plan(scripted(reply), "Go.", tools, judge)
    expect_reviewed(judge, draft)
    happened = f"The judge was given more than the plan: {shown(judge.seen[0])}."
    expect(token("boast") not in judge.seen[0], happened)
    with FIRST_TO_PASS:
        expect_plan(plan, draft)


@stage(3, Rule("Content that is `None` is a bad plan"))
def test_a_reply_without_text_is_a_bad_plan(review_plan, tools, token):
    """The first plan fails, the second reply has no text, and the third plan passes."""
    judge, drafts = Marker(token, "review", 4, GOOD), drafted(token, 2)
    plan = review_plan(scripted(drafts[0], say(None), drafts[1]), "Go.", tools, judge)
    expect_reviewed(judge, *drafts)
    expect_plan(plan, drafts[1])


@stage(3, Rule("`max_rounds` counts all drafts ... If none passes ... Content that is `None`"))
def test_a_reply_without_text_uses_a_round(review_plan, tools, trace, token):
    """max_rounds is 2, and the first two replies have no text."""
    judge, chat = Marker(token, "review", GOOD), scripted(say(None), say(None), *drafted(token, 1))
    expect_raises(ValueError, lambda: review_plan(chat, "Go.", tools, judge, max_rounds=2))
    expect_calls(trace, 2)


@stage(3, Rule("Only `passed` decides"))
def test_only_passed_approves_a_plan(review_plan, tools, token):
    """Plan 1 fails with score 10 and no feedback. Plan 2 passes with score 0."""
    judge, drafts = Marker(token, "review", Verdict(False, 10), (True, 0)), drafted(token, 2)
    expect_plan(review_plan(scripted(*drafts), "Go.", tools, judge), drafts[1])
