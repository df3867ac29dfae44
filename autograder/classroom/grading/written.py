"""Answers that a person marks: where else in a notebook one may be, and what that person reads."""

import re
from itertools import takewhile

from nbformat import NotebookNode
from nbgrader import utils

from autograder.classroom.store.assignment import Assignment
from autograder.classroom.store.submission import Files, digest_of

OWN = "own-"
# Formgrader and nbgrader's feedback show a Markdown cell's HTML as it is, scripts and all.
_MARKUP = re.compile(r"<[a-zA-Z/!?]|\]\(|\]:")
# Eight words in a row, or a sentence in a script that has no spaces.
_PROSE = re.compile(r"(?<!\S)(?:[\w'%-]+[,.;:]? +){7}\w|[\u3040-\u9fff]{10}")
_ELSEWHERE = "Loopbook: this cell has no answer, but there may be one in {}. A person must look."


def as_text(text: str) -> str:
    """A student's Markdown, in a form that no page will obey."""
    if not _MARKUP.search(text):
        return text
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}text\n{text}\n{fence}"


def find_written(notebook: NotebookNode, assignment: Assignment, others: Files) -> None:
    """Fill each empty answer cell from the student's own cells next to it, or say where to look.

    nbgrader gives a final 0 to a cell that is as it was released, and waits for any other.
    """
    stubs = {cell.id: cell.source for cell in assignment.cells}
    loose, documents = _loose(notebook, assignment), _documents(others)
    for cell in list(filter(_is_answer, notebook.cells)):
        if cell.source.strip() not in ("", stubs[cell.id].strip()):
            continue
        at = notebook.cells.index(cell)
        before = list(takewhile(_is_own, notebook.cells[:at][::-1]))[::-1]
        near = [*before, *takewhile(_is_own, notebook.cells[at + 1 :])]
        if cell.cell_type == "code":
            is_elsewhere = others or any(map(_is_own, loose))
            cell.source += f"\n# {_ELSEWHERE.format('another cell or file')}" * bool(is_elsewhere)
        elif found := [one for one in near if one in loose and _is_prose(one)]:
            texts = [as_text(c.source) if c.cell_type == "code" else c.source for c in found]
            cell.source = "\n\n".join(texts)
            notebook.cells = [c for c in notebook.cells if c not in found or c.cell_type == "code"]
        elif any(_is_prose(one) or one in near for one in loose):
            cell.source = f"*{_ELSEWHERE.format('another cell')}*"
        elif documents:
            cell.source = f"*{_ELSEWHERE.format('a file beside it, in submitted/')}*"


def judged(notebook: NotebookNode, assignment: Assignment, others: Files) -> dict[str, str]:
    """For each cell with points, a digest of what a mark on it is given for.

    A mark on prose outlasts a change to the code, and a mark on code a change to the prose.
    """

    def digest(cells: list[NotebookNode], files: Files) -> str:
        text = "\0".join(cell.source.strip() for cell in cells)
        return digest_of(files | {"": text.encode()})[:16]

    loose, answers = _loose(notebook, assignment), list(filter(_is_answer, notebook.cells))
    code = digest([cell for cell in loose + answers if cell.cell_type == "code"], others)
    found = {scored.name: code for scored in assignment.scored}
    for cell in notebook.cells:
        if cell.cell_type != "code" and cell in answers:
            prose = [cell, *filter(_is_prose, loose)]
            found[cell.metadata.nbgrader.grade_id] = digest(prose, _documents(others))
        elif utils.is_task(cell):
            found[cell.metadata.nbgrader.grade_id] = digest(loose + answers, others)
    return found


def _is_answer(cell: NotebookNode) -> bool:
    return bool(utils.is_grade(cell) and utils.is_solution(cell))


def _is_own(cell: NotebookNode) -> bool:
    return bool(cell.get("id", "").startswith(OWN))


def _is_prose(cell: NotebookNode) -> bool:
    """An exercise's answer is code, whatever its comments say."""
    if cell.cell_type != "code":
        return True
    return not utils.is_solution(cell) and bool(_PROSE.search(cell.source))


def _loose(notebook: NotebookNode, assignment: Assignment) -> list[NotebookNode]:
    """The cells that the student wrote or changed, apart from those that a person marks."""
    given = {cell.source.strip() for cell in assignment.cells} | {""}
    return [c for c in notebook.cells if c.source.strip() not in given and not _is_answer(c)]


def _documents(others: Files) -> Files:
    return {name: data for name, data in others.items() if not name.endswith(".py")}
