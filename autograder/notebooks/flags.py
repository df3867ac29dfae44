"""What in a learner's code an instructor may want to look at, found without running it."""

import ast
import re
from collections.abc import Iterator

from autograder.notebooks.program import Piece, bound_names

_INTERNALS = re.compile(
    r"\bautograder(\.| import .*\b)"
    r"(authoring|catalogue|checking|classroom|diagnosis|isolation|learner|notebooks|stages)\b"
    r"|\b_pytest\b|\bsys\.modules\b|\.__code__ *=(?!=)|\bautograder\.\w+ *=(?!=)"
)


def flags_in(pieces: list[Piece]) -> Iterator[str]:
    """A sentence for each finding."""
    for piece in pieces:
        own = [one for one in piece.statements if not isinstance(one, ast.ImportFrom)]
        if any("check" in bound_names(statement) for statement in own):
            yield f"Cell {piece.number} redefines `check`."
        if found := _INTERNALS.search(piece.source):
            yield f"Cell {piece.number} reaches into the grader: `{found[0]}`."
