"""Makes a chapter's notebook from its Markdown and its `solutions` module.

Every cell is named in the Markdown, and its id is its role and that name. A line
`<!-- text="NAME" -->` begins a cell of text, and a code fence with `demo="NAME"` is a demo. An
empty code fence places a cell of the module: `given="NAME"` as locked code, `exercise="NAME"` as an
answer cell and its check. Code in a `given` fence is added below the placed cell, and code in a
practice exercise's fence is a demo above its check. Practice has none of nbgrader's marks.

Markdown between `<!-- #region written="NAME" points=N -->` and `<!-- #endregion -->` is the model
answer and the marking guide of a question that is graded by hand.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import jupytext
import nbformat
from nbformat import NotebookNode

from autograder.authoring.quiz import expand_quizzes
from autograder.authoring.tables import expand_tables
from autograder.catalogue import Chapter, Exercise
from autograder.errors import UserError
from autograder.notebooks.cells import FORMAT_VERSION, KEY, Role, digest
from autograder.notebooks.stubs import as_written_answer, solved, unsolved_practice
from course.support.text import clip

_TEXT_MARK = re.compile(r'^<!-- text="(.*)" -->$', re.MULTILINE)
# With its role in front, a name fits the 64 characters that a cell's id may have.
_NAME = re.compile(r"[a-z0-9-]{1,59}")
_FIRST_LINE = "import autograder  # First, to warn of any file of yours that would hide a package."
_KERNEL = {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"}


def assemble(chapter: Chapter, answer: Callable[[str], str]) -> NotebookNode:
    """The notebook, without outputs. `answer` turns an exercise's source into its cell's."""
    cells = list(_cells(chapter, answer))
    if twice := [name for name, times in Counter(cell.id for cell in cells).items() if times > 1]:
        raise UserError(f"{chapter.text_file.name} has two cells with the id {twice[0]}.")
    notebook: NotebookNode = nbformat.v4.new_notebook(cells=cells)
    notebook.metadata.update(
        {
            "kernelspec": _KERNEL,
            "language_info": {"name": "python"},
            KEY: {"chapter": chapter.id, "format": FORMAT_VERSION},
        }
    )
    nbformat.validate(notebook)
    return notebook


def _cells(chapter: Chapter, answer: Callable[[str], str]) -> Iterator[NotebookNode]:
    text = chapter.text_file.read_text(encoding="utf-8")
    written = jupytext.reads(text, fmt="md")
    unplaced = chapter.cells
    listed = {exercise.name: exercise for exercise in chapter.checked}

    def place(name: str) -> str:
        if name not in unplaced:
            raise UserError(
                f"{chapter.text_file.name} places {name!r}, but {chapter.solution_file.name} has "
                "no such cell, or it is placed twice."
            )
        return unplaced.pop(name)

    def named(role: Role, name: object, source: str) -> str:
        if not _NAME.fullmatch(str(name or "")):
            how = '<!-- text="NAME" --> above it' if role == "text" else 'demo="NAME" on its fence'
            raise UserError(
                f"In {chapter.text_file.name}, the cell that begins {clip(source, 50)!r} needs a "
                f"name of up to 59 small letters, digits and hyphens: put {how}."
            )
        return f"{role}-{name}"

    for cell in written.cells:
        if name := cell.metadata.get("written"):
            worth = cell.metadata.get("points")
            if cell.cell_type != "markdown" or not isinstance(worth, int | float) or worth <= 0:
                raise UserError(f"The written answer {name!r} must be Markdown, and have points.")
            source = answer(as_written_answer(cell.source))
            marks = {"grade_id": name, "grade": True, "solution": True, "points": worth}
            yield new_cell("answer", f"answer-{name}", source, **marks)
        elif cell.cell_type == "markdown":
            pieces = ["", *_TEXT_MARK.split(cell.source)]
            for name, source in zip(pieces[::2], pieces[1::2], strict=True):
                if source := source.strip("\n"):
                    shown = expand_tables(expand_quizzes(source))
                    yield new_cell("text", named("text", name, source), shown)
        elif name := cell.metadata.get("given"):
            source = (
                f"{_FIRST_LINE * (name == 'imports')}\n\n{place(name)}\n\n{cell.source}".strip()
            )
            yield new_cell("setup", f"setup-{name}", source, grade_id=f"setup_{name}", locked=True)
        elif name := cell.metadata.get("exercise"):
            if name not in listed:
                raise UserError(f"{chapter.id}.toml has no entry for the exercise {name!r}.")
            exercise, source = listed.pop(name), place(name)
            if not exercise.form:
                yield from _graded_cells(exercise, answer(source))
            else:
                # nbgrader makes no stub of these, so a class's source has them as students do.
                source = solved(source) if answer is solved else unsolved_practice(exercise)
                yield from _practice_cells(name, source, cell.source)
        else:
            demo = new_cell(
                "demo", named("demo", cell.metadata.get("demo"), cell.source), cell.source
            )
            if "tags" in cell.metadata:
                demo.metadata.tags = cell.metadata.tags
            yield demo
    if left := [*unplaced, *listed]:
        raise UserError(f"{chapter.text_file.name} never places: {', '.join(dict.fromkeys(left))}.")


def _graded_cells(exercise: Exercise, source: str) -> Iterator[NotebookNode]:
    name, worth = exercise.name, exercise.points
    yield new_cell("answer", f"answer-{name}", source, grade_id=name, solution=True)
    yield check_cell(name, worth)


def _practice_cells(name: str, source: str, demo: str) -> Iterator[NotebookNode]:
    yield new_cell("answer", f"answer-{name}", source)
    if demo.strip():
        yield new_cell("demo", f"demo-{name}", demo)
    yield new_cell("check", f"check-{name}", f'check("{name}")')


def check_cell(name: str, points: float) -> NotebookNode:
    """The test cell that gives an exercise's points."""
    marks = {"grade_id": f"check_{name}", "grade": True, "locked": True, "points": points}
    return new_cell("check", f"check-{name}", f'check("{name}", points={points:g})', **marks)


def new_cell(role: Role, cell_id: str, source: str, **nbgrader: Any) -> NotebookNode:
    """A cell of the course's. With any of nbgrader's marks, it cannot be deleted."""
    metadata: dict[str, Any] = {KEY: {"role": role, "digest": digest(source)}}
    if nbgrader:
        flags = {"grade": False, "solution": False, "locked": False, "task": False}
        metadata |= {"nbgrader": {**flags, "schema_version": 3, **nbgrader}, "deletable": False}
    if nbgrader.get("locked"):
        metadata["editable"] = False
    # To nbgrader, an answer that carries points of its own is one to grade by hand.
    prose = role == "text" or (role == "answer" and "points" in nbgrader)
    new: Any = nbformat.v4.new_markdown_cell if prose else nbformat.v4.new_code_cell
    cell: NotebookNode = new(source, id=cell_id, metadata=metadata)
    return cell
