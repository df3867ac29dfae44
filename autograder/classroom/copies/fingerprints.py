"""An answer as the short runs of syntax in it, less names, wording and what the course gave."""

import ast
import re
import zlib
from array import array
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache

from autograder.catalogue import Chapter
from autograder.notebooks.program import DECLARATIONS, bound_names, imported_modules, parse
from autograder.notebooks.reader import master
from autograder.notebooks.stubs import solved

# How many nodes of syntax make one run.
RUN = 5
# A longer cell or file is no answer, and is not parsed.
MAX_CHARACTERS = 100_000
# A longer text is wording, which is the first thing that a copier changes.
_SHORT = 14
_WRITES = re.compile(r"\A\s*%%(write)?file\b.*")
_UNREAD = ("annotation", "returns", "ctx")
_NAMED = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


@dataclass(frozen=True, slots=True)
class Fingerprint:
    """The digests of an answer's runs, in order and packed, since a large class has millions."""

    runs: bytes
    # A digest of it with its names and texts. Only comments, docstrings and layout are left out.
    wording: int = field(compare=False)


@dataclass(frozen=True)
class Definition:
    """A top-level statement, and the text of its cell."""

    node: ast.stmt
    source: str

    @property
    def text(self) -> str:
        """As it was typed."""
        return "\n".join(self.source.split("\n")[self.node.lineno - 1 : self.node.end_lineno])


def answers_in(chapter: Chapter, sources: Iterable[str]) -> dict[str, list[Definition]]:
    """Each exercise's last definition, and then the helpers and constants that it uses."""
    defined: dict[str, Definition] = {}
    for source in sources:
        with suppress(SyntaxError):
            text, statements = _parsed(source)
            own = [one for one in statements if not isinstance(one, ast.Import | ast.ImportFrom)]
            defined |= {name: Definition(one, text) for one in own for name in bound_names(one)}
    tops = {one.name: defined.pop(one.name) for one in chapter.exercises if one.name in defined}
    answers = {name: [top] for name, top in tops.items()}
    for parts in answers.values():
        # It grows as it is walked. A helper goes with the first exercise that uses it.
        for part in parts:
            names = [node.id for node in ast.walk(part.node) if isinstance(node, ast.Name)]
            parts.extend(defined.pop(name) for name in names if name in defined)
    return answers


def takes_from_solutions(sources: Iterable[str]) -> bool:
    """Whether any imports the course's references."""
    for source in (source for source in sources if "solutions" in source):
        with suppress(SyntaxError):
            if "solutions" in imported_modules(_parsed(source)[1]):
                return True
    return False


def _parsed(source: str) -> tuple[str, list[ast.stmt]]:
    """A cell that writes a file is read as that file."""
    return parse(_WRITES.sub("", source) if len(source) <= MAX_CHARACTERS else "")


@cache
def references_in(chapter: Chapter) -> dict[str, list[Definition]]:
    """The course's own answers."""
    cells = chapter.cells
    return answers_in(chapter, [solved(cells[one.name]) for one in chapter.exercises])


def fingerprints(chapter: Chapter, answers: dict[str, list[Definition]]) -> dict[str, Fingerprint]:
    """For each exercise that has any code of its writer's."""
    given = _given(chapter)
    runs = {name: _runs([one.node for one in parts]) - given for name, parts in answers.items()}
    return {
        name: Fingerprint(array("I", sorted(own)).tobytes(), _wording(answers[name]))
        for name, own in runs.items()
        if own
    }


def runs_in(fingerprint: Fingerprint) -> set[int]:
    """Unpack it."""
    return set(array("I", fingerprint.runs))


@cache
def _given(chapter: Chapter) -> set[int]:
    cells = [parse(cell.source)[1] for cell in master(chapter) if cell.is_code]
    return {run for cell in cells for one in cell if _is_given(one) for run in _runs([one])}


def _is_given(statement: ast.stmt) -> bool:
    return isinstance(statement, (*DECLARATIONS, ast.Assign))


def _wording(parts: list[Definition]) -> int:
    nodes = (node for part in parts for node in _in_order(part.node))
    words = [_text_of(node) for node in nodes]
    return zlib.crc32(repr(words).encode(errors="replace"))


def _text_of(node: ast.AST) -> object:
    if isinstance(node, ast.JoinedStr):
        return [one.value for one in node.values if isinstance(one, ast.Constant)]
    return type(node).__name__, [value for _, value in ast.iter_fields(node) if type(value) is str]


def _runs(statements: list[ast.stmt]) -> set[int]:
    nodes = [list(_in_order(statement)) for statement in statements]
    names, members = set[str](), set[str]()
    for node in (node for own in nodes for node in own):
        match node:
            case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
                names.add(name)
            case ast.ExceptHandler(name=str(name)) | ast.MatchAs(name=str(name)):
                names.add(name)
            case ast.Attribute(attr=name, ctx=ast.Store()):
                members.add(name)
            case _ if isinstance(node, _NAMED):
                names.add(node.name)
                members.add(node.name)
    return {
        zlib.crc32(" ".join(words[at : at + RUN]).encode(errors="replace"))
        for words in ([_word(node, names, members) for node in own] for own in nodes)
        for at in range(len(words) - RUN + 1)
    }


def _in_order(statement: ast.stmt) -> Iterator[ast.AST]:
    """Without annotations, docstrings and prints, which come and go and change nothing."""
    waiting: list[ast.AST] = [statement]
    while waiting:
        match node := waiting.pop():
            case ast.Expr(ast.Constant() | ast.Call(ast.Name("print"))) | ast.Pass():
                continue
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                node = ast.Assign([target], value)
        yield node
        if not isinstance(node, ast.JoinedStr):
            fields = [value for name, value in ast.iter_fields(node) if name not in _UNREAD]
            inner = [one for v in fields for one in (v if isinstance(v, list) else [v])]
            waiting += [one for one in reversed(inner) if isinstance(one, ast.AST)]


def _word(node: ast.AST, names: set[str], members: set[str]) -> str:
    match node:
        case ast.Name(id=name) if name not in names:
            return name
        case ast.Attribute(attr=name) if name not in members:
            return f".{name}"
        case ast.Constant(value=str(text)) if len(text) < _SHORT:
            return repr(text)
        case ast.Constant(value=None | bool() as value):
            return repr(value)
        case ast.JoinedStr():
            return "Constant"
    return type(node).__name__
