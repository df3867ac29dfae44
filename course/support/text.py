"""Small things to do to any text: read it from bytes, cut it short, count with it."""

import json


def decoded(data: bytes, errors: str = "strict") -> str:
    """The text in UTF-8, -16 or -32, with a byte order mark or without."""
    return data.decode(json.detect_encoding(data), errors)


def encodable(text: str) -> str:
    """JSON can hold half of an emoji, and UTF-8 cannot. Each such half becomes JSON's escape."""
    return text.encode("utf-8", "backslashreplace").decode()


def clip(text: str, width: int = 88) -> str:
    """Text on one line of at most `width` characters, safe to print in a terminal."""
    line = " ".join(text[: 4 * width].split())
    line = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
    return line if len(line) <= width and len(text) <= 4 * width else line[: width - 3] + "..."


def holds(whole: str, text: str) -> bool:
    """Whether a text is part of another, where it may have been put inside JSON."""
    return text in whole or json.dumps(text)[1:-1] in whole


def count(number: int, noun: str) -> str:
    """`1 call`, `2 calls`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(items: list[str], most: int | None = 20) -> list[str]:
    """A line for each of the first so many, and one on how many are left."""
    shown = items[:most]
    more = [f"... and {len(items) - len(shown)} more"] * (len(shown) < len(items))
    return [f"  {line}" for line in (*shown, *more)]
