"""Turns a function in a notebook that makes an MCP server into a program that a host can start."""

import ast
import inspect
import linecache
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from course.support.atomic import write_atomically
from course.support.names import globals_in

_MAIN = """\
if __name__ == "__main__":
    import pathlib
    import sys

    {name}(*map(pathlib.Path, sys.argv[1:])).run()
"""


def save_server(make: Callable[..., Any], file: str | Path) -> list[str]:
    """Write a program that runs the server `make(...)` over stdio, and return its command.

    The program holds `make`, and the imports, functions, classes and assignments that it uses from
    the top level of any cell. Words added to the command reach `make` as paths.
    """
    if not inspect.isfunction(make) or not make.__qualname__.isidentifier():
        raise TypeError("save_server takes a function that is defined at the top level of a cell.")
    parts = list(dict.fromkeys(_sources(make.__name__, inspect.unwrap(make).__globals__, set())))
    imports = sorted(part for part in parts if part.startswith(("import ", "from ")))
    rest = [part for part in parts if part not in imports]
    text = "\n\n\n".join(["\n".join(imports), *rest, _MAIN.format(name=make.__name__)])
    file = Path(file).resolve()
    write_atomically(file, text.lstrip())
    # Without -P, a file beside the program could stand in for a module that it imports.
    return [sys.executable, "-P", str(file)]


def _sources(name: str, namespace: dict[str, Any], seen: set[str]) -> Iterator[str]:
    """The statement that defines a name, after those for the names that it uses."""
    if name in seen or name not in namespace or name.startswith("__"):
        return
    seen.add(name)
    source = _definition(name, namespace)
    for used in globals_in(compile(source, "<definition>", "exec", dont_inherit=True)):
        yield from _sources(used, namespace, seen)
    yield source


def _definition(name: str, namespace: dict[str, Any]) -> str:
    value = namespace[name]
    if inspect.isfunction(value) and value.__globals__ is namespace and value.__name__ == name:
        return inspect.getsource(value).strip()
    for cell in _cells(namespace):
        try:
            statements = ast.parse(cell).body
        except SyntaxError:
            continue
        for statement in reversed(statements):
            if source := _defining(name, statement, cell):
                return source
    home = getattr(value, "__module__", None)
    if home != "__main__" and getattr(sys.modules.get(str(home)), name, None) is value:
        return f"from {home} import {name}"
    raise ValueError(f"The server uses {name}. Define that at the top level of a cell.")


def _cells(namespace: dict[str, Any]) -> list[str]:
    """The source of a module, or of the cells that have run, latest first."""
    if namespace["__name__"] != "__main__" or "__file__" in namespace:
        return ["".join(linecache.getlines(namespace["__file__"]))]
    # Each cell is kept here for tracebacks, as a file that has no time of change.
    entries: list[Any] = list(linecache.cache.values())
    kept = ["".join(entry[2]) for entry in entries if entry[1:2] == (None,)]
    # A cell that ran again keeps its old place there, so IPython's history goes first.
    return [*kept, *namespace.get("_ih", [])][::-1]


def _defining(name: str, statement: ast.stmt, cell: str) -> str:
    """The statement's source if it binds the name, and otherwise an empty text."""
    first = statement.lineno
    match statement:
        case ast.Import() | ast.ImportFrom():
            names = [a for a in statement.names if (a.asname or a.name).split(".")[0] == name]
            statement.names = names
            return ast.unparse(statement) if names else ""
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            bound = [statement.name]
            first = min([first, *(line.lineno for line in statement.decorator_list)])
        case ast.Assign() | ast.AnnAssign():
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            nodes = [node for target in targets for node in ast.walk(target)]
            bound = [n.id for n in nodes if isinstance(n, ast.Name) and type(n.ctx) is ast.Store]
        case _:
            bound = []
    return "\n".join(cell.split("\n")[first - 1 : statement.end_lineno]) if name in bound else ""
