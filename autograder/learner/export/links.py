"""Points a piece of code's imports and data files at their places in the package."""

import ast
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import PathFinder
from itertools import takewhile
from pathlib import Path

from autograder.catalogue import CHECKOUT
from autograder.learner.export.answers import Work
from autograder.learner.export.course_code import EXTRAS, homes, moved
from autograder.learner.export.passages import imported_by, parsed

REFERENCES, LOCAL, DATA = "references", "local", "data"
# The name by which code finds its data files.
DATA_FOLDER = "PACKAGE_DATA"
MAX_DATA_BYTES = 1_000_000


class Links:
    """Rewrites code for one package, and notes all that the code then needs to find there."""

    def __init__(self, package: str, works: list[Work], folder: Path) -> None:
        self.package, self._folder = package, folder
        self._works = {work.chapter.module: work for work in works}
        # By module, the names that the learner's own must have, each with the cell to take it at.
        self.own = {module: dict(work.written) for module, work in self._works.items()}
        self.references: dict[str, set[str]] = defaultdict(set)
        self.course_names: set[str] = set()
        self.course_modules: set[str] = set()
        # The learner's modules and data, by their paths in the package.
        self.local: dict[str, Path] = {}
        self.data: dict[str, Path] = {}

    def linked(self, text: str, chapter: str = "") -> str:
        """Code of that chapter may use the learner's answers from earlier ones."""
        tree, lines = parsed(text), [line.encode() for line in text.split("\n")]
        changes = [
            (node, new)
            for outer in ast.walk(tree)
            for node, new in self._changes(outer, text, chapter)
        ]
        for node, new in sorted(
            changes, key=lambda c: (c[0].lineno, c[0].col_offset), reverse=True
        ):
            first, last = node.lineno - 1, (node.end_lineno or 0) - 1
            before, after = lines[first][: node.col_offset], lines[last][node.end_col_offset :]
            between = b"; " if before.strip() else b"\n" + before
            lines[first : last + 1] = [before + between.join(one.encode() for one in new) + after]
        text = b"\n".join(lines).decode()
        # Of `course` as a whole, only what the code names is copied.
        for alias in re.findall(rf"import {self.package}\.{EXTRAS} as (\w+)", text):
            self.course_names |= homes().keys() & re.findall(rf"\b{alias}\.(\w+)", text)
        is_reading = any(isinstance(node, ast.Constant) for node, _ in changes)
        return (
            _with_import(text, f"from {self.package}.{DATA} import {DATA_FOLDER}")
            if is_reading
            else text
        )

    def _changes(
        self, node: ast.AST, text: str, chapter: str
    ) -> Iterator[tuple[ast.stmt | ast.expr, list[str]]]:
        match node:
            case ast.Import(names):
                if any(self._module(alias.name) != alias.name for alias in names):
                    yield node, [line for alias in names for line in self._import(alias)]
            case ast.ImportFrom(str(module), level=0):
                found = [(self._home(module, one.name, chapter), one) for one in imported_by(node)]
                if any(home != module for home, _ in found):
                    yield node, [f"from {home} import {ast.unparse(one)}" for home, one in found]
            case ast.Call(ast.Name("open" | "Path") | ast.Attribute(attr="Path"), [first, *_]):
                typed = ast.get_source_segment(text, first) or ""
                if path := self._data(first, typed):
                    yield first, [f"{DATA_FOLDER} / {typed[0]}{path}{typed[0]}"]

    def _import(self, alias: ast.alias) -> list[str]:
        top = alias.name.partition(".")[0]
        new = self._module(alias.name)
        if new == alias.name:
            return [f"import {ast.unparse(alias)}"]
        if alias.asname or top == alias.name:
            return [f"import {new} as {alias.asname or top}"]
        return [f"import {new}", f"import {self._module(top)} as {top}"]

    def _home(self, module: str, name: str, chapter: str) -> str:
        """The module from which to import a name."""
        top, _, rest = module.partition(".")
        if module == "course" and name in homes():
            if homes()[name].startswith("course.kit"):
                return f"{self.package}.kit"
            self.course_names.add(name)
            return f"{self.package}.{EXTRAS}"
        if top == "solutions" and solution_file(rest):
            work = self._works.get(rest)
            if work and work.chapter.id < chapter and (cell := work.offers(name)) is not None:
                self.own[rest].setdefault(name, cell)
                return f"{self.package}.{rest}"
            self.references[rest].add(name)
            return f"{self.package}.{REFERENCES}.{rest}"
        self._module(f"{module}.{name}")
        return self.package if f"{module}.{name}" == "course.kit" else self._module(module)

    def _module(self, module: str) -> str:
        """Its name in the package, if it goes there."""
        top, _, rest = module.partition(".")
        if top == "course":
            self.course_modules |= set() if rest.startswith("kit") else {module}
            return moved(module, self.package)
        if top == "solutions":
            if solution_file(rest):
                self.references[rest].add("*")
            return f"{self.package}.{REFERENCES}{module.removeprefix(top)}"
        files = [self._folder / f"{top}.py"]
        if (self._folder / top / "__init__.py").is_file() or not _is_installed(top):
            files += (self._folder / top).rglob("*.py")
        files = [file for file in files if file.is_file() and top not in sys.stdlib_module_names]
        self.local |= {
            f"{LOCAL}/{file.relative_to(self._folder).as_posix()}": file for file in files
        }
        return f"{self.package}.{LOCAL}.{module}" if files else module

    def _data(self, node: ast.expr, typed: str) -> str:
        """The path of a file of the learner's that this text names, if it does."""
        if isinstance(node, ast.Constant) and typed[1:-1] == node.value:
            with suppress(OSError, ValueError):
                file = (self._folder / typed[1:-1]).resolve()
                path = file.relative_to(self._folder)
                is_hidden = any(part.startswith(".") for part in path.parts)
                if file.is_file() and not is_hidden and file.stat().st_size <= MAX_DATA_BYTES:
                    self.data[f"{DATA}/{path.as_posix()}"] = file
                    return path.as_posix()
        return ""


def solution_file(module: str) -> Path | None:
    """That of a module inside `solutions`, if there is one."""
    file = CHECKOUT.joinpath("solutions", *module.split(".")).with_suffix(".py")
    return file if module and file.is_file() else None


def _with_import(text: str, line: str) -> str:
    """It goes below a docstring and an import from `__future__`, which must stay first."""
    body, lines = parsed(text).body, text.split("\n")
    first = takewhile(lambda one: ast.unparse(one).startswith(("'", '"', "from __future__")), body)
    lines.insert(max((one.end_lineno or 0 for one in first), default=0), line)
    return "\n".join(lines)


def _is_installed(top: str) -> bool:
    found = PathFinder.find_spec(top)
    return bool(found and found.origin)
