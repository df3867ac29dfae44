"""The same Python and libraries on Gradescope as here, so that an answer earns the same."""

import sys
from contextlib import suppress
from importlib import metadata

import nbformat
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from autograder.classroom.store.submission import Files
from autograder.errors import UserError
from autograder.notebooks.program import imported_modules, parse
from course.support.text import decoded


def environment(more: list[str]) -> Files:
    """The files that `setup.sh` reads. It installs Loopbook's own needs, and `more`."""
    versions = {one.name: metadata.version(one.name) for one in metadata.distributions()}
    texts = {
        "python-version.txt": [f"{sys.version_info.major}.{sys.version_info.minor}"],
        "requirements.txt": [*_needed(), *more],
        "versions.txt": [f"{k}=={v.partition('+')[0]}" for k, v in sorted(versions.items())],
    }
    return {name: "".join(f"{line}\n" for line in lines).encode() for name, lines in texts.items()}


def installed(name: str) -> str:
    """A package's own name."""
    try:
        return metadata.distribution(name).name
    except (metadata.PackageNotFoundError, ValueError):
        raise UserError(f"No package {name!r} is installed here, so it has no version.") from None


def imported_by(files: Files) -> set[str]:
    """The packages here that these notebooks and modules import, and Loopbook does not ask for."""
    modules = set[str]()
    for source in (source for file in files.items() for source in _code(*file)):
        with suppress(SyntaxError):
            modules |= imported_modules(parse(source)[1])
    ours = {"loopbook", *(canonicalize_name(Requirement(line).name) for line in _needed())}
    packages = metadata.packages_distributions()
    found = {name for module in modules for name in packages.get(module, [])}
    return {name for name in found if canonicalize_name(name) not in ours}


def _needed() -> list[str]:
    return [line for line in metadata.requires("loopbook") or [] if "extra ==" not in line]


def _code(name: str, data: bytes) -> list[str]:
    if name.endswith(".ipynb"):
        cells = nbformat.reads(decoded(data), as_version=4).cells
        return [cell.source for cell in cells if cell.cell_type == "code"]
    return [decoded(data, "replace")] * name.endswith(".py")
