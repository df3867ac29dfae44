"""Small repairs to text."""

import json
import re
import reprlib

_BULLETS = re.compile(r"\s*+(?:(?:[-*+•]|\d{1,3}[.)])(?:\s++|(?=\[)|$))*+")
_CALL_IN_TEXT = re.compile(
    r"""<\|?tool_call|<function=|\[TOOL_CALLS\]
    |^[^\w\n]*+(json[^\w\n]*+)?+name["']:\s*+["'][\w.-]++["'],\s*+["'](arguments|parameters)\b""",
    re.VERBOSE | re.MULTILINE,
)


def strip_think(text: str) -> str:
    """Drop a reasoning model's private notes: everything up to the last `</think>`.

    Raises `ValueError` if a `<think>` is never closed.
    """
    rest = text.rpartition("</think>")[2]
    if "<think>" in rest:
        raise ValueError("Your reply ended inside <think>. Think less, then give the reply itself.")
    return rest.strip()


def strip_bullet(line: str) -> str:
    """A line without its leading bullet or number: `"2. Pack"` and `"- Pack"` give `"Pack"`."""
    return _BULLETS.sub("", line, count=1).strip()


def as_text(value: object) -> str:
    """Text as it is, and anything else as JSON."""
    if isinstance(value, str):
        return value
    try:
        return json.dumps(value, default=str, ensure_ascii=False)
    except (TypeError, ValueError, RecursionError):
        return reprlib.repr(value)


def holds_unparsed_call(text: str) -> bool:
    """Whether a reply is a tool call that the server left in the text, as tags or as JSON."""
    return _CALL_IN_TEXT.search(text[:2000]) is not None
