"""A notebook or a module as top-level statements, each with its text and the names that it uses."""

import ast
import importlib
import shlex
import textwrap
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from autograder.learner.export.effects import ENVIRONMENT, changed_by, reads_the_environment
from autograder.notebooks.program import DECLARATIONS, bound_names, parse, setup_code
from autograder.notebooks.reader import SavedNotebook
from autograder.notebooks.script import Script, read_names
from course.support.text import decoded

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


@dataclass(frozen=True, eq=False)
class Passage:
    """One statement, with the comments around it. An import has one name."""

    text: str
    cell: float = 0
    # Whether the course wrote it.
    is_given: bool = False

    @cached_property
    def node(self) -> ast.stmt:
        """Its lines and columns count within `text`."""
        return parsed(self.text).body[0]

    @property
    def is_import(self) -> bool:
        """Whether it is nothing but one."""
        return isinstance(self.node, ast.Import | ast.ImportFrom)

    @cached_property
    def binds(self) -> set[str]:
        """The global names that it may give a value."""
        inner = [one for one in ast.walk(self.node) if isinstance(one, ast.comprehension)]
        own = {one.id for loop in inner for one in ast.walk(loop.target) if hasattr(one, "id")}
        return bound_names(self.node) - (set() if isinstance(self.node, DECLARATIONS) else own)

    @property
    def always_binds(self) -> bool:
        """Whether it leaves nothing of those names' earlier values."""
        if isinstance(self.node, ast.Import):
            # `import a.b` adds to `a`.
            return "." not in self.node.names[0].name
        is_assigned = isinstance(self.node, ast.Assign | ast.AnnAssign) and self.node.value
        return bool(is_assigned or isinstance(self.node, DECLARATIONS))

    @cached_property
    def reads(self) -> frozenset[str]:
        """The global names that it uses. Python never looks those of a local's annotation up."""
        hints = [one.annotation for one in ast.walk(self.node) if isinstance(one, ast.AnnAssign)]
        outside = {ENVIRONMENT} if reads_the_environment(self.node) else set()
        return read_names(self.node) | _names_in(hints) | outside

    @cached_property
    def reads_at_once(self) -> frozenset[str]:
        """Those that it uses as it runs, and not only in a later call."""
        node = self.node
        if isinstance(node, FUNCTIONS):
            heads = [*node.decorator_list, node.args, *filter(None, [node.returns])]
            return self.reads & _names_in(heads)
        return self.reads

    @cached_property
    def changes(self) -> set[str]:
        """The names whose values it may change in place, as `@table.register` does too."""
        decorators = getattr(self.node, "decorator_list", [])
        methods = [one for d in decorators for one in ast.walk(d) if isinstance(one, ast.Attribute)]
        return set() if self.is_given else changed_by(self.node) | _names_in(methods)

    @cached_property
    def changes_when_called(self) -> set[str]:
        """The same for the body of a function."""
        if self.is_given or not isinstance(self.node, FUNCTIONS):
            return set()
        inside = [one for one in ast.walk(self.node) if isinstance(one, ast.stmt)]
        declared = {name for one in inside if isinstance(one, ast.Global) for name in one.names}
        return declared | (set().union(*map(changed_by, inside)) & self.reads)


def parsed(text: str) -> ast.Module:
    """Without a warning for each odd escape in a learner's pattern."""
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text)


def of_notebook(notebook: SavedNotebook, script: Script) -> list[Passage]:
    """The set-up, and then all that grading could run. A `%run` stands for its file's code."""
    found = [
        passage
        for piece in setup_code(notebook.chapter)
        for passage in of_source(piece.source, is_given=True)
    ]
    for unit in script.units:
        piece = unit.piece
        if file := _file_run_by(unit.statement, notebook.path.parent):
            with suppress(SyntaxError):
                found += of_source(decoded(file.read_bytes(), "replace"), piece.number)
        else:
            is_given = piece.is_given or (piece.is_demo and not unit.is_wanted)
            texts = _texts(unit.statement, piece.source)
            found += [Passage(text, piece.number, is_given) for text in texts]
    return found


def of_source(source: str, cell: float = 0, is_given: bool = False) -> list[Passage]:
    """Those of a cell or a file."""
    source, statements = parse(source.replace("\r\n", "\n"))
    return [Passage(text, cell, is_given) for one in statements for text in _texts(one, source)]


def _texts(node: ast.stmt, source: str) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (ast.unparse(ast.Import([alias])) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        for alias in imported_by(node):
            yield ast.unparse(ast.ImportFrom(node.module, [alias], node.level))
    else:
        yield _as_typed(node, source.split("\n"))


def imported_by(node: ast.ImportFrom) -> list[ast.alias]:
    """Its names. A star on one of the course's modules is spelled out."""
    if node.names[0].name == "*" and str(node.module).split(".")[0] in ("course", "solutions"):
        with suppress(ImportError, AttributeError):
            return [ast.alias(name) for name in importlib.import_module(str(node.module)).__all__]
    return node.names


def _as_typed(node: ast.stmt, lines: list[str]) -> str:
    """Python writes it anew only where its lines cannot be taken out as they stand."""
    first = min(one.lineno for one in [node, *getattr(node, "decorator_list", [])]) - 1
    text = "\n".join(lines[_start(lines, first) : _end(lines, node.end_lineno or 0)]).strip("\n")
    text = textwrap.dedent(text) if node.col_offset else text
    with suppress(SyntaxError):
        if list(map(ast.dump, parsed(text).body)) == [ast.dump(node)]:
            return text
    return ast.unparse(node)


def _start(lines: list[str], first: int) -> int:
    """A statement has the comments that touch it from above, and the first has all those above."""
    if not any(map(_is_code, lines[:first])):
        return 0
    margin = lines[first][: len(lines[first]) - len(lines[first].lstrip())]
    while lines[first - 1].startswith(f"{margin}#"):
        first -= 1
    return first


def _end(lines: list[str], last: int) -> int:
    """It also has those below it that are not the next statement's."""
    following = next((at for at in range(last, len(lines)) if _is_code(lines[at])), None)
    return len(lines) if following is None else max(last, _start(lines, following))


def _is_code(line: str) -> bool:
    return line.strip()[:1] not in ("", "#")


def _file_run_by(node: ast.stmt, folder: Path) -> Path | None:
    match node:
        case ast.Expr(ast.Call(ast.Attribute(attr="run_line_magic"), [magic, ast.Constant(line)])):
            with suppress(ValueError, OSError):
                words = shlex.split(str(line)) if ast.unparse(magic) == "'run'" else []
                files = [folder / f"{word.removesuffix('.py')}.py" for word in words]
                return next(filter(Path.is_file, files), None)
    return None


def _names_in(nodes: Iterable[ast.AST]) -> frozenset[str]:
    return frozenset(
        one.id for node in nodes for one in ast.walk(node) if isinstance(one, ast.Name)
    )
