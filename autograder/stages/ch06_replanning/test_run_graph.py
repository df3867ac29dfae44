import time
from itertools import islice

import pytest

from autograder.checking.expect import expect, expect_equal, expect_raises, expect_tools_ran, stage
from autograder.checking.rules import Cause, Rule, got
from autograder.stages.ch06_replanning.shared import (
    BY_THE_TEXT,
    ONLY_DEPENDS_ON,
    Heard,
    ask,
    chart,
    echo,
    echo_back,
    echoing,
    expect_error,
    expect_results,
    layered,
    load,
    station,
    travel,
    untidy,
)
from autograder.stages.ch06_replanning.shared_graph import (
    LATE_BINDING,
    MARKED,
    NOT_WAITED_FOR,
    ONE_AT_A_TIME,
    SUBMITS_A_RESULT,
    asking,
    expect_each_asked,
    expect_ended,
    expect_ran,
    expect_state,
    expect_states,
    expect_together,
    runner,
)
from autograder.stages.generated import cases_for
from autograder.stages.plans import plan, read, search, step
from autograder.stages.scenes import weather
from autograder.stages.threads import BRIEF, PATIENT, PAUSE, watched_threads
from course import call
from course.support.text import count

# Its checks accept a step that starts as soon as it can, without waiting for its wave.

WAITS = Rule("No step starts before those that it needs have ended", NOT_WAITED_FOR)
FILLED = Rule("have ended. `fill` it with their results")
RUNNING = Rule("Mark a step `running` before each try")
TRIES = Rule("gives each step up to 1 + n tries")
LAST_ERROR = Rule("If all fail, it is `failed`")
SKIPPED = Rule("A step that needs a failed or skipped step is `skipped`. All the others go on")
WORKERS = Rule("Run as many steps at once as `max_workers` allows")
UNCHANGED = Rule("Leave the caller's plan as it was")
REPEATS = "If two filled steps have the same `call_key` ... The other gets its state"


@pytest.fixture
def threads():
    with watched_threads() as opened:
        yield opened


@pytest.fixture
def graph(run_graph, tools, threads):
    return runner(run_graph, tools, threads)


@stage(1, Rule(f"{MARKED.words} ... Return only when", SUBMITS_A_RESULT))
def test_a_step_ends_as_done_with_its_result(graph, threads, trace, token):
    """The plan has one step, which takes a moment."""
    progress = graph(asking(1), station(token, threads.meeting(2, BRIEF)))
    # A worker that was left behind gets time to start, so that every run finds it in one state.
    for _ in range(BRIEF):
        if progress.states.get(1) == "pending":
            time.sleep(PAUSE)
    expect_ended(progress)
    expect_states(progress, "done")
    expect_equal("progress.results", progress.results, {1: token("City 1")})
    with TRIES:
        expect_ran(trace, ask("City 1"))


@stage(1, Rule("Run the steps of a wave ... At its end, mark it", *LATE_BINDING))
def test_each_step_of_a_wide_wave_makes_its_own_call(graph, threads, trace, token):
    """Twelve steps need nothing. Each takes a moment, so some have to wait for a worker."""
    progress = graph(asking(12), station(token, threads.meeting(13, BRIEF)))
    expect_each_asked(trace, 12)
    expect_ended(progress)
    expect_results(progress.results, {n: token(f"City {n}") for n in range(1, 13)})
    expect_states(progress, *["done"] * 12)


@stage(1, Rule("Run the steps of a wave at the same time", *ONE_AT_A_TIME))
def test_independent_steps_overlap(graph, threads, token):
    """Five steps need nothing. Their tool replies only when all are running at once."""
    meeting = threads.meeting(5, PATIENT)
    progress = graph(asking(5), station(token, meeting))
    expect_together(meeting, threads)
    with MARKED:
        expect_results(progress.results, {n: token(f"City {n}") for n in range(1, 6)})


@stage(1, WAITS)
def test_a_step_waits_for_what_it_needs(graph, threads, token):
    """Step 4 depends on steps 1, 2 and 3. Only step 2 takes a moment."""
    meeting, heard = threads.meeting(2, BRIEF), []
    first = step(1, read("a")), step(2, ask("Oslo")), step(3, read("b"))
    steps, tool = [*first, step(4, ask("Lima"), 1, 2, 3)], station(token, meeting)
    progress = graph(steps, tool, on_state=lambda one, state: heard.append((one.id, state)))
    expect(meeting.present < 2, "Step 4 started while step 2 was still running.")
    if (4, "skipped") in heard and (2, "done") in heard:
        is_early = heard.index((4, "skipped")) < heard.index((2, "done"))
        expect(not is_early, "Step 4 was skipped while step 2 was still under way.")
    expect_ended(progress)
    expect_states(progress, *["done"] * 4)


@stage(1, Rule("Run the steps of a wave ... At its end, mark it"))
def test_a_result_goes_to_its_own_step(graph, threads, token):
    """Steps 7, 0 and 12 need nothing, and are written in that order. Step 7 takes a moment."""
    steps = [step(7, ask("Oslo")), step(0, read("a")), step(12, read("b"))]
    progress = graph(steps, station(token, threads.meeting(2, BRIEF)))
    expect_ended(progress)
    expect_results(progress.results, {7: token("Oslo"), 0: token("a"), 12: token("b")})


@stage(1, FILLED)
def test_results_reach_the_next_wave(graph, trace, token):
    """Step 3 uses the results of steps 1 and 2. Step 4 uses those of steps 1 and 3."""
    both = f"{token('a')} or {token('b')}"
    later = step(3, search("#1 or #2"), 1, 2), step(4, read("#1/#3"), 1, 3)
    graph([step(1, read("a")), step(2, read("b")), *later])
    last = read(f"{token('a')}/see page {token(both)}")
    expect_ran(trace, read("a"), read("b"), search(both), last)


@stage(1, Rule("`fill` it with their results ... At its end, mark it"))
def test_a_result_is_kept_as_it_is(graph, trace):
    """Step 1's result is the empty text, and step 2 uses it. Step 3's is a long page."""
    progress = graph(
        [step(1, echoing("")), step(2, echoing("(#1)"), 1), step(3, call("load"))], echo, load
    )
    expect_states(progress, "done", "done", "done")
    expect_results(progress.results, {1: "", 2: "()", 3: load()})
    with TRIES:
        expect_ran(trace, echoing(""), echoing("()"), call("load"))


@stage(1, RUNNING)
def test_each_state_is_reported_as_it_begins(graph):
    """The caller passes on_state, and notes what it has heard by the time that each tool runs."""
    heard, during = Heard(), {}

    def look(number: int) -> str:
        """Look around."""
        during[number] = heard.last(number)
        return "Nothing."

    steps = [step(n, call("look", number=n), *[1] * (n == 3)) for n in (1, 2, 3)]
    graph(steps, look, on_state=heard)
    for number, state in sorted(during.items()):
        what = f"While step {number}'s tool ran, the last state that on_state had heard for it"
        expect_equal(what, state, "running")
    with MARKED:
        heard.expect_last({1: "done", 2: "done", 3: "done"})


@stage(2, TRIES)
@pytest.mark.parametrize(
    ("tries", "given", "options"),
    [(2, "left at 1", {}), (1, "0", {"retries": 0}), (4, "3", {"retries": 3})],
    ids=["default", "0", "3"],
)
def test_the_tries_run_out(graph, trace, token, tries, given, options):
    """A station fails more often than it may be tried, and retries is {given}."""
    progress = graph(asking(1), station(token, failures=tries + 3), **options)
    expect_ran(trace, *[ask("City 1")] * tries)
    with LAST_ERROR:
        expect_states(progress, "failed")
        expect_error(progress.results, 1, token(f"try {tries}"))


@stage(2, TRIES)
@pytest.mark.parametrize("retries", [2, 3])
def test_a_retry_can_succeed(graph, trace, token, retries):
    """Each call fails twice and then works. retries is {retries}, and step 3 uses #1."""
    heard = Heard()
    steps = [*asking(2), step(3, ask("#1"), 1)]
    progress = graph(steps, station(token, failures=2), retries=retries, on_state=heard)
    expect_ran(trace, *[ask("City 1"), ask("City 2"), ask(token("City 1"))] * 3)
    with MARKED:
        expect_states(progress, "done", "done", "done")
        expect_results(progress.results, {1: token("City 1"), 3: token(token("City 1"))})
    with RUNNING:
        marks = heard.states[1].count("running")
        expect(marks >= 3, f"Step 1 had 3 tries, and was marked running {count(marks, 'time')}.")


@stage(2, SKIPPED)
def test_a_failure_skips_the_steps_that_need_it(graph, trace):
    """Step 1 fails. Step 2 needs it, and step 3 needs step 2. Steps 4 and 5 need neither."""
    heard = Heard()
    doomed = step(1, read("missing.txt")), step(2, weather("Oslo"), 1), step(3, weather("Lima"), 2)
    progress = graph(
        [*doomed, step(4, read("a")), step(5, read("b"), 4)], retries=0, on_state=heard
    )
    ran = [run.arguments for run in trace.tool_runs]
    expect({"city": "Oslo"} not in ran, "Step 2 ran, though step 1 had failed.")
    expect({"city": "Lima"} not in ran, "Step 3 ran, though step 2 was skipped.")
    expect_states(progress, "failed", "skipped", "skipped", "done", "done")
    with MARKED:
        heard.expect_last(progress.states)


@stage(2, SKIPPED)
def test_one_failed_need_is_enough(graph, trace):
    """Step 4 needs steps 1, 2 and 3, of which only step 2 fails. Step 5 needs step 4."""
    first = step(1, read("a")), step(2, read("missing.txt")), step(3, read("b"))
    progress = graph([*first, step(4, read("c"), 1, 2, 3), step(5, read("d"), 4)], retries=0)
    expect_states(progress, "done", "failed", "done", "skipped", "skipped")
    expect_ran(trace, read("a"), read("missing.txt"), read("b"))


@stage(2, WORKERS)
@pytest.mark.parametrize(
    ("limit", "options"),
    [(2, {"max_workers": 2}), (1, {"max_workers": 1}), (8, {})],
    ids=["2", "1", "default"],
)
def test_no_more_than_max_workers_steps_run_at_once(graph, threads, trace, token, limit, options):
    """max_workers is {limit}, and more steps than that need nothing."""
    meeting = threads.meeting(limit + 1, BRIEF)
    progress = graph(asking(limit + 3), station(token, meeting), **options)
    happened = f"{limit + 1} steps were running at once. At most {limit} should be."
    expect(meeting.present <= limit, happened)
    with Rule("Run the steps of a wave ... At its end, mark it", *LATE_BINDING):
        expect_each_asked(trace, limit + 3)
        expect_states(progress, *["done"] * (limit + 3))


@stage(2, WORKERS)
@pytest.mark.parametrize(
    ("width", "limit"), [(12, 10), (4, 2), (2, 100)], ids=["10", "2", "a pair"]
)
def test_as_many_as_max_workers_steps_run_at_once(graph, threads, token, width, limit):
    """{width} steps need only step 50, and max_workers is {limit}. They wait for each other."""
    meeting = threads.meeting(min(width, limit), PATIENT)
    steps = [step(50, read("a")), *asking(width, 50), step(60, read("b"), 1)]
    graph(steps, station(token, meeting), max_workers=limit)
    expect_together(meeting, threads)


@stage(2, Rule("If `schedule` refuses the plan"))
@pytest.mark.parametrize(
    ("fault", "needed"), [("waits for step 2", 2), ("needs a step that does not exist", 7)]
)
def test_nothing_of_a_plan_with_a_cycle_runs(graph, trace, fault, needed):
    """Step 1 is sound. Step 2 waits for step 3, which {fault}."""
    steps = [step(1, read("a")), step(2, read("b"), 3), step(3, read("c"), needed)]
    expect_raises(ValueError, lambda: graph(steps))
    expect_tools_ran(trace, [])


@stage(2, UNCHANGED)
def test_a_plan_can_be_run_twice(graph, trace, token):
    """The same plan is run twice, with no retries. Its station fails only in the first run."""
    given = plan(step(3, read("a")), step(2, ask("#3"), 3), step(1, read("b"), 3, 2))
    before, tool = given.model_copy(deep=True), station(token, failures=1)
    first = graph(given, tool, retries=0)
    expect_equal("The plan after one run", given, before)
    states = dict(first.states)
    with SKIPPED:
        expect_ran(trace, read("a"), ask(token("a")))
    second = graph(given, tool, retries=0)
    expect_ran(trace, *[read("a"), ask(token("a"))] * 2, read("b"))
    expect_states(second, "done", "done", "done")
    expect_equal("After the second run, the first run's progress.states", first.states, states)


@stage(3, Rule(REPEATS))
def test_a_repeat_in_the_same_wave_runs_once(graph, threads, trace, token):
    """Steps 1, 3 and 5 make the same call, which takes a moment. So do steps 2 and 4."""
    heard, cities = Heard(), ["Oslo", "Lima", "Oslo", "Lima", "Oslo", "Rome"]
    steps = [step(n, ask(city)) for n, city in enumerate(cities, 1)]
    progress = graph(steps, station(token, threads.meeting(4, BRIEF)), on_state=heard)
    expect_ran(trace, ask("Oslo"), ask("Lima"), ask("Rome"))
    expect_states(progress, *["done"] * 6)
    expect_results(progress.results, {n: token(city) for n, city in enumerate(cities, 1)})
    with MARKED:
        heard.expect_last(progress.states)


@stage(3, Rule(REPEATS))
def test_a_repeat_in_a_later_wave_runs_once(graph, trace, token):
    """Once its #1 is filled in, step 3 makes the same call as step 2. Step 4 uses its result."""
    first = step(1, read("a")), step(2, read(token("a")))
    graph([*first, step(3, read("#1"), 1), step(4, search("#3"), 3)])
    expect_ran(trace, read("a"), read(token("a")), search(token(token("a"))))


@stage(3, Rule(REPEATS))
def test_a_repeat_of_a_failure_fails_too(graph, trace, token):
    """Steps 1, 2 and 5 read the same missing file. Step 3 needs step 2, and step 5 needs step 4."""
    missing = read("missing.txt")
    first = step(1, missing), step(2, missing), step(3, read("a"), 2)
    progress = graph([*first, step(4, read("b")), step(5, missing, 4)])
    expect_states(progress, "failed", "failed", "skipped", "done", "failed")
    expect_ran(trace, missing, missing, read("b"))
    expect_error(progress.results, 2, token("missing.txt"))
    expect_error(progress.results, 5, token("missing.txt"))


@stage(3, Rule(REPEATS))
def test_the_call_key_tells_what_is_a_repeat(graph, trace):
    """Step 2 is step 1 with its arguments in another order. The other calls only look alike."""
    there, same = call("travel", start="A", end="B"), call("travel", end="B", start="A")
    others = (
        echoing("A"),
        echoing("a"),
        call("echo_back", text="A"),
        call("travel", start="B", end="A"),
    )
    steps = [step(1, there), step(2, same, 1), *(step(n, one) for n, one in enumerate(others, 3))]
    progress = graph(steps, travel, echo, echo_back)
    expect_ran(trace, there, *others)
    expect_results(progress.results, {2: ""})


@stage(3, Rule("A step that needs a failed or skipped step ... A skipped step makes no call"))
def test_a_skipped_step_is_nobodys_twin(graph):
    """Steps 3, 4 and 5 make the same call. Steps 3 and 5 need step 1, which fails."""
    first, oslo = (step(1, read("missing.txt")), step(2, read("a"))), weather("Oslo")
    progress = graph([*first, step(3, oslo, 1), step(4, oslo, 2), step(5, oslo, 1, 4)], retries=0)
    expect_states(progress, "failed", "done", "skipped", "done", "skipped")


AS_WRITTEN = "A step that needs a failed or skipped step ... Ask `needs` about the step"
ERROR_AS_ARGUMENT = Cause(ONLY_DEPENDS_ON.text, got("done"), *ONLY_DEPENDS_ON.tests)


@stage(3, Rule(AS_WRITTEN, ERROR_AS_ARGUMENT))
def test_a_reference_to_a_failure_skips_a_step(graph):
    """Step 1 fails. Step 2 uses #1 without a depends_on. Step 3 has no tool, and needs nothing."""
    progress = graph([step(1, read("missing.txt")), step(2, search("#1")), step(3)], retries=0)
    expect_states(progress, "failed", "skipped")
    with Rule("a step without a tool is simply `done`"):
        expect_state(progress, 3, "done")


@stage(3, Rule("Ask `needs` about the step"))
def test_a_result_brings_no_new_needs(graph, trace):
    """Step 1 fails. Step 2's result happens to be "the #1 hit", and step 3 uses #2."""
    steps = [step(1, read("missing.txt")), step(2, call("chart")), step(3, search("#2"))]
    expect_states(graph(steps, chart, retries=0), "failed", "done", "done")
    with FILLED:
        expect_ran(trace, read("missing.txt"), call("chart"), search("the #1 hit"))


@stage(3, Rule("Go by the state that `try_step` gives. A sound result", BY_THE_TEXT))
def test_a_result_that_starts_with_error_is_no_failure(graph, trace):
    """Step 1's result starts with "Error:". Step 2 needs it, and step 3 repeats it."""
    log = echoing("Error: none today")
    progress = graph([step(1, log), step(2, read("a"), 1), step(3, log)], echo)
    expect_states(progress, "done", "done", "done")
    expect_ran(trace, log, read("a"))


@stage(3, Rule("Go by the state that `try_step` gives. A sound result"))
def test_a_step_may_have_no_tool_or_an_unknown_one(graph):
    """Steps 1 and 3 have no tool, and step 2 stands between them. Step 4's tool does not exist."""
    progress = graph([step(1), step(2, read("a"), 1), step(3, None, 2), step(4, call("guess"))])
    expect_states(progress, "done", "done", "done", "failed")


@stage(3, Rule(f"No step starts before ... A step that needs a failed or ... {REPEATS}"))
@pytest.mark.parametrize("start", range(0, 24, 4))
def test_untidy_plans_of_any_shape_are_run(run_graph, graph, tools, trace, start):
    """The plan is generated, with its steps in any order. Some fail, and some are repeats."""
    # Few plans to a time limit: workers that end on a queue's timeout take that long in every wave.
    for rng, size in islice(cases_for(run_graph, trace, 24), start, start + 4):

        def make_call(text, rng=rng):
            return read(text if "#" in text or rng.random() < 0.7 else "missing.txt")

        pairs, _ = layered(rng, size)
        given = plan(*(untidy(rng, *pair, make_call) for pair in rng.sample(pairs, len(pairs))))
        options = {"retries": rng.randrange(3), "max_workers": rng.choice([1, 2, 8])}
        run_graph.setting = ", ".join(f"{name}={value}" for name, value in options.items())
        before = given.model_copy(deep=True)
        wanted, calls = run_graph.reference(before, tools, **options), trace.tool_runs
        trace.events.clear()
        progress = graph(given, **options)
        for number, _ in pairs:
            expect_state(progress, number, wanted.states[number])
        expect_ran(trace, *calls)
        expect_results(progress.results, {n: wanted.results[n] for n in sorted(wanted.results)})
        with UNCHANGED:
            if given != before:
                expect_equal("Afterwards, the plan", given, before)
