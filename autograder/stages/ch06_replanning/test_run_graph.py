import pytest

from autograder.checking.expect import (
    expect,
    expect_equal,
    expect_raises,
    expect_tools_ran,
    stage,
)
from autograder.checking.references import namespace_of
from autograder.stages.ch06_replanning.shared import BY_STATE, ask, expect_error, read_log, station
from autograder.stages.plans import plan, read, search, step
from autograder.stages.scenes import weather
from autograder.stages.threads import BRIEF, PATIENT, watched_threads
from course import call
from course.support.text import count
from course.viewer.narration.cards import show_call

# Its checks accept a step that starts as soon as it can, without waiting for its wave.


@pytest.fixture
def threads():
    with watched_threads() as opened:
        yield opened


@pytest.fixture
def graph(run_graph, tools, threads):
    """Calls run_graph on some steps, with the usual tools and any `more`."""

    def run(steps, *more, **options):
        given = plan(*steps) if isinstance(steps, list) else steps
        toolbox = tools | more if more else tools
        return threads.run(
            lambda: run_graph(given, toolbox, **options), namespace_of(run_graph.answer)
        )

    return run


def asking(number):
    return [step(n, ask(f"City {n}")) for n in range(1, number + 1)]


def expect_states(progress, *states, cause=""):
    wanted = dict(enumerate(states, 1))
    expect_equal("progress.states", progress.states, wanted, cause)


def expect_ran(trace, *calls, cause=""):
    """Exactly these tools ran, in any order."""
    ran = sorted(show_call(run.name, run.arguments) for run in trace.tool_runs)
    should = sorted(show_call(one.name, one.arguments) for one in calls)
    happened = f"Your code ran {', '.join(ran) or 'no tool'}.\nIt should run {', '.join(should)}."
    expect(ran == should, happened, cause)


@stage(1, cause="Give `progress.mark` the state and the result that `try_step` returns.")
def test_a_step_ends_as_done_with_its_result(graph, threads, trace, token):
    """The plan has one step, which takes a moment."""
    progress = graph(asking(1), station(token, threads.meeting(2, BRIEF)))
    expect(
        progress.states.get(1) not in ("pending", "running"),
        f"run_graph returned while step 1 was still {progress.states.get(1)}.",
        "Wait for each job, and mark its step `done`. `list(pool.map(...))` waits, and it also "
        "raises what a worker raised: a job whose result nobody asks for fails in silence.",
    )
    expect_states(progress, "done")
    expect_equal("progress.results", progress.results, {1: token("City 1")})
    expect_ran(
        trace, ask("City 1"), cause="A step that works runs once. Stop trying when it is `done`."
    )


@stage(1)
def test_independent_steps_overlap(graph, threads, token):
    """Five steps need nothing. Their tool replies only when all five are running at once."""
    meeting = threads.meeting(5, PATIENT)
    progress = graph(asking(5), station(token, meeting))
    expect(
        meeting.present == 5,
        f"Your code started {count(meeting.present, 'step')}, and then waited. "
        "All 5 should be running at once.",
        "Hand the whole wave to a pool of `max_workers` threads before you wait for any of it. "
        "`pool.submit(...).result()` in a loop runs one step at a time, and so does a lock that "
        "is held while the tool runs.",
    )
    own = "Each step gets its own result. Does a worker read a loop variable that has moved on?"
    wanted = {n: token(f"City {n}") for n in range(1, 6)}
    expect_equal("progress.results", progress.results, wanted, own)
    expect_states(progress, *["done"] * 5)


@stage(1)
def test_a_step_waits_for_what_it_needs(graph, threads, token):
    """Step 2 depends on step 1, which takes a moment."""
    meeting = threads.meeting(2, BRIEF)
    progress = graph([step(1, ask("Oslo")), step(2, ask("Lima"), 1)], station(token, meeting))
    wait = "Wait until a wave is over before you look at the next. `list(pool.map(...))` does."
    expect(meeting.present < 2, "Step 2 started while step 1 was still running.", wait)
    expect_states(progress, "done", "done", cause=wait)


@stage(1, cause="`fill` each step when its wave begins, with the results that are in by then.")
def test_results_reach_the_next_wave(graph, trace, token):
    """Step 3 uses the results of steps 1 and 2."""
    graph([step(1, read("a")), step(2, read("b")), step(3, search("#1 or #2"), 1, 2)])
    expect_ran(trace, read("a"), read("b"), search(f"{token('a')} or {token('b')}"))


@stage(1, cause="Change a state only through `progress.mark`, and mark `running` before the tool.")
def test_each_state_is_reported_as_it_begins(graph):
    """The caller passes on_state, and notes what it has heard by the time that the tool runs."""
    heard, during = [], []

    def look() -> str:
        """Look around."""
        during.extend(heard[-1:])
        return "Nothing."

    graph([step(1, call("look"))], look, on_state=lambda _, state: heard.append(state))
    expect_equal("While the tool ran, the last state reported", "".join(during), "running")
    expect_equal("The last state reported", heard[-1], "done")


@stage(2, cause="`retries=n` allows 1 + n tries. After those the step is `failed`.")
@pytest.mark.parametrize(
    ("tries", "options"),
    [(2, {}), (1, {"retries": 0}), (4, {"retries": 3})],
    ids=["default", "0", "3"],
)
def test_the_tries_run_out(graph, trace, token, tries, options):
    """A station never replies, and retries allows {tries} in all."""
    progress = graph(asking(1), station(token, failures=tries + 3), **options)
    expect_ran(trace, *[ask("City 1")] * tries)
    expect_states(progress, "failed")
    last = "A failed step's result is the error of its last try."
    expect_error(progress.results, 1, token(f"try {tries}"), last)


@stage(2, cause="Each step has its own tries. Stop at the first that works.")
def test_a_retry_can_succeed(graph, trace, token):
    """Two stations each fail twice and then reply. retries is 3."""
    heard = []
    progress = graph(
        asking(2),
        station(token, failures=2),
        retries=3,
        on_state=lambda one, state: heard.append((one.id, state)),
    )
    expect_ran(trace, *[ask("City 1"), ask("City 2")] * 3)
    expect_states(progress, "done", "done")
    expect_equal("Step 1's result", progress.results.get(1), token("City 1"))
    marks = heard.count((1, "running"))
    expect(
        marks >= 3,
        f"Step 1 had 3 tries, and was marked running {count(marks, 'time')}.",
        "Mark it inside the loop, before each try, so that whoever listens sees every one.",
    )


@stage(2)
def test_a_failure_skips_the_steps_that_need_it(graph, trace):
    """Step 1 fails. Step 2 needs it, and step 3 needs step 2. Steps 4 and 5 need neither."""
    doomed = step(1, read("missing.txt")), step(2, weather("Oslo"), 1), step(3, weather("Lima"), 2)
    progress = graph([*doomed, step(4, read("a")), step(5, read("b"), 4)], retries=0)
    ran = [run.arguments for run in trace.tool_runs]
    expect(
        {"city": "Oslo"} not in ran,
        "Step 2 ran, though step 1 had failed.",
        "Your code carries on after a failed step. Mark a step `skipped` if it needs one.",
    )
    expect(
        {"city": "Lima"} not in ran,
        "Step 3 ran, though step 2 was skipped.",
        "A skipped step has no result either. Run a step only if all that it needs is `done`.",
    )
    others = "A failure makes the steps that need it `skipped`, and no others. The rest go on."
    expect_states(progress, "failed", "skipped", "skipped", "done", "done", cause=others)


@stage(2, cause="Make the pool with `max_workers` threads.")
@pytest.mark.parametrize(
    ("limit", "options"),
    [(2, {"max_workers": 2}), (1, {"max_workers": 1}), (8, {})],
    ids=["2", "1", "default"],
)
def test_no_more_than_max_workers_steps_run_at_once(graph, threads, token, limit, options):
    """max_workers is {limit}, and more steps than that need nothing."""
    meeting = threads.meeting(limit + 1, BRIEF)
    progress = graph(asking(limit + 2), station(token, meeting), **options)
    happened = f"{limit + 1} steps were running at once. At most {limit} should be."
    expect(meeting.present <= limit, happened)
    expect_states(progress, *["done"] * (limit + 2))


@stage(2, cause="Make the pool with `max_workers` threads, and no fixed number.")
def test_as_many_as_max_workers_steps_run_at_once(graph, threads, token):
    """Nine steps need nothing, and max_workers is 9. Their tool waits until all are running."""
    meeting = threads.meeting(9, PATIENT)
    graph(asking(9), station(token, meeting), max_workers=9)
    expect(meeting.present == 9, f"Only {meeting.present} of the 9 steps were running at once.")


@stage(2, cause="Let `schedule` see the whole plan before any step runs, and let its error out.")
def test_nothing_of_a_plan_with_a_cycle_runs(graph, trace):
    """Step 1 is sound, but steps 2 and 3 wait for each other."""
    steps = [step(1, read("a")), step(2, read("b"), 3), step(3, read("c"), 2)]
    expect_raises(ValueError, lambda: graph(steps))
    expect_tools_ran(trace, [])


@stage(2)
def test_a_plan_can_be_run_twice(graph, trace, token):
    """The same plan is run twice."""
    given = plan(step(1, read("a")), step(2, search("#1"), 1))
    before = given.model_dump()
    graph(given)
    mine = "The plan belongs to the caller. `fill` gives you a copy of a step."
    expect_equal("The plan after one run", given.model_dump(), before, mine)
    graph(given)
    anew = "Each run starts from nothing. Is your record of calls a global?"
    expect_ran(trace, *[read("a"), search(token("a"))] * 2, cause=anew)


ONCE = (
    "Note each step's `call_key` before it goes to the pool. If you note it only when the result "
    "is in, its twin has already started."
)
SHARED = "When the first has ended, give the repeated step its state and its result."


@stage(3, cause=ONCE)
def test_a_repeat_in_the_same_wave_runs_once(graph, threads, trace, token):
    """Steps 1 and 2 make the same call, which takes a moment."""
    tool = station(token, threads.meeting(2, BRIEF))
    progress = graph([step(1, ask("Oslo")), step(2, ask("Oslo"))], tool)
    expect_ran(trace, ask("Oslo"))
    expect_states(progress, "done", "done", cause=SHARED)
    expect_equal("Step 2's result", progress.results.get(2), token("Oslo"), SHARED)


@stage(3, cause="Keep one record of calls for the whole run, by the `call_key` of the filled step.")
def test_a_repeat_in_a_later_wave_runs_once(graph, trace, token):
    """Once its #1 is filled in, step 3 makes the same call as step 2. Step 4 uses its result."""
    first = step(1, read("a")), step(2, read(token("a")))
    graph([*first, step(3, read("#1"), 1), step(4, search("#3"), 3)])
    expect_ran(trace, read("a"), read(token("a")), search(token(token("a"))))


@stage(3, cause="A repeated step shares the first one's state, whether that is `done` or `failed`.")
def test_a_repeat_of_a_failure_fails_too(graph, trace, token):
    """Steps 1 and 2 read the same missing file. Step 3 needs step 2."""
    steps = [step(1, read("missing.txt")), step(2, read("missing.txt")), step(3, read("a"), 2)]
    progress = graph(steps, retries=0)
    expect_states(progress, "failed", "failed", "skipped")
    expect_ran(trace, read("missing.txt"))
    expect_error(progress.results, 2, token("missing.txt"))


@stage(3, cause="A skipped step has made no call. Note a `call_key` only for a step that runs.")
def test_a_skipped_step_is_nobodys_twin(graph):
    """Steps 3 and 4 make the same call. Step 3 needs step 1, which fails, and step 4 does not."""
    first = step(1, read("missing.txt")), step(2, read("a"))
    progress = graph([*first, step(3, weather("Oslo"), 1), step(4, weather("Oslo"), 2)], retries=0)
    expect_states(progress, "failed", "done", "skipped", "done")


UNFILLED = (
    "Give `needs` the step as it was written. In a filled step its own `#n` is gone, and a result "
    "may have brought another."
)


@stage(3, cause=UNFILLED)
def test_a_reference_to_a_failure_skips_a_step(graph):
    """Step 1 fails. Step 2 uses #1 without a depends_on. Step 3 has no tool, and needs nothing."""
    progress = graph([step(1, read("missing.txt")), step(2, search("#1")), step(3)], retries=0)
    expect_states(progress, "failed", "skipped", "done")


@stage(3, cause=BY_STATE)
def test_a_result_that_starts_with_error_is_no_failure(graph, trace):
    """Step 1 reads a log that starts with the word Error, and step 2 needs it."""
    progress = graph([step(1, call("read_log")), step(2, read("a"), 1)], read_log)
    expect_states(progress, "done", "done")
    expect_ran(trace, call("read_log"), read("a"))
