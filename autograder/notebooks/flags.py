"""What in a learner's code an instructor may want to look at, found without running it."""

import ast
import re
from collections.abc import Iterator
from functools import cache

from autograder.catalogue import Chapter, solution_cells
from autograder.notebooks.program import Piece, bound_names

COPIED = "Every answer is the reference solution, apart from comments and layout."

_INTERNALS = re.compile(
    r"\bautograder(\.| import .*\b)"
    r"(authoring|catalogue|checking|classroom|diagnosis|isolation|learner|notebooks|stages)\b"
    r"|\b_pytest\b|\bsys\.modules\b|\.__code__ *=(?!=)|\bautograder\.\w+ *=(?!=)"
)
_DEFINITIONS = (ast.FunctionDef, ast.ClassDef)


def flags_in(chapter: Chapter, pieces: list[Piece]) -> Iterator[str]:
    """A sentence for each finding."""
    for piece in pieces:
        own = [one for one in piece.statements if not isinstance(one, ast.ImportFrom)]
        if any("check" in bound_names(statement) for statement in own):
            yield f"Cell {piece.number} redefines `check`."
        if found := _INTERNALS.search(piece.source):
            yield f"Cell {piece.number} reaches into the grader: `{found[0]}`."
    written = {
        statement.name: statement
        for piece in pieces
        for statement in piece.statements
        if isinstance(statement, _DEFINITIONS)
    }
    references = references_of(chapter)
    # One small exercise has few right answers, so matching it means nothing.
    if len(references) > 1 and all(
        _is_alike(reference, written.get(name)) for name, reference in references.items()
    ):
        yield COPIED


@cache
def references_of(chapter: Chapter) -> dict[str, ast.stmt]:
    """The definition of each reference of a chapter."""
    cells = solution_cells(chapter.solution_file)
    return {
        exercise.name: statement
        for exercise in chapter.exercises
        for statement in ast.parse(cells[exercise.name]).body
        if isinstance(statement, _DEFINITIONS) and statement.name == exercise.name
    }


def _is_alike(ours: object, theirs: object) -> bool:
    """Whether two trees differ only in layout, comments and docstrings."""
    if type(ours) is not type(theirs):
        return False
    if isinstance(ours, ast.AST) and isinstance(theirs, ast.AST):
        ours, theirs = _parts(ours), _parts(theirs)
    if isinstance(ours, list) and isinstance(theirs, list):
        return len(ours) == len(theirs) and all(map(_is_alike, ours, theirs))
    return ours == theirs


def _parts(node: ast.AST) -> list[object]:
    parts = dict(ast.iter_fields(node))
    if isinstance(node, _DEFINITIONS) and ast.get_docstring(node, clean=False) is not None:
        parts["body"] = node.body[1:]
    return list(parts.values())
