"""How long a warm `check` takes, of each reference and of each exercise's bugs."""

import contextlib
import io
import statistics
import sys
import time

from autograder.catalogue import Exercise, chapters
from autograder.notebooks.stubs import solved
from benchmarks.bugs import MEASURED, bugs_in, namespace_with

PASSING_SECONDS, FAILING_SECONDS = 0.5, 1.0
RUNS = 7
# Its last check starts a real SDK server, whose imports alone take longer than the targets.
EXEMPT = "McpClient"


def timed(exercise: Exercise, source: str, runs: int) -> tuple[float, bool]:
    """The median seconds for this answer, typed into a fresh namespace, and whether it passes."""
    names, times = namespace_with(exercise, source), []
    for _ in range(runs):
        start = time.perf_counter()
        with contextlib.redirect_stdout(io.StringIO()):
            points = eval(f"check({exercise.name!r})", names)
        times.append(time.perf_counter() - start)
    return statistics.median(times), points == exercise.points


def main() -> int:
    """Fails if a reference, or the median of an exercise's failing bugs, misses its target."""
    is_met, every = True, []
    for chapter in chapters().values():
        cells, bugs = chapter.cells, bugs_in(MEASURED, chapter)
        for exercise in chapter.exercises:
            timed(exercise, solved(cells[exercise.name]), 1)
            passing, passes = timed(exercise, solved(cells[exercise.name]), RUNS)
            if not passes:
                sys.exit(f"The reference {exercise.name} lost a point.")
            tried = [timed(exercise, bug.source, 1) for bug in bugs if bug.exercise == exercise]
            failing = [seconds for seconds, passes in tried if not passes] or [0.0]
            middle = statistics.median(failing)
            every += failing
            if exercise.name != EXEMPT:
                is_met &= passing < PASSING_SECONDS and middle < FAILING_SECONDS
            failed = f"median {middle:.3f} s, slowest {max(failing):.3f} s"
            print(f"{exercise.name:<22} passing {passing:.3f} s   failing: {failed}")
    slow = sum(seconds >= FAILING_SECONDS for seconds in every)
    print(
        f"Failing: median {statistics.median(every):.3f} s; {slow} of {len(every)} took 1 s or more"
    )
    return int(not is_met)


if __name__ == "__main__":
    sys.exit(main())
