"""Opens a saved notebook, in whatever state an editor left it, and finds its chapter."""

import json
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from autograder.catalogue import Chapter, all_chapters, chapters
from autograder.errors import UserError
from autograder.notebooks.cells import FORMAT_VERSION, KEY, Cell
from course.support.json_data import dig

MAX_BYTES = 100 * 1024 * 1024
MAX_CELLS = 5000
MAX_TEXT = 5_000_000
MAX_DEPTH = 200
_TOO_DEEP = f"its JSON is nested too deeply: more than {MAX_DEPTH} levels"


class Unreadable(UserError):
    """A file that cannot be graded as a notebook."""


class NoChapter(Unreadable):
    """A sound notebook that is none of the course's."""


@dataclass(frozen=True)
class SavedNotebook:
    """A learner's file. `raw` is its JSON."""

    path: Path
    chapter: Chapter
    cells: list[Cell]
    raw: dict[str, Any]


def read_notebook(path: Path, chapter: Chapter | None = None) -> SavedNotebook:
    """Read a notebook, or raise `Unreadable` with the reason. A given `chapter` is not checked."""
    try:
        _check_size(path.stat().st_size)
        return parse_notebook(path.read_bytes(), path, chapter)
    except OSError as error:
        raise Unreadable(f"it cannot be opened: {error.strerror}") from None


def parse_notebook(data: bytes, path: Path, chapter: Chapter | None = None) -> SavedNotebook:
    """`read_notebook` for a file's content."""
    _check_size(len(data))
    raw = _load(data)
    if _is_too_deep(raw):
        raise Unreadable(_TOO_DEEP)
    if not isinstance(dig(raw, "cells"), list):
        raise Unreadable("it is JSON, but not a notebook: it has no list of cells")
    if len(raw["cells"]) > MAX_CELLS:
        raise Unreadable(f"it has more than {MAX_CELLS} cells")
    version = dig(raw, "metadata", KEY, "format")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise Unreadable(f"it was made by a newer Loopbook (format {version}); upgrade this one")
    cells = [Cell(n, cell) for n, cell in enumerate(raw["cells"], 1) if isinstance(cell, dict)]
    if sum(len(cell.source) for cell in cells if cell.is_code) > MAX_TEXT:
        raise Unreadable(f"its cells hold more than {MAX_TEXT:,} characters of code")
    named = chapter or all_chapters().get(str(dig(raw, "metadata", KEY, "chapter")))
    return SavedNotebook(path, named or _chapter_by_content(cells), cells, raw)


@cache
def master(chapter: Chapter) -> list[Cell]:
    """The cells of a chapter as the course hands it out."""
    return read_notebook(chapter.starter_file).cells


def definitions(source: str) -> set[str]:
    """The names that a cell seems to define at its top level. It need not be valid Python."""
    found = re.findall(
        r"^(?:(?:async +)?def +(\w+)|class +(\w+)|(\w+) *=(?!=))", source, re.MULTILINE
    )
    return {name for groups in found for name in groups if name}


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise Unreadable(f"it is larger than {MAX_BYTES >> 20} MB; clear its outputs")


def _is_too_deep(value: object) -> bool:
    level: list[Any] = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_DEPTH):
        inside = (held.values() if isinstance(held, dict) else held for held in level)
        level = [item for items in inside for item in items if isinstance(item, dict | list)]
        if not level:
            return False
    return True


def _load(data: bytes) -> Any:
    if not data.strip():
        raise Unreadable("the file is empty")
    try:
        # Given bytes, json tells UTF-8 from UTF-16 and skips a byte order mark.
        return json.loads(data, strict=False)
    except UnicodeDecodeError:
        raise Unreadable("it is not UTF-8 text; save it again from Jupyter") from None
    except RecursionError:
        raise Unreadable(_TOO_DEEP) from None
    except ValueError as error:
        if re.search(rb"^<{7} ", data, re.MULTILINE):
            raise Unreadable("it holds the marks of an unresolved git merge") from None
        raise Unreadable(f"it is cut off, or is not a notebook's JSON ({error})") from None


def _chapter_by_content(cells: list[Cell]) -> Chapter:
    code = [cell for cell in cells if cell.is_code]
    names = {name for cell in code for name in (cell.grade_id, *definitions(cell.source))}
    hits = {c.id: sum(one.name in names for one in c.exercises) for c in chapters().values()}
    if not any(hits.values()):
        hits = {c.id: sum(one.name in names for one in c.practice) for c in all_chapters().values()}
    best = [chapter for chapter, count in hits.items() if count == max(hits.values()) > 0]
    if not best:
        raise NoChapter("it defines none of the course's exercises")
    if len(best) > 1:
        raise Unreadable(f"it has as many exercises of {' as of '.join(best)}; keep to one chapter")
    return all_chapters()[best[0]]
