"""`loopbook class grade`: many sandboxed children, and one writer."""

import hashlib
import json
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from itertools import islice

from nbformat import NotebookNode

from autograder.catalogue import Chapter
from autograder.checking.watchdog import time_limit
from autograder.classroom.grading.autograded import fill_in
from autograder.classroom.grading.hidden import HiddenChecks
from autograder.classroom.grading.moves import (
    floor_for,
    kept_under,
    move_of,
    moves_table,
    shares_in,
    with_floor,
)
from autograder.classroom.grading.own_tests import OwnTests
from autograder.classroom.grading.repair import all_repaired
from autograder.classroom.grading.runner import Runner
from autograder.classroom.grading.stock_results import BY_STOCK, StockRun
from autograder.classroom.store.assignment import (
    assignment_in,
    causes_of,
    rules_of,
)
from autograder.classroom.store.findings import Findings, Tested, load_findings, store_findings
from autograder.classroom.store.folder import EXPORTS, ClassFolder
from autograder.classroom.store.gradebook import Basis, Ledger, Move, Record
from autograder.classroom.store.lateness import Deadline
from autograder.classroom.store.source_cells import save_cells
from autograder.classroom.store.spreadsheet import for_people
from autograder.classroom.store.submission import Choice, Files, Submission, mirror, stamps_for
from autograder.classroom.store.teams import Teams
from autograder.classroom.store.version import checks_version
from autograder.errors import UserError
from autograder.isolation.launcher import Launcher
from autograder.notebooks.outputs import shown_above
from autograder.notebooks.reader import SavedNotebook
from course.support.atomic import write_atomically
from course.support.text import encodable


@dataclass(frozen=True)
class Asked:
    """The options of `class grade`."""

    force: bool = False
    lower: bool = False
    dry_run: bool = False


@dataclass(frozen=True)
class Graded:
    """One submission, ready to be recorded. Without notebooks, its result says why."""

    student: str
    result: Findings
    before: Findings | None
    # Whether its code had to be run.
    ran: bool = False
    notebooks: list[NotebookNode] = field(default_factory=list)
    timestamp: datetime | None = None
    stamps: Files = field(default_factory=dict)
    judged: dict[str, str] = field(default_factory=dict)
    # Whether it seems to be other work than was last graded, for `Ledger.write`.
    is_new: bool = True
    move: Move | None = None


class ChapterGrader:
    """Grades one chapter's submissions."""

    def __init__(
        self, folder: ClassFolder, chapter: Chapter, launcher: Launcher, asked: Asked
    ) -> None:
        self._folder, self.chapter, self._asked = folder, chapter, asked
        self.students = folder.students_with("submitted", chapter)
        self._assignment = assignment_in(folder, chapter)
        self._runner = Runner(launcher, folder.needed_seed, folder.policy.waived(chapter.id))
        self._hidden = HiddenChecks(folder, self._assignment)
        self._own = OwnTests(folder, self._assignment)
        self._own.expect_runnable()
        rules, causes = rules_of(folder, self._assignment), causes_of(folder, self._assignment)
        conditions = hashlib.sha256(repr([checks_version(), time_limit(), rules]).encode())
        points = self._assignment.points
        basis = Basis("", rules, conditions.hexdigest(), points=points, causes=causes)
        self._basis = replace(basis, waived=folder.policy.waived(chapter.id))
        # Before the gradebook learns of any new cells or points.
        ledger = Ledger(folder.book, chapter)
        self._old = {student: old for student in self.students if (old := ledger.read(student))}
        self._moves = {student: old.basis.moves for student, old in self._old.items()}
        save_cells(folder.book, self._assignment)
        self._ledger, self._deadline = Ledger(folder.book, chapter), Deadline(folder, chapter)
        self._due = self._deadline.due
        Teams(folder, chapter).remember()

    def rehearse(self) -> list[str]:
        """Try the instructor's checks and tests on right answers. Returns what to warn of."""
        self._hidden.rehearse(self._runner, self.chapter)
        return self._own.rehearse(self._runner)

    def run(self, pool: Executor, jobs: int) -> Iterator[Graded]:
        """Grade and record each submission. Only a few are in memory at any time."""
        students = iter(self.students)
        running: set[Future[Graded]] = set()
        while True:
            for student in islice(students, 2 * jobs - len(running)):
                running.add(pool.submit(self._grade, student))
            if not running:
                break
            finished, running = wait(running, return_when=FIRST_COMPLETED)
            for graded in map(Future.result, finished):
                if not self._asked.dry_run:
                    self._record(graded)
                yield graded
        if any(self._moves.values()) and not self._asked.dry_run:
            write_atomically(
                self._folder.root / self.list_of_moves, for_people(moves_table(self._moves))
            )

    @property
    def list_of_moves(self) -> str:
        """Its path in the class's folder."""
        return f"{EXPORTS}/moved_{self.chapter.id}.csv"

    def _grade(self, student: str) -> Graded:
        submission = Submission.read(self._folder.place("submitted", student, self.chapter.id))
        before = load_findings(self._folder, self.chapter, student)
        result, old = Findings(submission.digest, self._basis.conditions), self._old.get(student)
        is_new, floor = self._history(student, submission, before)
        try:
            timestamp = submission.timestamp(self._due, self._folder.home_zone)
            choice = submission.choose(self.chapter)
            wholes, digests = all_repaired(choice, self._assignment)
            same = before and Findings(before.work, before.conditions, before.error) == result
            ran = self._asked.force or not same
            if before and not ran:
                result = before
            else:
                result = self._run(submission, choice, wholes, result)
                result = replace(result, flags=[*choice.remarks, *result.flags])
            result = with_floor(self._assignment, result, floor)
            if result.error:
                return Graded(student, result, before, ran)
            for whole, master in zip(wholes, self._assignment.masters, strict=True):
                fill_in(whole, master, result)
        except Exception as error:
            # Whatever one submission holds, the rest of the class is still graded.
            reason = encodable(str(error) if isinstance(error, UserError) else repr(error))
            return Graded(
                student, Findings(result.work, result.conditions, reason, kept=floor), before
            )
        basis = replace(self._basis, judged=digests)
        move = move_of(self._assignment, old, basis, result, is_new) if old else None
        stamps = submission.stamps
        return Graded(
            student, result, before, ran, wholes, timestamp, stamps, digests, is_new, move
        )

    def _history(
        self, student: str, submission: Submission, before: Findings | None
    ) -> tuple[bool, dict[str, float]]:
        """Whether it is other work than was last graded, and the shares that it keeps if not."""
        if not (old := self._old.get(student)):
            return True, {}
        basis, is_ours = old.basis, old.basis.conditions not in ("", BY_STOCK)
        stock = None if is_ours else StockRun.read(self._folder, student, self.chapter)
        if stock:
            is_same = stock.is_of(submission, basis)
            earned = stock.shares(old) if is_same and stock.has_run else {}
        else:
            found = before if before and before.work == submission.digest else None
            is_same = bool(found and (found.kept or not found.error))
            earned = shares_in(self._assignment, found) if found else {}
        is_new = basis.work != submission.digest if basis.work else not is_same
        if is_new or self._asked.lower:
            return is_new, {}
        return False, floor_for(self._assignment, basis, self._basis, earned)

    def _run(
        self, submission: Submission, choice: Choice, wholes: list[NotebookNode], result: Findings
    ) -> Findings:
        for master, whole in zip(self._assignment.masters, wholes, strict=True):
            path = choice.paths.get(master.name, "")
            beside = submission.beside(path)
            if master.is_courses:
                cells = choice.notebooks[master.name].cells
                kept = [cell for cell in cells if cell.grade_id not in master.own_tests]
                notebook = replace(choice.notebooks[master.name], cells=kept)
                result = self._check(beside | self._own.files, notebook, result)
            if not path:
                nothing = dict.fromkeys(master.own_tests, Tested(0))
                result = replace(result, tests=result.tests | nothing)
            elif master.must_be_run and not result.error:
                itself = {master.file.name: submission.files[path]}
                result = self._own.mark(self._runner, master, whole, beside | itself, result)
        return result

    def _check(self, files: Files, notebook: SavedNotebook, result: Findings) -> Findings:
        names = [*(one.name for one in self.chapter.exercises), *self._assignment.practice]
        shown = self._runner.run(notebook, files, dict.fromkeys(names))
        more = shown_above(notebook, shown.reports).items()
        flags = [*shown.flags, *(f"The saved output of {name} {said}." for name, said in more)]
        result = replace(result, error=shown.error or "", reports=shown.reports, flags=flags)
        if shown.error or not self._hidden.files:
            return result
        # Nothing of this is kept but pass or fail.
        secret = self._hidden.mark(self._runner, notebook, files)
        error = "the hidden checks could not be run on it" if secret.error else ""
        error += f": {secret.fault}" if error and secret.fault else ""
        passed = {report.name: report.status == "passed" for report in secret.reports}
        return replace(result, error=error, hidden=passed)

    def _record(self, graded: Graded) -> None:
        """The result comes last, so that a kill before it only repeats this submission."""
        student, result = graded.student, graded.result
        if graded.notebooks:
            place = self._folder.place("autograded", student, self.chapter.id)
            files = {
                f"{name}.ipynb": encodable(json.dumps(notebook, ensure_ascii=False)).encode()
                for name, notebook in zip(self.chapter.notebooks, graded.notebooks, strict=True)
            }
            mirror(place, files | stamps_for(place, graded.stamps))
            moves = [*self._moves.get(student, []), *filter(None, [graded.move])]
            basis = replace(self._basis, work=result.work, judged=graded.judged, moves=moves)
            under = kept_under(self._old[student].basis) if result.kept else {}
            basis, self._moves[student] = replace(basis, kept=result.kept, kept_under=under), moves
            penalty = partial(self._penalty, student) if self._due and graded.timestamp else None
            self._ledger.write(
                student, graded.notebooks, graded.timestamp, basis, graded.is_new, penalty
            )
        if result != graded.before:
            store_findings(self._folder, self.chapter, student, result)

    def _penalty(self, student: str, record: Record) -> float | None:
        times = record.timestamp, record.extension
        return self._deadline.for_nbgrader(student, record.stored_points, *times)
