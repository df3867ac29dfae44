"""Finds JSON in a reply that also holds prose, fences, or JSON that is broken."""

import json
import re
from functools import lru_cache
from typing import Any

MAX_DEPTH = 100

# Not strict: models put real line breaks inside strings.
_DECODER = json.JSONDecoder(strict=False)
# `flat` is a short cut for the likes of `[1]` and `{}`, which need no scanning.
_OPENER = re.compile(r"(?P<flat>[\[{][\s\d,]*+[\]}])|[\[{]")
# A single-quoted or bare key is not JSON, but shows that JSON was meant.
_TOKEN = re.compile(
    r"""
      (?P<string> "(?:[^"\\]++|\\.?)*+"? | (?<=\{)\s*+[^\W\d]\w*+\s*+: )
    | (?P<open> [\[{] )
    | (?P<close> [\]}] )
    | (?P<filler> [\s,:]++ | -?\d[\d.eE+-]*+ | true | false | null )
    | (?P<quote> ' )
    | (?P<prose> \w++ | . )
    """,
    re.VERBOSE | re.DOTALL,
)
_SINGLE_QUOTED = re.compile(r"(?:[^'\\]++|\\.?)*+'?", re.DOTALL)


def find_json(text: str) -> list[Any]:
    """The outermost JSON objects and lists in a reply, in order.

    Nothing comes from inside a value that is cut off or malformed.
    """
    values = []
    for span in _spans(text)[0]:
        try:
            values.append(_DECODER.raw_decode(span)[0])
        except ValueError:
            continue
    return values


def is_cut_off(text: str) -> bool:
    """Whether a reply ends in the middle of a JSON object or list."""
    return _spans(text)[1]


@lru_cache(maxsize=1)
def _spans(text: str) -> tuple[list[str], bool]:
    """The bracketed stretches that may be JSON, and whether the last was left open."""
    spans: list[str] = []
    position = 0
    while opener := _OPENER.search(text, position):
        if opener.lastgroup:
            spans.append(opener[0])
            position = opener.end()
            continue
        depth = deepest = 0
        # Brackets turn up in prose too. Only a string inside them shows that JSON was meant.
        meant = False
        previous = None
        position = opener.start()
        while token := _TOKEN.match(text, position):
            kind, position = token.lastgroup, token.end()
            if kind == "quote" and previous in ("open", "filler"):
                rest = _SINGLE_QUOTED.match(text, position)
                kind, position = "string", rest.end() if rest else position
            meant = meant or kind == "string"
            depth += (kind == "open") - (kind == "close")
            deepest = max(deepest, depth)
            if depth == 0 and deepest <= MAX_DEPTH:
                spans.append(text[opener.start() : position])
            if depth == 0 or (kind in ("prose", "quote") and not meant):
                break
            previous = kind
        else:
            return spans, True
    return spans, False
