import json

import pytest

from course import Decision, Plan, Progress, Step, Toolbox, get_weather, parse_decision
from solutions.replanning import run_graph, run_replanning

TOOLS = Toolbox([get_weather])


def step(number, city="Oslo", *needs):
    args = {"city": city}
    return Step(id=number, description="", tool="get_weather", args=args, depends_on=list(needs))


@pytest.fixture
def progress():
    """Step 1 is done, step 2 has failed, and step 3 is pending."""
    made = Progress(Plan(steps=[step(1), step(2), step(3)]))
    made.mark(step(1), "done", "cold")
    made.mark(step(2), "failed", "Error")
    return made


def test_a_revision_keeps_the_past_and_renumbers_the_future(progress):
    progress.revise([step(1, "#1", 1), step(2, "#1 #2 #66", 1)])
    assert progress.states == {1: "done", 2: "failed", 3: "skipped", 4: "pending", 5: "pending"}
    assert progress.results == {1: "cold", 2: "Error"}
    assert progress.pending == [step(4, "#1", 1), step(5, "#4 #2 #66", 4)]
    assert [one.id for one in progress.plan.steps] == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("needs", [2, 3, 9])
def test_a_revision_that_cannot_run_changes_nothing(progress, needs):
    with pytest.raises(ValueError, match=f"depends on {needs}"):
        progress.revise([step(4, "Oslo", needs)])
    assert progress.pending == [step(3)]


@pytest.mark.parametrize(
    ("action", "says"),
    [
        (lambda progress: progress.mark(1, "done"), r"progress.steps\[id\]"),
        (lambda progress: progress.mark(step(9), "done"), "not part of this run"),
        (lambda progress: progress.mark(step(3), "finished"), "one of pending, running"),
        (lambda progress: Progress([step(1)]), "takes a Plan"),
        (lambda progress: Progress(Plan(steps=[step(1), step(1)])), "same id"),
        (lambda progress: Decision("yes"), "continue, revise, finish or abort"),
        (lambda progress: Decision("finish", steps=[step(1)]), "no other decision"),
        (lambda progress: run_graph(progress.plan, TOOLS, retries=-1), "0 or more"),
        (lambda progress: run_replanning(None, "", TOOLS, irreversible=["pay"]), "'pay' is none"),
    ],
)
def test_bad_input_is_named(progress, action, says):
    with pytest.raises((TypeError, ValueError), match=says):
        action(progress)


def revision(*steps):
    return json.dumps({"decision": "revise", "steps": [one.model_dump() for one in steps]})


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (
            'Sure [1]:\n```json\n{"decision": " Abort", "reason": "No."}\n```',
            Decision("abort", "No."),
        ),
        ('<think>{"decision": "abort"}</think>{"decision": "finish"}', Decision("finish")),
        ('{"decision": "continue", "reason": null, "steps": [7]}', Decision("continue")),
        (revision(step(4, "#1", 1)), Decision("revise", "", [step(4, "#1", 1)])),
    ],
)
def test_a_decision_is_read(progress, text, wanted):
    assert parse_decision(text, TOOLS, progress) == wanted


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("Let us continue.", "no decision"),
        ('{"decision": "continue"} {"decision": "abort"}', "disagree"),
        ('{"decision": "continue"} or {"decision": "ab', "cut off"),
        ('{"decision": ["retry"]}', "continue, revise, finish or abort"),
        (revision(), 'needs "steps"'),
        ('{"decision": "revise", "steps": 3}', "valid list"),
        (revision(step(4), step(4)), "same id"),
        (revision(step(4, "Oslo", 3)), "still to do"),
        (revision(Step(id=4, description="", tool="fly")), "no tool fly. Use: get_weather"),
    ],
)
def test_a_bad_decision_says_what_is_wrong(progress, text, says):
    with pytest.raises(ValueError, match=says):
        parse_decision(text, TOOLS, progress)
