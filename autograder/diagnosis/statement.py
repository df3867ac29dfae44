"""Finds the sentences of a chapter that a check's rule names."""

import re
from functools import cache
from itertools import pairwise

from markdown_it import MarkdownIt

from autograder.catalogue import Chapter, Exercise, chapters

_STAGE = re.compile(r"\*\*Stage \d[^*]*\*\*\s*")
_BOLD = re.compile(r"\*\*(\w[\w ]*[\w.:])\*\*")
# A sentence ends at a full stop outside backticks, or at one that closes a quotation.
_SENTENCE = re.compile(r"(?:`[^`]*`|.)+?(?:[.?!][\")]?(?= [^a-z])|$)")


def quote(exercise: Exercise, words: str) -> str:
    """The whole sentences that have these words. `LookupError` if any are in no one place.

    They are looked for in the exercise's statement, then in its chapter, then in earlier chapters.
    """
    return " ".join(
        dict.fromkeys(s for part in words.split(" ... ") for s in _find(exercise, part))
    )


def _find(exercise: Exercise, words: str) -> list[str]:
    earlier = [chapter for chapter in chapters().values() if chapter.id <= exercise.chapter]
    own = _paragraphs(earlier[-1])
    scopes = [[text for name, text in own if name == exercise.name]]
    scopes += [[text for _, text in _paragraphs(chapter)] for chapter in reversed(earlier)]
    for scope in scopes:
        found = [text for text in scope for _ in range(text.count(words))]
        if len(found) > 1:
            raise LookupError(f"For {exercise.name}, {words!r} stands in {len(found)} places.")
        if found:
            start = found[0].index(words)
            return [
                sentence[0].strip()
                for sentence in _SENTENCE.finditer(found[0])
                if sentence.start() < start + len(words) and sentence.end() > start
            ]
    raise LookupError(f"No text that comes before {exercise.name} has {words!r}.")


@cache
def _paragraphs(chapter: Chapter) -> list[tuple[str, str]]:
    """Each paragraph, item of a list and row of a table, with the exercise that it is about."""
    found: list[tuple[str, str]] = []
    about, cells = "", list[str]()
    tokens = MarkdownIt().enable("table").parse(chapter.text_file.read_text(encoding="utf-8"))
    for before, token in pairwise(tokens):
        text = _BOLD.sub(r"\1", _STAGE.sub("", " ".join(token.content.split())))
        if token.type == "fence" and "exercise=" in token.info:
            about = ""
        elif before.type == "heading_open":
            about = named[1] if (named := re.search(r": `(\w+)`$", text)) else about
        elif before.type == "td_open":
            cells.append(text)
        elif token.type == "tr_close" and cells:
            found.append((about, f"{cells[0]}: {'; '.join(cells[1:])}".rstrip(".") + "."))
            cells = []
        elif before.type == "paragraph_open":
            found.append((about, text))
    return found
