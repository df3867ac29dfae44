"""What can be told of a submission that `nbgrader autograde` has graded."""

import json
from dataclasses import dataclass

from autograder.catalogue import Chapter
from autograder.classroom.grading.autograded import SIGNATURE
from autograder.classroom.store.assignment import Assignment
from autograder.classroom.store.folder import ClassFolder
from autograder.classroom.store.gradebook import Basis, Record
from autograder.classroom.store.submission import Submission
from course.support.json_data import Json, dig

# The `conditions` of a basis, once nbgrader has stored its scores.
BY_STOCK = "nbgrader autograde"


@dataclass(frozen=True)
class StockRun:
    """Its notebooks in `autograded/`: the cells that have points, by name, and their time."""

    cells: dict[str, Json]
    saved: float
    # The notebooks that were not handed in, whose cells it gave 0.
    absent: list[str]

    @classmethod
    def read(cls, folder: ClassFolder, student: str, chapter: Chapter) -> "StockRun | None":
        """None if a notebook that was handed in is missing, is damaged, or is not nbgrader's."""
        scored, saved, absent = {}, [], []
        submitted = folder.place("submitted", student, chapter.id)
        for name in chapter.notebooks:
            file = folder.autograded(student, chapter, name)
            if not (file.exists() or (submitted / file.name).exists()):
                absent.append(name)
                continue
            content = file.read_bytes() if file.is_file() else b""
            if json.dumps(SIGNATURE)[1:-1].encode() in content:
                return None
            try:
                for cell in json.loads(content)["cells"]:
                    if (marks := _marks(cell)).get("grade") or marks.get("task"):
                        scored[chapter.prefix(name) + marks["grade_id"]] = cell
            except (ValueError, LookupError, TypeError):
                return None
            saved.append(file.stat().st_mtime)
        return cls(scored, min(saved), absent) if saved else None

    @property
    def points(self) -> dict[str, object]:
        """What each cell was worth then."""
        return {name: _marks(cell).get("points") for name, cell in self.cells.items()}

    def has_points_of(self, assignment: Assignment) -> bool:
        """Whether the cells that it ran are still worth the same."""
        ran = [master for master in assignment.masters if master.name not in self.absent]
        return self.points == {one.name: one.points for master in ran for one in master.scored}

    @property
    def has_run(self) -> bool:
        """With `--no-execute`, nbgrader gives full points to each test, since none has failed."""
        code = [cell for cell in self.cells.values() if cell.get("cell_type") == "code"]
        tests = [cell for cell in code if _marks(cell).get("grade") and cell.get("source")]
        return all(cell.get("execution_count") or cell.get("outputs") for cell in tests)

    def is_of(self, submission: Submission, basis: Basis) -> bool:
        """Whether it graded these files. Where that was not noted, their times have to tell."""
        if basis.work:
            return (basis.work, basis.conditions) == (submission.digest, BY_STOCK)
        return not self.absent and submission.modified < self.saved + 1

    def shares(self, record: Record) -> dict[str, float]:
        """For each test cell, the share of its points that it gave."""
        return {
            name: mark.automatic / worth
            for name, mark in record.marks.items()
            if mark.automatic and isinstance(worth := self.points.get(name), int | float) and worth
        }

    def shown_by(self, name: str) -> str:
        """What a cell displayed, as text. A student's code has had a hand in its HTML."""
        outputs = self.cells.get(name, {}).get("outputs", [])
        shown = [one for one in outputs if one.get("output_type") == "display_data"]
        return "\n".join("".join(dig(one, "data", "text/plain") or "") for one in shown)


def _marks(cell: Json) -> Json:
    marks = dig(cell, "metadata", "nbgrader")
    return marks if isinstance(marks, dict) else {}
