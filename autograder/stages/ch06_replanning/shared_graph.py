"""How the checks of `run_graph` call it, and what they expect of a run."""

from collections import Counter
from itertools import pairwise

from autograder.checking.expect import Mismatch, expect_equal
from autograder.checking.references import namespace_of
from autograder.checking.rules import Cause, Rule, Wrote, got, raised
from autograder.stages.ch06_replanning.shared import ask
from autograder.stages.plans import plan, step
from course.support.text import count
from course.viewer.narration.cards import show_call

ON_OWN_THREAD = "Its tool ran on the thread that called run_graph."
_A_CALL_IS_SUBMITTED = Wrote(r"(\.submit\(|target=)(?!(functools\.)?partial\()\w+\(")
_CALLED_TOO_SOON = (
    "Your code calls the function itself, and hands over only what it returned. Pass the function "
    "and its argument apart: `pool.submit(work, step)`."
)
SUBMITS_A_RESULT = Cause(
    _CALLED_TOO_SOON,
    raised(TypeError, "'(tuple|NoneType|str)' object is not callable"),
    _A_CALL_IS_SUBMITTED,
)
_A_BARE_MAP = Wrote(r"^\w+\.map\(")
_UNREAD = "Nothing reads what `pool.map` returns, so"
NOT_WAITED_FOR = Cause(
    f"{_UNREAD} your code goes on before the wave is over. `list(pool.map(...))` waits.",
    raised(Mismatch, "while step 2 was still"),
    _A_BARE_MAP,
    Wrote(r"\bschedule\("),
)
NOT_ASKED_FOR = Cause(
    f"{_UNREAD} it neither waits nor raises a worker's error. `list(pool.map(...))` does both.",
    got("running"),
    lambda seen: not seen.trace.tool_runs,
    _A_BARE_MAP,
)


def _only_one_started(seen):
    return (seen.got, ON_OWN_THREAD in str(seen.error)) == (1, False)


def _ran_a_later_step_instead(seen):
    """A step never ran, and one that is written after it ran more than once."""
    steps, ran = seen.arguments[0].steps, [run.arguments for run in seen.trace.tool_runs]
    times = [ran.count(one.args) for one in steps]
    return max(times[times.index(0) :]) > 1


_LATE = (
    "reads the loop's variable when a worker gets to it, and by then the loop has moved on. Pass "
    "the step as an argument: `pool.submit(work, step)`."
)
LATE_BINDING = (
    Cause(
        f"Your `lambda` {_LATE}", _ran_a_later_step_instead, Wrote(r"(submit\(|target=)lambda ?:")
    ),
    Cause(
        f"The function that you hand to the pool {_LATE}",
        _ran_a_later_step_instead,
        Wrote(r"^def \w+\(\)"),
        Wrote(r"\.submit\(\w+\)"),
    ),
)
ONE_AT_A_TIME = (
    Cause(_CALLED_TOO_SOON, raised(Mismatch, ON_OWN_THREAD), _A_CALL_IS_SUBMITTED),
    Cause(
        "`submit(...).result()` waits for one step before the next is handed over. Submit the "
        "whole wave first.",
        _only_one_started,
        Wrote(r"\.submit\(.*\)\.result\(\)"),
    ),
    Cause(
        "Your code holds a lock while the tool runs, so the other steps wait for it.",
        _only_one_started,
        Wrote(r"\bR?Lock\(\)"),
        lambda seen: _tries_under_a_lock(seen.code),
    ),
)
MARKED = Rule("At its end, mark it with its state and its result")
ALL_ENDED = Rule("Return only when every step has ended", NOT_ASKED_FOR)


def _tries_under_a_lock(code):
    lines = code.splitlines()
    return any(
        head.startswith("with ") and head.endswith("lock:") and "try_step(" in body
        for head, body in pairwise(lines)
    )


def runner(run_graph, tools, threads):
    """Calls run_graph on some steps, with the usual tools and any `more`."""

    def run(steps, *more, **options):
        given = plan(*steps) if isinstance(steps, list) else steps
        toolbox = tools | more if more else tools
        return threads.run(
            lambda: run_graph(given, toolbox, **options), namespace_of(run_graph.answer)
        )

    return run


def asking(number, *needed):
    return [step(n, ask(f"City {n}"), *needed) for n in range(1, number + 1)]


def expect_state(progress, number, wanted):
    expect_equal(f"Step {number}'s state", progress.states.get(number), wanted)


def expect_states(progress, *states):
    for number, state in enumerate(states, 1):
        expect_state(progress, number, state)


def expect_ended(progress):
    for number, state in list(progress.states.items()):
        with ALL_ENDED:
            if state in ("pending", "running"):
                happened = f"run_graph returned while step {number} was still {state}."
                raise Mismatch(happened, got=state)


def tally(calls):
    return Counter(show_call(one.name, dict(sorted(one.arguments.items()))) for one in calls)


def expect_ran(trace, *calls):
    """Exactly these tools ran, in any order."""
    ran, should = tally(trace.tool_runs), tally(calls)
    missing, extra = sorted(should - ran, key=list(should).index), sorted(ran - should)
    # The call that stands in for a missing one is most likely to the same tool.
    extra.sort(key=lambda one: bool(missing) and one.split("(")[0] != missing[0].split("(")[0])

    def fault(one):
        if not should[one]:
            return f"Your code ran {one}, which should not run."
        did = f"ran {one} {count(ran[one], 'time')}" if ran[one] else f"never ran {one}"
        return f"Your code {did}. It should run {count(should[one], 'time')}."

    if faults := [*missing[:1], *extra[:1]]:
        raise Mismatch("\n".join(map(fault, faults)), got=dict(ran), wanted=dict(should))


def expect_each_asked(trace, number):
    """The steps of `asking(number)` made one call each."""
    calls = [ask(f"City {n}") for n in range(1, number + 1)]
    ran, should = tally(trace.tool_runs), tally(calls)
    # Which calls these are depends on how the threads took turns, so the report names none.
    if should - ran and ran - should and ran.keys() <= should.keys():
        happened = "Some steps' calls never ran, and others ran more than once."
        raise Mismatch(f"{happened}\nEach of the {number} should run 1 time.", got=dict(ran))
    expect_ran(trace, *calls)


def expect_together(meeting, threads):
    """As many steps as the meeting is for were running at once."""
    if meeting.present < meeting.size:
        did = f"started {count(meeting.present, 'step')}, and then waited"
        did = did if meeting.present else "started none of these steps"
        where = f" {ON_OWN_THREAD}" * (meeting.members == [threads.caller])
        happened = f"Your code {did}.{where}\n{meeting.size} steps should be running at once."
        raise Mismatch(happened, got=meeting.present, wanted=meeting.size)
