"""Copies the kit, and those other parts of `course` that a learner's answers use."""

import ast
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from autograder.catalogue import CHECKOUT, COURSE

EXTRAS = "extras"
_OWN_MODULE = re.compile(r"""(?:(?<=from )|(?<=import )|(?<=["']))course((?:\.\w+)+)""")


@cache
def homes() -> dict[str, str]:
    """The module of each of `course`'s public names."""
    imports = ast.parse((COURSE / "__init__.pyi").read_text(encoding="utf-8")).body
    return {
        alias.name: f"course.{node.module}"
        for node in imports
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
    }


def moved(module: str, package: str) -> str:
    """A module of `course` by its name in the learner's package."""
    rest = module.removeprefix("course")
    return f"{package}{rest}" if rest.split(".")[1:2] == ["kit"] else f"{package}.{EXTRAS}{rest}"


def course_files(package: str, names: set[str], modules: set[str]) -> dict[str, bytes]:
    """By their paths in the package: the kit, and all that these names and modules need."""
    files = {_path(file): file.read_bytes() for file in _files_in(COURSE / "kit")}
    waiting, seen = [*modules, *(homes()[name] for name in names)], {"course"}
    while waiting:
        module = waiting.pop()
        file = _file_of(module)
        if module in seen or not file or file.is_relative_to(COURSE / "kit"):
            continue
        seen.add(module)
        text = file.read_text(encoding="utf-8")
        waiting += [module.rpartition(".")[0], *_imports(text)]
        text = _OWN_MODULE.sub(lambda found: moved(found[0], package), text)
        files[f"{EXTRAS}/{_path(file)}"] = text.encode()
        for data in (one for one in file.parent.iterdir() if f'"{one.name}"' in text):
            kept = (one for one in _files_in(data) if one.suffix != ".py")
            files |= {f"{EXTRAS}/{_path(one)}": one.read_bytes() for one in kept}
    if names or modules:
        lines = ['"""The parts of Loopbook, beyond its kit, that your answers use."""', ""]
        lines += [f"from {package} import kit as kit"] * ("course" in modules)
        lines += [f"from {moved(homes()[name], package)} import {name}" for name in sorted(names)]
        files[f"{EXTRAS}/__init__.py"] = "\n".join(
            [*lines, f"\n__all__ = {sorted(names)}\n"]
        ).encode()
    return files


def _imports(text: str) -> Iterator[str]:
    """The modules of `course` that a file imports. What follows `import` may be one too."""
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.ImportFrom) and str(node.module).startswith("course."):
            yield from (str(node.module), *(f"{node.module}.{alias.name}" for alias in node.names))


def _file_of(module: str) -> Path | None:
    place = CHECKOUT.joinpath(*module.split("."))
    return next(filter(Path.is_file, [place.with_suffix(".py"), place / "__init__.py"]), None)


def _files_in(place: Path) -> list[Path]:
    found = sorted(place.rglob("*")) if place.is_dir() else [place]
    return [file for file in found if file.is_file() and "__pycache__" not in file.parts]


def _path(file: Path) -> str:
    return file.relative_to(COURSE).as_posix()
