"""How long a warm `check` of a right answer takes, for each exercise."""

import contextlib
import io
import statistics
import sys
import time
from typing import Any

from autograder.authoring.stubs import solved
from autograder.catalogue import chapters, solution_cells

TARGET_SECONDS = 0.5
RUNS = 7
# Its last check starts a real SDK server, whose imports alone take longer than the target.
EXEMPT = "McpClient"


def main() -> int:
    """Print the median and the slowest of seven warm runs. Fails if a median misses the target."""
    worst = 0.0
    for chapter in chapters().values():
        names: dict[str, Any] = {"__name__": "__main__"}
        exec("from autograder import check", names)
        for source in solution_cells(chapter.solution_file).values():
            exec(solved(source), names)
        for exercise in chapter.exercises:
            times = []
            for _ in range(1 + RUNS):
                start = time.perf_counter()
                with contextlib.redirect_stdout(io.StringIO()):
                    points = eval(f"check({exercise.name!r})", names)
                times.append(time.perf_counter() - start)
                if points != exercise.points:
                    sys.exit(f"The reference {exercise.name} earned only {points}.")
            median = statistics.median(times[1:])
            worst = worst if exercise.name == EXEMPT else max(worst, median)
            print(f"{exercise.name:<22} median {median:.3f} s   slowest {max(times[1:]):.3f} s")
    return int(worst >= TARGET_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
