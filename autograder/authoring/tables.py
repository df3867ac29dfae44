"""The tables that the build fills in, where a chapter has an empty fence with their name."""

import re

from autograder.catalogue import chapters
from autograder.checking.kinds import KINDS
from autograder.errors import UserError

_PLACE = re.compile(r"^```(glossary|kinds)\n```$", re.MULTILINE)
_TERMS = re.compile(r"^## Terms\n\n\|.*\n\|.*\n((?:\|.*\n)+)", re.MULTILINE)


def expand_tables(markdown: str) -> str:
    """Markdown with a table in the place of each such fence."""
    makers = {"glossary": _glossary, "kinds": _kinds}
    return _PLACE.sub(lambda fence: "\n".join(makers[fence[1]]()), markdown)


def _kinds() -> list[str]:
    rows = [f'| `"{kind}"` | {meaning} |' for kind, meaning in KINDS.items()]
    counted = "Count model calls, as the numbers in the view's margin do, and not tool calls."
    return ["| Kind | In that call, the model |", "|---|---|", *rows, "", counted]


def _glossary() -> list[str]:
    """Made from the table of terms that ends each chapter."""
    rows: dict[str, str] = {}
    for chapter in chapters().values():
        table = _TERMS.search(chapter.text_file.read_text(encoding="utf-8"))
        for row in table[1].splitlines() if table else []:
            term = row.split("|")[1].strip().casefold()
            if term in rows:
                raise UserError(f"{chapter.text_file.name} defines {term!r}, as another does.")
            rows[term] = f"{row} [{chapter.id[:2]}]({chapter.id}.ipynb) |"
    return ["| Term | Meaning | Chapter |", "|---|---|---|", *map(rows.__getitem__, sorted(rows))]
