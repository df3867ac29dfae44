"""A saved notebook as a top-to-bottom run, without the demos that no answer needs."""

import ast
import math
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import TypeAlias

from autograder.notebooks.cells import Cell
from autograder.notebooks.program import (
    DECLARATIONS,
    Piece,
    bound_names,
    original_of,
    parse,
)
from autograder.notebooks.reader import SavedNotebook, master
from course.support.names import globals_in

# Statements, and whether each is wanted.
_Chosen: TypeAlias = list[tuple[ast.stmt, bool]]

_IMPORTS = (ast.Import, ast.ImportFrom)
_CHECK_CALL = re.compile(r"""^check\(\s*(?:name\s*=\s*)?["'](\w+)["']""", re.MULTILINE)


@dataclass(frozen=True)
class Script:
    """What to run after the set-up, and where each exercise is checked."""

    pieces: list[Piece]
    # The number of each exercise's check cell. Without one, it is checked at the end.
    checked_at: dict[str, float]
    # For each name, the statements that bind or change it, whether or not they are run.
    makers: "dict[str, list[Unit]]"
    # The names that the set-up defines, and the learner's copy of it does not, or not alike.
    altered: set[str]
    # Every statement, in order.
    units: "list[Unit]"

    def needs(self, name: str, cell: float = math.inf) -> set[str]:
        """The global names that this one is made from up to that cell, and itself."""
        found, waiting = {name}, [name]
        while waiting:
            for unit in self.makers.get(waiting.pop(), ()):
                new = read_names(unit.statement) - found if unit.cell <= cell else set()
                found |= new
                waiting += new
        return found

    def first_bound(self, name: str) -> tuple[int, int]:
        """The first cell and line that bind a name, or zeros."""
        first = next(iter(self.makers.get(name, ())), None)
        return (first.cell, first.statement.lineno) if first else (0, 0)

    def defining(self, name: str) -> list[int]:
        """The cells in which the learner binds a name, other than to its reference."""
        return [
            piece.number
            for piece in self.pieces
            for statement in piece.statements
            if not piece.is_given and name in _binds(statement)
            if not (name in self.checked_at and _is_a_reference(statement))
        ]


@dataclass(frozen=True, eq=False)
class Unit:
    """A statement. One that is not `wanted` runs only if an answer needs what it makes."""

    statement: ast.stmt
    is_wanted: bool
    piece: Piece

    @property
    def cell(self) -> int:
        """Its cell's number."""
        return self.piece.number


def script_of(notebook: SavedNotebook, pieces: list[Piece]) -> Script:
    """`pieces` are the notebook's `learners_code`."""
    names = [exercise.name for exercise in notebook.chapter.checked]
    placed = [
        (piece, [Unit(statement, is_wanted, piece) for statement, is_wanted in chosen])
        for piece, chosen in _cells(notebook, {piece.number: piece for piece in pieces}, names)
    ]
    every = [unit for _, units in placed for unit in units]
    makers = _makers(every)
    checked_at = {name: _check_cell(notebook.cells, name, makers.get(name, [])) for name in names}
    whole = Script([], checked_at, makers, _altered(notebook), every)
    needed = {unit for name in names for used in whole.needs(name) for unit in makers.get(used, ())}
    kept = [
        replace(piece, statements=[u.statement for u in units if u.is_wanted or u in needed])
        for piece, units in placed
    ]
    return replace(whole, pieces=[one for one in kept if one.statements or one.error or one.stubs])


def _cells(
    notebook: SavedNotebook, own: dict[int, Piece], names: list[str]
) -> Iterator[tuple[Piece, _Chosen]]:
    originals = master(notebook.chapter)
    learners: set[str] = set()
    for cell in (cell for cell in notebook.cells if cell.is_code):
        original, piece = original_of(cell, originals), own.get(cell.number)
        role = original.role if original else cell.built_as
        written = piece.statements if piece else []
        # The set-up has run, but here it takes back a name that the learner has used above.
        if original and role == "setup" and (given := _given(cell.number, original.source)):
            is_due = any(_binds(statement) & learners for statement in given.statements)
            yield given, [(statement, True) for statement in given.statements if is_due]
        if role == "demo" and (demo := _given(cell.number, cell.source)):
            yield replace(piece or demo, is_demo=True), _of_a_demo(demo, written, names)
        elif piece:
            yield piece, list(_of_the_learners(written))
        learners.update(*map(_binds, written))


def _makers(units: Iterable[Unit]) -> dict[str, list[Unit]]:
    makers: dict[str, list[Unit]] = {}
    for unit in units:
        for name in _binds(unit.statement):
            makers.setdefault(name, []).append(unit)
        for name in _changed_names(unit.statement) & makers.keys():
            # To call a module's function is not to change the module.
            if not isinstance(makers[name][0].statement, _IMPORTS):
                makers[name].append(unit)
    return makers


def _given(number: int, source: str) -> Piece | None:
    with suppress(SyntaxError):
        return Piece(number, *_parsed(source), is_given=True)
    return None


# Most demos are the same in every notebook of a class.
_parsed, _binds = cache(parse), cache(bound_names)


def _of_the_learners(statements: list[ast.stmt]) -> Iterator[tuple[ast.stmt, bool]]:
    for statement in statements:
        if held := _held_back(statement):
            yield from ((one, isinstance(one, DECLARATIONS)) for one in held)
        else:
            yield statement, True


def _of_a_demo(demo: Piece, added: list[ast.stmt], names: list[str]) -> _Chosen:
    """What the learner added is wanted, unless it is an experiment with the demo or an answer."""
    statements = [one for outer in demo.statements for one in _held_back(outer) or [outer]]
    if not added:
        return [(statement, False) for statement in statements]
    new = {ast.dump(one) for outer in added for one in _held_back(outer) or [outer]}
    old = [statement for statement in statements if ast.dump(statement) not in new]
    played = set(names).union(*map(_binds, old))
    chosen = [
        (one, one not in old and (isinstance(one, DECLARATIONS) or not read_names(one) & played))
        for one in statements
    ]
    # A definition counts at any depth, also where the lines around it cannot run.
    shown = set(map(ast.dump, statements))
    chosen += [(s, True) for s in added if isinstance(s, DECLARATIONS) and ast.dump(s) not in shown]
    return sorted(chosen, key=lambda pair: pair[0].lineno)


def _held_back(statement: ast.stmt) -> list[ast.stmt]:
    """The statements under an `if ready(...)`, which is false while a notebook is graded."""
    match statement:
        case ast.If(test=ast.Call(func=ast.Name(id="ready"))):
            return statement.body
    return []


@cache
def read_names(statement: ast.stmt) -> frozenset[str]:
    """The global names that it reads, at once or when a function in it is called."""
    tree, flags = ast.Module([statement], []), ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    with (
        suppress(SyntaxError, ValueError, RecursionError),
        warnings.catch_warnings(action="ignore"),
    ):
        return frozenset(globals_in(compile(tree, "<cell>", "exec", flags, dont_inherit=True)))
    return frozenset()


@cache
def _changed_names(statement: ast.stmt) -> set[str]:
    """The names whose values it may change in place, as in `table[key] = 1` or `rows.clear()`."""
    names = set()
    for node in [] if isinstance(statement, DECLARATIONS) else ast.walk(statement):
        match node:
            case (
                ast.Subscript(value=ast.Name(id=name), ctx=ast.Store() | ast.Del())
                | ast.Attribute(value=ast.Name(id=name), ctx=ast.Store() | ast.Del())
                | ast.Expr(value=ast.Call(func=ast.Attribute(value=ast.Name(id=name))))
            ):
                names.add(name)
    return names


def _check_cell(cells: list[Cell], name: str, makers: list[Unit]) -> float:
    """The course's own, or else the last of the learner's that checks this exercise.

    Without any, it is the end, or just above an import of the reference that follows the answer.
    """
    code = [cell for cell in cells if cell.is_code]
    found = [cell for cell in code if cell.id == f"check-{name}"]
    found += [cell for cell in code if cell.grade_id == f"check_{name}"]
    found += [cell for cell in reversed(code) if name in _CHECK_CALL.findall(cell.source)]
    if found:
        return found[0].number
    is_late_import = makers[1:] and _is_a_reference(makers[-1].statement)
    return makers[-1].cell - 0.5 if is_late_import else math.inf


def _is_a_reference(statement: ast.stmt) -> bool:
    if not isinstance(statement, ast.ImportFrom):
        return False
    return str(statement.module).partition(".")[0] == "solutions"


def _altered(notebook: SavedNotebook) -> set[str]:
    """Only in a notebook that still has the course's ids can a cell be seen to be missing."""
    cells, altered = {cell.id: cell for cell in notebook.cells}, set[str]()
    for original in master(notebook.chapter) if "setup-imports" in cells else []:
        cell = cells.get(original.id)
        if original.role == "setup" and (cell is None or cell.is_edited):
            theirs = _given(0, cell.source if cell else "")
            kept = set(map(ast.dump, theirs.statements if theirs else []))
            lost = [one for one in _parsed(original.source)[1] if ast.dump(one) not in kept]
            altered.update(*(_binds(one) for one in lost if not isinstance(one, _IMPORTS)))
    return altered
