"""Grades a learner's folder, makes the project, tries it, and says what became of it."""

import keyword
import re
import sys
from importlib.machinery import PathFinder
from pathlib import Path

from autograder.catalogue import PACKAGES
from autograder.errors import UserError
from autograder.isolation.launcher import Launcher
from autograder.learner.board import Board
from autograder.learner.export.answers import Work
from autograder.learner.export.keys import KeyFilter
from autograder.learner.export.project import TESTS, make_project
from autograder.learner.export.trial import faults_of
from autograder.learner.export.writing import check_target, write_project
from autograder.learner.folders import mark_paths
from autograder.notebooks.reader import read_notebook
from course.support.text import count


def export(work: Path, folder: Path, launcher: Launcher) -> tuple[list[str], bool]:
    """What to tell the learner, and whether nothing is left for them to sort out."""
    package = package_name(folder)
    check_target(folder)
    if folder.resolve() == work.resolve():
        raise UserError(f"{folder} has your notebooks. Give --to a folder of the package's own.")
    board = Board.of(mark_paths([work], launcher))
    for notebook in board.unreadable:
        raise UserError(f"Cannot read {notebook.path}: {notebook.error}. Nothing was exported.")
    works = [Work(read_notebook(one.path), one.reports) for one in board.best]
    if not (begun := [one for one in works if one.written]):
        faults = [f"{name} {fault}." for one in works for name, fault in one.faults.items()]
        why = "".join(f" {fault}" for fault in faults if "left out" in fault)
        raise UserError(f"{work} has no answer to export yet. Have you saved the notebook?{why}")
    project = make_project(package, begun)
    beside = write_project(folder, project.files)
    faults = project.faults + faults_of(folder / package, project.files[TESTS])

    lines = [f"The package {package} is in {folder}, with {count(len(begun), 'chapter')}."]
    lines += [f"  {line}" for line in project.state]
    for one in works:
        if not one.written and any("left out" in fault for fault in one.faults.values()):
            lines.append(f"  {one.notebook.path.name} has no answer that could be taken.")
    lines += [
        f"! You have edited {old}, so it stays. The new text is in {new}: merge it, and delete it."
        for old, new in beside.items()
    ]
    keys = KeyFilter(work.resolve())
    lines += [f"! {keys.masked(fault)}" for fault in faults]
    lines.append(f'Its README.md says how to install it and run `python -m {package} "a task"`.')
    if f"{package}/mend.py" in project.files:
        lines.append(f"Your coding agent is `python -m {package}.mend`. It is no sandbox.")
    return lines, not (beside or faults)


def package_name(folder: Path) -> str:
    """The folder's name, as Python can import it."""
    given = folder.resolve().name
    name = re.sub(r"[-. _]+", "_", given.lower()).strip("_")
    if keyword.iskeyword(name):
        raise UserError(f"{given!r} cannot name a package: it is a word of Python. Try my_{name}.")
    if not re.fullmatch(r"[a-z]\w*", name, re.ASCII):
        raise UserError(
            f"{given!r} cannot name a package. Begin with a letter, and use only a to z, digits "
            "and underscores, as in --to my_agents."
        )
    found = PathFinder.find_spec(name)
    # An earlier export may be installed here, and its name is no other package's.
    is_other = found and found.origin and not Path(found.origin).with_name("my_tools.py").exists()
    if is_other or name in {*sys.stdlib_module_names, *PACKAGES, "tests"}:
        raise UserError(f"Python already has a package called {name}. Try --to my_{name}.")
    return name
