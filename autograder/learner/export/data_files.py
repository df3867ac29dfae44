"""Finds the files of a learner's that a piece of code names."""

import ast
from contextlib import suppress
from pathlib import Path

MAX_DATA_BYTES = 1_000_000
_WRITING = ("write_text", "write_bytes", "touch", "unlink")


def named_in(tree: ast.AST, folder: Path) -> dict[ast.Constant, Path]:
    """Each text that is the path of something in the folder, unless the code writes to that."""
    written, found = _written(tree), {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            with suppress(OSError, ValueError):
                file = (folder / node.value).resolve()
                parts = file.relative_to(folder).parts
                is_plain = parts and not any(part.startswith(".") for part in parts)
                if is_plain and file.exists() and node.value not in written:
                    found[node] = file
    return found


def can_be_copied(file: Path) -> bool:
    """Whether it is a file, and small enough."""
    return file.is_file() and file.stat().st_size <= MAX_DATA_BYTES


def _written(tree: ast.AST) -> set[object]:
    found = set[object]()
    for node in ast.walk(tree):
        match node:
            case ast.Call(ast.Name("open"), [ast.Constant(path), *modes], named) | ast.Call(
                ast.Attribute(ast.Call(args=[ast.Constant(path)]), "open"), modes, named
            ):
                given = [*modes[:1], *(one.value for one in named if one.arg == "mode")]
                if any(set("wax+") & set(str(getattr(one, "value", ""))) for one in given):
                    found.add(path)
            case ast.Attribute(ast.Call(args=[ast.Constant(path)]), method) if method in _WRITING:
                found.add(path)
    return found
