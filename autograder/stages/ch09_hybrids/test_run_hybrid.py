from functools import partial

import pytest

from autograder.checking.expect import (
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
from autograder.checking.rules import Cause, Rule, Wrote
from autograder.stages.ch09_hybrids.shared import (
    GOOD,
    NO_PLAN,
    STARTS_AT_ZERO,
    Marker,
    expect_told,
    planned,
    titled,
)
from autograder.stages.ch09_hybrids.shared_rounds import (
    A_JUDGE,
    ACTS,
    AS_IT_STANDS,
    BEST_DRAFT,
    BUDGET,
    BY_JOB,
    CONCLUSIONS,
    EACH_STEP,
    FEEDBACK,
    NEW_ROUND,
    NO_PLAN_FAILS,
    NO_TEXT,
    NOTHING_KEPT,
    PASSED,
    PASSES,
    STEP_FAILS,
    WHICH_FAILED,
    JudgeMaker,
    agent,
    asker,
    draft,
    expect_best,
    expect_done,
    expect_knows,
    jobs_of,
    marked,
    no_plan,
    plan,
    run_script,
    verdict,
)
from autograder.stages.plans import search
from autograder.stages.scenes import weather
from course import Toolbox, Verdict, say, scripted


@pytest.fixture
def one_tool(tools):
    """These scenarios are long, and the SDK spends time on every schema in every request."""
    return Toolbox([tools["get_weather"]])


@pytest.fixture
def play(run_hybrid, one_tool, trace):
    """Runs a script. Without a `judge`, a model judges, and the script holds its verdicts."""

    def play(*parts, tools=one_tool, task="Go.", judge=None, steps=EACH_STEP, **options):
        settings = {"task": task, "judge": judge, "steps": steps}
        return run_script(run_hybrid, tools, trace, *parts, **settings, **options)

    return play


@stage(
    1, Rule("Each round has four parts ... Call that judge ... A draft that passes is the answer")
)
def test_one_round_can_be_enough(run_hybrid, play, tools, trace, token):
    """The plan has steps 3, 7 and 12, and the first one's agent uses a tool. The draft passes."""
    task, text = f"Trip to {{city}}, {token('task')}", f"Go, {token('draft')}."
    found = [f"It is {token('first')}.", f"Error 404 is a band, {token('second')}.", token("third")]
    look = f"Look {token('look')}", weather(token("city"))
    two = Toolbox([tools["get_weather"], tools["search"]])
    result = play(
        plan(look, f"Think {token('think')}", f"Add up {token('add')}", ids=[3, 7, 12]),
        *(agent(weather("Oslo"), found[0]), agent(found[1]), agent(found[2])),
        *(draft(text), verdict(PASSES)),
        tools=two,
        task=task,
    )
    with EACH_STEP:
        for n in (2, 4):
            expect_equal(
                f"The list of tools in request {n}", sorted(offered(trace, n)), sorted(two)
            )
        expect_tools_ran(trace, [weather("Oslo")])
    with Rule("For each step whose job is not in `done` ... Tell it the step's description"):
        for number, name in [(2, "look"), (4, "think"), (5, "add")]:
            expect_sent(trace, number, "the step's description", token(name))
        expect_sent(trace, 2, "the step's job", token("city"), "get_weather")
    with A_JUDGE:
        context = "".join(run_hybrid.arguments[3].contexts[-1:])
        for word in map(token, ("task", "first", "second", "third")):
            what = "the task" if word == token("task") else "every conclusion"
            expect(word in context, f"The judge's context should hold {what}, but lacks {word!r}.")
    for number, known in [(1, 0), (2, 0), (4, 1), (5, 2), (6, 3), (7, 3)]:
        expect_knows(trace, number, task, *found[:known])
    with A_JUDGE:
        expect_sent(trace, 7, "the draft", text)
    with PASSED:
        expect_result(result, text, "answered")
    expect_done(result, *found)
    with CONCLUSIONS:
        happened = f"result.done has the keys {shown([*result.done])}. They should be jobs."
        expect(all(isinstance(job, str) for job in result.done), happened)


@stage(1, NEW_ROUND)
def test_a_failed_draft_brings_a_new_plan(play, trace, token):
    """Draft 1 fails, with a score of 10. The new plan has the finished step between two new ones.

    Draft 2 passes, with a score of 0.
    """
    task, feedback = f"Trip {token('task')}", f"Add {{more}}, {token('feedback')}."
    old, new, newer = (f"It is {token(name)}." for name in ("old", "new", "newer"))
    result = play(
        *(plan("Find sights"), agent(old), draft("Draft 1"), verdict(marked(False, 10, feedback))),
        *(plan("Find", "Find sights", "Find sights nearby"), agent(new), agent(newer)),
        *(draft(token("draft")), verdict(marked(True, 0, "It will do."))),
        task=task,
    )
    for number, known in [(5, 1), (6, 1), (7, 2), (8, 3), (9, 3)]:
        expect_knows(trace, number, task, *[old, new, newer][:known])
    with FEEDBACK:
        for number in (5, 8):
            expect_sent(trace, number, "the feedback", feedback)
    with PASSED:
        expect_sent(trace, 9, "the new draft", token("draft"))
        expect_result(result, token("draft"), "answered")
    expect_done(result, old, new, newer)


@stage(1, Rule("writes a draft: on `writer` if one is given ... The other three parts"))
def test_the_writer_can_be_another_model(run_hybrid, one_tool, trace):
    """The caller passes a cool model as chat, and a warm one as writer. The second draft passes."""
    replies = planned("Think"), "Thought.", marked(False, 4), planned("Look"), "Seen.", PASSES
    cool = partial(scripted(*replies, repeat=True), temperature=0)
    warm = partial(scripted(PASSES, repeat=True), temperature=0.9)
    run_hybrid(cool, "Go.", one_tool, JudgeMaker(), writer=warm)
    wanted = ["chat", "chat", "writer", "chat"] * 2
    for n, (made, model) in enumerate(zip(trace.model_calls, wanted, strict=False), 1):
        used = "writer" if made.request.get("temperature") == 0.9 else "chat"
        expect(used == model, f"Request {n} went to `{used}`. It should go to `{model}`.", at=n)
    with NEW_ROUND:
        expect_calls(trace, 8)


@stage(2, BUDGET)
@pytest.mark.parametrize(
    ("budget", "place"),
    [
        (1, "between two tries at a plan"),
        (3, "inside a step"),
        (4, "before the draft"),
        (5, "before the verdict"),
        (6, "before the judge's second try"),
        (8, "after a bad second plan"),
        (0, "at once"),
    ],
    ids=["plan", "step", "draft", "verdict", "judge", "replan", "nothing"],
)
def test_every_call_draws_on_one_budget(play, token, budget, place):
    """max_calls is {budget}, which runs out {place}."""
    result = play(
        *(
            no_plan(NO_PLAN),
            plan("Look", rule=NO_PLAN_FAILS),
            agent(weather("Oslo"), token("found")),
        ),
        *(draft(token("draft")), verdict("Hm.", marked(False, 4))),
        *(no_plan(NO_PLAN), plan("Look"), draft("Draft 2"), verdict(PASSES)),
        max_calls=budget,
        stops_at=budget,
    )
    expect_equal("The status", result.status, "limit")
    with BEST_DRAFT:
        expect_equal("The answer", result.answer, token("draft") if budget >= 7 else "")
    expect_done(result, *[token("found")] * (budget >= 4), rule=AS_IT_STANDS)


@stage(2, BUDGET)
@pytest.mark.parametrize(
    ("budget", "status"), [(2, "limit"), (3, "limit"), (4, "answered")], ids=["2", "3", "4"]
)
def test_the_writer_shares_the_budget(run_hybrid, one_tool, trace, budget, status):
    """max_calls is {budget}. The run needs four calls, and the third is on the writer."""
    chat, writer = scripted(planned("Think"), "Thought.", PASSES), scripted("Draft")
    result = run_hybrid(chat, "Go.", one_tool, JudgeMaker(), writer=writer, max_calls=budget)
    expect_calls(trace, budget)
    expect_equal("The status", result.status, status)


@stage(2, BUDGET)
def test_a_judge_that_makes_no_call_needs_no_budget(play, token):
    """max_calls is 3: a plan, a step and a draft. A judge that calls no model passes it."""
    judge = Marker(token, "verdict", GOOD)
    result = play(plan("Think"), agent("Thought."), draft(token("draft")), judge=judge, max_calls=3)
    expect_result(result, token("draft"), "answered")


@stage(2, BUDGET)
def test_the_best_judged_draft_is_returned(play, trace, token):
    """max_calls is left at 20. A rule fails nine drafts: 4, 7, 2, 7.5, 3, 7.5, 1, 7.5 and 5."""
    judge = Marker(token, "verdict", 4, 7, 2, 7.5, 3, 7.5, 1, 7.5, 5)
    drafts = titled(token, "draft", 10)
    drafts[3], drafts[5], drafts[7] = (f"{n} ways: {token(n)}" for n in "528")
    later = (plan("Think") + draft(text) for text in drafts[1:])
    first = plan("Think"), agent(token("found")), draft(drafts[0])
    result = play(*first, *later, judge=judge, stops_at=20, task=token("task"))
    expect_equal("The status", result.status, "limit")
    for number in range(4, 20):
        expect_knows(trace, number, token("task"), token("found"))
        with FEEDBACK:
            expect_sent(trace, number, "the last feedback", judge.feedback[number // 2 - 2])
    with BEST_DRAFT:
        expect_best(result, drafts, 3)


@stage(2, STEP_FAILS)
@pytest.mark.parametrize(
    ("fault", "replies", "options"),
    [
        ("uses up max_steps, which is 2", [weather("Oslo"), weather("Lima")], {"max_steps": 2}),
        ("uses up max_steps, which is left at 6", [search(f"page {n}") for n in range(6)], {}),
        ("goes round in circles", [weather("Oslo")] * 3, {}),
    ],
    ids=["limit", "default", "stuck"],
)
def test_a_failed_step_brings_a_new_plan(play, trace, token, fault, replies, options):
    """Of three steps, the second one's agent {fault}. The new plan tries that step again."""
    hard, old, new = ("Look", weather(token("hard"))), token("old"), token("new")
    result = play(
        *(plan("Start", hard, "Finish"), agent(old), agent(*replies, rule=STEP_FAILS)),
        *(plan(hard, rule=STEP_FAILS), agent(new, rule=STEP_FAILS), draft("Draft", STEP_FAILS)),
        judge=Marker(token, "verdict", GOOD),
        task=token("task"),
        **options,
    )
    with WHICH_FAILED:
        expect_sent(trace, 3 + len(replies), "the job that failed", token("hard"))
    expect_knows(trace, 3 + len(replies), token("task"), old)
    with PASSED:
        expect_result(result, "Draft", "answered")
    expect_done(result, old, new)


@stage(2, STEP_FAILS)
def test_steps_may_fail_in_any_round(play, trace, token):
    """max_steps is 1, max_calls 9. A draft fails. Then one agent says nothing, and one runs out."""
    judge = Marker(token, "verdict", 6)
    silent, slow = (("Look", weather(token(name))) for name in ("silent", "slow"))
    result = play(
        *(plan("Think"), agent(token("found")), draft(token("draft"))),
        *(plan(silent), agent(say(None))),
        *(plan(slow, rule=STEP_FAILS), agent(weather("Oslo"))),
        *(plan(silent, rule=STEP_FAILS), agent(say(None), rule=STEP_FAILS)),
        judge=judge,
        max_steps=1,
        max_calls=9,
    )
    with WHICH_FAILED:
        expect_sent(trace, 6, "the job that failed", token("silent"))
        expect_sent(trace, 8, "the job that failed", token("slow"))
    expect_done(result, token("found"), rule=STEP_FAILS)
    with BUDGET:
        expect_equal("The status", result.status, "limit")
    with BEST_DRAFT:
        expect_equal("The answer", result.answer, token("draft"))


@stage(2, NO_PLAN_FAILS)
def test_no_plan_ends_the_run(play):
    """max_calls is 3, and the planner only apologises."""
    result = play(no_plan(NO_PLAN, 3, NO_PLAN_FAILS), max_calls=3)
    expect_equal("The status", result.status, "failed")
    with BEST_DRAFT:
        expect_equal("The answer", result.answer, "")
    expect_done(result, rule=AS_IT_STANDS)


@stage(2, NO_PLAN_FAILS)
def test_no_later_plan_keeps_what_is_there(play, token):
    """Two drafts fail with 0, the first with no feedback. Then the planner only apologises."""
    judge, drafts = Marker(token, "verdict", Verdict(False, 0), 0), titled(token, "draft", 2)
    result = play(
        *(plan("Think"), agent(token("found")), draft(drafts[0]), plan("Think"), draft(drafts[1])),
        *(no_plan(NO_PLAN), no_plan(NO_PLAN, 2, NO_PLAN_FAILS)),
        judge=judge,
    )
    expect_equal("The status", result.status, "failed")
    with Rule(BEST_DRAFT.words, STARTS_AT_ZERO):
        expect_best(result, drafts, 0)
    expect_done(result, token("found"), rule=AS_IT_STANDS)


@stage(2, NOTHING_KEPT)
def test_a_hybrid_starts_from_nothing(run_hybrid, one_tool, trace, token):
    """Two runs each have max_calls=3, and plan the same step. The second draft scores lower."""
    judge = Marker(token, "verdict", 8, 2)
    for name in ("first", "second"):
        chat = scripted(planned("Think"), token(name), token(f"{name} draft"), repeat=True)
        result = run_hybrid(chat, "Go.", one_tool, JudgeMaker(judge), max_calls=3)
        if name == "first":
            with BEST_DRAFT:
                expect_equal("The first run's answer", result.answer, token("first draft"))
    expect_not_sent(trace, 4, "part of the first run", token("first"), judge.feedback[0])
    expect_result(result, token("second draft"), "limit")
    expect_done(result, token("second"), rule=NOTHING_KEPT)


@stage(2, NOTHING_KEPT)
@pytest.mark.parametrize(
    ("who", "before"),
    [("planner", 0), ("step's agent", 1), ("writer", 2), ("judge", 3)],
    ids=["planner", "agent", "writer", "judge"],
)
def test_a_hybrid_lets_an_http_error_through(run_hybrid, one_tool, who, before):
    """The {who} calls the server, which refuses the API key."""
    replies = ['["Think"]', "Thought.", "Draft"][:before]
    expect_http_error_passes(lambda chat: run_hybrid(chat, "Go.", one_tool, JudgeMaker()), *replies)


@stage(3, BY_JOB)
def test_a_finished_job_is_known_in_new_words(play, token):
    """Plan 2 has a new step 1, then a finished call in new words, with a new id.

    Both plans end with a call that uses #1, which is another job in each.
    """
    again = ("Look there", weather("#1"))
    first = plan(("Get the weather", weather("Oslo")), again)
    second = plan("Pick a city", ("Check the forecast", weather("Oslo")), again)
    found = titled(token, "conclusion", 4)
    result = play(
        *(first, agent(*found[:2]), draft("Draft 1"), second, agent(*found[2:]), draft("Draft 2")),
        judge=Marker(token, "verdict", 4, GOOD),
        steps=BY_JOB,
    )
    expect_done(result, *found)
    with CONCLUSIONS:
        expect_equal("The list of keys in result.done", [*result.done], jobs_of(first, second))


@stage(3, BY_JOB)
def test_one_description_can_be_two_jobs(play, token):
    """Two steps are both called "Get the weather", for two cities. Their agents say the same."""
    both = plan(*(("Get the weather", weather(city)) for city in ("Oslo", "Lima")))
    judge, found = Marker(token, "verdict", GOOD), token("found")
    result = play(both, agent(found, found), draft("Draft"), judge=judge, steps=BY_JOB)
    with CONCLUSIONS:
        expect_equal("result.done", result.done, dict.fromkeys(jobs_of(both), found))


@stage(3, BY_JOB)
def test_a_job_that_is_planned_twice_runs_once(play, token):
    """One plan has the same call twice."""
    filtered = Cause(
        "Your code picks the unfinished steps before any of them has run. Look in `done` just "
        "before each step.",
        Wrote(r"\[.* for .* in \w+\.steps if .* not in done\]"),
        lambda seen: asker(seen.trace, 3) == ACTS,
    )
    twice = plan(("Look", weather("Oslo")), ("Look again", weather("Oslo")))
    judge, steps = Marker(token, "verdict", GOOD), Rule(BY_JOB.words, filtered)
    result = play(twice, agent(token("found")), draft("Draft"), judge=judge, steps=steps)
    expect_done(result, token("found"))


@stage(3, NO_TEXT)
def test_an_empty_draft_may_be_the_best(play, trace, token):
    """max_calls is 5. The first draft has no text, and fails with 6. The second fails with 3."""
    judge = Marker(token, "verdict", 6, 3)
    result = play(
        plan("Think"),
        agent("Thought."),
        draft(say(None)),
        plan("Think", rule=Rule(f"{NEW_ROUND.words} ... {NO_TEXT.words}")),
        draft(token("draft")),
        judge=judge,
        max_calls=5,
    )
    expect_equal("The list of drafts that the judge saw", judge.seen, ["", token("draft")])
    with FEEDBACK:
        expect_told(trace, 4, {"the feedback": judge.feedback[0]})
    with Rule(f"{BEST_DRAFT.words} ... {NO_TEXT.words}"):
        expect_result(result, "", "limit")


@stage(3, Rule(f"{PASSED.words} ... {NO_TEXT.words}"))
def test_an_empty_draft_may_pass(play, token):
    """The draft has no text, and the judge passes it."""
    judge = Marker(token, "verdict", GOOD)
    result = play(plan("Think"), agent("Thought."), draft(say(None)), judge=judge)
    expect_result(result, "", "answered")
