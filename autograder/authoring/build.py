"""Writes `starter/` and `solutions/worked/`, or says which of their notebooks are stale."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from nbformat import NotebookNode

from autograder.authoring.assemble import assemble
from autograder.catalogue import CHECKOUT, all_chapters
from autograder.errors import UserError
from autograder.learner.start import place_starters
from autograder.notebooks.stubs import solved, stubbed
from autograder.process import swapped
from course.support.atomic import write_atomically
from course.support.environment import SWITCH


def build(names: Sequence[str] = ()) -> Iterator[Path]:
    """Write the notebooks whose names begin so, or all, and yield each path. Worked ones run."""
    for name in names:
        if not any(known.startswith(name) for known in all_chapters()):
            raise UserError(f"No notebook begins {name!r}. There are: {', '.join(all_chapters())}.")
    for path, notebook, worked in _targets():
        if names and not path.name.startswith(tuple(names)):
            continue
        if worked:
            _execute(notebook, path)
        write_atomically(path, nbformat.writes(notebook) + "\n")
        yield path


def stale() -> list[Path]:
    """The built notebooks that are missing, left over, or differ from their sources."""
    targets = {path: notebook for path, notebook, _ in _targets()}
    found = {file for path in targets for file in path.parent.glob("*.ipynb")}
    changed = [path for path, notebook in targets.items() if _read(path) != _sources(notebook)]
    return [*changed, *sorted(found - targets.keys())]


def _targets() -> Iterator[tuple[Path, NotebookNode, bool]]:
    if not (CHECKOUT / "pyproject.toml").is_file():
        raise UserError("Notebooks are built in a checkout of Loopbook, not in an installed copy.")
    for chapter in all_chapters().values():
        yield chapter.starter_file, assemble(chapter, stubbed), False
    for chapter in all_chapters().values():
        yield chapter.worked_file, _with_outputs_compared(assemble(chapter, solved)), True


def _with_outputs_compared(notebook: NotebookNode) -> NotebookNode:
    """Tag each code cell, so that one `pytest --nbval-lax` runs starters and compares these."""
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.metadata.setdefault("tags", ["nbval-check-output"])
            # With no output to compare, it is enough that the starter's copy runs.
            if cell.metadata.tags == ["nbval-ignore-output"]:
                cell.metadata.tags = ["nbval-skip"]
    return notebook


def _read(path: Path) -> object:
    try:
        return _sources(nbformat.reads(path.read_text(encoding="utf-8"), as_version=4))
    except (OSError, ValueError):
        return None


def _sources(notebook: NotebookNode) -> object:
    return notebook.metadata, [(c.id, c.cell_type, c.source, c.metadata) for c in notebook.cells]


def _execute(notebook: NotebookNode, path: Path) -> None:
    metadata = dict(notebook.metadata)
    public = {"LOOPBOOK_SEED": "", SWITCH: "0"}
    with tempfile.TemporaryDirectory() as folder, swapped(os.environ, public):
        # The welcome chapter's progress board looks at the notebooks around it.
        place_starters(Path(folder), all_chapters().values())
        client = NotebookClient(notebook, record_timing=False, coalesce_streams=True, timeout=120)
        try:
            client.execute(cwd=folder)
        except CellExecutionError as error:
            raise UserError(f"A cell of the worked {path.name} failed:\n{error}") from None
    # Running adds this machine's Python version, which would make every rebuild differ.
    notebook.metadata = metadata
