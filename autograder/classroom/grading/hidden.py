"""A class's hidden checks: their files, and the proof that a right answer passes them."""

from pathlib import Path

import nbformat

from autograder.authoring.assemble import assemble
from autograder.authoring.stubs import solved
from autograder.catalogue import Chapter, Exercise, chapters
from autograder.classroom.store.submission import Files, write_files
from autograder.diagnosis.hidden import grade_hidden, hidden_file
from autograder.errors import UserError
from autograder.isolation.launcher import Launcher
from autograder.isolation.supervisor import Marked, supervise
from autograder.notebooks.program import typed_references
from autograder.notebooks.reader import SavedNotebook, parse_notebook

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

    def __init__(self, folder: Path, exercises: list[Exercise], seed: str) -> None:
        self._folder, self._seed = folder, seed
        self._names = [exercise.name for exercise in exercises]
        for exercise in exercises:
            verify_hidden(exercise, hidden_file(folder, exercise.name))
        data = [file for file in folder.glob("*") if file.is_file() and file.suffix != ".py"]
        own = [hidden_file(folder, name) for name in self._names]
        self.files = {file.name: file.read_bytes() for file in sorted(own + data) if own}

    def mark(self, launcher: Launcher, notebook: SavedNotebook, beside: Files) -> Marked:
        """Run them on a notebook, in a child of their own."""
        with launcher.scratch() as scratch:
            write_files(scratch, beside)
            write_files(scratch / _COPIES, self.files)
            copies = {name: hidden_file(scratch / _COPIES, name) for name in self._names}
            return supervise(notebook, launcher, scratch, self._seed, copies)

    def rehearse(self, launcher: Launcher, chapter: Chapter) -> None:
        """The reference must pass them there too, where most of the instructor's files are not."""
        text = nbformat.writes(assemble(chapter, solved))
        marked = self.mark(launcher, parse_notebook(text.encode(), Path(chapter.id)), {})
        failures = [str(one.failure) for one in marked.reports if one.status != "passed"]
        if reason := marked.error or next(iter(failures), ""):
            raise UserError(
                f"The reference solution fails the hidden checks of {chapter.id} in the sandbox. "
                f"There they can read only the data files in {self._folder}.\n\n{reason}"
            )
