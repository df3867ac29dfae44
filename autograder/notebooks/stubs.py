"""Makes a stub, or a worked answer, of a cell that has a solution between markers."""

import re

from autograder.catalogue import Exercise
from autograder.errors import UserError

_SOLUTION = re.compile(
    r"^( *)### BEGIN SOLUTION\n(.*?)^ *### END SOLUTION$", re.MULTILINE | re.DOTALL
)
_WRITTEN = re.compile(r"\A<!-- BEGIN SOLUTION -->\n(.*)\n<!-- END SOLUTION -->\Z", re.DOTALL)


def as_written_answer(text: str) -> str:
    """Markdown between the markers by which nbgrader keeps it out of a release."""
    return f"<!-- BEGIN SOLUTION -->\n{text.strip()}\n<!-- END SOLUTION -->"


def stubbed(source: str) -> str:
    """The cell as nbgrader's `generate_assignment` would hand it out."""
    source = _WRITTEN.sub("YOUR ANSWER HERE", source)
    return _SOLUTION.sub(r"\1# YOUR CODE HERE\n\1raise NotImplementedError()", source)


def unsolved_practice(exercise: Exercise) -> str:
    """A stub, or for one to mend, the code with its bug."""
    if exercise.bug and exercise.bug[0] not in exercise.source:
        raise UserError(f"The first text of {exercise.name}'s bug is not in its code.")
    return exercise.with_bug if exercise.bug else stubbed(exercise.source)


def solved(source: str) -> str:
    """The cell with its solution and without the markers."""
    source = _WRITTEN.sub(r"\1", source)
    return _SOLUTION.sub(lambda region: region[2].rstrip("\n"), source)
