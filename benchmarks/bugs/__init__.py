"""Sets of right answers with one-line bugs, which models wrote from the starters alone.

A set is a folder with a TOML file for each chapter. `README.md` has the form and the briefs.
"""

import difflib
import linecache
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autograder.catalogue import Chapter, Exercise, chapters, exercises
from autograder.notebooks.program import setup_code
from autograder.notebooks.stubs import solved

FOLDER = Path(__file__).parent
# The set that nothing has been tuned on.
MEASURED = "measured"


@dataclass(frozen=True)
class Bug:
    """One change to a right answer. `name` is its exercise and its number there."""

    name: str
    exercise: Exercise
    told: str
    answer: str
    source: str

    @property
    def lines(self) -> set[int]:
        """The lines of `source` that differ, or those on both sides of a gap."""
        matcher = difflib.SequenceMatcher(None, self.answer.split("\n"), self.source.split("\n"))
        changes = [change[3:] for change in matcher.get_opcodes() if change[0] != "equal"]
        return {n for a, b in changes for n in (range(a + 1, b + 1) if b > a else (a, a + 1))}


def sets() -> list[str]:
    """Their names."""
    return sorted({file.parent.name for file in FOLDER.glob("*/[0-9][0-9].toml")})


def bugs_in(name: str, chapter: Chapter) -> list[Bug]:
    """A set's bugs for one chapter."""
    file = FOLDER / name / f"{chapter.id[:2]}.toml"
    tables = tomllib.loads(file.read_text(encoding="utf-8")) if file.exists() else {}
    return [
        Bug(
            f"{exercise} {n}",
            exercises()[exercise],
            bug["bug"],
            answer,
            answer.replace(bug["old"], bug["new"]),
        )
        for exercise, table in tables.items()
        for answer in [table["answer"]]
        for n, bug in enumerate(table["bugs"], 1)
    ]


def cells_with(exercise: Exercise, source: str) -> list[str]:
    """The answer cells of a notebook in which the chapter's other exercises are the references."""
    chapter = chapters()[exercise.chapter]
    cells = chapter.cells
    return [source if one == exercise else solved(cells[one.name]) for one in chapter.exercises]


def namespace_with(exercise: Exercise, source: str) -> dict[str, Any]:
    """The names of a kernel that has run that notebook's set-up and answer cells."""
    names: dict[str, Any] = {"__name__": "__main__"}
    setup = [piece.source for piece in setup_code(chapters()[exercise.chapter])]
    for cell in [*setup, *cells_with(exercise, source)]:
        file = f"<cell {hash(cell):x}>"
        linecache.cache[file] = (len(cell), None, cell.splitlines(keepends=True), file)
        exec(compile(cell, file, "exec"), names)
    return names
