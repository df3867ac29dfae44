"""Whether anybody is looking, and how to show them something."""

import os
import sys
from dataclasses import dataclass
from typing import Any

from course.support.json_data import dig


@dataclass(frozen=True)
class Display:
    """Something to show, as text and as HTML that needs no kernel."""

    text: str
    html: str

    def __str__(self) -> str:
        return self.text

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        return {"text/plain": self.text, "text/html": self.html}


def kernel() -> Any:
    """The Jupyter kernel that this code runs in, or None."""
    ipython = sys.modules.get("IPython")
    return getattr(ipython.get_ipython(), "kernel", None) if ipython else None


def nbgrader_mode() -> str:
    """`autograde` or `validate` while nbgrader runs this code, and otherwise an empty text."""
    return os.environ.get("NBGRADER_EXECUTION", "")


def is_watched() -> bool:
    """Whether a person is running this cell. nbclient, nbval and nbgrader allow no input."""
    if kernel() is None or nbgrader_mode():
        return False
    return bool(kernel().get_parent().get("content", {}).get("allow_stdin"))


def front_end_id() -> object:
    """Tells apart the pages that send a cell or a click. A page that is reloaded is a new one."""
    return dig(kernel() and kernel().get_parent(), "header", "session")


def show(page: Display) -> None:
    """Display a page in a notebook, or print its text anywhere else."""
    if kernel() is None:
        print(page)
        return
    from IPython.display import display

    display(page)
