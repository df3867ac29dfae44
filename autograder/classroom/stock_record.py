"""The step by which `nbgrader autograde` notes which work its scores are for."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from nbformat import NotebookNode
from nbgrader.api import Gradebook
from nbgrader.preprocessors import SaveAutoGrades

from autograder.catalogue import Chapter, chapters
from autograder.classroom.grading.repair import repaired
from autograder.classroom.grading.stock_results import BY_STOCK
from autograder.classroom.grading.written import judged
from autograder.classroom.store.assignment import assignment_in, rules_of
from autograder.classroom.store.findings import load_findings
from autograder.classroom.store.folder import ClassFolder
from autograder.classroom.store.gradebook import Basis, Ledger, due_date
from autograder.classroom.store.rows import prepare_notes
from autograder.classroom.store.submission import Submission, mirror, stamps_for
from autograder.errors import UserError


class SaveWithBasis(SaveAutoGrades):
    """It also corrects the time, since nbgrader takes a zone such as -0800 for seconds."""

    def preprocess(self, nb: NotebookNode, resources: Any) -> Any:
        names, course = resources["nbgrader"], self.parent.parent.coursedir
        chapter = chapters().get(names["notebook"])
        if chapter is None or chapter.id != names["assignment"]:
            return super().preprocess(nb, resources)
        student = names["student"]
        with Gradebook(names["db_url"], course.course_id) as book:
            prepare_notes(book)
            folder = ClassFolder(Path(course.root), self.config, course, book)
            submission = Submission.read(folder.place("submitted", student, chapter.id))
            moment = submission.timestamp(due_date(book, chapter), folder.home_zone)
            basis, ledger = _basis(folder, chapter, submission), Ledger(book, chapter)
            before = load_findings(folder, chapter, student)
            # First, while nbgrader's flags still tell which marks a person has looked at.
            is_new = not (before and before.is_of(basis.work))
            ledger.note(student, moment, replace(basis, conditions=""), is_new)
            saved = super().preprocess(nb, resources)
            ledger.note(student, moment, basis, False)
            place = folder.place("autograded", student, chapter.id)
            mirror(place, stamps_for(place, submission.stamps))
        return saved


def _basis(folder: ClassFolder, chapter: Chapter, submission: Submission) -> Basis:
    assignment = assignment_in(folder, chapter)
    basis = Basis(submission.digest, rules_of(folder, assignment), points=assignment.points)
    try:
        name, notebook, _ = submission.choose(chapter)
    except UserError:
        return basis
    others = submission.others(name)
    digests = judged(repaired(notebook, assignment, others), assignment, others)
    # nbgrader grades the notebook of the chapter's name, even if the answers are in another.
    return replace(basis, judged=digests, conditions=BY_STOCK * (name == f"{chapter.id}.ipynb"))
