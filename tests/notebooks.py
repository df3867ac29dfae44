"""Makes the notebooks and answers that learners would, from the built starters."""

import json
import linecache
import uuid

from autograder.catalogue import all_chapters, all_exercises
from autograder.notebooks.reader import master
from autograder.notebooks.stubs import solved


def reference(name):
    """An exercise's answer cell, solved."""
    return solved(all_exercises()[name].source)


def edited(name, *changes):
    """The reference with each `old` text replaced by the `new` that follows it."""
    source = reference(name)
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in source, f"{name} has no {old!r}"
        source = source.replace(old, new)
    return source


def namespace(chapter_id, *sources):
    """The globals of a kernel that has run a chapter's set-up, and then these cells."""
    names = {"__name__": "__main__"}
    setup = [cell.source for cell in master(all_chapters()[chapter_id]) if cell.role == "setup"]
    for source in [*setup, *sources]:
        file = f"<cell {uuid.uuid4()}>"
        linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
        exec(compile(source, file, "exec"), names)
    return names


def answer(name, source, **others):
    """`source` as the answer to `name`, in a chapter whose other exercises are right."""
    chapter = all_chapters()[all_exercises()[name].chapter]
    cells = {one.name: reference(one.name) for one in chapter.exercises} | others | {name: source}
    return namespace(chapter.id, *cells.values())[name]


def starter(chapter_id, **answers):
    """A starter's JSON with these answers filled in."""
    notebook = json.loads(all_chapters()[chapter_id].starter_file.read_text(encoding="utf-8"))
    for name, source in answers.items():
        cell(notebook, f"answer-{name}")["source"] = source
    return notebook


def right(chapter_id):
    """A starter's JSON with every exercise solved."""
    names = [exercise.name for exercise in all_chapters()[chapter_id].exercises]
    return starter(chapter_id, **{name: reference(name) for name in names})


def cell(notebook, cell_id):
    return next(one for one in notebook["cells"] if one.get("id") == cell_id)


def code(source):
    """A new code cell, as JupyterLab would add it."""
    empty = {"metadata": {}, "outputs": [], "execution_count": None}
    return {"cell_type": "code", "id": str(uuid.uuid4()), "source": source, **empty}


def insert(notebook, after, *cells):
    at = notebook["cells"].index(cell(notebook, after)) + 1
    notebook["cells"][at:at] = cells
    return notebook


def scratch(*sources):
    """A notebook of the learner's own."""
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    cells = [code(source) for source in sources]
    return {"cells": cells, "metadata": kernel, "nbformat": 4, "nbformat_minor": 5}


def save(notebook, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(notebook, indent=1), encoding="utf-8")
    return path
