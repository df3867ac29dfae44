import json
from collections import defaultdict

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
    said,
    stage,
)
from autograder.stages.ch06_replanning.shared import BY_STATE, ask, expect_error, read_log, station
from autograder.stages.plans import read, search, step, written
from autograder.stages.scenes import weather
from course import Decision, call, say, scripted
from course.support.text import count


def decide(action, *steps, reason="It is best."):
    listed = {"steps": [one.model_dump(exclude_defaults=True) for one in steps]} if steps else {}
    return json.dumps({"decision": action, "reason": reason, **listed})


def always(step, result):
    return True


def book(place: str) -> str:
    """Book a table. It cannot be cancelled."""
    return f"Booked at {place}."


def booking(place):
    return call("book", place=place)


MISSING = step(1, read("missing.txt"))
CONTINUE = decide("continue")
JUNK = "Let me think about that."
ASK = "After a step fails, ask the planner what to do, before any other step runs."
DROP = "Anything but `continue` ends the old plan: call `progress.revise(decision.steps)`."


@stage(1, cause="While no step fails and none is flagged, the planner is not asked.")
def test_a_plan_that_goes_well_takes_two_calls(run_replanning, tools, trace, token):
    """The plan reads a file and searches for what it holds. Nothing goes wrong."""
    task, answer = f"Look up {token('task')}.", f"It is {token('answer')}."
    steps = step(1, read("a")), step(2, search("#1"), 1)
    result = run_replanning(scripted(written(*steps), answer), task, tools)
    each = "Take the pending steps in order. `fill` each, run it with `try_step`, and mark it."
    expect_tools_ran(trace, [read("a"), search(token("a"))], each)
    last = "When no step is pending, return `write_answer(chat, task, progress)`."
    expect(len(trace.model_calls) > 1, "Your code never asked the model for the answer.", last)
    expect_calls(trace, 2)
    kept = "Give `progress.mark` each step's result. `write_answer` finds them there."
    expect_sent(trace, 2, "the task and the results", task, token(token("a")), cause=kept)
    expect_result(result, answer, "answered", last)
    expect_equal("result.plan", getattr(result.plan, "steps", None), list(steps), last)
    expect_equal("Step 1's entry in result.results", result.results.get(1), token("a"), kept)


@stage(1)
def test_an_abort_ends_the_run(run_replanning, tools, trace, token):
    """Step 1 reads a missing file, and step 2 depends on it. The planner says abort."""
    task, reason = f"Trip {token('task')}", f"No file, {token('reason')}."
    steps = MISSING, step(2, weather("Oslo"), 1), step(3, weather("Lima"))
    chat = scripted(written(*steps), decide("abort", reason=reason), "Sorry.")
    result = run_replanning(chat, task, tools)
    carries_on = f"Your code carries on after a failed step. {ASK} On `abort`, return."
    expect_tools_ran(trace, [read("missing.txt")], carries_on)
    expect(len(trace.model_calls) > 1, "Your code never asked the planner what to do.", ASK)
    sees = "The planner must see the error. Mark the step with it, then call `replan_messages`."
    expect_sent(trace, 2, "the task and the error", task, token("missing.txt"), cause=sees)
    over = "An abort makes no last call. Its reason is the answer, and the status is `aborted`."
    expect_calls(trace, 2, over)
    expect_result(result, reason, "aborted", over)
    kept = "However a run ends, its result carries `progress.plan` and `progress.results`."
    expect_error(result.results, 1, token("missing.txt"), kept)
    expect_equal("result.plan", getattr(result.plan, "steps", None), list(steps), kept)


@stage(1, cause=f"{DROP} Then read `progress.pending` afresh: it has changed.")
def test_a_revision_replaces_the_pending_steps(run_replanning, tools, trace, token):
    """Step 1 works and step 2 fails. The planner replaces step 3 with a step that uses #1."""
    steps = step(1, read("a")), step(2, weather("Atlantis")), step(3, weather("Oslo"))
    chat = scripted(written(*steps), decide("revise", step(4, search("#1"))), "Found.")
    result = run_replanning(chat, "Go.", tools)
    redone = "Replanning redoes finished work. Keep the one `progress`, and `revise` it."
    reads = sum(run.name == "read_file" for run in trace.tool_runs)
    expect(reads < 2, f"Step 1 was done, but ran {reads} times.", redone)
    knows = "A planner that is not told of finished work plans it again. Use `replan_messages`."
    expect_sent(trace, 2, "step 1's result", token("a"), cause=knows)
    expect_tools_ran(trace, [read("a"), weather("Atlantis"), search(token("a"))])
    expect_result(result, "Found.", "answered")


@stage(1, cause="After a step that works, ask the planner if `flag(step, result)` is true.")
def test_a_flagged_result_goes_to_the_planner(run_replanning, tools, trace, token):
    """Every step works, but the caller flags step 2's result. The planner says continue."""
    steps = [step(n, read(name)) for n, name in enumerate("abc", 1)]
    chat = scripted(written(*steps), CONTINUE, "Read.")
    result = run_replanning(
        chat, "Go.", tools, flag=lambda step, result: (step.id, result) == (2, token("b"))
    )
    expect_calls(trace, 3)
    told = "Mark the step with its result before you ask."
    expect_sent(trace, 2, "the flagged result", token("b"), cause=told)
    expect_not_sent(trace, 2, "the result of step 3, which should still be pending", token("c"))
    go_on = "`continue` leaves the pending steps as they are."
    expect_tools_ran(trace, [read("a"), read("b"), read("c")], go_on)
    expect_result(result, "Read.", "answered")


@stage(1, cause="On `finish`, run no more steps, but still let `write_answer` make the last call.")
def test_a_finish_goes_straight_to_the_answer(run_replanning, tools, trace):
    """The caller flags every step. After the first of two, the planner says finish."""
    chat = scripted(written(step(1, read("a")), step(2, read("b"))), decide("finish"), "Enough.")
    result = run_replanning(chat, "Go.", tools, flag=always)
    expect_tools_ran(trace, [read("a")])
    expect_result(result, "Enough.", "answered")


@stage(2, cause="Even after `continue`, a step that needs a failed or skipped one is skipped.")
def test_continue_does_not_run_the_dependents_of_a_failure(run_replanning, tools, trace):
    """Step 1 fails, and the planner says continue. Step 2 needs it, and step 3 needs step 2."""
    later = step(2, weather("Oslo"), 1), step(3, weather("Lima"), 2), step(4, weather("Rome"))
    result = run_replanning(scripted(written(MISSING, *later), CONTINUE, "Rome."), "Go.", tools)
    expect_tools_ran(trace, [read("missing.txt"), weather("Rome")])
    expect_result(result, "Rome.", "answered")


@stage(2)
@pytest.mark.parametrize("action", ["finish", "abort"])
def test_every_step_reports_its_states(run_replanning, tools, action):
    """The caller passes on_state. Step 1 works, step 2 fails, and the planner says {action}."""
    heard = defaultdict(list)
    steps = step(1, read("a")), step(2, weather("Atlantis")), step(3, read("b"))
    chat = scripted(written(*steps), decide(action), "Done.")
    run_replanning(chat, "Go.", tools, on_state=lambda one, state: heard[one.id].append(state))
    expect(heard, "on_state was never called.", "Pass it on: `Progress(plan, on_state)`.")
    marks = "Mark a step `running` before its tool, and afterwards as `try_step` says."
    expect_equal("The end of step 1's states", heard[1][-2:], ["running", "done"], marks)
    expect_equal("The end of step 2's states", heard[2][-2:], ["running", "failed"], marks)
    expect_equal("The end of step 3's states", heard[3][-1:], ["skipped"], DROP)


LIMIT = 'When a decision is needed and none is left, return the answer `""` and the status `limit`.'


@stage(2, cause=f"`max_replans` is for the whole run, and the first plan does not count. {LIMIT}")
@pytest.mark.parametrize(
    ("limit", "options"),
    [(2, {"max_replans": 2}), (0, {"max_replans": 0}), (5, {})],
    ids=["2", "0", "default"],
)
def test_the_replans_run_out(run_replanning, tools, trace, token, limit, options):
    """max_replans is {limit}. Each step fails, and each time the planner sends another."""
    doomed = [step(n, call("calculate", expression=f"{n} / 0")) for n in range(2, limit + 4)]
    revisions = [decide("revise", one) for one in doomed]
    result = run_replanning(scripted(written(MISSING), *revisions), "Go.", tools, **options)
    expect_calls(trace, 1 + limit)
    expect_result(result, "", "limit", LIMIT)
    kept = "However a run ends, its result carries `progress.plan` and `progress.results`."
    expect(result.plan, "Your result has no plan.", kept)
    expect_error(result.results, 1, token("missing.txt"), kept)


@stage(2, cause="The limit ends a run only when one more decision is needed. The answer is free.")
def test_the_last_replan_may_save_the_run(run_replanning, tools):
    """max_replans is 1. Step 1 fails, and the planner's revision works."""
    chat = scripted(written(MISSING), decide("revise", step(2, read("a"))), "Saved.")
    expect_result(run_replanning(chat, "Go.", tools, max_replans=1), "Saved.", "answered")


@stage(2, cause="Before a step whose tool is in `irreversible`, call `person(step)`.")
def test_a_person_is_asked_before_an_irreversible_step(run_replanning, tools, trace, token):
    """Step 2 books the place that step 1 found. book is irreversible, and the person agrees."""
    asked = []

    def person(step):
        asked.append((step.args, len(trace.tool_runs)))
        return Decision("continue")

    chat = scripted(written(step(1, read("a")), step(2, booking("#1"), 1)), "Booked.")
    options = {"irreversible": ["book"], "person": person, "max_replans": 0}
    result = run_replanning(chat, "Go.", tools | [book], **options)
    only = "Ask about the steps whose tool is in `irreversible`, once each, and about no others."
    happened = f"The person was asked {count(len(asked), 'time')}. It should be once."
    expect(len(asked) == 1, happened, only)
    expect(asked[0][1] == 1, "The person was not asked between step 1 and step 2.")
    real = "Nobody can approve a `#1`. Show the person the filled step."
    expect_equal("What the person was shown as arguments", asked[0][0], {"place": token("a")}, real)
    agreed = "On `continue` the step runs. A person's decision does not count as a replan."
    expect_tools_ran(trace, [read("a"), booking(token("a"))], agreed)
    expect_result(result, "Booked.", "answered", agreed)


@stage(
    2,
    cause="The step runs only if the person's `decision.action` is `continue`. Act on any other "
    "decision just as you do on the planner's.",
)
@pytest.mark.parametrize(
    ("action", "steps", "ran", "ending"),
    [
        ("abort", [], [], ("Too dear.", "aborted")),
        ("finish", [], [], ("The end.", "answered")),
        ("revise", [step(1, search("cafes"))], [search("cafes")], ("The end.", "answered")),
    ],
    ids=["abort", "finish", "revise"],
)
def test_a_person_can_say_no(run_replanning, tools, trace, action, steps, ran, ending):
    """Step 1 is irreversible, and the person says {action}."""
    chat = scripted(written(step(1, booking("Ritz")), step(2, read("a"))), "The end.")
    options = {
        "irreversible": ["book"],
        "person": lambda _: Decision(action, "Too dear.", steps),
    }
    result = run_replanning(chat, "Go.", tools | [book], **options)
    expect_tools_ran(trace, ran)
    expect_result(result, *ending)


@stage(2, cause="Ask just before each irreversible step runs, whichever plan it came with.")
def test_a_revision_cannot_get_round_the_person(run_replanning, tools, trace):
    """The planner's revision adds an irreversible step. The caller has named no person to ask."""
    chat = scripted(written(MISSING), decide("revise", step(2, booking("Ritz"))), "Booked.")
    result = run_replanning(chat, "Go.", tools | [book], irreversible=["book"])
    expect_tools_ran(trace, [read("missing.txt")])
    expect_equal("The status", result.status, "aborted")


@stage(2, cause="Each run starts from nothing. Is your count, or your record of calls, a global?")
def test_replanning_starts_from_nothing(run_replanning, tools, trace):
    """The same task is run twice. Each time it uses its one replan."""
    for _ in range(2):
        chat = scripted(written(step(1, read("a"))), CONTINUE, "Read.")
        result = run_replanning(chat, "Go.", tools, flag=always, max_replans=1)
    expect_tools_ran(trace, [read("a"), read("a")])
    expect_result(result, "Read.", "answered")


@stage(2, cause="Turn `make_plan`'s ValueError into the status `failed`, as in chapter 03.")
def test_without_a_first_plan_the_run_fails(run_replanning, tools):
    """The model never sends a plan."""
    expect_result(run_replanning(scripted(JUNK, repeat=True), "Go.", tools), "", "failed")


@stage(2)
def test_replanning_lets_an_http_error_through(run_replanning, tools):
    """A step fails, and when the planner is asked, the server refuses the API key."""
    expect_http_error_passes(lambda chat: run_replanning(chat, "Go.", tools), written(MISSING))


@stage(3, cause="Catch `parse_decision`'s ValueError, send its text as the user, and ask again.")
def test_a_bad_decision_goes_back_to_the_planner(run_replanning, tools, trace, token):
    """Step 1 fails. The planner's first revision has an unknown tool, and its second is good."""
    unknown = f"tool_{token('tool')}"
    bad = decide("revise", step(2, read("bad")), step(3, call(unknown)))
    good = f"Sorry!\n```json\n{decide('revise', step(2, read('a')))}\n```"
    result = run_replanning(scripted(written(MISSING), bad, good, "Read."), "Go.", tools)
    told = "\n".join(said(trace, 3, "user", "system", "developer"))
    expect(unknown in told, f"Request 3 does not tell the planner about {unknown}.", at=3)
    history = "Keep the history as you ask again."
    expect_sent(trace, 3, "the step's error", token("missing.txt"), cause=history)
    expect_tools_ran(trace, [read("missing.txt"), read("a")])
    expect_result(result, "Read.", "answered")


@stage(
    3,
    cause="Failed replans count against `max_replans` too. Count each call as you make it, "
    "whatever comes back, in one count for the whole run.",
)
@pytest.mark.parametrize(
    ("planner", "replies"),
    [
        ("only ever sends prose", []),
        (
            "sends prose, then a revision that fails too, then prose again",
            [JUNK, decide("revise", step(2, weather("Atlantis")))],
        ),
    ],
    ids=["always", "between"],
)
def test_bad_decisions_count_against_the_limit(run_replanning, tools, trace, planner, replies):
    """max_replans is 3, and step 1 fails. The planner {planner}."""
    chat = scripted(written(MISSING), *replies, *[JUNK] * 5)
    result = run_replanning(chat, "Go.", tools, max_replans=3)
    expect_calls(trace, 4)
    expect_result(result, "", "limit", LIMIT)


@stage(3, cause='Use `content or ""`, and keep only the role and the text of a bad reply.')
def test_an_empty_decision_is_a_bad_one(run_replanning, tools):
    """The planner sends content None, then prose with tool_calls: [], and then says finish."""
    bad = say(None), {"content": JUNK, "tool_calls": []}
    chat = scripted(written(MISSING), *bad, decide("finish"), "No file.")
    expect_result(run_replanning(chat, "Go.", tools), "No file.", "answered")


@stage(
    3,
    cause="Replanning redoes finished work. Keep each result under its filled step's `call_key`, "
    "and when that call comes again, mark the step `done` with that result.",
)
def test_finished_work_is_not_redone(run_replanning, tools, trace, token):
    """Step 1 works and step 2 fails. The planner sends a whole new plan, with step 1 in it."""
    first = step(1, read("a"))
    again = decide("revise", first, step(2, search("#1"), 1))
    chat = scripted(written(first, step(2, weather("Atlantis"))), again, "Found.")
    result = run_replanning(chat, "Go.", tools)
    expect_tools_ran(trace, [read("a"), weather("Atlantis"), search(token("a"))])
    expect_result(result, "Found.", "answered")


@stage(
    3,
    cause="Look for a finished call first, by the `call_key` of the filled step. A step that is "
    "not run again needs neither the person nor the flag.",
)
def test_a_booking_is_not_made_twice(run_replanning, tools, trace, token):
    """Step 2 books #1, and is flagged. The revision books the same place, now by its name."""
    asked = []

    def person(step):
        asked.append(step)
        return Decision("continue")

    first = written(step(1, read("a")), step(2, booking("#1"), 1))
    chat = scripted(first, decide("revise", step(3, booking(token("a")))), "Booked.")
    options = {"irreversible": ["book"], "person": person}
    options["flag"] = lambda step, result: step.tool == "book"
    run_replanning(chat, "Go.", tools | [book], **options)
    expect_tools_ran(trace, [read("a"), booking(token("a"))])
    expect(len(asked) == 1, f"The person was asked {len(asked)} times about one booking.")


@stage(3, cause="Only a call that is `done` is finished work. One that failed may be tried again.")
def test_a_failed_call_can_be_planned_again(run_replanning, tools, trace, token):
    """A station fails once. The planner sends the same step again."""
    chat = scripted(written(step(1, ask("Oslo"))), decide("revise", step(2, ask("Oslo"))), "Cold.")
    run_replanning(chat, "Go.", tools | [station(token, failures=1)])
    expect_tools_ran(trace, [ask("Oslo"), ask("Oslo")])


@stage(
    3,
    cause="Call `needs(step, progress.plan)` on the step as it was written. The first plan lacks "
    "the new steps, and a filled step has lost its `#n`.",
)
def test_a_new_step_that_fails_skips_its_dependents(run_replanning, tools, trace):
    """A revision's first step fails, and the planner says continue. Its second step uses #2."""
    revision = decide("revise", step(2, weather("Atlantis")), step(3, search("#2")))
    run_replanning(scripted(written(MISSING), revision, CONTINUE, "No luck."), "Go.", tools)
    expect_tools_ran(trace, [read("missing.txt"), weather("Atlantis")])


@stage(3, cause=BY_STATE)
def test_an_odd_step_is_no_reason_to_replan(run_replanning, tools):
    """Step 1 reads a log that starts with the word Error. Step 2 has no tool."""
    chat = scripted(written(step(1, call("read_log")), step(2, None, 1)), "All is well.")
    expect_result(run_replanning(chat, "Go.", tools | [read_log]), "All is well.", "answered")
