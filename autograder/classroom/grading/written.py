"""Answers that a person marks: where else in a notebook one may be, and what that person reads."""

import re
from itertools import takewhile

from nbformat import NotebookNode
from nbgrader import utils

from autograder.classroom.store.master import Master
from autograder.classroom.store.submission import Files, digest_of
from autograder.notebooks.cells import digest
from course.support.json_data import dig

OWN = "own-"
# Formgrader and nbgrader's feedback show a Markdown cell's HTML as it is, scripts and all.
_MARKUP = re.compile(r"<[a-zA-Z/!?]|\]\(|\]:")
# Eight words in a row, or a sentence in a script that has no spaces.
_PROSE = re.compile(r"(?<!\S)(?:[\w'%-]+[,.;:]? +){7}\w|[\u3040-\u9fff]{10}")
_PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_ELSEWHERE = "Loopbook: this cell has no answer, but there may be one in {}. A person must look."


def as_text(text: str) -> str:
    """A student's Markdown, in a form that no page will obey."""
    if not _MARKUP.search(text):
        return text
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}text\n{text}\n{fence}"


def with_pictures(text: str, attachments: object) -> dict[str, object]:
    """A Markdown cell's source and attachments. Each picture is shown below the text."""
    bundles = attachments.values() if isinstance(attachments, dict) else ()
    pictures = {}
    for kind, held in ((kind, dig(bundle, kind)) for bundle in bundles for kind in _PICTURES):
        data = "".join(map(str, held)) if isinstance(held, list | str) else ""
        if re.fullmatch(r"[A-Za-z0-9+/=\n]+", data):
            # Named by its content, so that another picture makes another answer.
            pictures[f"picture-{digest(data)}"] = {kind: data}
    shown = [as_text(text), *(f"![A picture](attachment:{name})" for name in pictures)]
    return {"source": "\n\n".join(shown), **({"attachments": pictures} if pictures else {})}


def find_written(notebook: NotebookNode, master: Master, others: Files) -> None:
    """Fill each empty answer cell from the student's own cells next to it, or say where to look.

    nbgrader gives a final 0 to a cell that is as it was released, and waits for any other.
    """
    stubs = {cell.id: cell.source for cell in master.cells}
    loose = _loose(notebook, master)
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
            if pictures := {k: v for c in found for k, v in c.get("attachments", {}).items()}:
                cell["attachments"] = pictures
            notebook.cells = [c for c in notebook.cells if c not in found or c.cell_type == "code"]
        elif any(_is_prose(one) or one in near for one in loose):
            cell.source = f"*{_ELSEWHERE.format('another cell')}*"
        elif others:
            cell.source = f"*{_ELSEWHERE.format('a file beside it, in submitted/')}*"


def judged(notebook: NotebookNode, master: Master, others: Files) -> dict[str, str]:
    """For each cell with points, a digest of what a mark on it is given for.

    A mark on prose outlasts a change to the code, and a mark on code a change to the prose.
    """

    def of(cells: list[NotebookNode], files: Files) -> str:
        text = "\0".join(cell.source.strip() for cell in cells)
        return digest_of(files | {"": text.encode()})[:16]

    loose, answers = _loose(notebook, master), list(filter(_is_answer, notebook.cells))
    code = of([cell for cell in loose + answers if cell.cell_type == "code"], others)
    found = {scored.name: code for scored in master.scored}
    for cell in notebook.cells:
        if cell.cell_type != "code" and cell in answers:
            prose = [cell, *filter(_is_prose, loose)]
            found[master.prefix + cell.metadata.nbgrader.grade_id] = of(prose, _documents(others))
        elif utils.is_task(cell):
            found[master.prefix + cell.metadata.nbgrader.grade_id] = of(loose + answers, others)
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


def _loose(notebook: NotebookNode, master: Master) -> list[NotebookNode]:
    """The cells that the student wrote or changed, apart from those that a person marks."""
    given = {cell.source.strip() for cell in master.cells} | {""}
    return [c for c in notebook.cells if c.source.strip() not in given and not _is_answer(c)]


def _documents(others: Files) -> Files:
    return {name: data for name, data in others.items() if not name.endswith(".py")}
