"""The steps by which `nbgrader autograde` fills the gradebook as `class grade` does."""

from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any

from nbformat import NotebookNode
from nbgrader.api import Gradebook
from nbgrader.plugins import BasePlugin
from nbgrader.preprocessors import AssignLatePenalties, SaveAutoGrades

from autograder.catalogue import Chapter
from autograder.classroom.grading.repair import all_repaired
from autograder.classroom.grading.stock_results import BY_STOCK
from autograder.classroom.store.assignment import assignment_in, causes_of, rules_of
from autograder.classroom.store.findings import load_findings
from autograder.classroom.store.folder import ClassFolder, policy_of
from autograder.classroom.store.gradebook import Basis, Ledger, due_date
from autograder.classroom.store.lateness import Deadline
from autograder.classroom.store.own_notebooks import chapters_of
from autograder.classroom.store.rows import prepare_notes
from autograder.classroom.store.submission import Submission, mirror, stamps_for
from autograder.errors import UserError


class SaveWithBasis(SaveAutoGrades):
    """It also corrects the time, since nbgrader takes a zone such as -0800 for seconds."""

    def preprocess(self, nb: NotebookNode, resources: Any) -> Any:
        names, course = resources["nbgrader"], self.parent.parent.coursedir
        chapter = chapters_of(course).get(names["assignment"])
        if chapter is None or names["notebook"] not in chapter.notebooks:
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


class PolicyPlugin(BasePlugin):
    """nbgrader's late plugin for `class.toml`, which asks the class's own plugin if it must."""

    def late_submission_penalty(self, student: str, score: float, seconds: float) -> float | None:
        step = self.parent
        course, book, name = step.parent.parent.coursedir, step.gradebook, step.assignment_id
        folder = ClassFolder(Path(course.root), self.config, course, book)
        deadline = Deadline(folder, folder.chapters.get(name) or Chapter(name, "", ()))
        work = book.find_submission(name, student)
        return deadline.for_nbgrader(student, score, work.timestamp, work.extension or timedelta())


class PenaltiesByPolicy(AssignLatePenalties):
    """Leaves `plugin_class` free for the instructor's own."""

    def init_plugin(self) -> None:
        if policy_of(self.parent.parent.coursedir).model_fields_set:
            self.plugin_inst = PolicyPlugin(parent=self)
        else:
            super().init_plugin()


def _basis(folder: ClassFolder, chapter: Chapter, submission: Submission) -> Basis:
    assignment = assignment_in(folder, chapter)
    basis = Basis(submission.digest, rules_of(folder, assignment), points=assignment.points)
    basis = replace(
        basis, causes=causes_of(folder, assignment), waived=folder.policy.waived(chapter.id)
    )
    try:
        choice = submission.choose(chapter)
    except UserError:
        return basis
    # nbgrader grades the notebooks of the source's names, even if the answers are in others.
    is_what_it_ran = all(path == f"{name}.ipynb" for name, path in choice.paths.items())
    return replace(
        basis, judged=all_repaired(choice, assignment)[1], conditions=BY_STOCK * is_what_it_ran
    )
