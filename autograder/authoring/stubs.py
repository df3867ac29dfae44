"""Makes a stub, or a worked answer, of a cell that has a solution between markers."""

import re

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


def solved(source: str) -> str:
    """The cell with its solution and without the markers."""
    source = _WRITTEN.sub(r"\1", source)
    return _SOLUTION.sub(lambda region: region[2].rstrip("\n"), source)
