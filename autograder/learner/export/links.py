"""Points a piece of code's imports and data files at their places in the package."""

import ast
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from importlib.machinery import PathFinder
from itertools import takewhile
from pathlib import Path

from autograder.catalogue import CHECKOUT
from autograder.learner.export.answers import Work
from autograder.learner.export.course_code import EXTRAS, homes, moved
from autograder.learner.export.data_files import can_be_copied, named_in
from autograder.learner.export.passages import imported_by, parsed

REFERENCES, LOCAL, DATA = "references", "local", "data"
# The name by which code finds its data files.
DATA_FOLDER = "PACKAGE_DATA"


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
        self.left_behind: set[str] = set()

    def linked(self, text: str, chapter: str = "", *, is_own: bool = False) -> str:
        """A chapter's code may use earlier answers, and the learner's own may use their files."""
        tree, lines = parsed(text), [line.encode() for line in text.split("\n")]
        data = list(self._data(tree, text)) if is_own else []
        changes: list[tuple[ast.stmt | ast.expr, list[str]]] = [*data]
        changes += [one for node in ast.walk(tree) for one in self._imports(node, chapter)]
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
        line = f"from {self.package}.{DATA} import {DATA_FOLDER}"
        return _with_import(text, line) if data else text

    def _imports(self, node: ast.AST, chapter: str) -> Iterator[tuple[ast.stmt, list[str]]]:
        match node:
            case ast.Import(names):
                if any(self._module(alias.name) != alias.name for alias in names):
                    yield node, [line for alias in names for line in self._import(alias)]
            case ast.ImportFrom(str(module), level=0):
                found = [(self._home(module, one.name, chapter), one) for one in imported_by(node)]
                if any(home != module for home, _ in found):
                    yield node, [f"from {home} import {ast.unparse(one)}" for home, one in found]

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
        if top == self.package:
            return module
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

    def _data(self, tree: ast.AST, text: str) -> Iterator[tuple[ast.expr, list[str]]]:
        """Only in `open(...)` and `Path(...)` is a text sure to mean the file of that name."""
        opened, joined = set[ast.AST](), set[ast.AST]()
        for node in ast.walk(tree):
            match node:
                case ast.Call(ast.Name("open" | "Path") | ast.Attribute(attr="Path"), [first, *_]):
                    opened.add(first)
                case ast.Call(ast.Attribute(attr="join" | "listdir"), [first, *_]):
                    joined.add(first)
        for node, file in named_in(tree, self._folder).items():
            path, typed = (
                file.relative_to(self._folder).as_posix(),
                ast.get_source_segment(text, node),
            )
            if node in opened and typed and typed[1:-1] == node.value and can_be_copied(file):
                self.data[f"{DATA}/{path}"] = file
                yield node, [f"{DATA_FOLDER} / {typed[0]}{path}{typed[0]}"]
            elif node in opened | joined or (file.is_file() and file.suffix):
                self.left_behind.add(path)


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
