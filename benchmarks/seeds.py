"""Grades the references and all the other right answers under many seeds. None may fail."""

from typing import Annotated

import typer

from autograder.catalogue import CHECKOUT, chapters
from autograder.classroom.store.folder import find_chapter
from autograder.errors import plain_errors
from autograder.notebooks.stubs import solved
from benchmarks.batch import Candidate, grade_all
from benchmarks.bugs import bugs_in, sets

# The right answers in `bugs/` get one seed in so many, or a run would take an hour.
STRIDE = 10


def main(
    names: Annotated[list[str] | None, typer.Argument(help="Chapters. Default: all.")] = None,
    seeds: int = 100,
) -> None:
    """Exits with 1 if any right answer loses a point."""
    graded = failed = 0
    with plain_errors():
        wanted = [find_chapter(name) for name in names or chapters()]
    for chapter in wanted:
        cells = chapter.cells
        answers = {"the reference": [solved(cells[one.name]) for one in chapter.exercises]}
        for file in sorted((CHECKOUT / "tests" / "answers").glob(f"{chapter.module}*.py")):
            answers[file.name] = [file.read_text(encoding="utf-8")]
        runs = [(name, f"seed {number}") for name in answers for number in range(seeds)]
        for name in sets():
            if strangers := {bug.exercise: bug.answer for bug in bugs_in(name, chapter)}:
                answers[name] = list(strangers.values())
                runs += [(name, f"seed {number}") for number in range(0, seeds, STRIDE)]
        candidates = (Candidate(answers[name], chapter.exercises, seed) for name, seed in runs)
        for (name, seed), reports in zip(runs, grade_all(chapter, candidates), strict=True):
            graded += len(reports)
            for report in reports:
                if report.status != "passed" or report.borrowed:
                    failed += 1
                    print(f"{name}, under {seed!r}:\n{report}\n", flush=True)
        print(f"{chapter.id}: {len(answers)} sets of answers, {len(runs)} runs", flush=True)
    print(f"{failed} of {graded:,} gradings failed")
    raise typer.Exit(int(failed > 0))


if __name__ == "__main__":
    typer.run(main)
