"""A class's hidden checks: their files, and the proof that a right answer passes them."""

from pathlib import Path

import nbformat

from autograder.authoring.assemble import assemble
from autograder.catalogue import Chapter, Exercise, chapters, exercises
from autograder.classroom.grading.runner import Runner
from autograder.classroom.store.assignment import Assignment, hidden_files
from autograder.classroom.store.folder import HIDDEN, ClassFolder
from autograder.classroom.store.submission import Files
from autograder.diagnosis.hidden import grade_hidden, hidden_file
from autograder.errors import UserError
from autograder.isolation.supervisor import Marked
from autograder.notebooks.program import typed_references
from autograder.notebooks.reader import SavedNotebook, parse_notebook
from autograder.notebooks.stubs import solved

_COPIES = ".checks"


def verify_hidden(exercise: Exercise, file: Path) -> None:
    """Hidden checks that the reference fails would fail right answers, and nobody would see why."""
    if not file.is_file():
        raise UserError(f"The notebook has a cell for hidden checks, but {file} is missing.")
    answer = typed_references(chapters()[exercise.chapter])[exercise.name]
    try:
        report = grade_hidden(exercise, answer, file)
    except RuntimeError as error:
        raise UserError(f"{file}: {error}") from None
    if report.status != "passed":
        raise UserError(f"The reference solution fails {file}:\n\n{report.failure}")


class HiddenChecks:
    """Those of one chapter. `files` has them, and the data files that lie beside them."""

    def __init__(self, folder: ClassFolder, assignment: Assignment) -> None:
        self._folder, self._names = folder.root / HIDDEN, assignment.hidden
        for name in self._names:
            verify_hidden(exercises()[name], hidden_file(self._folder, name))
        self.files = hidden_files(folder, assignment)

    def mark(self, runner: Runner, notebook: SavedNotebook, beside: Files) -> Marked:
        """Run them on a notebook, in a child of their own."""
        files = beside | {f"{_COPIES}/{name}": data for name, data in self.files.items()}
        return runner.run(notebook, files, {n: hidden_file(Path(_COPIES), n) for n in self._names})

    def rehearse(self, runner: Runner, chapter: Chapter) -> None:
        """The reference must pass them there too, where most of the instructor's files are not."""
        if not self.files:
            return
        text = nbformat.writes(assemble(chapter, solved))
        marked = self.mark(runner, parse_notebook(text.encode(), Path(chapter.id)), {})
        if marked.error and marked.fault:
            raise UserError(f"The hidden checks of {chapter.id} cannot be tried: {marked.error}.")
        failures = [str(one.failure) for one in marked.reports if one.status != "passed"]
        if reason := marked.error or next(iter(failures), ""):
            raise UserError(
                f"The reference solution fails the hidden checks of {chapter.id} in the sandbox. "
                f"There they can read only the data files in {self._folder}.\n\n{reason}"
            )
