"""What can be seen in a failing answer without running it. No note costs a point."""

import ast
import re
from collections.abc import Iterator
from functools import cache

from autograder.catalogue import all_chapters
from autograder.diagnosis.code.lint import lint
from autograder.diagnosis.code.source import Code, Function, Statement, binds, inside

MAX_NOTES = 3
_DEMO = re.compile(r"^```python (?:demo|exercise)=.*?\n(.*?)^```", re.M | re.S)


def notes_on(code: Code, chapter: str) -> dict[Statement, str]:
    """The first few, one for each statement. Those that are particular to a notebook come first."""
    found = [*_from_a_demo(code, chapter), *_after_a_catch_all(code), *_without_self(code)]
    found += lint(code)
    notes: dict[Statement, str] = {}
    for statement, line, note in found:
        notes.setdefault(statement, f"Line {line} of {statement.owner}: {note}")
    return dict(list(notes.items())[:MAX_NOTES])


def _from_a_demo(code: Code, chapter: str) -> Iterator[tuple[Statement, int, str]]:
    left = {name for name in _demo_variables(chapter) if code.reached.get(name) is not None}
    for one in code.statements:
        names = [node.id for node in one.nodes if isinstance(node, ast.Name)]
        for name in names if one.function else []:
            if name in left and not _is_the_learners(name, one, code):
                left.remove(name)
                note = f"`{name}` is no parameter or variable here. A demo assigns to that name."
                yield one, one.first, note


def _is_the_learners(name: str, reader: Statement, code: Code) -> bool:
    """Whether the definition that reads it binds it, or the top of one of their cells does."""
    near = (one for one in code.statements if one.owner == reader.owner or not one.function)
    return any(binds(one, name) for one in near)


@cache
def _demo_variables(chapter: str) -> frozenset[str]:
    """Those in capitals are constants, which an answer may well mean to use."""
    demos = _DEMO.findall(all_chapters()[chapter].text_file.read_text(encoding="utf-8"))
    waiting: list[ast.AST] = [ast.parse(demo) for demo in demos]
    names = set()
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif not isinstance(node, Function | ast.ClassDef | ast.comprehension):
            waiting += ast.iter_child_nodes(node)
    return frozenset(name for name in names if name.islower())


def _without_self(code: Code) -> Iterator[tuple[Statement, int, str]]:
    for one in code.statements:
        is_in_a_class = one.parent and isinstance(one.parent.node, ast.ClassDef)
        if is_in_a_class and isinstance(one.node, Function) and not one.node.decorator_list:
            body = " ".join(inner.text for inner in inside(one))
            if re.search(r"\bself\.", body) and not binds(one, "self"):
                yield one, one.first, "A method needs `self` as its first parameter."


def _after_a_catch_all(code: Code) -> Iterator[tuple[Statement, int, str]]:
    catch_alls: dict[Statement | None, Statement] = {}
    for one in code.statements:
        if isinstance(one.node, ast.ExceptHandler) and one.node.type:
            kind = ast.unparse(one.node.type)
            if kind == "Exception":
                catch_alls.setdefault(one.parent, one)
            elif one.parent in catch_alls and kind.endswith("Error") and "Cancelled" not in kind:
                line = catch_alls[one.parent].first
                note = (
                    f"This never runs: Python takes the first `except` that fits, on line {line}."
                )
                yield one, one.first, note
