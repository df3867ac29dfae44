"""The plan panel shows only the states that the trace proves."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from course import Toolbox, Trace, say, scripted, watch
from course.viewer.narration.plans import PlanFollower
from solutions.loop import run_agent
from solutions.planning import make_plan, parse_plan, run_plan_and_execute, run_plan_and_solve
from tests.course.viewer.runs import OSLO, TOOLS, page, states, traced

PANEL = {"plan": parse_plan}


def plan(*steps):
    """A step is a city, a sum, or the ids that a step without a tool depends on."""

    def written(number, step):
        if isinstance(step, list):
            return {"depends_on": step}
        tool, name = ("get_weather", "city") if step.isalpha() else ("calculate", "expression")
        return {"tool": tool, "args": {name: step}}

    listed = [{"id": n, "description": f"Job {n}"} | written(n, s) for n, s in enumerate(steps, 1)]
    return json.dumps(listed)


def executed(*replies):
    return traced(run_plan_and_execute, *replies, panels=PANEL)


def test_it_follows_tool_steps():
    assert states(executed("No.", plan("Gotham", "#1", "Oslo"), "1. Cold.")) == [
        ["open"] * 3,
        ["failed", "open", "open"],
        ["failed", "skipped", "done"],
    ]


@pytest.mark.parametrize(
    ("steps", "wanted"),
    [
        (["1 / 0", "1 + 1", "#1 * 2", "#2 * 2"], ["failed", "done", "skipped", "done"]),
        (["Gotham", [1], "Oslo"], ["failed", "skipped", "done"]),
        (["Gotham", [1], [2]], ["failed", "skipped", "skipped"]),
        (["Oslo", [1]], ["done", "open"]),
        (["Oslo", "Oslo"], ["done", "done"]),
    ],
)
def test_the_end_state(steps, wanted):
    assert states(executed(plan(*steps), "Done."))[-1] == wanted


@given(st.lists(st.sampled_from(["1 / 0", "2 + 2", "#1 + 1", "#2 + 1", "#3 / 0"]), min_size=1))
def test_it_agrees_with_what_the_reference_did(sums):
    with Trace() as trace:
        follower = PlanFollower(trace, parse_plan)
        results = run_plan_and_execute(scripted(plan(*sums[:6]), "Done."), "Go.", TOOLS).results
    follower.close()
    wanted = [
        "skipped" if "not run" in text else "failed" if "Error" in text else "done"
        for text in results.values()
    ]
    assert states(trace)[-1] == wanted


@pytest.mark.parametrize("answer", ["1. Pack.\n2. Go.\n3. Rest.", '["Pack", "Go", "Rest"]'])
def test_an_answer_that_is_a_list_does_not_replace_the_plan(answer):
    trace = executed(plan([], []), answer)
    assert states(trace) == [["open", "open"]]
    assert "no tool run and no agent of its own" in page(trace).html


def test_a_plan_that_was_sent_back_or_made_anew_is_replaced():
    bad = plan("Oslo").replace("get_weather", "guess")
    assert states(executed(bad, plan("Oslo", "Lima"), "Done."))[-1] == ["done", "done"]
    with watch(**PANEL) as trace:
        for task, steps in [("Go.", ["Oslo"]), ("Go again.", ["Lima", "Oslo"])]:
            make_plan(scripted(plan(*steps)), task, TOOLS)
    assert states(trace) == [["open"], ["open", "open"]]


def test_a_new_plan_keeps_what_the_last_one_got_done():
    with watch(**PANEL) as trace:
        make_plan(scripted(plan("Oslo")), "Go.", TOOLS)
        TOOLS["get_weather"]("Oslo")
        make_plan(scripted(plan("Lima", "Oslo")), "Go on.", TOOLS)
    assert states(trace)[-1] == ["open", "done"]


def test_it_follows_agents():
    trace = traced(run_plan_and_solve, '["a", "b"]', OSLO, "Cold.", say(None), panels=PANEL)
    assert states(trace)[1:] == [["running", "open"], ["done", "open"], ["done", "failed"]]


def test_no_step_is_running_after_the_end():
    trace = traced(run_plan_and_solve, '["Look", "Rest"]', OSLO, panels=PANEL, max_steps=1)
    assert page(trace).text.endswith("stopped 1. Look\n  open    2. Rest")


def test_an_agent_ticks_the_step_that_it_was_given_and_no_other():
    with watch(**PANEL) as trace:
        make_plan(scripted('["Look", "Look twice", "Rest"]'), "Go.", TOOLS)
        for briefing in ["Do: Look twice", "Do all of: Look. Rest.", "Do something."]:
            run_agent(scripted("Done."), briefing, Toolbox(TOOLS))
    assert states(trace)[-1] == ["open", "done", "open"]
