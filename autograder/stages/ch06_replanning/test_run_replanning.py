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
    stage,
)
from autograder.checking.rules import Rule
from autograder.stages.ch06_replanning.shared import (
    BY_THE_TEXT,
    Heard,
    ask,
    chart,
    echo,
    echo_back,
    echoing,
    expect_error,
    expect_results,
    load,
    station,
    travel,
)
from autograder.stages.ch06_replanning.shared_replanning import (
    ABORTS,
    ACTS,
    ANSWERS,
    AS_WRITTEN,
    ASKS,
    BAD,
    CONTINUE,
    ENDS_SOONER,
    IN_ORDER,
    JUNK,
    LIMIT,
    MARKED,
    MISSING,
    NO_TEXT,
    OBEYS,
    ONLY_THEN,
    PERSON,
    REUSED,
    SKIPPED,
    ScriptedPerson,
    always,
    book,
    book_review,
    booking,
    decide,
    expect_planner_asked,
    expect_record,
    expect_told,
    search_and_buy,
)
from autograder.stages.plans import read, search, step, written
from autograder.stages.scenes import weather
from course import Decision, ScriptEnded, call, say, scripted


@stage(1, IN_ORDER)
def test_a_plan_that_goes_well_takes_two_calls(run_replanning, tools, trace, token):
    """Step 5 reads a file, step 12 searches for its text, and step 120 loads a page. All work."""
    task, answer = f"Look up {token('task')}.", f"It is {token('answer')}."
    steps = step(5, read("a")), step(12, search("#5"), 5), step(120, call("load"))
    with Rule("Get the first plan from ... Take the pending steps ... When no step is pending"):
        try:
            result = run_replanning(scripted(written(*steps), answer), task, tools | [load])
        except (ScriptEnded, ValueError):
            if not trace.model_calls[1:]:
                raise
            # The answer was taken for a decision.
            with ONLY_THEN:
                raise
    with Rule("Get the first plan from"):
        expect_sent(trace, 1, "the task", task)
    expect_tools_ran(trace, [read("a"), search(token("a")), call("load")])
    with ONLY_THEN if trace.model_calls[2:] else ANSWERS:
        expect_calls(trace, 2)
    with Rule("and mark it as in `run_graph` ... When no step is pending"):
        expect_sent(trace, 2, "the task and the results", task, token(token("a")))
        expect_result(result, answer, "answered")
        expect_record(result, steps, {5: token("a"), 120: load()})


@stage(1, Rule("If it failed, or ... An abort returns its reason"))
def test_an_abort_ends_the_run(run_replanning, tools, trace, token):
    """Step 1 reads a missing file, and step 2 depends on it. The planner says abort."""
    task, reason = f"Trip {token('task')}", f"No file, {token('reason')}."
    steps = MISSING, step(2, weather("Oslo"), 1), step(3, weather("Lima"))
    chat = scripted(written(*steps), decide("abort", reason=reason), "Sorry.")
    result = run_replanning(chat, task, tools)
    with IN_ORDER:
        tries = [run.name for run in trace.tool_runs].count("read_file")
        expect(tries < 2, f"Step 1 was tried {tries} times. It should be tried once.")
    with ASKS:
        expect_planner_asked(trace)
    expect_tools_ran(trace, [read("missing.txt")])
    with ASKS:
        expect_sent(trace, 2, "the task", task)
        expect_sent(trace, 2, "the tools' descriptions", tools["search"].description)
    with Rule(f"At its end, mark it with its state and its result ... {ASKS.words}"):
        expect_sent(trace, 2, "step 1's error", token("missing.txt"))
    with ABORTS:
        expect_calls(trace, 2)
        expect_result(result, reason, "aborted")
    with ENDS_SOONER:
        expect_record(result, steps, {})
        expect_error(result.results, 1, token("missing.txt"))


@stage(1, Rule(f"{ACTS} ... They do not, and here are new ones"))
def test_a_revision_replaces_the_pending_steps(run_replanning, tools, trace, token):
    """Step 1 works and step 2 fails. The planner replaces step 3 with two steps. One uses #1."""
    steps = step(1, read("a")), step(2, weather("Atlantis")), step(3, weather("Oslo"))
    new = step(4, search("#1"), 1), step(5, read("b"))
    result = run_replanning(
        scripted(written(*steps), decide("revise", *new), "Found."), "Go.", tools
    )
    with ASKS:
        expect_sent(trace, 2, "step 1's result", token("a"))
    expect_tools_ran(trace, [read("a"), weather("Atlantis"), search(token("a")), read("b")])
    with ANSWERS:
        expect_result(result, "Found.", "answered")
        expect_record(result, [*steps, *new], {1: token("a"), 5: token("b")})


@stage(1, ASKS)
def test_a_flagged_result_goes_to_the_planner(run_replanning, tools, trace, token):
    """Every step works. The caller flags step 2, and step 4's empty result. Both get a continue."""
    calls, task = [*map(read, "abc"), echoing("")], f"Read for {token('task')}."
    chat = scripted(written(*map(step, [1, 2, 3, 4], calls)), CONTINUE, CONTINUE, "Read.")
    flagged = [(2, token("b")), (4, "")]
    result = run_replanning(
        chat, task, tools | [echo], flag=lambda s, text: (s.id, text) in flagged
    )
    expect_calls(trace, 4)
    expect_sent(trace, 2, "the flagged result", token("b"))
    expect_not_sent(trace, 2, "the result of step 3, which should still be pending", token("c"))
    expect_sent(trace, 3, "the task and the results so far", task, token("c"))
    with Rule("Act on the decision as the table says ... The pending steps still make sense"):
        expect_tools_ran(trace, calls)
    with ANSWERS:
        expect_result(result, "Read.", "answered")
        expect_results(result.results, dict(flagged))


@stage(1, Rule(f"{ACTS} ... The results are already enough"))
def test_a_finish_goes_straight_to_the_answer(run_replanning, tools, trace):
    """The caller flags the first of two steps, and the planner says finish."""
    chat = scripted(written(step(1, read("a")), step(2, read("b"))), decide("finish"), "Enough.")
    result = run_replanning(chat, "Go.", tools, flag=lambda s, _: s.id == 1)
    expect_tools_ran(trace, [read("a")])
    expect_result(result, "Enough.", "answered")


@stage(1, Rule("If it failed, or ... An abort returns its reason"))
def test_an_abort_after_a_revision_returns_every_step(run_replanning, tools, trace, token):
    """Every step is flagged. Step 1 fails, and is replaced. Then the planner says abort."""
    new = step(2, read("a")), step(3, read("b"))
    chat = scripted(written(MISSING), decide("revise", *new), decide("abort", reason="No."), "Oh.")
    result = run_replanning(chat, "Go.", tools, flag=always)
    expect_tools_ran(trace, [read("missing.txt"), read("a")])
    expect_result(result, "No.", "aborted")
    with ENDS_SOONER:
        expect_record(result, [MISSING, *new], {2: token("a")})


@stage(1, ANSWERS)
def test_the_last_call_may_bring_no_answer(run_replanning, tools):
    """The plan's one step works. The model's last reply has no text."""
    result = run_replanning(scripted(written(step(1, read("a"))), say(None)), "Go.", tools)
    expect_result(result, "", "empty")


@stage(2, Rule("and make a `Progress(plan, on_state)` ... and mark it as in `run_graph`"))
@pytest.mark.parametrize("action", ["finish", "abort"])
def test_every_step_reports_its_states(run_replanning, tools, action):
    """The caller passes on_state. Step 1 works, step 2 fails, and the planner says {action}."""
    heard = Heard()

    def look() -> str:
        """Look around."""
        return heard.last(1)

    steps = step(1, call("look")), step(2, weather("Atlantis")), step(3, read("b")), step(4)
    chat = scripted(written(*steps), decide(action), "Done.")
    result = run_replanning(chat, "Go.", tools | [look], on_state=heard)
    heard.expect_last({1: "done", 2: "failed"})
    with MARKED:
        expect_equal("While its tool ran, step 1's state", result.results.get(1), "running")
        expect_equal("The end of step 2's states", heard.states[2][-2:], ["running", "failed"])
    with Rule(ACTS):
        heard.expect_last({3: "skipped", 4: "skipped"})


@stage(2, Rule(SKIPPED))
def test_continue_does_not_run_the_dependents_of_a_failure(run_replanning, tools, trace):
    """Step 2 fails, and the planner says continue. Step 4 needs steps 1 to 3. Step 5 needs 4."""
    heard, person = Heard(), ScriptedPerson(trace)
    first = step(1, read("a")), step(2, weather("Atlantis")), step(3, read("b"))
    later = step(4, booking("Ritz"), 1, 2, 3), step(5, weather("Lima"), 4), step(6, read("c"), 3)
    chat = scripted(written(*first, *later), *[CONTINUE] * 4)
    options = {"irreversible": ["book"], "person": person, "on_state": heard}
    result = run_replanning(
        chat, "Go.", tools | [book], flag=lambda s, _: s.id in (4, 5), **options
    )
    expect_tools_ran(trace, [read("a"), weather("Atlantis"), read("b"), read("c")])
    person.expect_asked()
    expect_calls(trace, 3)
    expect_equal("The status", result.status, "answered")
    heard.expect_last({4: "skipped", 5: "skipped"})


@stage(2, LIMIT)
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
    expect_equal("The status", result.status, "limit")
    expect_calls(trace, 1 + limit)
    expect_result(result, "", "limit")
    with ENDS_SOONER:
        expect_record(result, [MISSING, *doomed[:limit]], {})
        expect_error(result.results, 1, token("missing.txt"))
        expect_error(result.results, 1 + limit, "Error")


@stage(2, LIMIT)
def test_a_continue_counts_as_a_replan(run_replanning, tools, trace, token):
    """max_replans is 1. All three steps work and are flagged, and the planner says continue."""
    steps = [step(n, read(name)) for n, name in enumerate("abc", 1)]
    chat = scripted(written(*steps), *[CONTINUE] * 4)
    result = run_replanning(chat, "Go.", tools, flag=always, max_replans=1)
    expect_calls(trace, 2)
    expect_tools_ran(trace, [read("a"), read("b")])
    expect_result(result, "", "limit")
    with ENDS_SOONER:
        expect_record(result, steps, {1: token("a"), 2: token("b")})


@stage(2, LIMIT)
def test_the_last_replan_may_save_the_run(run_replanning, tools, trace):
    """max_replans is 1. The first plan takes two calls, and fails. The revision's 12 steps work."""
    new = [step(n, read(f"{n}.txt")) for n in range(2, 14)]
    chat = scripted(JUNK, written(MISSING), decide("revise", *new), "Saved.")
    with Rule("Get the first plan from ... `max_replans` counts the model calls"):
        expect_result(run_replanning(chat, "Go.", tools, max_replans=1), "Saved.", "answered")
    with Rule("Take the pending steps in order ... When no step is pending"):
        expect_tools_ran(trace, [read("missing.txt"), *(read(f"{n}.txt") for n in range(2, 14))])


@stage(2, PERSON)
def test_a_person_is_asked_before_an_irreversible_step(run_replanning, tools, trace, token):
    """Of the plan's four tools, book and search_and_buy are irreversible. The person agrees."""
    person, free = ScriptedPerson(trace), [call("book_review", title=token("a")), search("b")]
    buy, place = call("search_and_buy", query="c"), book_review(token("a"))
    later = step(3, booking("#1"), 1), step(4, buy), step(5, booking("Ritz"))
    options = {"irreversible": ["search_and_buy", "book"], "person": person, "max_replans": 0}
    chat = scripted(written(*map(step, [1, 2], free), *later), "Booked.")
    result = run_replanning(chat, "Go.", tools | [book, book_review, search_and_buy], **options)
    guarded = [booking(place), buy, booking("Ritz")]
    with Rule(f"{PERSON.words} ... `max_replans` counts the model calls"):
        expect_result(result, "Booked.", "answered")
    person.expect_asked(*guarded)
    expect_equal("At each question, the count of tools that had run", person.runs_before, [2, 3, 4])
    expect_tools_ran(trace, [*free, *guarded])


@stage(2, OBEYS)
@pytest.mark.parametrize(
    ("action", "new", "ran", "ending"),
    [
        ("abort", [], [], ("Too dear.", "aborted")),
        ("finish", [], [], ("The end.", "answered")),
        ("revise", [step(4, search("cafes"))], [search("cafes")], ("The end.", "answered")),
    ],
    ids=["abort", "finish", "revise"],
)
def test_a_person_can_say_no(run_replanning, tools, trace, token, action, new, ran, ending):
    """Step 2 is irreversible, and the person says {action}. max_replans is 0."""
    heard, person = Heard(), ScriptedPerson(trace, Decision(action, "Too dear.", new))
    steps = step(1, read("a")), step(2, booking("Ritz")), step(3, read("b"))
    options = {"irreversible": {"book"}, "person": person, "max_replans": 0, "on_state": heard}
    result = run_replanning(scripted(written(*steps), "The end."), "Go.", tools | [book], **options)
    expect_tools_ran(trace, [read("a"), *ran])
    with LIMIT if result.status == "limit" else OBEYS:
        expect_result(result, *ending)
    with Rule(f"Act on any other decision ... {ACTS}"):
        heard.expect_last({2: "skipped", 3: "skipped"})
    with ENDS_SOONER if action == "abort" else ANSWERS:
        expect_record(result, [*steps, *new], {1: token("a")})


@stage(2, Rule(f"Act on any other decision ... {ABORTS.words}"))
def test_a_person_can_abort_before_anything_has_run(run_replanning, tools):
    """Step 1 is irreversible. The person says abort, and gives no reason."""
    chat = scripted(written(step(1, booking("Ritz"))), "The end.")
    options = {"irreversible": ["book"], "person": lambda _: Decision("abort")}
    result = run_replanning(chat, "Go.", tools | [book], **options)
    expect_equal("The status", result.status, "aborted")


@stage(2, PERSON)
def test_a_revision_cannot_get_round_the_person(run_replanning, tools, trace):
    """The planner's revision adds an irreversible step. The caller has named no person to ask."""
    chat = scripted(written(MISSING), decide("revise", step(2, booking("Ritz"))), "Booked.")
    result = run_replanning(chat, "Go.", tools | [book], irreversible=["book"])
    expect_tools_ran(trace, [read("missing.txt")])
    expect_equal("The status", result.status, "aborted")


@stage(2, Rule("If it failed, or ... Before a step whose tool is in `irreversible`"))
def test_an_approved_step_may_fail(run_replanning, tools, trace):
    """The person swaps one booking for another, and approves it. It fails. The planner aborts."""
    person = ScriptedPerson(
        trace, Decision("revise", "Too dear.", [step(2, booking("Full House"))])
    )
    chat = scripted(written(step(1, booking("Ritz"))), decide("abort", reason="Full."), "Sorry.")
    options = {"irreversible": ("book",), "person": person, "max_replans": 1}
    result = run_replanning(chat, "Go.", tools | [book], **options)
    with PERSON:
        person.expect_asked(booking("Ritz"), booking("Full House"))
    with LIMIT if result.status == "limit" else ASKS:
        expect_result(result, "Full.", "aborted")


@stage(2, Rule("nothing carries over between runs"))
def test_replanning_starts_from_nothing(run_replanning, tools, trace, token):
    """Two tasks are run with the same plan. Each run books a table, and uses its one replan."""
    person = ScriptedPerson(trace)
    options = {"flag": always, "max_replans": 1, "irreversible": ["book"], "person": person}
    for task in ("first", "second"):
        chat = scripted(written(step(1, booking("Ritz"))), CONTINUE, "Booked.")
        result = run_replanning(chat, f"Task {token(task)}", tools | [book], **options)
        with ASKS if task == "first" else Rule("nothing carries over between runs"):
            expect_result(result, "Booked.", "answered")
    expect_tools_ran(trace, [booking("Ritz")] * 2)
    person.expect_asked(*[booking("Ritz")] * 2)
    expect_not_sent(trace, 5, "the first run's task", token("first"))


@stage(2, Rule("With no first plan"))
def test_without_a_first_plan_the_run_fails(run_replanning, tools, trace):
    """The model never sends a plan."""
    result = run_replanning(scripted(JUNK, repeat=True), "Go.", tools)
    expect_result(result, "", "failed")
    expect_equal("result.plan", result.plan, None)
    expect_equal("result.results", result.results, {})
    with Rule("Get the first plan from"):
        expect_calls(trace, 3)


@stage(2, Rule("HTTP errors pass through"))
@pytest.mark.parametrize(
    ("wanted", "before"),
    [("plan", []), ("decision", [written(MISSING)]), ("answer", [written(step(1, read("a")))])],
    ids=["plan", "decision", "answer"],
)
def test_replanning_lets_an_http_error_through(run_replanning, tools, wanted, before):
    """When the model is asked for the {wanted}, the server refuses the API key."""
    expect_http_error_passes(lambda chat: run_replanning(chat, "Go.", tools), *before)


@stage(3, BAD)
def test_a_bad_decision_goes_back_to_the_planner(run_replanning, tools, trace, token):
    """Step 1 fails. Two revisions have unknown tools, and the third is good. max_replans is 3."""
    unknown = [f"tool_{token(name)}" for name in "xy"]
    bad = [decide("revise", step(2, read("bad")), step(3, call(name))) for name in unknown]
    good = f"Sorry!\n```json\n{decide('revise', step(2, read('a')))}\n```"
    chat = scripted(written(MISSING), *bad, good, "Read.")
    result = run_replanning(chat, "Go.", tools, max_replans=3)
    with Rule(f"{BAD.words} ... Bad replies count against"):
        expect_calls(trace, 5)
    for number, name in enumerate(unknown, 3):
        expect_told(trace, number, "the error's message", f"There is no tool {name}")
        expect_sent(trace, number, "the step's error", token("missing.txt"))
    expect_tools_ran(trace, [read("missing.txt"), read("a")])
    expect_result(result, "Read.", "answered")


@stage(3, Rule(f"{LIMIT.words} ... Bad replies count against"))
@pytest.mark.parametrize(
    ("planner", "replies"),
    [
        ("only ever sends prose", []),
        (
            "sends a reply with no text, then a revision that fails too, then prose",
            ["", decide("revise", step(2, weather("Atlantis")))],
        ),
    ],
    ids=["always", "between"],
)
def test_bad_decisions_count_against_the_limit(run_replanning, tools, trace, planner, replies):
    """max_replans is 3, and step 1 fails. The planner {planner}."""
    chat = scripted(written(MISSING), *replies, *[JUNK] * 5)
    result = run_replanning(chat, "Go.", tools, max_replans=3)
    expect_calls(trace, 4)
    expect_result(result, "", "limit")
    with ENDS_SOONER:
        expect_record(result, [MISSING, step(2, weather("Atlantis"))][: 1 + bool(replies)], {})
        expect_error(result.results, 1, "Error")


@stage(3, Rule("If a decision is bad ... Keep only the text of such a reply", NO_TEXT))
def test_an_empty_decision_is_a_bad_one(run_replanning, tools, trace, token):
    """The planner sends content None, then prose with reasoning and a call, then says finish."""
    bad = say(None), say(JUNK, search("a"), reasoning=token("reasoning"))
    chat = scripted(written(MISSING), *bad, decide("finish"), "No file.")
    expect_result(run_replanning(chat, "Go.", tools), "No file.", "answered")
    expect_not_sent(trace, 4, "a bad reply's reasoning_content", token("reasoning"))


@stage(3, REUSED)
def test_finished_work_is_not_redone(run_replanning, tools, trace, token):
    """Steps 1 to 3 work, and 2 gives an empty result. Step 4 fails. The revision repeats 1 to 3."""
    heard, done = Heard(), [read("a"), echoing(""), read("b")]
    first = [*map(step, [1, 2, 3], done)]
    again = decide("revise", *first, step(4, search("#1"), 1, 2))
    chat = scripted(written(*first, step(4, weather("Atlantis"))), again, "Found.")
    result = run_replanning(chat, "Go.", tools | [echo], on_state=heard)
    expect_tools_ran(trace, [*done, weather("Atlantis"), search(token("a"))])
    expect_result(result, "Found.", "answered")
    heard.expect_last({5: "done", 6: "done", 7: "done"})
    expect_results(result.results, {5: token("a"), 6: "", 7: token("b")})


@stage(3, REUSED)
def test_a_booking_is_not_made_twice(run_replanning, tools, trace, token):
    """Step 2 books #1, and is flagged. The revision books that place by name, and then as #1."""
    person, flagged = ScriptedPerson(trace), set()

    def flag(step, result):
        flagged.add(step.id)
        return step.tool == "book"

    first = written(step(1, read("a")), step(2, booking("#1"), 1))
    again = decide("revise", step(3, booking(token("a"))), step(4, booking("#1")))
    options = {"irreversible": ["book"], "person": person, "flag": flag}
    result = run_replanning(scripted(first, again, "Booked."), "Go.", tools | [book], **options)
    expect_tools_ran(trace, [read("a"), booking(token("a"))])
    person.expect_asked(booking(token("a")))
    expect(not flagged & {3, 4}, "flag was called for a step whose call was already done.")
    expect_results(result.results, dict.fromkeys([3, 4], book(token("a"))))


@stage(3, Rule(f"{REUSED.words} ... A failed call does run again"))
def test_a_failed_call_can_be_planned_again(run_replanning, tools, trace, token):
    """A station fails once, and is irreversible. The planner sends the same step again, twice."""
    person, again = (
        ScriptedPerson(trace),
        decide("revise", step(2, ask("Oslo")), step(3, ask("Oslo"))),
    )
    chat = scripted(written(step(1, ask("Oslo"))), again, "Cold.")
    options = {"irreversible": ["ask_station"], "person": person}
    result = run_replanning(chat, "Go.", tools | [station(token, failures=1)], **options)
    expect_tools_ran(trace, [ask("Oslo"), ask("Oslo")])
    expect_results(result.results, {2: token("Oslo"), 3: token("Oslo")})
    with PERSON:
        person.expect_asked(ask("Oslo"), ask("Oslo"))


@stage(3, REUSED)
def test_only_a_call_that_is_done_is_finished_work(run_replanning, tools, trace):
    """Step 2 repeats step 1, and step 3 fails. The revision has step 4, and two look-alikes."""
    there, same = call("travel", start="A", end="B"), call("travel", end="B", start="A")
    first = step(1, there), step(2, same), step(3, weather("Atlantis")), step(4, echoing("a"))
    new = [echoing("a"), echoing("A"), call("echo_back", text="a")]
    chat = scripted(written(*first), decide("revise", *map(step, [5, 6, 7], new)), "Done.")
    run_replanning(chat, "Go.", tools | [travel, echo, echo_back])
    expect_tools_ran(trace, [there, weather("Atlantis"), *new])


@stage(3, Rule(AS_WRITTEN))
def test_a_new_step_that_fails_skips_its_dependents(run_replanning, tools, trace):
    """A revision drops step 2. Its step 3 fails: continue. Its other steps use #3, #2 and #1."""
    uses = [step(7 - n, search(f"#{n}")) for n in (3, 2, 1)]
    revision = decide("revise", step(3, weather("Atlantis")), *uses)
    chat = scripted(written(MISSING, step(2, read("a"))), revision, CONTINUE, "No luck.")
    run_replanning(chat, "Go.", tools)
    expect_tools_ran(trace, [read("missing.txt"), weather("Atlantis")])


@stage(3, Rule("As in `run_graph`, go by `try_step`'s state", BY_THE_TEXT))
def test_an_odd_step_is_no_reason_to_replan(run_replanning, tools, trace):
    """Step 1's result starts with "Error:". Step 2 has no tool, and step 4 repeats step 1."""
    log, heard = echoing("Error: none today"), Heard()
    steps = step(1, log), step(2, None, 1), step(3, read("a"), 1, 2), step(4, log)
    chat = scripted(written(*steps), "All is well.")
    result = run_replanning(chat, "Go.", tools | [echo], on_state=heard)
    expect_result(result, "All is well.", "answered")
    heard.expect_last(dict.fromkeys([1, 2, 3], "done"))
    with Rule(f"{REUSED.words} ... As in `run_graph`, go by"):
        expect_tools_ran(trace, [log, read("a")])


@stage(3, Rule("`fill` each ... and ask `needs` about the step as it was written"))
def test_a_result_brings_no_new_needs(run_replanning, tools, trace):
    """Step 1 fails: continue. Step 2's result happens to be "the #1 hit", and step 3 uses #2."""
    chat = scripted(
        written(MISSING, step(2, call("chart")), step(3, search("#2"))), CONTINUE, "Hit."
    )
    run_replanning(chat, "Go.", tools | [chart])
    expect_tools_ran(trace, [read("missing.txt"), call("chart"), search("the #1 hit")])
