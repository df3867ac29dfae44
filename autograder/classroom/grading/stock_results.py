"""What can be told of a submission that `nbgrader autograde` has graded."""

import json
from pathlib import Path

from autograder.classroom.grading.autograded import SIGNATURE
from autograder.classroom.store.gradebook import Basis
from autograder.classroom.store.submission import Submission
from course.support.json_data import dig

# The `conditions` of a basis, once nbgrader has stored its scores.
BY_STOCK = "nbgrader autograde"


def is_stocks(notebook: Path) -> bool:
    """Whether `nbgrader autograde` wrote this notebook."""
    return notebook.is_file() and json.dumps(SIGNATURE)[1:-1].encode() not in notebook.read_bytes()


def is_of(notebook: Path, submission: Submission, basis: Basis) -> bool:
    """Whether nbgrader graded these files. Where that was not noted, their times have to tell."""
    if basis.work:
        return (basis.work, basis.conditions) == (submission.digest, BY_STOCK)
    return submission.modified < notebook.stat().st_mtime + 1


def points_in(notebook: Path) -> dict[str, float]:
    """What each cell was worth when it was graded. A damaged notebook has no cells."""
    try:
        marks = [dig(c, "metadata", "nbgrader") for c in json.loads(notebook.read_bytes())["cells"]]
        scored = [one for one in marks if dig(one, "grade") or dig(one, "task")]
        return {one["grade_id"]: float(one["points"]) for one in scored}
    except (ValueError, LookupError, TypeError):
        return {}
