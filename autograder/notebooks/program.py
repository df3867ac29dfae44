"""Picks out of a saved notebook the code that its learner wrote.

Set-up comes from the master, never from the learner's file. From that file come the answers, the
learner's own cells, and whatever they have added to a cell of the course's.
"""

import ast
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from autograder.catalogue import Chapter
from autograder.checking.unmended import is_unmended
from autograder.notebooks.cells import Cell
from autograder.notebooks.reader import SavedNotebook, definitions, master

# A cell gets this many times a check's time, since importing a large library can take seconds.
CELL_PATIENCE = 4

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
DECLARATIONS = (*_DEFINITIONS, ast.Import, ast.ImportFrom)
# Cell magics whose body is Python that runs in the notebook's own namespace.
_TRANSPARENT = ("%%time", "%%capture", "%%prun")


@dataclass(frozen=True)
class Piece:
    """One cell's code. `answers` are the exercises that it sets out to define."""

    # The cell's place in the learner's notebook, and 0 for the master's set-up.
    number: int
    source: str
    statements: list[ast.stmt]
    answers: frozenset[str] = frozenset()
    error: SyntaxError | None = None
    # The exercises whose stubs it holds.
    stubs: frozenset[str] = frozenset()
    # Whether it is all the course's, and whether it is a demo, of which only a part may be run.
    is_given: bool = False
    is_demo: bool = False

    @property
    def label(self) -> str:
        """How a report names the cell."""
        return f"cell {self.number}" if self.number else "the set-up"


@cache
def setup_code(chapter: Chapter) -> list[Piece]:
    """The master's locked cells, which run before anything of the learner's."""
    cells = [cell for cell in master(chapter) if cell.role == "setup"]
    return [Piece(0, *parse(cell.source)) for cell in cells]


def learners_code(notebook: SavedNotebook) -> list[Piece]:
    """What the learner wrote, in order. Stubs are left out, so that they overwrite no answer."""
    originals = master(notebook.chapter)
    names = {exercise.name for exercise in notebook.chapter.checked}
    pieces = []
    for cell in notebook.cells:
        original = original_of(cell, originals)
        role = original.role if original else cell.built_as
        # The master may since have reworded or dropped a cell that an earlier release built.
        is_given = (original and cell.source == original.source) or not cell.is_edited
        if not cell.is_code or (is_given and role not in ("", "answer")):
            continue
        try:
            source, statements = parse(cell.source)
        except SyntaxError as error:
            meant = names & {cell.grade_id, *definitions(cell.source)}
            pieces.append(Piece(cell.number, cell.source, [], frozenset(meant), error))
            continue
        if role in ("setup", "check", "demo"):
            statements = _added(statements, original.source if original else "", role, names)
        stubs = [one for one in statements if bound_names(one) & names and _is_unbegun(one)]
        statements = [statement for statement in statements if statement not in stubs]
        unwritten = frozenset(name for stub in stubs for name in bound_names(stub))
        defined = names & {name for statement in statements for name in bound_names(statement)}
        pieces.append(Piece(cell.number, source, statements, frozenset(defined), stubs=unwritten))
    return pieces


def original_of(cell: Cell, originals: list[Cell]) -> Cell | None:
    """The master's cell that this one came from. A copy that was changed is the learner's own."""
    for key in ("id", "grade_id", "source"):
        if value := getattr(cell, key):
            for original in originals:
                if getattr(original, key) == value:
                    return original
    return None


def _added(
    statements: list[ast.stmt], given_source: str, role: str, names: set[str]
) -> list[ast.stmt]:
    """What the learner put inside a cell of the course's, which an answer may rely on."""
    before = parse(given_source)[1]
    unchanged = {ast.dump(statement) for statement in _with_nested(before)}
    given = {name for s in before for name in bound_names(s)} - names if role == "setup" else set()
    return [
        statement
        for statement in _with_nested(statements)
        if ast.dump(statement) not in unchanged
        and (
            isinstance(statement, ast.Import | ast.ImportFrom) or not bound_names(statement) & given
        )
    ]


def _with_nested(statements: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Each statement, and each definition or import that stands under an `if` or the like."""
    for statement in statements:
        yield statement
        waiting: list[ast.AST] = [statement]
        while waiting:
            node = waiting.pop()
            if not isinstance(node, DECLARATIONS):
                waiting += reversed(list(ast.iter_child_nodes(node)))
            elif node is not statement:
                yield node


def parse(source: str) -> tuple[str, list[ast.stmt]]:
    """A cell as plain Python, with its lines where they were, and its statements."""
    head, newline, body = source.lstrip("\n").partition("\n")
    if head.split()[:1] and head.split()[0] in _TRANSPARENT:
        source = newline + body
    try:
        with warnings.catch_warnings(action="ignore"):
            try:
                return source, ast.parse(source).body
            except SyntaxError:
                source = _ipython().transform_cell(source)
                return source, ast.parse(source).body
    except (ValueError, RecursionError, MemoryError) as error:
        raise SyntaxError(f"Python cannot read this cell: {error}") from None


@cache
def _ipython() -> Any:
    from IPython.core.inputtransformer2 import TransformerManager

    return TransformerManager()


def imported_modules(statements: list[ast.stmt]) -> set[str]:
    """The top-level modules that they import, at any depth."""
    nodes = [node for statement in statements for node in ast.walk(statement)]
    names = [one.name for node in nodes if isinstance(node, ast.Import) for one in node.names]
    froms = [node for node in nodes if isinstance(node, ast.ImportFrom)]
    names += [node.module or "" for node in froms if not node.level]
    return {name.partition(".")[0] for name in names}


def bound_names(statement: ast.stmt) -> set[str]:
    """The names that a top-level statement binds, also inside an `if`, a `try` or a `with`."""
    names, waiting = set[str](), list[ast.AST]([statement])
    while waiting:
        node = waiting.pop()
        if isinstance(node, _DEFINITIONS):
            names.add(node.name)
            continue
        if isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        waiting += ast.iter_child_nodes(node)
    return names


def _is_unbegun(statement: ast.stmt) -> bool:
    return _is_stub(statement) or is_unmended(statement)


def _is_stub(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.ClassDef):
        methods = [node for node in statement.body if isinstance(node, ast.FunctionDef)]
        return bool(methods) and all(map(_is_stub, methods))
    if not isinstance(statement, ast.FunctionDef):
        return False
    last = statement.body[-1]
    raises = isinstance(last, ast.Raise) and "NotImplementedError" in ast.dump(last)
    begun = any(isinstance(node, ast.Return | ast.For | ast.While) for node in ast.walk(statement))
    return raises and not begun


def typed_references(chapter: Chapter) -> dict[str, Any]:
    """The globals of a notebook into which each reference has been typed."""
    namespace: dict[str, Any] = {"__name__": "__main__"}
    for piece in setup_code(chapter):
        exec(piece.source, namespace)
    for exercise in chapter.checked:
        exec(exercise.source, namespace)
    return namespace
