"""Finds the sentences of a chapter that a check's rule names."""

import re
from functools import cache
from itertools import pairwise

from markdown_it import MarkdownIt

from autograder.catalogue import Chapter, Exercise, all_chapters

_STAGE = re.compile(r"\*\*Stage \d[^*]*\*\*\s*")
_BOLD = re.compile(r"\*\*(\w[\w ]*[\w.:])\*\*")
# A sentence ends at a full stop outside backticks, or at one that closes a quotation.
_SENTENCE = re.compile(r"(?:`[^`]*`|.)+?(?:[.?!][\")]?(?= [^a-z])|$)")
# Such a sentence makes no sense without the one before it.
_REFERS_BACK = re.compile(r"(Any other|But|Do the same|Its|Otherwise|So|That|Then|These|This)\b")


def quote(exercise: Exercise, words: str) -> str:
    """The whole sentences that have these words. `LookupError` if any are in no one place.

    They are looked for in the exercise's statement, then in its chapter, then in earlier chapters.
    """
    return " ".join(
        dict.fromkeys(s for part in words.split(" ... ") for s in _find(exercise, part))
    )


def _find(exercise: Exercise, words: str) -> list[str]:
    earlier = [chapter for chapter in all_chapters().values() if chapter.id <= exercise.chapter]
    own = _paragraphs(earlier[-1])
    scopes = [[text for name, text in own if name == exercise.name]]
    scopes += [[text for _, text in _paragraphs(chapter)] for chapter in reversed(earlier)]
    for scope in scopes:
        found = [text for text in scope for _ in range(text.count(words))]
        if len(found) > 1:
            raise LookupError(f"For {exercise.name}, {words!r} stands in {len(found)} places.")
        if found:
            start = found[0].index(words)
            sentences = list(_SENTENCE.finditer(found[0]))
            first = next(n for n, one in enumerate(sentences) if one.end() > start)
            first -= bool(first and _REFERS_BACK.match(sentences[first][0].strip()))
            return [one[0].strip() for one in sentences[first:] if one.start() < start + len(words)]
    raise LookupError(f"No text that comes before {exercise.name} has {words!r}.")


@cache
def _paragraphs(chapter: Chapter) -> list[tuple[str, str]]:
    """Each paragraph, item of a list and row of a table, with the exercise that it is about."""
    found: list[tuple[str, str]] = []
    about, heads, cells = "", list[str](), list[str]()
    tokens = MarkdownIt().enable("table").parse(chapter.text_file.read_text(encoding="utf-8"))
    for before, token in pairwise(tokens):
        text = _BOLD.sub(r"\1", _STAGE.sub("", " ".join(token.content.split())))
        if token.type == "fence" and "exercise=" in token.info:
            about = ""
        elif before.type == "heading_open":
            about = named[1] if (named := re.search(r": `(\w+)`$", text)) else about
        elif token.type == "thead_open":
            heads = []
        elif before.type == "th_open":
            heads.append(text)
        elif before.type == "td_open":
            cells.append(text)
        elif token.type == "tr_close" and cells:
            pairs = zip(heads, cells, strict=True)
            named_cells = (f"{head}: {cell}".strip(": .") for head, cell in pairs if cell)
            row = "; ".join(named_cells)
            found.append((about, f"In the table's row, {row}."))
            cells = []
        elif before.type == "paragraph_open":
            found.append((about, text))
    return found
