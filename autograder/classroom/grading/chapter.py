"""`loopbook class grade`: many sandboxed children, and one writer."""

import hashlib
import json
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice

from nbformat import NotebookNode

from autograder.catalogue import Chapter, exercises
from autograder.checking.watchdog import time_limit
from autograder.classroom.grading.autograded import autograded
from autograder.classroom.grading.hidden import HiddenChecks
from autograder.classroom.store.assignment import assignment_in
from autograder.classroom.store.findings import Findings, load_findings, store_findings
from autograder.classroom.store.folder import HIDDEN, ClassFolder
from autograder.classroom.store.gradebook import Ledger, due_date, save_cells
from autograder.classroom.store.submission import Files, Submission, mirror, write_files
from autograder.classroom.store.version import checks_version
from autograder.errors import UserError
from autograder.isolation.launcher import Launcher
from autograder.isolation.supervisor import supervise
from autograder.notebooks.outputs import shown_above
from autograder.notebooks.reader import SavedNotebook
from course.support.text import encodable


@dataclass(frozen=True)
class Graded:
    """One submission, ready to be recorded. Without a notebook, its result says why."""

    student: str
    result: Findings
    before: Findings | None
    # Whether its code had to be run.
    ran: bool = False
    notebook: NotebookNode | None = None
    timestamp: datetime | None = None
    stamps: Files | None = None


class ChapterGrader:
    """Grades one chapter's submissions."""

    def __init__(self, folder: ClassFolder, chapter: Chapter, launcher: Launcher) -> None:
        self._launcher = launcher
        self._folder, self.chapter = folder, chapter
        self.students = folder.students_with("submitted", chapter)
        source = folder.source(chapter)
        self._assignment = assignment_in(folder, chapter)
        for scored in self._assignment.scored:
            if scored.kind == "foreign":
                raise UserError(
                    f"The cell {scored.name} in {source} is a test of your own, which only "
                    "`nbgrader autograde` runs. To use it here, move it to `loopbook class hidden`."
                )
        self._seed = folder.seed
        names = [scored.exercise for scored in self._assignment.scored if scored.kind == "hidden"]
        wanted = [exercises()[name] for name in names]
        self._hidden = HiddenChecks(folder.root / HIDDEN, wanted, self._seed)
        conditions = repr([checks_version(), self._seed, time_limit(), self._hidden.files])
        self._conditions = hashlib.sha256(conditions.encode()).hexdigest()
        save_cells(folder.book, self._assignment)
        self._due = due_date(folder.book, chapter)
        self._ledger = Ledger(folder.book, chapter, folder.config)

    def run(self, pool: Executor, jobs: int, force: bool) -> Iterator[Graded]:
        """Grade and record each submission. Only a few are in memory at any time."""
        if self._hidden.files:
            self._hidden.rehearse(self._launcher, self.chapter)
        students = iter(self.students)
        running: set[Future[Graded]] = set()
        while True:
            for student in islice(students, 2 * jobs - len(running)):
                running.add(pool.submit(self._grade, student, force))
            if not running:
                return
            finished, running = wait(running, return_when=FIRST_COMPLETED)
            for graded in map(Future.result, finished):
                self._record(graded)
                yield graded

    def _grade(self, student: str, force: bool) -> Graded:
        submission = Submission.read(self._folder.place("submitted", student, self.chapter.id))
        before = load_findings(self._folder, self.chapter, student)
        result = Findings(submission.digest, self._conditions)
        try:
            timestamp = submission.timestamp(self._due)
            name, notebook, remarks = submission.choose(self.chapter)
            same = before and Findings(before.work, before.conditions, before.error) == result
            ran = force or not same
            if before and not ran:
                result = before
            else:
                result = self._run(submission.beside(name), notebook, result)
                result = replace(result, flags=[*remarks, *result.flags])
            whole = None if result.error else autograded(notebook, self._assignment, result)
        except Exception as error:
            # Whatever one submission holds, the rest of the class is still graded.
            reason = encodable(str(error) if isinstance(error, UserError) else repr(error))
            return Graded(student, Findings(result.work, result.conditions, reason), before)
        return Graded(student, result, before, ran, whole, timestamp, submission.stamps)

    def _run(self, files: Files, notebook: SavedNotebook, result: Findings) -> Findings:
        with self._launcher.scratch() as scratch:
            write_files(scratch, files)
            shown = supervise(notebook, self._launcher, scratch, self._seed, {})
        more = shown_above(notebook, shown.reports).items()
        flags = [*shown.flags, *(f"The saved output of {name} {said}." for name, said in more)]
        result = replace(result, error=shown.error or "", reports=shown.reports, flags=flags)
        if shown.error or not self._hidden.files:
            return result
        # Nothing of this is kept but pass or fail.
        secret = self._hidden.mark(self._launcher, notebook, files)
        error = "the hidden checks could not be run on it" if secret.error else ""
        passed = {report.name: report.status == "passed" for report in secret.reports}
        return replace(result, error=error, hidden=passed)

    def _record(self, graded: Graded) -> None:
        """The result comes last, so that a kill before it only repeats this submission."""
        if graded.notebook:
            place = self._folder.place("autograded", graded.student, self.chapter.id)
            content = encodable(json.dumps(graded.notebook, ensure_ascii=False)).encode()
            mirror(place, {f"{self.chapter.id}.ipynb": content, **(graded.stamps or {})})
            is_new = graded.before is None or graded.before.work != graded.result.work
            self._ledger.write(graded.student, graded.notebook, graded.timestamp, is_new)
        if graded.result != graded.before:
            store_findings(self._folder, self.chapter, graded.student, graded.result)
