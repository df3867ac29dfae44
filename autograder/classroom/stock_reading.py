"""How nbgrader reads a class's notebooks: with its policy checked, and with repairs."""

import os
from pathlib import Path
from typing import Any

from nbconvert.exporters import NotebookExporter
from nbformat import NotebookNode
from nbgrader.api import Gradebook
from nbgrader.converters import Autograde, BaseConverter, NbGraderException
from nbgrader.coursedir import CourseDirectory

from autograder.catalogue import chapters
from autograder.classroom.grading.repair import repaired
from autograder.classroom.store.folder import ClassFolder, policy_of
from autograder.classroom.store.master import load_master
from autograder.classroom.store.own_notebooks import chapters_of
from autograder.classroom.store.policy_names import check_chapters, check_students
from autograder.classroom.store.rows import prepare_notes
from autograder.classroom.store.submission import Submission
from autograder.classroom.store.version import version_notice
from autograder.errors import UserError
from autograder.notebooks.reader import Unreadable, read_notebook
from autograder.process import swapped


class CarefulExporter(NotebookExporter):
    """Refuses a wrong `class.toml` before nbgrader removes what it is about to make anew."""

    def __init__(self, **named: Any) -> None:
        super().__init__(**named)
        if isinstance(converter := self.parent, BaseConverter):
            try:
                self._check(converter.coursedir)
            except UserError as error:
                self.log.error("%s", error)
                raise NbGraderException(str(error)) from None

    def _check(self, course: CourseDirectory) -> None:
        policy_of(course)


class RepairingExporter(CarefulExporter):
    """Reads a submitted notebook with the course's own reader, and repairs its cells."""

    def _check(self, course: CourseDirectory) -> None:
        with Gradebook(course.db_url, course.course_id) as book:
            prepare_notes(book)
            folder = ClassFolder(Path(course.root), self.config, course, book)
            check_chapters(folder)
            check_students(folder)

    def from_filename(self, filename: str, resources: Any = None, **options: Any) -> Any:
        names, converter = resources["nbgrader"], self.parent
        assert isinstance(converter, Autograde)
        course, file = converter.coursedir, Path(filename)
        submitted = course.format_path(
            course.submitted_directory, names["student"], names["assignment"]
        )
        if file.parent == Path(submitted) and (whole := self._repaired(course, file, names)):
            return self.from_notebook_node(whole, resources, **options)
        # This is also where the student's code runs, which must not find the instructor's key.
        with swapped(os.environ, dict.fromkeys(("LLM_API_KEY", "OPENAI_API_KEY"), "")):
            return super().from_filename(filename, resources, **options)

    def _repaired(self, course: CourseDirectory, file: Path, names: Any) -> NotebookNode | None:
        """A notebook of the instructor's own is left to nbgrader, unless it has lost a cell."""
        root = Path(course.root)
        source = Path(course.format_path(course.source_directory, ".", names["assignment"]))
        assignment = chapters_of(course).get(names["assignment"])
        if chapter := chapters().get(file.stem):
            if notice := version_notice(root):
                self.log.warning(notice)
            notebook = read_notebook(file)
        else:
            if not ((chapter := assignment) and file.stem in chapter.notebooks):
                return None
            try:
                notebook = read_notebook(file, chapter)
            except Unreadable:
                return None
        master = load_master(chapter, source / file.name, root, self.config)
        held = {master.name_of(cell) for cell in notebook.cells if cell.is_marked("grade", "task")}
        if not master.is_courses and held >= {scored.name for scored in master.scored}:
            return None
        others = Submission.read(file.parent).files
        for name in (assignment or chapter).notebooks:
            others.pop(f"{name}.ipynb", None)
        others.pop(file.name, None)
        return repaired(notebook, master, others)
