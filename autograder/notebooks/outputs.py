"""The points that a notebook's saved outputs show."""

import re
from collections.abc import Iterator
from contextlib import suppress

from autograder.diagnosis.report import Report
from autograder.notebooks.cells import Cell
from autograder.notebooks.reader import SavedNotebook
from course.support.json_data import dig

_HEADLINE = re.compile(r"(\w+): ([\d.]{1,12}) of ([\d.]{1,12}) points")
_CALL = re.compile(r"""\s*check\(["'](\w+)["'], *points=([\d.]{1,12})\)\s*""")
# Points are rounded to hundredths.
_ROUNDING = 0.02


def shown_above(notebook: SavedNotebook, reports: list[Report]) -> dict[str, str]:
    """For each exercise whose saved output shows more than its report gives, both, in words."""
    shown = [found for cell in notebook.cells if cell.is_code for found in _shown(cell)]
    said = {}
    for report in reports:
        share = report.share
        for name, points, most in shown:
            if name == report.name and 0 < points <= most and points / most > share + _ROUNDING:
                said[name] = f"shows {points:g} of {most:g} points, and it got {share * most:.3g}"
    return said


def _shown(cell: Cell) -> Iterator[tuple[str, float, float]]:
    outputs, call = cell.raw.get("outputs"), _CALL.fullmatch(cell.source)
    for output in outputs if isinstance(outputs, list) else []:
        lines = dig(output, "data", "text/plain") or dig(output, "text")
        text = str(lines[0] if isinstance(lines, list) else lines)
        with suppress(ValueError):
            if found := _HEADLINE.match(text):
                yield found[1], float(found[2]), float(found[3])
            elif call:
                yield call[1], float(text), float(call[2])
