"""What a played cell showed, in a notebook's own form. None of it is HTML."""

import re

from nbformat import NotebookNode
from nbformat.v4 import new_output

from autograder.classroom.store.master import Master
from autograder.isolation.order import Output
from autograder.notebooks.cells import Cell, digest
from course.support.text import encodable


def key_of(master: Master, cell: Cell) -> str:
    """It holds the cell's text, so that no other code is shown with these outputs."""
    return f"{master.prefix}{cell.id} {digest(cell.source)}"


def as_stored(outputs: list[Output]) -> list[NotebookNode]:
    """A cell's `outputs`."""
    stored = []
    for kind, text in ((kind, encodable(text)) for kind, text in outputs):
        if kind == "error":
            stored.append(new_output("error", ename="", evalue="", traceback=[text]))
        elif kind == "result":
            stored.append(new_output("execute_result", {"text/plain": text or "None"}))
        elif kind != "picture":
            stored.append(new_output("stream", name=kind, text=text))
        elif re.fullmatch(r"[A-Za-z0-9+/=\n]+", text):
            stored.append(new_output("display_data", {"image/png": text}))
    return stored
