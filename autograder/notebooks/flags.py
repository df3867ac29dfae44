"""What in a learner's code an instructor may want to look at, found without running it."""

import ast
import copy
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
    references = reference_shapes(chapter)
    # One small exercise has few right answers, so matching it means nothing.
    if len(references) > 1 and all(
        name in written and _has_shape(written[name], shape) for name, shape in references.items()
    ):
        yield COPIED


@cache
def reference_shapes(chapter: Chapter) -> dict[str, str]:
    """Each reference of a chapter, as `_shape` gives it."""
    cells = solution_cells(chapter.solution_file)
    return {
        exercise.name: _shape(statement)
        for exercise in chapter.exercises
        for statement in ast.parse(cells[exercise.name]).body
        if isinstance(statement, _DEFINITIONS) and statement.name == exercise.name
    }


def _has_shape(definition: ast.stmt, shape: str) -> bool:
    try:
        return _shape(definition) == shape
    except RecursionError:
        return False


def _shape(definition: ast.stmt) -> str:
    """A definition without its layout, comments and docstrings."""
    definition = copy.deepcopy(definition)
    for node in ast.walk(definition):
        if isinstance(node, _DEFINITIONS) and ast.get_docstring(node, clean=False) is not None:
            del node.body[0]
    return ast.dump(definition)
