"""Grades many versions of an exercise in the class's sandbox, where none can do harm or hang."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from autograder.catalogue import Chapter, Exercise
from autograder.diagnosis.report import Report
from autograder.isolation.launcher import Launcher
from autograder.isolation.sandbox.scratch import Sandbox
from autograder.isolation.supervisor import supervise
from autograder.notebooks.cells import Cell
from autograder.notebooks.reader import SavedNotebook
from autograder.process import cores


@dataclass(frozen=True)
class Candidate:
    """Cells to run after the chapter's set-up, and the exercises to grade in them."""

    sources: list[str]
    exercises: tuple[Exercise, ...]
    seed: str = ""


def grade_all(chapter: Chapter, candidates: Iterable[Candidate]) -> Iterator[list[Report]]:
    """Each candidate's reports, in order."""

    def grade(candidate: Candidate) -> list[Report]:
        raw = [{"cell_type": "code", "source": source} for source in candidate.sources]
        cells = [Cell(number, one) for number, one in enumerate(raw, 1)]
        checks = {exercise.name: None for exercise in candidate.exercises}
        with launcher.scratch() as folder:
            notebook = SavedNotebook(folder, chapter, cells, {})
            marked = supervise(notebook, launcher, folder, candidate.seed, checks)
        if marked.error:
            raise RuntimeError(marked.error)
        return marked.reports

    with (
        Sandbox(print) as sandbox,
        Launcher(sandbox) as launcher,
        launcher.threads(cores()) as pool,
    ):
        yield from pool.map(grade, candidates)
