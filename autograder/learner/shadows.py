"""Finds a learner's files that have the name of a package.

It and the catalogue import only Python's own modules, since any other may be the hidden one.
"""

import sys
from importlib.machinery import PathFinder
from pathlib import Path

from autograder.catalogue import CHECKOUT, PACKAGES

# Python's own, which no program imports.
_HARMLESS = ("test", "this", "antigravity", "__main__", "__init__")


def shadows(folder: Path) -> list[str]:
    """A warning for each such file in the folder."""
    folder, checkout = folder.resolve(), CHECKOUT.resolve()
    if folder == checkout:
        return []
    places = [one for one in sys.path if Path(one).resolve() not in (folder, checkout)]
    if checkout.name.endswith("-packages"):
        places.append(str(checkout))
    files = {file.name: file.stem for file in folder.glob("*.py")}
    files |= {f"{file.parent.name}/": file.parent.name for file in folder.glob("*/__init__.py")}
    return [
        f"Your {file} has the name of the package `{name}`, so a notebook in its folder can "
        "import only one of the two. Rename it, and restart the kernel."
        for file, name in sorted(files.items())
        if name.isidentifier() and name not in _HARMLESS and _is_taken(name, places)
    ]


def _is_taken(name: str, places: list[str]) -> bool:
    if name in PACKAGES or name in sys.stdlib_module_names:
        return True
    found = PathFinder.find_spec(name, places)
    return bool(found and found.origin)
